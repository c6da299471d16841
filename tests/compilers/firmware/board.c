/* Start-up, and the little of a C library that the programs use, over semihosting. */
#include <stdarg.h>
#include <stddef.h>

extern char data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];

static void host(int operation, const void *argument) {
  register int r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

__attribute__((used)) void *memcpy(void *to, const void *from, size_t count) {
  while (count--) ((volatile char *)to)[count] = ((const char *)from)[count];
  return to;
}

__attribute__((used)) void *memset(void *to, int value, size_t count) {
  while (count--) ((volatile char *)to)[count] = (char)value;
  return to;
}

static void print_number(unsigned number) {
  if (number > 9) print_number(number / 10);
  host(3, &"0123456789"[number % 10]);
}

/* Knows only %u. */
int printf(const char *format, ...) {
  va_list values;
  va_start(values, format);
  for (; *format; format++)
    if (*format == '%')
      format++, print_number(va_arg(values, unsigned));
    else
      host(3, format);
  va_end(values);
  return 0;
}

void reset(void) {
  int failed = 0;
  memcpy(data_start, data_image, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
#define RUN(program) \
  int program(void); \
  failed |= program();
#include "programs.h"
  host(0x18, (void *)(failed ? 0x20023 : 0x20026)); /* a run-time error, or a normal exit */
}

__attribute__((used, section(".vectors"))) static void *const vectors[] = {stack_top, reset};
