/* Blurs a small image, finds its edges, and counts the runs in the result. */
#include <stdint.h>
#include <stdio.h>

enum { SIDE = 32 };
typedef uint8_t Image[SIDE][SIDE];
static Image picture, spare;

static int clamp(int value, int low, int high) {
  return value < low ? low : value > high ? high : value;
}

static int magnitude(int value) { return value < 0 ? -value : value; }

static int pixel(Image image, int x, int y) {
  return image[clamp(y, 0, SIDE - 1)][clamp(x, 0, SIDE - 1)];
}

static int convolve(Image image, int x, int y, const int8_t weights[9]) {
  int total = 0;
  for (int i = 0; i < 9; i++) total += weights[i] * pixel(image, x + i % 3 - 1, y + i / 3 - 1);
  return total;
}

void image_blur(Image from, Image to) {
  static const int8_t weights[9] = {1, 2, 1, 2, 4, 2, 1, 2, 1};
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++) to[y][x] = (uint8_t)(convolve(from, x, y, weights) / 16);
}

void image_edges(Image from, Image to) {
  static const int8_t across[9] = {-1, 0, 1, -2, 0, 2, -1, 0, 1};
  static const int8_t down[9] = {-1, -2, -1, 0, 0, 0, 1, 2, 1};
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++) {
      int slope = magnitude(convolve(from, x, y, across)) + magnitude(convolve(from, x, y, down));
      to[y][x] = (uint8_t)clamp(slope, 0, 255);
    }
}

uint32_t image_runs(Image image) {
  uint32_t total = 0;
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      if (pixel(image, x, y) / 64 != pixel(image, x - 1, y) / 64)
        total = total * 7 + (uint32_t)(x + y);
  return total;
}

int main(void) {
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++) picture[y][x] = (uint8_t)(x * x + 3 * x * y + (y ^ x) * 5);
  image_blur(picture, spare);
  image_edges(spare, picture);
  printf("image %u\n", (unsigned)image_runs(picture));
  return 0;
}
