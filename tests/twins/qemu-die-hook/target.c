#include <stdio.h>
#include <stdlib.h>
#include <stdarg.h>

#define NORETURN __attribute__((noinline, noreturn))
NORETURN void board_stop(void) { __builtin_trap(); }
NORETURN void leave(void) { fflush(NULL); board_stop(); }
NORETURN void builtin_routine(const char *fmt, va_list ap) {
  fputs("fatal: ", stderr);
  vfprintf(stderr, fmt, ap);
  fputc('\n', stderr);
  leave();
}
void (*die_routine)(const char *, va_list) = builtin_routine;
NORETURN void die(const char *fmt, ...) {
  va_list ap;
  va_start(ap, fmt);
  die_routine(fmt, ap);
  abort();
}
NORETURN void bad_object(int offset, const char *why) { die("bad object at offset %d: %s", offset, why); }
NORETURN void short_object(int offset) { bad_object(offset, "truncated"); }
__attribute__((noinline)) int unpack_delta(const unsigned char *p) {
  if (p[9] & p[40] & 1) short_object(p[20]);
  return p[1];
}
__attribute__((noinline)) int unpack_blob(const unsigned char *p) {
  if (p[9] & 1) short_object(0);
  return p[2];
}
__attribute__((noinline)) int unpack_all(const unsigned char *p) {
  int size = unpack_delta(p);
  return size + unpack_blob(p);
}

int main(int argc, char **argv) {
  static unsigned char in[64];
  FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!f) return 2;
  size_t n = fread(in, 1, sizeof in, f);
  fclose(f);
  if (n < sizeof in) return 0;
  printf("%d bytes\n", unpack_all(in));
  return 0;
}
