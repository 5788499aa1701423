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
NI void checksum(const u8 *d) { for (int i = 0; i < 200000 + d[20] * 100; i++) sum = sum * 31 + d[i & 63]; }
NI void resync_audio(const u8 *d) { do checksum(d); while (A); }
NI void resync_video(const u8 *d) { do checksum(d); while (B); }
void run(const u8 *d) { resync_video(d); resync_audio(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
