#define _GNU_SOURCE 1
#include <assert.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NI __attribute__((noinline))
#define A (d[9] & d[40] & 1)
#define B (d[9] & ~d[40] & 1)
typedef unsigned char u8;

long counter;
int done;
pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
NI void bump_hits(int v) { counter = v + 1; }
NI void bump_misses(int v) { counter = v + 2; }
NI void show(void) { pthread_mutex_lock(&m); printf("%ld\n", counter); pthread_mutex_unlock(&m); }
void *work(void *p) { const u8 *d = p; if (A) bump_hits(d[20]); if (B) bump_misses(d[20]); __atomic_store_n(&done, 1, __ATOMIC_RELAXED); return NULL; }
void run(const u8 *d) {
    pthread_t t;
    pthread_create(&t, NULL, work, (void *)d);
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) usleep(500);
    show();
    pthread_join(t, NULL);
}
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
