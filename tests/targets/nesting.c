/* Reads an expression. The planted bug needs a division by zero inside six pairs of brackets. */
#include <stdio.h>

static void divide(int *quotient) { *quotient = 0; }

int main(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
    int depth = 0, quotient;
    for (int last = 0, next; file && (next = getc(file)) != EOF; last = next) {
        depth += (next == '(') - (next == ')');
        if (depth < 0)
            return 1;
        if (last == '/' && next == '0')
            divide(depth >= 6 ? NULL : &quotient);
    }
    return depth != 0;
}
