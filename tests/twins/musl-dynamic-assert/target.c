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

NI void check_tile(const u8 *d, int kind) {
    switch (kind) {
    case 0:
        assert(!(d[9] & 1)); /* B */
        puts("flat");
        break;
    case 1:
        assert(!(d[9] & 1)); /* A */
        puts("deep");
        break;
    }
}
void run(const u8 *d) { check_tile(d, d[40] & 1); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
