/* Reads LaTeX-like text. Braces, dollars and environments must pair, `%` starts a comment,
 * `&` needs a tabular, and the outermost environment must be `document`. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLANTED(name) (fputs("planted: " name "\n", stderr), abort())
#define NEED(condition) ((condition) ? (void)0 : exit(1))

static unsigned char in[1 << 17];
static size_t len, at;
static int hit, near;

static void load(int argc, char **argv)
{
    FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!f)
        exit(2);
    len = fread(in, 1, sizeof in - 64, f);
    NEED(feof(f));
    fclose(f);
}

static int eat(const char *s)
{
    if (strncmp((char *)in + at, s, strlen(s))) return 0;
    at += strlen(s);
    return 1;
}

enum { DOCUMENT = 1, TABULAR = 2, NOTE = 4, MATH = 8 };

static void until(const char *close, int mode, int depth)
{
    NEED(depth < 100);
    while (*close ? !eat(close) : at < len) {
        if (eat("%")) {
            while (at < len && in[at] != '\n') at++;
        } else if (eat("\\begin{")) {
            char end[48];
            size_t from = at;
            while (isalpha(in[at])) at++;
            NEED(at > from && at - from < 32 && eat("}"));
            snprintf(end, sizeof end, "\\end{%.*s", (int)(at - from), in + from);
            NEED(!(mode & DOCUMENT) == !strcmp(end, "\\end{document}"));
            until(end, mode | DOCUMENT | (strcmp(end, "\\end{tabular}") ? 0 : TABULAR), depth + 1);
        } else if (eat("\\footnote{")) {
            near |= mode & TABULAR;
            until("}", mode | (mode & TABULAR ? NOTE : 0), depth + 1);
        } else if (eat("{")) {
            until("}", mode, depth + 1);
        } else if (eat("$")) {
            NEED(!(mode & MATH) && in[at] != '$');
            hit |= mode & NOTE;
            until("$", mode | MATH, depth + 1);
        } else {
            NEED(!eat("\\end{") && in[at] != '}');
            if (in[at] == '&') NEED(mode & TABULAR);
            if (in[at] == '^' || in[at] == '_') NEED(mode & MATH);
            eat("\\");
            NEED(in[at++]);
        }
    }
}

static void parse(void) { until("", 0, 0); }

static void other_path(void) { PLANTED("table-note"); }

static void place_notes(void)
{
    if (hit) PLANTED("math-in-table-note");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    place_notes();
    return 0;
}
