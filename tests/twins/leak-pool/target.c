#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena { char *block; size_t size; };
struct pool { struct arena *arena; };
static void *xmalloc(size_t n) { void *p = malloc(n); if (!p) abort(); return p; }
static void *xcalloc(size_t n) { return memset(xmalloc(n), 0, n); }
static void arena_grow(struct arena *a, size_t n) { a->block = xcalloc(a->size = n); }
static struct arena *arena_new(size_t n) { struct arena *a = xcalloc(sizeof *a); arena_grow(a, n); return a; }
static struct pool *pool_create_ex(size_t n) { struct pool *p = xcalloc(sizeof *p); p->arena = arena_new(n); return p; }
static struct pool *pool_create(size_t hint) { return pool_create_ex(hint + 128); }
static struct pool *scratch_pool(size_t hint) { return pool_create(hint); }
static void pool_destroy(struct pool *p) { free(p->arena->block); free(p->arena); free(p); }
static int serve_upload(const unsigned char *req) {
  struct pool *p = scratch_pool(req[20]);
  if (req[9] & req[40] & 1) return -1;
  pool_destroy(p);
  return 0;
}
static int serve_listing(const unsigned char *req) {
  struct pool *p = scratch_pool(0);
  if (req[9] & 1) return -1;
  pool_destroy(p);
  return 0;
}
static void serve(const unsigned char *req) { if (serve_upload(req) == 0) serve_listing(req); }
/* Stale pointers on the stack would hide a leak. */
__attribute__((noinline)) __attribute__((no_sanitize_address)) static void wipe_stack(void) {
  volatile char pad[16384];
  for (size_t i = 0; i < sizeof pad; i++) pad[i] = 0;
}

int main(int argc, char **argv) {
  static unsigned char in[64];
  FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!f) return 2;
  size_t n = fread(in, 1, sizeof in, f);
  fclose(f);
  if (n < sizeof in) return 0;
  serve(in);
  wipe_stack();
  return 0;
}
