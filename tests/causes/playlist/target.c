/* Prints a binary playlist as fixed-width rows. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 48, MAX_TRACKS = 64 };

struct track {
    char artist[25], title[25];
    unsigned seconds, rating, flags;
};

struct row {
    char text[WIDTH + 1];
    size_t used;
};

static unsigned char file[8192];
static struct track tracks[MAX_TRACKS];
static struct row rows[MAX_TRACKS];

static void copy_text(char *to, const unsigned char *from)
{
    int i;
    for (i = 0; i < 24 && from[i]; i++)
        to[i] = from[i] < 32 || from[i] > 126 ? '?' : from[i];
    to[i] = 0;
}

static int read_tracks(size_t size)
{
    if (size < 6 || memcmp(file, "PLST", 4))
        return -1;
    unsigned count = file[4] | file[5] << 8;
    if (count > MAX_TRACKS || 6 + count * 52 > size)
        return -1;
    for (unsigned i = 0; i < count; i++) {
        const unsigned char *p = file + 6 + i * 52;
        copy_text(tracks[i].artist, p);
        copy_text(tracks[i].title, p + 24);
        tracks[i].seconds = p[48] | p[49] << 8;
        tracks[i].rating = p[50] % 6;
        tracks[i].flags = p[51];
    }
    return count;
}

static void append(struct row *row, const char *before, const char *text)
{
    if (row->used >= WIDTH)
        return;
    int n = snprintf(row->text + row->used, sizeof row->text - row->used, "%s%s", before, text);
    row->used += n;
}

static void describe(struct row *row, const struct track *track)
{
    append(row, "", track->artist);
    append(row, " - ", track->title);
    if (track->flags & 1)
        append(row, " ", "(live)");
    if (track->flags & 2)
        append(row, " ", "(remastered)");
}

static void print_row(struct row *row, const struct track *track)
{
    memset(row->text + row->used, '.', WIDTH - row->used);
    row->text[WIDTH] = 0;
    printf("%s %3u:%02u %.*s\n", row->text, track->seconds / 60, track->seconds % 60,
           (int)track->rating, "*****");
}

int main(int argc, char **argv)
{
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0)
        return 2;
    ssize_t size = read(fd, file, sizeof file);
    close(fd);
    int count = size < 0 ? -1 : read_tracks(size);
    if (count < 0) {
        fputs("not a playlist\n", stderr);
        return 1;
    }
    unsigned total = 0;
    for (int i = 0; i < count; i++) {
        describe(&rows[i], &tracks[i]);
        total += tracks[i].seconds;
    }
    for (int i = 0; i < count; i++)
        print_row(&rows[i], &tracks[i]);
    printf("%d tracks, %u minutes\n", count, total / 60);
    return 0;
}
