/* Reads protobuf wire format. In each message, field 1 is a name, 2 a child and 3 a number.
 * The levels are batch, resource, scope, span, event and attribute. */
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
static uint64_t retries;

static uint64_t varint(size_t end)
{
    uint64_t v = 0;
    for (int shift = 0;; shift += 7) {
        NEED(at < end && shift < 64);
        v |= (uint64_t)(in[at] & 127) << shift;
        if (in[at++] < 128)
            return v;
    }
}

static void message(size_t end, int depth)
{
    int retry = 0;
    uint64_t value = 0;
    while (at < end) {
        uint64_t key = varint(end), field = key >> 3, wire = key & 7;
        NEED(field && (wire <= 2 || wire == 5) && (field > 3 || wire == (field == 3 ? 0 : 2)));
        uint64_t n = wire == 1 ? 8 : wire == 5 ? 4 : varint(end);
        if (!wire) {
            if (field == 3)
                value = n;
            continue;
        }
        NEED(n <= end - at);
        if (field == 1)
            retry = n == 5 && !memcmp(in + at, "retry", 5);
        if (field == 2 && depth < 5)
            message(at + n, depth + 1);
        else
            at += n;
    }
    if (depth == 5 && retry && value > retries)
        retries = value;
}

static void parse(void) { message(in_len, 0); }

static void back_off(void) { PLANTED("retry-backoff"); }

static void export_spans(void)
{
    if (retries >> 35)
        PLANTED("retry-overflow");
    if (retries >> 14)
        back_off();
}

int main(int argc, char **argv)
{
    load(argc, argv);
    parse();
    export_spans();
    return 0;
}
