/* Packs glyphs into a pool, and prints the ink of the fallback glyph. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t input[1 << 16];
static size_t input_size, input_at;

static void die(const char *why)
{
    fprintf(stderr, "error: %s\n", why);
    exit(1);
}

static void load(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        die("cannot open the input");
    input_size = fread(input, 1, sizeof input - 1, file);
    fclose(file);
}

static unsigned byte(void)
{
    if (input_at == input_size)
        die("unexpected end of input");
    return input[input_at++];
}

struct cache {
    uint8_t *pool, *fallback;
    size_t used, room, fallback_size;
};

static uint8_t *reserve(struct cache *cache, size_t size)
{
    if (cache->used + size > cache->room) {
        cache->room = 2 * (cache->used + size);
        cache->pool = realloc(cache->pool, cache->room);
    }
    cache->used += size;
    return cache->pool + cache->used - size;
}

static void read_glyph(struct cache *cache)
{
    unsigned is_fallback = byte(), size = byte();
    if (size == 0 || size > 200)
        die("bad glyph size");
    uint8_t *rows = reserve(cache, size);
    for (unsigned i = 0; i < size; i++)
        rows[i] = byte();
    if (is_fallback) {
        cache->fallback = rows;
        cache->fallback_size = size;
    }
}

static unsigned ink(const uint8_t *rows, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += rows[i] & 15;
    return sum;
}

int main(int argc, char **argv)
{
    load(argv[argc - 1]);
    struct cache cache = {.pool = malloc(400), .room = 400};
    for (unsigned count = byte(); count > 0; count--)
        read_glyph(&cache);
    printf("ink %u\n", ink(cache.fallback, cache.fallback_size));
    return 0;
}
