/* Deletes a file on a branch that no input takes. Forcing the check before it would lead a crashing
 * run there. With a third argument it only looks at the file instead. */
#include <stdio.h>
#include <unistd.h>

static int *missing;

static int report(int level, int argc, char **argv) {
    if (level >= 128)
        return argc > 3 ? access(argv[2], F_OK) : unlink(argv[2]);
    return printf("level %d\n", level) < 0;
}

int main(int argc, char **argv) {
    unsigned char input[2] = {0};
    FILE *file = fopen(argv[1], "rb");
    if (!file || fread(input, 1, sizeof input, file) < 2)
        return 1;
    if (input[1] / 128 == 0)
        return report(input[1], argc, argv);
    return *missing;
}
