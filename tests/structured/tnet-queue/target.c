/* Reads tagged netstrings: LENGTH:PAYLOAD, then , (string) # (integer) ] (list) or } (map).
 * The steps are at queues[].jobs[].steps[]. */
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

struct value { size_t at, n; int type; };
static int negative_lease, negative_other;

static int is(struct value v, const char *s) { return v.type == ',' && v.n == strlen(s) && !memcmp(in + v.at, s, v.n); }

static struct value value(size_t at, size_t end, int depth, int on_path)
{
    static const char *path[] = {"queues", "jobs", "steps"};
    size_t n = 0, p = at;
    while (p < end && p - at < 7 && isdigit(in[p]))
        n = n * 10 + in[p++] - '0';
    NEED(depth < 64 && p > at && (in[at] != '0' || p == at + 1) && in[p] == ':' && p + n + 2 <= end);
    p++;
    struct value v = {p, n, in[p + n]}, key, item;
    end = p + n;
    if (v.type == '#') {
        p += in[p] == '-';
        do
            NEED(isdigit(in[p]));
        while (++p < end);
    } else if (v.type == ']') {
        for (; p < end; p = item.at + item.n + 1)
            item = value(p, end, depth + 1, on_path && depth % 2);
    } else if (v.type == '}') {
        int lease = 0, negative = 0;
        for (; p < end; p = item.at + item.n + 1) {
            key = value(p, end, depth + 1, 0);
            NEED(key.type == ',');
            item = value(key.at + key.n + 1, end, depth + 1,
                         on_path && depth < 6 && depth % 2 == 0 && is(key, path[depth / 2]));
            lease |= is(key, "mode") && is(item, "lease");
            negative |= is(key, "ttl") && item.type == '#' && in[item.at] == '-';
        }
        if (on_path && depth == 6 && negative)
            *(lease ? &negative_lease : &negative_other) = 1;
    } else
        NEED(v.type == ',');
    return v;
}

static void parse(void)
{
    struct value v = value(0, in_len, 0, 1);
    NEED(v.at + v.n + 1 == in_len);
}

static void expire(void) { PLANTED("negative-ttl"); }

static void schedule(void)
{
    if (negative_lease)
        PLANTED("negative-lease");
    if (negative_other)
        expire();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    schedule();
    return 0;
}
