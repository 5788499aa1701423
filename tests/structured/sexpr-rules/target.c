/* Reads S-expressions, with strings, ; comments and the prefixes ' ` , and ,@.
 * An unquote outside a quasiquote is malformed. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLANTED(name) (fputs("planted: " name "\n", stderr), abort())
#define NEED(condition) ((condition) ? (void)0 : exit(1))

static unsigned char in[1 << 17];
static size_t in_len;

static void load(int argc, char **argv)
{
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f)
        exit(2);
    in_len = fread(in, 1, sizeof in - 16, f);
    NEED(feof(f));
    fclose(f);
}

static size_t at;
static int splice, unquote;

static void blank(void)
{
    while (isspace(in[at]) || in[at] == ';')
        at += in[at] == ';' ? strcspn((char *)in + at, "\n") : 1;
}

static size_t atom(void) { return strcspn((char *)in + at, "()\";'`, \t\r\n\v\f"); }

/* stage: 1 inside guard, 2 inside delay inside that, 3 inside a quasiquote inside that. */
static void form(int depth, int stage, int quasi)
{
    blank();
    int c = in[at];
    NEED(depth < 200);
    if (c == '(') {
        at++;
        blank();
        if (stage < 2 && atom() == 5 && !memcmp(in + at, stage ? "delay" : "guard", 5))
            stage++;
        for (; in[at] != ')'; blank())
            form(depth + 1, stage, quasi);
        at++;
    } else if (c == '"') {
        for (at++; in[at] != '"'; at += 1 + (in[at] == '\\'))
            NEED(in[at]);
        at++;
    } else if (c == '\'' || c == '`') {
        at++;
        form(depth + 1, stage + (c == '`' && stage == 2), quasi + (c == '`'));
    } else if (c == ',') {
        int many = in[++at] == '@';
        at += many;
        NEED(quasi);
        if (stage == 3)
            *(many ? &splice : &unquote) = 1;
        form(depth + 1, stage, quasi - 1);
    } else {
        NEED(atom());
        at += atom();
    }
}

static void parse(void)
{
    for (blank(); at < in_len; blank())
        form(0, 0, 0);
}

static void capture(void) { PLANTED("delayed-unquote"); }

static void expand(void)
{
    if (splice)
        PLANTED("delayed-splice");
    if (unquote)
        capture();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    expand();
    return 0;
}
