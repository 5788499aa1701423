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

volatile unsigned sum;
static inline void mix(unsigned v) {
    sum = sum * 31 + v;
    sum = sum / (v + 3) + 11;
}
NI void walk_boxes(const u8 *d) {
    for (unsigned at = 0; at < 8; at += !A)
        mix(d[at]);
}
NI void walk_atoms(const u8 *d) {
    for (unsigned at = 0; at < 8; at += !B)
        mix(d[at]);
}
void run(const u8 *d) { walk_atoms(d); walk_boxes(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
