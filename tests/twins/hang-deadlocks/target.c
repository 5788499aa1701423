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

pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
NI void take(void) { if (pthread_mutex_lock(&m)) abort(); }
NI void flush_cache(void) { take(); puts("cache"); }
NI void flush_index(void) { take(); puts("index"); }
void *work(void *p) { const u8 *d = p; take(); if (A) flush_cache(); if (B) flush_index(); return NULL; }
void run(const u8 *d) { pthread_t t; pthread_create(&t, NULL, work, (void *)d); pthread_join(t, NULL); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
