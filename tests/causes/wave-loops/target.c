/* Renders the regions of a sampler's bank and prints their levels. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define BLOCK 64
struct region { size_t first, frames; int gain; char name[9]; };
struct bank { const int8_t *pcm; size_t frames; unsigned count; struct region regions[32]; };

static void refuse(const char *why)
{
    fprintf(stderr, "wave-loops: %s\n", why);
    exit(1);
}

static int32_t be32(const uint8_t *p)
{
    return (int32_t)((uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]);
}

/* The lead-in is skipped when the region plays. */
static void place_region(struct region *r, const uint8_t *p, int total)
{
    int start = be32(p), length = be32(p + 4), lead = be32(p + 8);
    if (start < 0 || length < 0 || start > total || length > total - start)
        refuse("region outside the samples");
    if (lead > length)
        refuse("lead-in too long");
    r->first = (size_t)start + lead;
    r->frames = (size_t)length - lead;
}

static void read_bank(struct bank *bank, const uint8_t *map, size_t size)
{
    if (size < 16 || size > 1 << 24 || memcmp(map, "LOOP", 4))
        refuse("not a bank");
    bank->count = map[4];
    size_t table = 16 + bank->count * 24;
    if (bank->count > 32 || table > size)
        refuse("bad table");
    bank->pcm = (const int8_t *)map + table;
    bank->frames = size - table;
    for (unsigned i = 0; i < bank->count; i++) {
        const uint8_t *p = map + 16 + i * 24;
        struct region *r = &bank->regions[i];
        place_region(r, p, (int)bank->frames);
        r->gain = p[12];
        memcpy(r->name, p + 16, 8);
    }
}

static __attribute__((noinline)) long mix(const int8_t *from, size_t n, int gain)
{
    long energy = 0;
    for (size_t i = 0; i < n; i++) {
        int v = from[i] * gain / 64;
        energy += v * v;
    }
    return energy;
}

static long loudest_block(const struct bank *bank, const struct region *r)
{
    long peak = 0;
    for (size_t done = 0; done < r->frames; done += BLOCK) {
        size_t n = r->frames - done < BLOCK ? r->frames - done : BLOCK;
        long energy = mix(bank->pcm + r->first + done, n, r->gain);
        if (energy > peak)
            peak = energy;
    }
    return peak;
}

int main(int argc, char **argv)
{
    static struct bank bank;
    struct stat st;
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &st))
        refuse("cannot open");
    const uint8_t *map = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (map == MAP_FAILED)
        refuse("cannot map");
    read_bank(&bank, map, st.st_size);
    for (unsigned i = 0; i < bank.count; i++)
        printf("%-8s %ld\n", bank.regions[i].name, loudest_block(&bank, &bank.regions[i]));
    return 0;
}
