#include <stdio.h>
#include <stdlib.h>

void ut_expect_le(int value, int most);
__attribute__((noinline)) int parse_route(const unsigned char *p) {
  int prefix = p[9] & p[40] & 1 ? 33 + p[20] : 24;
  ut_expect_le(prefix, 32);
  return prefix;
}
__attribute__((noinline)) int parse_address(const unsigned char *p) {
  int prefix = p[9] & 1 ? 33 : 8;
  ut_expect_le(prefix, 32);
  return prefix;
}
__attribute__((noinline)) void load_config(const unsigned char *p) {
  int route = parse_route(p);
  printf("/%d /%d\n", route, parse_address(p));
}

int main(int argc, char **argv) {
  static unsigned char in[64];
  FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!f) return 2;
  size_t n = fread(in, 1, sizeof in, f);
  fclose(f);
  if (n < sizeof in) return 0;
  load_config(in);
  return 0;
}
