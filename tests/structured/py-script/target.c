/* Reads Python-like source: indented blocks, one statement a line. A `try` needs `except` or
 * `finally`, and `continue` needs a loop. */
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

enum { FUNCTION = 1, LOOP = 2, TRY = 4, FINALLY = 8 };
static int depth;

static int letter(int c) { return isalnum(c) || c == '_'; }
static void blanks(void) { while (eat(" ")) {} }
static int sign(const char *s) { blanks(); return eat(s); }
static int keyword(const char *s)
{
    size_t from = at;
    if (sign(s) && !letter(in[at])) return 1;
    at = from;
    return 0;
}
static void name(void)
{
    static const char *reserved[] = {"if", "else", "for", "in", "try", "except", "finally", "def", "class", "return", "continue", "import"};
    for (size_t i = 0; i < sizeof reserved / sizeof *reserved; i++) NEED(!keyword(reserved[i]));
    blanks();
    NEED(letter(in[at]));
    while (letter(in[at])) at++;
}
static int line_end(void)
{
    if (sign("#")) while (at < len && in[at] != '\n') at++;
    return eat("\n") || at == len;
}
/* Move to the start of the next line of code and return its indentation, or -1 at the end. */
static int indent(void)
{
    while (at < len) {
        size_t from = at;
        if (line_end()) continue;
        int n = at - from;
        at = from;
        return n;
    }
    return -1;
}

static void expression(void);
static void list(const char *close)
{
    while (!sign(close)) {
        expression();
        if (!sign(",")) { NEED(sign(close)); break; }
    }
}
static void expression(void)
{
    NEED(++depth < 200);
    if (sign("\"")) while (!eat("\"")) NEED(in[at] && in[at++] != '\n');
    else if (sign("[")) list("]");
    else if (sign("(")) list(")");
    else name();
    for (;;) {
        if (sign(".")) name();
        else if (sign("(")) list(")");
        else break;
    }
    if (sign("+") || sign("-") || sign("*") || sign("<")) expression();
    depth--;
}

static void block(int level, int mode);
static void suite(int level, int mode)
{
    NEED(sign(":") && line_end());
    int inner = indent();
    NEED(inner > level);
    block(inner, mode);
}
static int clause(int level, const char *s) { return indent() == level && keyword(s); }

static void block(int level, int mode)
{
    for (int n; (n = indent()) >= level;) {
        NEED(n == level);
        if (keyword("class")) name(), suite(level, 0);
        else if (keyword("def")) name(), NEED(sign("(")), list(")"), suite(level, FUNCTION);
        else if (keyword("for")) name(), NEED(keyword("in")), expression(), suite(level, (mode & FUNCTION) | LOOP);
        else if (keyword("if")) {
            expression();
            suite(level, mode);
            if (clause(level, "else")) suite(level, mode);
        } else if (keyword("try")) {
            int handled = 0;
            suite(level, mode | TRY);
            for (; clause(level, "except"); handled = 1) name(), suite(level, mode | TRY);
            if (clause(level, "finally")) suite(level, mode | FINALLY);
            else NEED(handled);
        } else {
            if (keyword("continue")) {
                NEED(mode & LOOP);
                if (mode & (TRY | FINALLY)) *(mode & FINALLY && mode & FUNCTION ? &hit : &near) = 1;
            } else if (keyword("import")) name();
            else if (keyword("return")) NEED(mode & FUNCTION), expression();
            else {
                expression();
                if (sign("=")) expression();
            }
            NEED(line_end());
        }
    }
}

static void parse(void) { block(0, 0); }

static void other_path(void) { PLANTED("continue-in-try"); }

static void unwind_blocks(void)
{
    if (hit) PLANTED("continue-in-finally");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    unwind_blocks();
    return 0;
}
