/* Applies a deflated edit script to a built-in image and prints a digest. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { COPY, FILL, ZERO };
struct edit { unsigned op, from, times; uint32_t length; };
struct plan { struct edit edits[256]; unsigned count; size_t need; };

static uint8_t base[4096], packed[8192], script[8192];
static struct plan plan;

static void refuse(const char *why)
{
    fprintf(stderr, "patch-bundle: %s\n", why);
    _exit(1);
}

static size_t unpack(uint8_t *from, size_t n)
{
    z_stream z = { .next_in = from, .avail_in = n, .next_out = script, .avail_out = sizeof script };
    if (inflateInit2(&z, -15) != Z_OK || inflate(&z, Z_FINISH) != Z_STREAM_END)
        refuse("damaged script");
    size_t got = z.total_out;
    inflateEnd(&z);
    return got;
}

static void decode_edit(struct edit *e, const uint8_t *p)
{
    e->op = p[0];
    e->times = p[1];
    e->from = p[2] | p[3] << 8;
    e->length = p[4] | p[5] << 8;
    if (e->op > ZERO)
        refuse("unknown edit");
    if (e->op == COPY && e->from + e->length > sizeof base)
        refuse("copy outside the image");
}

static void measure(struct plan *p)
{
    for (unsigned i = 0; i < p->count; i++) {
        const struct edit *e = &p->edits[i];
        uint16_t span = e->length * e->times;
        p->need += span;
    }
    if (p->need > 1 << 24)
        refuse("result too large");
}

static uint8_t *apply_once(const struct edit *e, uint8_t *to)
{
    if (e->op == COPY)
        memcpy(to, base + e->from, e->length);
    else
        memset(to, e->op == FILL ? e->from & 255 : 0, e->length);
    return to + e->length;
}

static uint8_t *apply(const struct plan *p)
{
    uint8_t *image = malloc(p->need + 1), *to = image;
    for (unsigned i = 0; i < p->count; i++)
        for (unsigned t = 0; t < p->edits[i].times; t++)
            to = apply_once(&p->edits[i], to);
    return image;
}

int main(int argc, char **argv)
{
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        refuse("cannot open");
    size_t size = fread(packed, 1, sizeof packed, in);
    fclose(in);
    if (size < 200 || memcmp(packed, "PBDL", 4))
        refuse("not a bundle");
    for (unsigned i = 0; i < sizeof base; i++)
        base[i] = i * 31 + packed[4 + i % 196]; /* the release notes salt the image */
    plan.count = unpack(packed + 200, size - 200) / 6;
    if (plan.count > 256)
        refuse("too many edits");
    for (unsigned i = 0; i < plan.count; i++)
        decode_edit(&plan.edits[i], script + i * 6);
    measure(&plan);
    uint8_t *image = apply(&plan);
    printf("%zu bytes, crc %08lx\n", plan.need, crc32(0, image, plan.need));
    free(image);
    return 0;
}
