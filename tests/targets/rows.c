/* Reads "TABLE" and then whole rows of 12 bytes, each starting with R.
 * The planted bug needs a row that frees a slot and a later one that uses it. */
#include <stdio.h>
#include <string.h>

enum { HEADER = 5, ROW = 12 };

static unsigned char in[1 << 16];

static void use(char *slot) { slot[0] = '*'; }

int main(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
    size_t size = file ? fread(in, 1, sizeof in, file) : 0;
    if (size < HEADER || memcmp(in, "TABLE", HEADER) || (size - HEADER) % ROW)
        return 1;
    for (size_t at = HEADER; at < size; at += ROW)
        if (in[at] != 'R')
            return 2;

    char memory[1], *slot = memory;
    for (size_t at = HEADER; at < size; at += ROW) {
        if (!memcmp(in + at + 1, "FREE", 4))
            slot = NULL;
        if (!memcmp(in + at + 1, "USE!", 4))
            use(slot);
    }
    return 0;
}
