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

#include <stdexcept>
[[noreturn]] NI void bad_token(int at) { char b[40]; snprintf(b, 40, "bad token at %d", at); throw std::runtime_error(b); }
NI void parse_key(const u8 *d) { if (A) bad_token(d[20]); }
NI void parse_value(const u8 *d) { if (B) bad_token(d[20]); }
void run(const u8 *d) { parse_value(d); parse_key(d); }
int main(int argc, char **argv) {
    static u8 d[64];
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    fclose(f);
    fprintf(stderr, "record %d\n", d[20]);
    run(d);
    return 0;
}
