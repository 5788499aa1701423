/* Lists the files in a floppy disk image, with a checksum of each. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { SECTOR = 128, ENTRY = 32, EXTENTS = 6, MAX_FILES = 32 };

struct extent { uint16_t first, count; };
struct file {
    char name[16];
    struct extent extents[EXTENTS];
    struct file *next;
    unsigned extent_count;
};
struct disk {
    const uint8_t *image;
    unsigned sectors, file_count;
    struct file *files[MAX_FILES], *first, *last;
};

static void die(const char *why)
{
    fprintf(stderr, "disk: %s\n", why);
    exit(1);
}

static unsigned le16(const uint8_t *p)
{
    return p[0] | p[1] << 8;
}

static void new_file(struct disk *d, const uint8_t *entry)
{
    if (d->file_count == MAX_FILES)
        die("too many files");
    struct file *f = calloc(1, sizeof *f);
    if (!f)
        die("out of memory");
    memcpy(f->name, entry + 8, sizeof f->name - 1);
    if (d->last)
        d->last->next = f;
    else
        d->first = f;
    d->files[d->file_count++] = d->last = f;
}

static void add_extent(struct disk *d, const uint8_t *entry)
{
    unsigned owner = entry[1];
    struct extent e = {le16(entry + 2), le16(entry + 4)};
    if (owner >= d->file_count)
        die("extent without a file");
    if (e.first + e.count > d->sectors)
        die("extent outside the disk");
    struct file *f = d->files[owner];
    if (f->extent_count > EXTENTS)
        die("file is too fragmented");
    f->extents[f->extent_count++] = e;
}

static void read_catalog(struct disk *d)
{
    if (memcmp(d->image, "FLOP", 4))
        die("not a disk image");
    unsigned entries = le16(d->image + 4);
    if (SECTOR + entries * ENTRY > d->sectors * SECTOR)
        die("catalog outside the disk");
    for (unsigned i = 0; i < entries; i++) {
        const uint8_t *entry = d->image + SECTOR + i * ENTRY;
        if (entry[0] == 'F')
            new_file(d, entry);
        else if (entry[0] == 'X')
            add_extent(d, entry);
        else if (entry[0] != 0xe5)
            die("unknown catalog entry");
    }
}

static uint32_t checksum(const struct disk *d, const struct file *f)
{
    uint32_t a = 1, b = 0;
    for (unsigned i = 0; i < f->extent_count; i++) {
        const uint8_t *data = d->image + f->extents[i].first * SECTOR;
        for (unsigned k = 0; k < f->extents[i].count * SECTOR; k++) {
            a = (a + data[k]) % 65521;
            b = (b + a) % 65521;
        }
    }
    return b << 16 | a;
}

static void list_files(const struct disk *d)
{
    for (const struct file *f = d->first; f; f = f->next) {
        uint32_t sum = checksum(d, f);
        printf("%-15s %u extents %08x\n", f->name, f->extent_count, sum);
    }
}

int main(int argc, char **argv)
{
    struct disk d = {0};
    struct stat info;
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &info) || info.st_size < SECTOR)
        die("cannot open the input");
    d.image = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (d.image == MAP_FAILED)
        die("cannot map the input");
    d.sectors = info.st_size / SECTOR;
    read_catalog(&d);
    list_files(&d);
    return 0;
}
