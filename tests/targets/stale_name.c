/* Reads lines of `name TEXT`, `drop` and `greet`. The planted mistake: `drop` leaves the pointer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *name;

static void set_name(const char *text)
{
    free(name);
    name = strdup(text);
}

static void drop_name(void)
{
    free(name); /* the planted fault */
}

static void greet(void)
{
    if (name)
        printf("%zu\n", strlen(name));
}

int main(int argc, char **argv)
{
    char line[80];
    FILE *file = fopen(argv[argc - 1], "r");
    while (file && fgets(line, sizeof line, file)) {
        if (!strncmp(line, "name ", 5))
            set_name(line + 5);
        else if (!strncmp(line, "drop", 4))
            drop_name();
        else if (!strncmp(line, "greet", 5))
            greet();
    }
    return 0;
}
