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

NI void reject_chunk(const u8 *d) { if (A) abort(); }
NI void reject_crc(const u8 *d) { if (B) abort(); }
void *work(void *d) { reject_crc(d); reject_chunk(d); return NULL; }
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
