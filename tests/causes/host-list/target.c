/* Reads lines of key=value, and lists the hosts that they describe. */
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

enum { NAME_SIZE = 16 };

struct host {
    char *name;
    long port;
};

static struct host hosts[64];
static int host_count;

static void add_host(const char *name)
{
    if (host_count == 64)
        die("too many hosts");
    struct host *host = &hosts[host_count++];
    host->name = malloc(NAME_SIZE);
    strncpy(host->name, name, NAME_SIZE);
}

static void read_line(char *line)
{
    char *value = strchr(line, '=');
    if (!value)
        return;
    *value++ = 0;
    if (strcmp(line, "name") == 0)
        add_host(value);
    else if (strcmp(line, "port") == 0 && host_count > 0)
        hosts[host_count - 1].port = strtol(value, NULL, 10);
}

static size_t widest_name(void)
{
    size_t widest = 0;
    for (int i = 0; i < host_count; i++) {
        size_t width = strlen(hosts[i].name);
        if (width > widest)
            widest = width;
    }
    return widest;
}

int main(int argc, char **argv)
{
    load(argv[argc - 1]);
    for (char *line = strtok((char *)input, "\n"); line; line = strtok(NULL, "\n"))
        read_line(line);
    int width = widest_name();
    for (int i = 0; i < host_count; i++)
        printf("%-*s %ld\n", width, hosts[i].name, hosts[i].port);
    return 0;
}
