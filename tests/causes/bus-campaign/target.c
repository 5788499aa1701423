/* Prints a bus timetable. Each record is 16 bytes: a tag, five fields and a name. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX = 32 };
#define APART __attribute__((noinline))

struct stop { unsigned id, zone, x, y; char name[11]; };
struct route { struct stop *from, *to; unsigned headway, colour; char name[11]; };
struct notice { int length; char text[11]; };
struct query { unsigned kind, route; };

static struct stop stops[MAX];
static struct route routes[MAX];
static struct notice notices[MAX];
static struct query queries[MAX];
static unsigned stop_count, route_count, notice_count, query_count;

static struct stop *find_stop(unsigned id)
{
    for (unsigned i = 0; i < stop_count; i++)
        if (stops[i].id == id)
            return &stops[i];
    return NULL;
}

static int read_stop(const uint8_t *r)
{
    if (stop_count == MAX)
        return -1;
    struct stop *stop = &stops[stop_count++];
    *stop = (struct stop){r[1], r[2], r[3], r[4], ""};
    memcpy(stop->name, r + 6, 10);
    return 0;
}

static int read_route(const uint8_t *r)
{
    if (route_count == MAX)
        return -1;
    struct route *route = &routes[route_count++];
    route->from = find_stop(r[1]);
    route->to = find_stop(r[2]);
    if (!route->from || !r[3])
        return -1;
    route->headway = r[3];
    route->colour = r[4];
    memcpy(route->name, r + 6, 10);
    return 0;
}

/* Extra buses divide the time between departures. */
static int read_boost(const uint8_t *r)
{
    if (r[1] >= route_count || !r[2])
        return -1;
    struct route *route = &routes[r[1]];
    route->headway /= r[2];
    return 0;
}

static int read_change(const uint8_t *r)
{
    if (r[1] >= route_count)
        return -1;
    struct route *route = &routes[r[1]];
    switch (r[2]) {
    case 0:
        memcpy(route->name, r + 6, 10);
        break;
    case 1:
        route->colour = r[3];
    case 2:
        if (r[2] == 2 && !r[4])
            return -1;
        route->headway = r[4];
        break;
    default:
        return -1;
    }
    return 0;
}

static int read_notice(const uint8_t *r)
{
    int length = (char)r[1];
    if (notice_count == MAX || length > 10)
        return -1;
    notices[notice_count].length = length;
    memcpy(notices[notice_count++].text, r + 6, 10);
    return 0;
}

static int read_query(const uint8_t *r)
{
    if (query_count == MAX || r[1] > 3 || r[2] >= route_count)
        return -1;
    queries[query_count++] = (struct query){r[1], r[2]};
    return 0;
}

static APART unsigned distance(const struct stop *a, const struct stop *b)
{
    return abs((int)a->x - (int)b->x) + abs((int)a->y - (int)b->y);
}

static APART void print_fare(const struct route *route)
{
    printf("%s: fare %d\n", route->name, 150 + 40 * abs((int)route->from->zone - (int)route->to->zone));
}

static APART void print_length(const struct route *route)
{
    printf("%s: %u km\n", route->name, distance(route->from, route->to));
}

static APART void print_duration(const struct route *route)
{
    printf("%s: %u minutes\n", route->name, 2 + distance(route->from, route->to) * 3 / 2);
}

static APART void print_sign(const struct route *route)
{
    printf("%s: to stop %u, colour %u\n", route->name, route->to->id, route->colour);
}

static APART void print_service(const struct route *route)
{
    printf("%s: %u buses a day\n", route->name, 1080 / route->headway);
}

static APART void print_notice(const struct notice *notice)
{
    static char line[64];
    memset(line, '-', notice->length);
    printf("%s\n%.*s\n", notice->text, notice->length, line);
}

static int read_record(const uint8_t *r)
{
    switch (r[0]) {
    case 'S': return read_stop(r);
    case 'R': return read_route(r);
    case 'B': return read_boost(r);
    case 'C': return read_change(r);
    case 'N': return read_notice(r);
    case 'Q': return read_query(r);
    }
    return -1;
}

int main(int argc, char **argv)
{
    static void (*const answers[])(const struct route *) = {print_fare, print_length, print_duration, print_sign};
    FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        return 2;
    uint8_t record[16];
    while (fread(record, 1, 16, in) == 16) {
        if (read_record(record)) {
            fputs("bad record\n", stderr);
            return 1;
        }
    }
    fclose(in);
    for (unsigned i = 0; i < route_count; i++)
        print_service(&routes[i]);
    for (unsigned i = 0; i < query_count; i++)
        answers[queries[i].kind](&routes[queries[i].route]);
    for (unsigned i = 0; i < notice_count; i++)
        print_notice(&notices[i]);
    return 0;
}
