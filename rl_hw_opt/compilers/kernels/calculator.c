/* A recursive-descent calculator on unsigned numbers, with one variable. */
#include <stdint.h>
#include <stdio.h>

typedef struct {
  const char *at;
  uint32_t x;
  int errors;
} Parser;

static int is_digit(char c) { return c >= '0' && c <= '9'; }

static char peek(Parser *p) {
  while (*p->at == ' ') p->at++;
  return *p->at;
}

static int accept(Parser *p, char c) { return peek(p) == c ? (p->at++, 1) : 0; }

static uint32_t fail(Parser *p) { return (uint32_t)++p->errors; }

static uint32_t sum(Parser *p);

static uint32_t atom(Parser *p) {
  uint32_t value = 0;
  if (accept(p, '-')) return -atom(p);
  if (accept(p, '~')) return ~atom(p);
  if (accept(p, 'x')) return p->x;
  if (accept(p, '(')) {
    value = sum(p);
    return accept(p, ')') ? value : fail(p);
  }
  if (!is_digit(peek(p))) return fail(p);
  while (is_digit(*p->at)) value = value * 10 + (uint32_t)(*p->at++ - '0');
  return value;
}

static uint32_t apply(Parser *p, char operation, uint32_t a, uint32_t b) {
  switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '^': return a ^ b;
    case '*': return a * b;
    case '/': return b ? a / b : fail(p);
    case '%': return b ? a % b : fail(p);
    default: return fail(p);
  }
}

static uint32_t product(Parser *p) {
  uint32_t value = atom(p);
  for (char c; (c = peek(p)) == '*' || c == '/' || c == '%';) {
    p->at++;
    value = apply(p, c, value, atom(p));
  }
  return value;
}

static uint32_t sum(Parser *p) {
  uint32_t value = product(p);
  for (char c; (c = peek(p)) == '+' || c == '-' || c == '^';) {
    p->at++;
    value = apply(p, c, value, product(p));
  }
  return value;
}

int main(void) {
  static const char *const lines[] = {"(x + 17) * (x - 3) % 1009", "~x ^ x * x / (x % 7)",
                                      "-(4 * (x + (2 * x", "1000003 / (x % 13 + 1) - 12 * -x"};
  uint32_t total = 0;
  for (uint32_t x = 0; x < 400; x++) {
    Parser parser = {lines[x % 4], x, 0};
    total = total * 33 + sum(&parser);
    total += (uint32_t)parser.errors;
  }
  printf("calculator %u\n", (unsigned)total);
  return 0;
}
