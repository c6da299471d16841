/* Three checksums of a pseudo-random buffer. */
#include <stdint.h>
#include <stdio.h>

static uint8_t buffer[1024];

static uint32_t next_random(uint32_t *state) { return *state = *state * 1664525u + 1013904223u; }

static uint32_t rotate(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

static uint32_t crc_byte(uint32_t crc, uint8_t byte) {
  crc ^= byte;
  for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xEDB88320u : crc >> 1;
  return crc;
}

uint32_t checksum_crc(const uint8_t *data, int length) {
  uint32_t crc = ~0u;
  for (int i = 0; i < length; i++) crc = crc_byte(crc, data[i]);
  return ~crc;
}

uint32_t checksum_adler(const uint8_t *data, int length) {
  uint32_t low = 1, high = 0;
  for (int i = 0; i < length; i++) {
    low = (low + data[i]) % 65521;
    high = (high + low) % 65521;
  }
  return high << 16 | low;
}

uint32_t checksum_mix(const uint8_t *data, int length) {
  uint32_t hash = (uint32_t)length;
  for (int i = 0; i + 1 < length; i += 2)
    hash = rotate(hash ^ data[i], 13) * 5 + rotate(crc_byte(hash, data[i + 1]), 7);
  return hash;
}

int main(void) {
  uint32_t state = 1, total = 0;
  for (int round = 0; round < 8; round++) {
    int length = 512 + (int)(next_random(&state) >> 23);
    for (int i = 0; i < length; i++) buffer[i] = (uint8_t)(next_random(&state) >> 24);
    total = rotate(total, 3) + checksum_crc(buffer, length) + checksum_adler(buffer, length);
    total ^= checksum_mix(buffer, length);
  }
  printf("checksum %u\n", (unsigned)total);
  return 0;
}
