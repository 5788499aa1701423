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

void base_stop(const char *, int);
NI void open_segment(const u8 *d) { if (A) base_stop("bad offset", d[20]); puts("segment"); }
NI void open_cluster(const u8 *d) { if (B) base_stop("bad offset", d[20]); puts("cluster"); }
void run(const u8 *d) { open_cluster(d); open_segment(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
