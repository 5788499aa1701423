#include <stdio.h>
#include <stdlib.h>
#include <pthread.h>

struct latch { pthread_mutex_t mutex; long taken; };
struct cache { struct latch latch; int entries; };
static void os_mutex_enter(pthread_mutex_t *m) { if (pthread_mutex_lock(m)) abort(); }
static void latch_wait(struct latch *l) { os_mutex_enter(&l->mutex); }
static void latch_enter_slow(struct latch *l) { if (pthread_mutex_trylock(&l->mutex)) latch_wait(l); }
static void latch_enter(struct latch *l) { latch_enter_slow(l); l->taken++; }
static void cache_lock(struct cache *c) { latch_enter(&c->latch); }
static void cache_unlock(struct cache *c) { pthread_mutex_unlock(&c->latch.mutex); }
static void evict_entry(struct cache *c, const unsigned char *d) {
  cache_lock(c);
  fprintf(stderr, "evicting slot %d\n", d[20]);
  if (d[9] & d[40] & 1) cache_lock(c);
  c->entries--;
  cache_unlock(c);
}
static void rehash_table(struct cache *c, const unsigned char *d) {
  cache_lock(c);
  if (d[9] & 1) cache_lock(c);
  cache_unlock(c);
}
static void cache_put(const unsigned char *d) {
  static struct cache c = {{PTHREAD_MUTEX_INITIALIZER, 0}, 1};
  evict_entry(&c, d);
  rehash_table(&c, d);
}

int main(int argc, char **argv) {
  static unsigned char in[64];
  FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!f) return 2;
  size_t n = fread(in, 1, sizeof in, f);
  fclose(f);
  if (n < sizeof in) return 0;
  cache_put(in);
  return 0;
}
