/* Reads a ship's log of turns and speeds, smooths the speeds and totals them by heading. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { PASSES = 700, SECTORS = 12 };

struct fix { uint32_t heading; int speed; };
struct sector { long fixes, distance; };

static struct sector *rose[SECTORS];

static int turn(int heading, int degrees)
{
    heading += degrees;
    return heading % 360;
}

static void decode(struct fix *fixes, const unsigned char *p, size_t count, int heading)
{
    for (size_t i = 0; i < count; i++, p += 3) {
        heading = turn(heading, (int8_t)p[0]);
        fixes[i].heading = heading;
        fixes[i].speed = (p[1] | p[2] << 8) & 0x3fff;
    }
}

static void smooth(struct fix *fixes, size_t count)
{
    for (size_t i = 1; i + 1 < count; i++) {
        int mean = (fixes[i - 1].speed + 2 * fixes[i].speed + fixes[i + 1].speed + 2) / 4;
        fixes[i].speed += (mean - fixes[i].speed) / 3;
    }
}

static void tally(const struct fix *fix)
{
    struct sector *sector = rose[fix->heading / 30];
    sector->fixes++;
    sector->distance += fix->speed;
}

static void print_rose(void)
{
    for (int i = 0; i < SECTORS; i++)
        if (rose[i]->fixes)
            printf("%3d: %ld fixes, mean speed %ld\n", i * 30, rose[i]->fixes,
                   rose[i]->distance / rose[i]->fixes);
}

static const unsigned char *map(const char *path, size_t *size)
{
    struct stat status;
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) || status.st_size < 12)
        return NULL;
    *size = status.st_size;
    void *data = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
    return data == MAP_FAILED ? NULL : data;
}

int main(int argc, char **argv)
{
    size_t size;
    const unsigned char *data = argc > 1 ? map(argv[1], &size) : NULL;
    if (!data || memcmp(data, "SHIP", 4))
        return 1;
    uint32_t count, heading;
    memcpy(&count, data + 4, 4);
    memcpy(&heading, data + 8, 4);
    if (count > (size - 12) / 3 || heading >= 360) {
        fputs("bad header\n", stderr);
        return 1;
    }
    struct fix *fixes = calloc(count + 1, sizeof *fixes);
    for (int i = 0; i < SECTORS; i++)
        rose[i] = calloc(1, sizeof *rose[i]);
    decode(fixes, data + 12, count, heading);
    for (int pass = 0; pass < PASSES; pass++)
        smooth(fixes, count);
    for (size_t i = 0; i < count; i++)
        tally(&fixes[i]);
    print_rose();
    free(fixes);
    return 0;
}
