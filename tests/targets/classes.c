/* One planted crash of each class. The input is a letter that picks it, and then a number of four bytes. */
#include "planted.h"
#include <assert.h>
#include <signal.h>
#include <unistd.h>

static int table[16];
static void (*volatile callback)(void);

KEEP static void set_entry(unsigned index) { table[index] = 1; }
KEEP static void get_entry(unsigned index) { sink = table[index]; }
KEEP static void set_far(unsigned flag) { if (flag) *(int *)0x4141414141414141 = 1; }
KEEP static void set_null(unsigned flag) { if (flag) nowhere[2] = 1; }
KEEP static void get_null(void) { sink = *nowhere; }
KEEP static void set_unallocated(unsigned index) { if (index) ((char *)nowhere)[index << 12] = 1; }
KEEP static void call_null(void) { callback(); sink++; }
KEEP static void check(unsigned count) { assert(count < 9); }
KEEP static void divide(void) { sink = 7 / sink; }
KEEP static int descend(int depth) { volatile char pad[64] = {0}; return (depth < 0 ? 0 : descend(depth + 1)) + pad[0]; }
KEEP static void fill(volatile char *bytes) { for (int i = 0; i < 64; i++) bytes[i] = 'A'; }
KEEP static void smash(void) { volatile char bytes[8]; fill(bytes); }
KEEP static void use_freed(void) { int *volatile block = malloc(8); free(block); sink = *block; }
KEEP static void free_twice(void) { int *volatile block = malloc(8); free(block); free(block); }
KEEP static void overflow(unsigned index) { char *volatile block = malloc(8); block[index] = 1; }
KEEP static void leave(int signal) { _exit(signal); }

int main(int argc, char **argv)
{
    unsigned char bytes[5] = {0};
    unsigned value;
    if (!fread(bytes, 1, sizeof bytes, argc > 1 ? fopen(argv[argc - 1], "r") : stdin))
        return 2;
    memcpy(&value, bytes + 1, 4);
    /* A build with these letters in FIXED has those bugs mended. */
#ifdef FIXED
    if (strchr(FIXED, bytes[0]))
        return 1;
#endif
    switch (bytes[0]) {
    case 'w': set_entry(value); break;
    case 'r': get_entry(value); break;
    case 'W': set_far(value); break;
    case 'n': set_null(value); break;
    case 'N': get_null(); break;
    case 'u': set_unallocated(value); break;
    case 'c': call_null(); break;
    case 'a': check(value); break;
    case 'd': divide(); break;
    case 'e': descend(0); break;
    case 's': smash(); break;
    case 'f': use_freed(); break;
    case 'F': free_twice(); break;
    case 'o': overflow(value); break;
    case 'h': signal(SIGSEGV, leave); get_null(); break;
    case 'v': if (getenv("STRICT") && argc > 2) abort(); break;
    }
    return 0;
}
