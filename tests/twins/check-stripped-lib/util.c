#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#define NOINLINE __attribute__((noinline))
int ut_fatal_mask = 4;
static NOINLINE void breakpoint(void) { fflush(NULL); abort(); }
static NOINLINE void writer(int flags, const char *text) {
  fprintf(stderr, "** %s\n", text);
  if (flags & ut_fatal_mask) breakpoint();
}
void ut_logv(int flags, const char *fmt, va_list ap) {
  char text[200];
  vsnprintf(text, sizeof text, fmt, ap);
  writer(flags, text);
}
void ut_log(int flags, const char *fmt, ...) {
  va_list ap;
  va_start(ap, fmt);
  ut_logv(flags, fmt, ap);
  va_end(ap);
}
void ut_expect_le(int value, int most) {
  if (value > most) ut_log(4, "expected %d <= %d", value, most);
}
