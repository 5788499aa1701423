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

void base_end(void) { fflush(NULL); abort(); }
void base_sync(void) { fputs("syncing\n", stderr); base_end(); fflush(stderr); }
void base_close(void) { fputs("closing\n", stderr); base_sync(); fflush(stderr); }
void base_hooks(void) { fputs("hooks\n", stderr); base_close(); fflush(stderr); }
void base_stop(const char *m, int v) { fprintf(stderr, "%s %d\n", m, v); base_hooks(); fflush(stderr); }
