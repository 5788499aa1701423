/* Two planted recursions with no limit on their depth. The input is repeated without end. */
#include <stdio.h>

static char text[16];
static int length, at;

static int value(void);

static int list(void) { return value() + 1; }

static int object(void) { return value() + 2; }

static int comment(void) { return comment() + 1; }

static int value(void)
{
    char next = text[at++ % length];
    if (next == '[')
        return list();
    if (next == '{')
        return object();
    return next == '#' ? comment() : 0;
}

int main(int argc, char **argv)
{
    length = fread(text, 1, sizeof text, fopen(argv[1], "rb"));
    return length && value();
}
