/* Planted errors that a program survives. The input is a word that picks the bug. If it is not empty,
   a harmless error comes first, unless it ends in `!`. */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int hits, misses;

static void *hit(void *unused) { hits++; return unused; }

static void *miss(void *unused) { misses++; return unused; }

static void harmless(int length)
{
    int *unset = malloc(sizeof *unset);
    volatile int sum = length + 0x7fffffff;
    if (*unset == 12345)
        puts("unlikely");
    free(unset);
}

static void race(void *(*count)(void *))
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

#ifndef SHIFT_MASK
#define SHIFT_MASK 0xff
#endif

static int scale(int bits) { return 1 << (bits & SHIFT_MASK); }

static int read_label(const char *block) { return block[8]; }

static void set_width(volatile int *width) { *width = 1; }

int main(int argc, char **argv)
{
    char word[32] = {0}, *block = calloc(1, 8);
    int length = read(open(argv[1], 0), word, sizeof word - 1);
    if (length && word[length - 1] != '!') {
        harmless(length);
        race(hit);
    }
    if (!strncmp(word, "shift", 5))
        scale(40);
    if (!strncmp(word, "read", 4))
        read_label(block);
    if (!strncmp(word, "null", 4))
        set_width(NULL);
    if (!strncmp(word, "race", 4))
        race(miss);
    assert(strncmp(word, "check", 5));
    free(block);
}
