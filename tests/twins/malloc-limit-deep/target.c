#include <stdint.h>
#include <stdlib.h>
#define NOINLINE __attribute__((noinline))
struct array { void *items; size_t count; };
static void *system_hook(size_t n) { return malloc(n); }
void *(*memory_hook)(size_t) = system_hook;
NOINLINE void *mem_get(size_t n) { void *p = memory_hook(n); if (!p) abort(); return p; }
NOINLINE void *mem_get_n(size_t count, size_t size) { return count > SIZE_MAX / size ? NULL : mem_get(count * size); }
NOINLINE void array_reserve(struct array *a, size_t n) { a->items = mem_get_n(n, 8); }
NOINLINE void array_resize(struct array *a, size_t n) { array_reserve(a, n); a->count = n; }
NOINLINE void array_init(struct array *a, size_t n) { *a = (struct array){0}; array_resize(a, n); }
NOINLINE void read_strip_table(const uint8_t *d) {
  struct array strips;
  array_init(&strips, ((size_t)(d[9] & d[40] & 1) << 25) + d[20] + 1);
  free(strips.items);
}
NOINLINE void read_color_map(const uint8_t *d) {
  struct array colors;
  array_init(&colors, ((size_t)(d[9] & 1) << 25) + 1);
  free(colors.items);
}
int LLVMFuzzerTestOneInput(const uint8_t *d, size_t n) {
  if (n < 64) return 0;
  read_strip_table(d);
  read_color_map(d);
  return 0;
}
