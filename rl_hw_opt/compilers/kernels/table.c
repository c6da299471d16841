/* A hash table with linear probing, under a stream of insertions, look-ups and removals. */
#include <stdint.h>
#include <stdio.h>

enum { SLOTS = 256 };
static struct {
  uint32_t key, value; /* key 0 marks a free slot */
} slots[SLOTS];

static unsigned home(uint32_t key) { return (key * 2654435761u) >> 24; }

static unsigned after(unsigned slot) { return (slot + 1) % SLOTS; }

static unsigned distance(unsigned from, unsigned to) { return (to - from) % SLOTS; }

static unsigned find(uint32_t key) {
  unsigned slot = home(key);
  while (slots[slot].key && slots[slot].key != key) slot = after(slot);
  return slot;
}

void table_put(uint32_t key, uint32_t value) {
  unsigned slot = find(key);
  slots[slot].key = key;
  slots[slot].value = value;
}

uint32_t table_get(uint32_t key) {
  unsigned slot = find(key);
  return slots[slot].key ? slots[slot].value : 0;
}

void table_remove(uint32_t key) {
  unsigned hole = find(key);
  if (!slots[hole].key) return;
  for (unsigned slot = after(hole); slots[slot].key; slot = after(slot))
    if (distance(home(slots[slot].key), slot) >= distance(hole, slot)) {
      slots[hole] = slots[slot];
      hole = slot;
    }
  slots[hole].key = 0;
}

int main(void) {
  uint32_t state = 3, total = 0;
  for (int step = 0; step < 6000; step++) {
    state = state * 1103515245u + 12345;
    uint32_t key = 1 + (state >> 8) % 200 * 977;
    if (state >> 30 == 0)
      table_remove(key);
    else if (state >> 30 == 1)
      total = total * 17 + table_get(key);
    else
      table_put(key, state);
  }
  printf("table %u\n", (unsigned)total);
  return 0;
}
