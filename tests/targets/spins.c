/* Runs lines of "set N", "spin" and "emit". It aborts at an emit after a spin of three steps or more. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    char line[99];
    long steps = 300, done = 0;
    FILE *file = fopen(argv[1], "r");
    while (fgets(line, sizeof line, file)) {
        if (!strcmp(line, "set 4\n")) steps = 4;
        if (!strcmp(line, "spin\n")) usleep(steps > 4 ? 1000 * steps : 0), done += steps;
        if (!strcmp(line, "emit\n") && done >= 3) abort();
    }
}
