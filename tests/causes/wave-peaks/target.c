/* Prints the peak level of each clip in a RIFF sound bank. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FORMATS 8
#define MAX_CLIPS 64

struct format { unsigned channels, rate, bits, frame_bytes; };
struct clip { const struct format *format; uint8_t *data; uint32_t size; char name[13]; };
struct bank {
    struct format formats[MAX_FORMATS];
    struct clip clips[MAX_CLIPS];
    unsigned format_count, clip_count;
};

static void die(const char *why)
{
    fprintf(stderr, "bank: %s\n", why);
    exit(1);
}

static unsigned le16(const uint8_t *p) { return p[0] | p[1] << 8; }
static uint32_t le32(const uint8_t *p) { return le16(p) | (uint32_t)le16(p + 2) << 16; }

static void add_format(struct bank *bank, const uint8_t *body, uint32_t size)
{
    if (size < 12 || bank->format_count == MAX_FORMATS)
        die("bad format chunk");
    if (le16(body) != 1)
        die("only PCM is supported");
    struct format *f = &bank->formats[bank->format_count++];
    f->channels = le16(body + 2);
    f->rate = le32(body + 4);
    f->bits = le16(body + 8);
    if (f->channels == 0 || f->channels > 8)
        die("bad channel count");
    if (f->rate < 1000 || f->rate > 384000)
        die("bad sample rate");
    if (f->bits == 0 || f->bits > 32)
        die("bad sample width");
    f->frame_bytes = f->channels * (f->bits / 8);
}

static void add_clip(struct bank *bank, const uint8_t *body, uint32_t size)
{
    if (size < 14 || bank->clip_count == MAX_CLIPS)
        die("bad clip chunk");
    unsigned which = le16(body);
    if (which >= bank->format_count)
        die("clip names an unknown format");
    struct clip *c = &bank->clips[bank->clip_count++];
    c->format = &bank->formats[which];
    memcpy(c->name, body + 2, 12);
    c->size = size - 14;
    c->data = malloc(c->size + 1);
    if (!c->data)
        die("out of memory");
    memcpy(c->data, body + 14, c->size);
}

static void load(struct bank *bank, FILE *in)
{
    static uint8_t body[65536];
    uint8_t head[12];
    if (fread(head, 1, 12, in) != 12 || memcmp(head, "RIFF", 4) || memcmp(head + 8, "BANK", 4))
        die("not a sound bank");
    while (fread(head, 1, 8, in) == 8) {
        uint32_t size = le32(head + 4);
        if (size > sizeof body || fread(body, 1, size, in) != size)
            die("truncated chunk");
        if (!memcmp(head, "fmt ", 4))
            add_format(bank, body, size);
        else if (!memcmp(head, "clip", 4))
            add_clip(bank, body, size);
    }
}

static unsigned frame_count(const struct clip *c)
{
    return c->size / c->format->frame_bytes;
}

static int peak(const struct clip *c, unsigned frames)
{
    unsigned step = c->format->frame_bytes;
    int best = 0;
    for (unsigned i = 0; i < frames; i++) {
        int level = abs((int8_t)c->data[i * step + step - 1]);
        if (level > best)
            best = level;
    }
    return best;
}

static void report(const struct bank *bank)
{
    for (unsigned i = 0; i < bank->clip_count; i++) {
        const struct clip *c = &bank->clips[i];
        unsigned frames = frame_count(c);
        printf("%-12s %u ms, peak %d\n", c->name, frames * 1000 / c->format->rate, peak(c, frames));
    }
}

int main(int argc, char **argv)
{
    static struct bank bank;
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        die("cannot open the input");
    load(&bank, in);
    fclose(in);
    report(&bank);
    return 0;
}
