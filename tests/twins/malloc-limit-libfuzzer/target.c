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

void *volatile last;
NI void *xcalloc(size_t n) { void *p = calloc(n, 1); if (!p) abort(); return p; }
NI void alloc_canvas(size_t n) { last = xcalloc(n); free(last); }
NI void alloc_mask(size_t n) { last = xcalloc(n + 1); free(last); }
void run(const u8 *d) { size_t n = (40000 + d[20] * 100) * 1024ul; if (A) alloc_canvas(n); if (B) alloc_mask(n); }
int LLVMFuzzerTestOneInput(const u8 *d, size_t n) {
    if (n >= 64) run(d);
    return 0;
}
