/* Lists the members of an archive, each with a digest. */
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

enum { SPARSE = 1, STORED = 2 };

struct member {
    unsigned flags, size, packed_size;
    uint8_t *data;
};

static void read_header(struct member *member)
{
    member->flags = byte();
    member->size = byte();
    member->packed_size = byte();
    if (member->flags > (SPARSE | STORED))
        die("unknown flags");
    if (member->packed_size == 0 || member->packed_size > member->size)
        die("bad sizes");
}

static void unpack(struct member *member)
{
    uint8_t *packed = malloc(member->packed_size);
    for (unsigned i = 0; i < member->packed_size; i++)
        packed[i] = byte();
    if (member->flags & STORED) {
        member->data = packed;
        return;
    }
    member->data = calloc(member->size, 1);
    unsigned stride = member->flags & SPARSE ? member->size / member->packed_size : 1;
    for (unsigned i = 0; i < member->packed_size; i++)
        member->data[i * stride] = packed[i];
    free(packed);
}

static unsigned digest(const struct member *member)
{
    unsigned hash = 5381;
    for (unsigned i = 0; i < member->size; i++)
        hash = hash * 33 + member->data[i];
    return hash;
}

int main(int argc, char **argv)
{
    static struct member members[256];
    load(argv[argc - 1]);
    unsigned count = byte();
    for (unsigned i = 0; i < count; i++) {
        read_header(&members[i]);
        unpack(&members[i]);
    }
    for (unsigned i = 0; i < count; i++)
        printf("%u: %08x\n", i, digest(&members[i]));
    return 0;
}
