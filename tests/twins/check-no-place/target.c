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

NI void give_up(int v) { fprintf(stderr, "corrupt input (%d)\n", v); abort(); }
NI void expect(int ok, int v) { if (!ok) give_up(v); }
NI void read_extent(const u8 *d) { expect(!A, d[20]); puts("extent"); }
NI void read_inode(const u8 *d) { expect(!B, d[20]); puts("inode"); }
void run(const u8 *d) { read_inode(d); read_extent(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
