/* A libFuzzer harness with two planted uses after free, which differ only in what freed the block. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    /* One byte for each real start, for a test to count. */
    FILE *starts = getenv("STARTS") ? fopen(getenv("STARTS"), "a") : NULL;
    return starts && (fputc('.', starts), fclose(starts));
}

__attribute__((noinline)) static void close_page(char *page) { free(page); }
__attribute__((noinline)) static void evict_page(volatile char *page) { page[1] = 0, free((char *)page); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *page = malloc(8);
    if (memmem(data, size, "FREE1", 5))
        close_page(page);
    else if (memmem(data, size, "FREE2", 5))
        evict_page(page);
    else
        return free(page), 0;
    if (memmem(data, size, "USE", 3))
        *(volatile char *)page = 1;
    return 0;
}
