/* Quicksort and heapsort of the same numbers, which must agree. */
#include <stdint.h>
#include <stdio.h>

enum { COUNT = 600 };
static int first[COUNT], second[COUNT];

static void swap(int *a, int *b) {
  int held = *a;
  *a = *b;
  *b = held;
}

static void insertion_sort(int *items, int count) {
  for (int i = 1; i < count; i++)
    for (int j = i; j > 0 && items[j - 1] > items[j]; j--) swap(&items[j - 1], &items[j]);
}

static int partition(int *items, int count) {
  int below = 0;
  swap(&items[count / 2], &items[count - 1]);
  for (int i = 0; i < count - 1; i++)
    if (items[i] < items[count - 1]) swap(&items[i], &items[below++]);
  swap(&items[below], &items[count - 1]);
  return below;
}

void sort_quick(int *items, int count) {
  while (count > 8) {
    int pivot = partition(items, count);
    sort_quick(items, pivot);
    items += pivot + 1;
    count -= pivot + 1;
  }
  insertion_sort(items, count);
}

static void sift(int *items, int at, int count) {
  for (int child; (child = 2 * at + 1) < count; at = child) {
    if (child + 1 < count && items[child + 1] > items[child]) child++;
    if (items[at] >= items[child]) return;
    swap(&items[at], &items[child]);
  }
}

void sort_heap(int *items, int count) {
  for (int i = count / 2; i-- > 0;) sift(items, i, count);
  while (--count > 0) {
    swap(&items[0], &items[count]);
    sift(items, 0, count);
  }
}

int main(void) {
  uint32_t state = 7, total = 0;
  for (int i = 0; i < COUNT; i++) {
    state = state * 22695477u + 1;
    first[i] = second[i] = (int)(state >> 18);
  }
  sort_quick(first, COUNT);
  sort_heap(second, COUNT);
  for (int i = 0; i < COUNT; i++) {
    if (first[i] != second[i]) return 1;
    total = total * 31 + (uint32_t)first[i];
  }
  printf("sort %u\n", (unsigned)total);
  return 0;
}
