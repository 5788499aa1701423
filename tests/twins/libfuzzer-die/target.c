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

NI void leave(void) { fflush(NULL); exit(3); }
NI void bail(int v) { fprintf(stderr, "unsupported: %d\n", v); leave(); }
NI void read_version(const u8 *d) { if (A) bail(d[20]); puts("version"); }
NI void read_flavour(const u8 *d) { if (B) bail(d[20]); puts("flavour"); }
void run(const u8 *d) { read_flavour(d); read_version(d); }
int LLVMFuzzerTestOneInput(const u8 *d, size_t n) {
    if (n >= 64) run(d);
    return 0;
}
