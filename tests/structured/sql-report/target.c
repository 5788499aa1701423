/* Reads a SQL-like script: CREATE TABLE, INSERT and SELECT, each ended by a semicolon.
 * Keywords are in upper case and names in lower case. Tables must be created before use. */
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

enum { HAVING = 1, CASE = 2 };
static char *tok = (char *)in;
static size_t len;
static struct { char *name; size_t len; } table[256];
static int tables, depth, distinct_sum, plain_sum;

static void next(void)
{
    for (tok += len; isspace((unsigned char)*tok) || !strncmp(tok, "--", 2);)
        tok += *tok == '-' ? strcspn(tok, "\n") : 1;
    for (len = 0; isalnum((unsigned char)tok[len]) || tok[len] == '_';)
        len++;
    while (*tok == '\'' && tok[len] == '\'') {
        char *close = strchr(tok + len + 1, '\'');
        NEED(close);
        len = close + 1 - tok;
    }
    if (!len && *tok)
        len = 1;
}

static int is(const char *s) { return len == strlen(s) && !memcmp(tok, s, len); }
static int eat(const char *s) { return is(s) && (next(), 1); }
static void name(void) { NEED(islower((unsigned char)*tok)); next(); }

static void known_table(void)
{
    int i = 0;
    while (i < tables && (table[i].len != len || memcmp(table[i].name, tok, len)))
        i++;
    NEED(i < tables);
    next();
}

static void expr(int inside);
static void exprs(int inside) { do expr(inside); while (eat(",")); }

static void query(int inside)
{
    exprs(inside);
    NEED(eat("FROM"));
    known_table();
    if (eat("WHERE"))
        expr(inside);
    if (eat("GROUP")) {
        NEED(eat("BY"));
        exprs(inside);
        if (eat("HAVING"))
            expr(inside | HAVING);
    }
}

static void term(int inside)
{
    if (eat("(")) {
        if (eat("SELECT"))
            query(inside);
        else
            expr(inside);
        NEED(eat(")"));
    } else if (eat("CASE")) {
        inside |= inside & HAVING ? CASE : 0;
        NEED(eat("WHEN"));
        do {
            expr(inside);
            NEED(eat("THEN"));
            expr(inside);
        } while (eat("WHEN"));
        if (eat("ELSE"))
            expr(inside);
        NEED(eat("END"));
    } else if (*tok == '\'' || (len && strspn(tok, "0123456789") == len)) {
        next();
    } else {
        int sum = is("sum");
        name();
        if (eat("(")) {
            int distinct = eat("DISTINCT");
            if (sum && inside & CASE)
                *(distinct ? &distinct_sum : &plain_sum) = 1;
            exprs(inside);
            NEED(eat(")"));
        }
    }
}

static void expr(int inside)
{
    NEED(++depth < 200);
    do
        term(inside);
    while (eat("+") || eat("*") || eat("=") || eat("<") || eat(">") || eat("AND") || eat("OR"));
    depth--;
}

static void parse(void)
{
    NEED(strlen(tok) == in_len);
    for (next(); len; NEED(eat(";"))) {
        if (eat("CREATE")) {
            NEED(eat("TABLE") && tables < 256);
            table[tables].name = tok;
            table[tables++].len = len;
            name();
            NEED(eat("("));
            do {
                name();
                NEED(eat("INT") || eat("TEXT"));
            } while (eat(","));
            NEED(eat(")"));
        } else if (eat("INSERT")) {
            NEED(eat("INTO"));
            known_table();
            NEED(eat("VALUES") && eat("("));
            exprs(0);
            NEED(eat(")"));
        } else {
            NEED(eat("SELECT"));
            query(0);
        }
    }
}

static void hoist(void) { PLANTED("sum-in-case"); }

static void plan(void)
{
    if (distinct_sum)
        PLANTED("distinct-in-case");
    if (plain_sum)
        hoist();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    plan();
    return 0;
}
