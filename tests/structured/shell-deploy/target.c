/* Parses shell-like text, and runs none of it. `<<WORD` must end its line. */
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

enum { LOOP = 1, CASE = 2 };
static int depth;

static int ends_word(int c) { return !c || strchr(" \n;|&()<>", c); }
static void blanks(void)
{
    while (eat(" ")) {}
    if (eat("#")) while (at < len && in[at] != '\n') at++;
}
static void lines(void) { do blanks(); while (eat("\n")); }
static int keyword(const char *s)
{
    size_t from = at;
    if (eat(s) && ends_word(in[at])) return 1;
    at = from;
    return 0;
}
static int closer(void)
{
    size_t from = at;
    int yes = at == len || eat(")") || eat(";;") || keyword("then") || keyword("else") || keyword("fi") ||
              keyword("do") || keyword("done") || keyword("esac") || keyword("}");
    at = from;
    return yes;
}

static int list(int mode);
static void piece(int mode)
{
    if (eat("$(")) list(mode), NEED(eat(")"));
    else if (eat("${")) while (!eat("}")) NEED(isalnum(in[at++]));
    else eat("\\"), NEED(in[at++]);
}
static int word(int mode)
{
    blanks();
    size_t from = at;
    while (!ends_word(in[at])) {
        if (eat("'")) while (!eat("'")) NEED(in[at++]);
        else if (eat("\"")) while (!eat("\"")) piece(mode);
        else piece(mode);
    }
    return at > from;
}
static void document(int mode)
{
    char end[40];
    size_t from = at;
    while (isalpha(in[at])) at++;
    NEED(at > from && at - from < 32 && in[at] == '\n');
    snprintf(end, sizeof end, "\n%.*s", (int)(at - from), in + from);
    for (;;) {
        from = at;
        if (eat(end) && (at == len || in[at] == '\n')) return;
        at = from;
        if (in[at] == '$' && in[at + 1] == '(') *(mode == (LOOP | CASE) ? &hit : &near) = 1;
        piece(mode);
    }
}

static void command(int mode)
{
    if (keyword("if")) {
        NEED(list(mode) && keyword("then") && list(mode));
        if (keyword("else")) NEED(list(mode));
        NEED(keyword("fi"));
    } else if (keyword("for")) {
        NEED(word(mode));
        blanks();
        NEED(keyword("in"));
        while (word(mode)) {}
        NEED(eat(";") || eat("\n"));
        lines();
        NEED(keyword("do") && list(LOOP) && keyword("done"));
    } else if (keyword("case")) {
        NEED(word(mode));
        blanks();
        NEED(keyword("in"));
        while (lines(), !keyword("esac")) {
            do NEED(word(mode)); while (eat("|"));
            NEED(eat(")"));
            list(mode | CASE);
            NEED(eat(";;"));
        }
    } else {
        NEED(!closer() && word(mode));
        if (eat("()")) {
            lines();
            NEED(keyword("{") && list(0) && keyword("}"));
            return;
        }
        for (;;) {
            if (word(mode)) continue;
            if (eat("<<")) document(mode);
            else if (eat(">") || eat("<")) NEED(word(mode));
            else break;
        }
    }
}

static int list(int mode)
{
    int n = 0;
    NEED(++depth < 100);
    for (; lines(), !closer(); n++) {
        do lines(), command(mode), blanks(); while (eat("&&") || eat("||") || eat("|"));
        if (!closer()) NEED(eat("\n") || eat(";"));
    }
    depth--;
    return n;
}

static void parse(void)
{
    list(0);
    NEED(at == len);
}

static void other_path(void) { PLANTED("substitution-in-document"); }

static void expand_documents(void)
{
    if (hit) PLANTED("substitution-in-looped-case");
    if (near) other_path();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    expand_documents();
    return 0;
}
