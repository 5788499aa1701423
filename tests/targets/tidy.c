/* Deletes a file on a branch that no input takes. Changing that branch would stop the crash. */
#include <stdio.h>
#include <unistd.h>

static int *table[256], value, is_forced;

int main(int argc, char **argv) {
    unsigned char input[2] = {0};
    FILE *file = fopen(argv[1], "rb");
    if (!file || fread(input, 1, sizeof input, file) < 2)
        return 1;
    for (int at = 0; at < 128; at++)
        table[at] = &value;
    is_forced = argc > 3;
    if (input[1] >= 128 && is_forced) {
        unlink(argv[2]);
        return 0;
    }
    /* Every passing run writes this file, so a changed one may too. */
    int found = *table[input[1]];
    FILE *log = fopen("found.txt", "w");
    return fprintf(log, "%d\n", found) < 0;
}
