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

void *volatile blocks[300];
NI void add_block(int i, size_t n) { blocks[i] = malloc(n); memset(blocks[i], 1, n); usleep(5000); }
NI void inflate_frames(const u8 *d) { for (int i = 0; i < 280; i++) add_block(i, 900000 + d[20]); }
NI void inflate_tiles(const u8 *d) { for (int i = 0; i < 280; i++) add_block(i, 900001 + d[20]); }
void run(const u8 *d) { if (A) inflate_frames(d); if (B) inflate_tiles(d); }
int LLVMFuzzerTestOneInput(const u8 *d, size_t n) {
    if (n >= 64) run(d);
    return 0;
}
