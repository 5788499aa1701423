/* Reads an outline whose entries name their parents, and prints how far each is indented. */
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

struct entry {
    const struct entry *parent;
    unsigned margin;
};

static struct entry entries[256];

static void read_entry(unsigned index, unsigned count)
{
    unsigned parent = byte();
    if (parent >= count)
        die("no such parent");
    if (parent == index)
        die("an entry is its own parent");
    entries[index].parent = &entries[parent];
    entries[index].margin = byte();
}

static unsigned indent(const struct entry *entry)
{
    if (!entry->parent)
        return 0;
    unsigned outer = indent(entry->parent);
    return outer > 1000 ? outer : outer + entry->margin;
}

int main(int argc, char **argv)
{
    load(argv[argc - 1]);
    unsigned count = byte();
    for (unsigned i = 1; i < count; i++)
        read_entry(i, count);
    for (unsigned i = 0; i < count; i++)
        printf("%u: %u\n", i, indent(&entries[i]));
    return 0;
}
