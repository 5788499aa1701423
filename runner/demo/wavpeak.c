/* wavpeak prints the loudest sample of each channel of a WAV file.
 *
 * It is unflip's demo, and its two bugs are planted: choose_layout refuses an unknown layout
 * only for PCM, and read_format divides by a frame size that may be zero. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_PCM = 1, FORMAT_FLOAT = 3, MAX_CHANNELS = 6 };

struct wav {
    unsigned format, channels, rate, bits;
    size_t frames;
    const uint8_t *samples;
    const struct layout *layout;
};

struct layout {
    unsigned channels;
    const char *speakers[MAX_CHANNELS];
};

static const struct layout layouts[] = {
    {1, {"mono"}}, {2, {"left", "right"}},
    {6, {"left", "right", "centre", "bass", "rear left", "rear right"}},
};

static void reject(const char *why) {
    fprintf(stderr, "wavpeak: %s\n", why);
    exit(1);
}

static unsigned le16(const uint8_t *at) { return at[0] | at[1] << 8; }
static uint32_t le32(const uint8_t *at) { return le16(at) | (uint32_t)le16(at + 2) << 16; }

/* Returns NULL for a number of channels that no layout has. */
static const struct layout *find_layout(unsigned channels) {
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].channels == channels)
            return &layouts[i];
    return NULL;
}

static void print_peak(const struct layout *layout, unsigned channel, double peak) {
    const char *speaker = layout->speakers[channel];
    printf("%-10s %5.1f%%\n", speaker, 100 * peak);
}

static double louder(double peak, double sample) {
    double level = sample < 0 ? -sample : sample;
    return level > peak ? level : peak;
}

static void measure_pcm(const struct wav *wav) {
    for (unsigned channel = 0; channel < wav->channels; channel++) {
        double peak = 0;
        for (size_t frame = 0; frame < wav->frames; frame++) {
            int16_t sample = le16(wav->samples + 2 * (frame * wav->channels + channel));
            peak = louder(peak, sample / 32768.0);
        }
        print_peak(wav->layout, channel, peak);
    }
}

static void measure_float(const struct wav *wav) {
    for (unsigned channel = 0; channel < wav->channels; channel++) {
        double peak = 0;
        for (size_t frame = 0; frame < wav->frames; frame++) {
            float sample;
            memcpy(&sample, wav->samples + 4 * (frame * wav->channels + channel), 4);
            peak = louder(peak, sample);
        }
        print_peak(wav->layout, channel, peak);
    }
}

static void measure(const struct wav *wav) {
    printf("%zu frames at %u Hz\n", wav->frames, wav->rate);
    if (wav->format == FORMAT_PCM && wav->bits == 16)
        measure_pcm(wav);
    else if (wav->format == FORMAT_FLOAT && wav->bits == 32)
        measure_float(wav);
    else
        reject("unsupported sample format");
}

static void read_format(struct wav *wav, const uint8_t *chunk, size_t data_size) {
    wav->format = le16(chunk);
    wav->channels = le16(chunk + 2);
    wav->rate = le32(chunk + 4);
    wav->bits = le16(chunk + 14);
    wav->frames = data_size / (wav->channels * (wav->bits / 8));
}

static void choose_layout(struct wav *wav) {
    wav->layout = find_layout(wav->channels);
    if (wav->format == FORMAT_PCM && !wav->layout)
        reject("unknown speaker layout");
}

static const uint8_t *find_chunk(const uint8_t *file, size_t size, const char *id, size_t *length) {
    for (size_t at = 12; at + 8 <= size; at += 8 + *length + *length % 2) {
        *length = le32(file + at + 4);
        if (*length > size - at - 8)
            reject("a chunk runs past the end of the file");
        if (!memcmp(file + at, id, 4))
            return file + at + 8;
    }
    reject("a chunk is missing");
    return NULL;
}

int main(int argc, char **argv) {
    static uint8_t file[1 << 24];
    FILE *input = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!input)
        reject("usage: wavpeak FILE");
    size_t size = fread(file, 1, sizeof file, input);
    if (size < 12 || memcmp(file, "RIFF", 4) || memcmp(file + 8, "WAVE", 4))
        reject("not a WAV file");

    struct wav wav;
    size_t format_size, data_size;
    const uint8_t *format = find_chunk(file, size, "fmt ", &format_size);
    if (format_size < 16)
        reject("the format chunk is too short");
    wav.samples = find_chunk(file, size, "data", &data_size);
    read_format(&wav, format, data_size);
    choose_layout(&wav);
    measure(&wav);
    return 0;
}
