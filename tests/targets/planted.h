/* Shared by the planted programs. An input is a word that picks what happens, then a number. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))
#define IS(name) (!strcmp(word, name))

static char word[32];
static int number;
static int *volatile nowhere;
static volatile int sink;

/* Reads the file that the last argument names, or else standard input. */
static void read_input(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[argc - 1], "r") : stdin;
    if (!file || fscanf(file, "%31s %d", word, &number) < 1)
        exit(2);
}
