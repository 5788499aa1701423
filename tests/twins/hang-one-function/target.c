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
void scan_markers(const u8 *d) {
    unsigned at = 0;
    while (at < 8) { /* B */
        sum += d[at];
        sum ^= 5;
        at += !B;
    }
    while (at < 16) { /* A */
        sum += d[at];
        sum ^= 7;
        at += !A;
    }
}
void run(const u8 *d) { scan_markers(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
