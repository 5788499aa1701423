/* Planted leaks and a crash, by the bits of the first byte. Every run leaks in `set_up` too, and
   adds a line to the file that RUNS names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept;

__attribute__((noinline)) static void *allocate(size_t size)
{
    void *block = malloc(size);
    return block ? block : (abort(), NULL);
}

__attribute__((noinline)) static void set_up(void) { kept = allocate(5000); }

__attribute__((noinline)) static void read_name(int size) { kept = allocate(size + 1); }

__attribute__((noinline)) static void read_body(int size) { kept = allocate(size + 2); }

/* A stale pointer on the stack would hide a leak. */
__attribute__((noinline)) static void scrub(void)
{
    volatile char junk[4096];
    for (int at = 0; at < 4096; at++) junk[at] = 0;
}

int main(int argc, char **argv)
{
    unsigned char input[2] = {0};
    FILE *file = fopen(argv[1], "rb"), *log = getenv("RUNS") ? fopen(getenv("RUNS"), "a") : NULL;
    if (log) fprintf(log, "%s\n", strstr(getenv("ASAN_OPTIONS"), "detect_leaks=1") ? "checked" : "plain"), fclose(log);
    fread(input, 1, sizeof input, file);
    fclose(file);
    set_up();
    if (input[0] & 1) read_name(input[1]);
    if (input[0] & 2) read_body(input[1]);
    if (input[0] & 4) *(volatile int *)8 = 1;
    while (input[0] & 8) kept = NULL;
    kept = NULL;
    scrub();
}
