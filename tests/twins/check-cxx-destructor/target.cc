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

struct Note {
    int level;
    NI Note(int l, const char *f, int n) : level(l) { fprintf(stderr, "[%d:%s(%d)] ", getpid(), f, n); }
    NI Note &operator<<(int v) { fprintf(stderr, "%d", v); return *this; }
    NI void Flush() { fputs("\n", stderr); if (level > 2) abort(); }
    NI ~Note() { Flush(); fflush(stderr); }
};
#define ENSURE(x) if (!(x)) Note(3, __FILE__, __LINE__)
NI void ReadFooter(const u8 *d) { ENSURE(!A) << d[20]; }
NI void ReadHeader(const u8 *d) { ENSURE(!B) << d[20]; }
void run(const u8 *d) { Note(0, __FILE__, __LINE__) << 1; ReadHeader(d); ReadFooter(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
