/* Lists the clips of a sound bank that arrives on standard input. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct codec { const char *name; unsigned bits; };
struct format { const struct codec *codec; unsigned channels, rate, frame_bytes; };
struct clip { char name[13]; unsigned format, bytes, sum; };

static const struct codec codecs[8] = {
    {"u8", 8}, {"s16", 16}, {"s24", 24}, {"f32", 32},
    {"a-law", 8}, {"ima", 4}, {"mu-law", 8}, {"f64", 64},
};
static struct format formats[16];
static struct clip clips[64];
static unsigned format_count, clip_count;

static void refuse(const char *why)
{
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static unsigned number(int bytes)
{
    unsigned value = 0;
    while (bytes--) {
        int c = getchar();
        if (c == EOF)
            refuse("bank ends early");
        value = value << 8 | c;
    }
    return value;
}

static unsigned frame_size(const struct codec *codec, unsigned channels)
{
    unsigned bytes = codec->bits * channels / 8;
    return bytes;
}

static void read_format(void)
{
    if (format_count == 16)
        refuse("too many formats");
    struct format *format = &formats[format_count++];
    unsigned packed = number(1);
    format->codec = &codecs[packed >> 5];
    format->channels = packed & 31;
    format->rate = number(3);
    if (!format->channels || !format->rate)
        refuse("empty format");
    format->frame_bytes = frame_size(format->codec, format->channels);
}

static void read_clip(void)
{
    if (clip_count == 64)
        refuse("too many clips");
    struct clip *clip = &clips[clip_count++];
    if (fread(clip->name, 1, 12, stdin) != 12)
        refuse("bank ends early");
    clip->format = number(1);
    if (clip->format >= format_count)
        refuse("no such format");
    clip->bytes = number(2);
    for (unsigned i = 0; i < clip->bytes; i++)
        clip->sum = clip->sum * 31 + number(1);
}

static void list_clip(const struct clip *clip)
{
    const struct format *format = &formats[clip->format];
    unsigned frames = clip->bytes / format->frame_bytes;
    printf("%-12s %-6s %u frames, %u us, %08x\n", clip->name, format->codec->name, frames,
           (unsigned)(frames * 1000000ull / format->rate), clip->sum);
}

int main(void)
{
    if (number(4) != 0x53424e4b)
        refuse("not a sound bank");
    for (int tag; (tag = getchar()) != EOF;) {
        if (tag == 'f')
            read_format();
        else if (tag == 'c')
            read_clip();
        else
            refuse("unknown chunk");
    }
    for (unsigned i = 0; i < clip_count; i++)
        list_clip(&clips[i]);
    return 0;
}
