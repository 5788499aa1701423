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

long total;
int done;
pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
NI void reset_total(int v) { total = v; }
NI void scale_total(int v) { total = v * 2; }
void *work(void *p) { pthread_mutex_lock(&m); total = 1; pthread_mutex_unlock(&m); __atomic_store_n(&done, 1, __ATOMIC_RELAXED); return p; }
void run(const u8 *d) {
    pthread_t t;
    pthread_create(&t, NULL, work, NULL);
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) usleep(500);
    if (A) reset_total(d[20]);
    if (B) scale_total(d[20]);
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
