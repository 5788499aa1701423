/* Reads YAML-like maps. A line is KEY: [&ANCHOR] [VALUE]; a key with no value may have indented children.
 * Siblings must line up, the first line starts in column 0, and *ALIAS needs an earlier anchor. */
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

#define NAME "abcdefghijklmnopqrstuvwxyz0123456789_"
static int merge_cycle, alias_cycle;

static void parse(void)
{
    static char *anchor[4096];
    struct { size_t indent; char *key, *anchor; } up[64] = {{0}};
    int anchors = 0, depth = 0, may_nest = 0;
    NEED(strlen((char *)in) == in_len);
    for (char *p = strtok((char *)in, "\n"); p; p = strtok(NULL, "\n")) {
        size_t indent = strspn(p, " ");
        p += indent;
        if (!*p || *p == '#')
            continue;
        if (indent > up[depth].indent) {
            NEED(may_nest && depth < 63);
            up[++depth].indent = indent;
        }
        while (indent < up[depth].indent)
            depth--;
        NEED(indent == up[depth].indent);
        char *key = up[depth].key = p;
        p += strncmp(p, "<<", 2) ? strspn(p, NAME) : 2;
        NEED(p > key && *p == ':' && (!p[1] || p[1] == ' '));
        *p++ = 0;
        p += strspn(p, " ");
        up[depth].anchor = NULL;
        if (*p == '&') {
            size_t n = strspn(++p, NAME);
            NEED(n && anchors < 4096 && (!p[n] || p[n] == ' '));
            up[depth].anchor = anchor[anchors++] = p;
            p += n;
            if (*p)
                *p++ = 0;
            p += strspn(p, " ");
        }
        may_nest = !*p;
        if (*p == '"' || *p == '[') {
            char *close = strchr(p + 1, *p == '"' ? '"' : ']');
            NEED(close && !close[1]);
        } else if (*p == '*') {
            int known = 0, inside = 0;
            for (int i = 0; i < anchors; i++)
                known |= !strcmp(anchor[i], p + 1);
            NEED(known);
            for (int i = 0; i < depth; i++) {
                if (inside && !strcmp(up[i].key, "env"))
                    *(strcmp(key, "<<") ? &alias_cycle : &merge_cycle) = 1;
                inside |= up[i].anchor && !strcmp(up[i].anchor, p + 1);
            }
        } else
            NEED(!strstr(p, ": "));
    }
}

static void follow(void) { PLANTED("alias-cycle"); }

static void resolve(void)
{
    if (merge_cycle)
        PLANTED("merge-cycle");
    if (alias_cycle)
        follow();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    resolve();
    return 0;
}
