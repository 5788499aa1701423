/* Applies a deflated list of edits to the base text in the same file. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { COPY = 1, FILL = 2, MAX_EDITS = 256 };
struct edit { uint32_t kind, from, length; };

static unsigned char file[16384], script[4096];
static struct edit edits[MAX_EDITS];

static uint32_t le32(const unsigned char *p)
{
    return p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24;
}

static long unpack(unsigned char *packed, size_t size)
{
    z_stream z = {.next_in = packed, .avail_in = size, .next_out = script, .avail_out = sizeof script};
    if (inflateInit2(&z, -15) != Z_OK)
        return -1;
    int status = inflate(&z, Z_FINISH);
    inflateEnd(&z);
    return status == Z_STREAM_END ? (long)z.total_out : -1;
}

/* A copy names its source by the distance back from the end of the base. */
static int plan_copy(struct edit *edit, const unsigned char *p, uint32_t base_size)
{
    uint32_t back = p[1] | p[2] << 8;
    edit->length = p[3];
    edit->from = base_size - back;
    if (edit->from + edit->length > base_size)
        return -1;
    return 0;
}

static int plan(size_t size, uint32_t base_size, size_t *total)
{
    int count = 0;
    for (size_t at = 0; at + 4 <= size && count < MAX_EDITS; at += 4) {
        struct edit *edit = &edits[count++];
        edit->kind = script[at];
        if (edit->kind == COPY) {
            if (plan_copy(edit, script + at, base_size))
                return -1;
        } else if (edit->kind == FILL) {
            edit->from = script[at + 1];
            edit->length = script[at + 3];
        } else {
            return -1;
        }
        *total += edit->length;
    }
    return count;
}

static void apply(unsigned char *out, const unsigned char *base, int count)
{
    for (const struct edit *edit = edits; edit < edits + count; edit++) {
        if (edit->kind == COPY)
            memcpy(out, base + edit->from, edit->length);
        else
            memset(out, edit->from, edit->length);
        out += edit->length;
    }
}

int main(int argc, char **argv)
{
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        return 2;
    size_t size = fread(file, 1, sizeof file, in), total = 0;
    fclose(in);
    if (size < 8 || memcmp(file, "DLTA", 4))
        return 1;
    uint32_t base_size = le32(file + 4);
    if (base_size > size - 8)
        return 1;
    long script_size = unpack(file + 8 + base_size, size - 8 - base_size);
    int count = script_size < 0 ? -1 : plan(script_size, base_size, &total);
    if (count < 0) {
        fputs("bad patch\n", stderr);
        return 1;
    }
    unsigned char *out = malloc(total + 1);
    apply(out, file + 8, count);
    printf("%d edits, %zu bytes, crc %08lx\n", count, total, crc32(0, out, total));
    free(out);
    return 0;
}
