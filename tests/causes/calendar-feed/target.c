/* Reads an iCalendar feed from standard input and prints an agenda. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct event {
    long day;
    int minutes, priority;
    char summary[48];
};

struct calendar {
    struct event *events, *open;
    size_t count, capacity;
    long note_bytes;
};

static void die(const char *why)
{
    fprintf(stderr, "calendar: %s\n", why);
    exit(1);
}

static void reserve(struct calendar *cal, size_t extra)
{
    if (cal->count + extra <= cal->capacity)
        return;
    while (cal->capacity < cal->count + extra)
        cal->capacity = cal->capacity ? cal->capacity * 2 : 16;
    cal->events = realloc(cal->events, cal->capacity * sizeof *cal->events);
    if (!cal->events)
        die("out of memory");
}

static void begin_event(struct calendar *cal)
{
    if (cal->open)
        die("nested event");
    reserve(cal, 1);
    cal->open = &cal->events[cal->count++];
    memset(cal->open, 0, sizeof *cal->open);
}

static void expand_rule(struct calendar *cal, const char *rule)
{
    const char *field = strstr(rule, "COUNT=");
    long repeats = field ? strtol(field + 6, NULL, 10) : 1;
    int stride = strstr(rule, "FREQ=WEEKLY") ? 7 : 1;
    if (repeats < 1 || repeats > 366)
        die("bad repeat count");
    struct event first = *cal->open;
    reserve(cal, repeats - 1);
    for (long i = 1; i < repeats; i++) {
        struct event *copy = &cal->events[cal->count++];
        *copy = first;
        copy->day += i * stride;
    }
}

static long parse_day(const char *text)
{
    int y, m, d;
    if (sscanf(text, "%4d%2d%2d", &y, &m, &d) != 3 || m < 1 || m > 12 || d < 1 || d > 31)
        die("bad date");
    return (y - 2000) * 372L + (m - 1) * 31 + d - 1;
}

static void set_property(struct event *e, const char *name, const char *value)
{
    if (!strcmp(name, "DTSTART"))
        e->day = parse_day(value);
    else if (!strcmp(name, "SUMMARY"))
        snprintf(e->summary, sizeof e->summary, "%s", value);
    else if (!strcmp(name, "DURATION") && !strncmp(value, "PT", 2))
        e->minutes = atoi(value + 2);
    else if (!strcmp(name, "PRIORITY"))
        e->priority = atoi(value);
}

static void handle_line(struct calendar *cal, char *line)
{
    line[strcspn(line, "\r\n")] = 0;
    char *value = strchr(line, ':');
    if (!value)
        return;
    *value++ = 0;
    if (!strcmp(line, "BEGIN") && !strcmp(value, "VEVENT"))
        begin_event(cal);
    else if (!strcmp(line, "END") && !strcmp(value, "VEVENT"))
        cal->open = NULL;
    else if (!cal->open)
        return;
    else if (!strcmp(line, "RRULE"))
        expand_rule(cal, value);
    else if (!strcmp(line, "DESCRIPTION"))
        cal->note_bytes += strlen(value);
    else
        set_property(cal->open, line, value);
}

static int by_day(const void *a, const void *b)
{
    const struct event *x = a, *y = b;
    return x->day != y->day ? (x->day > y->day) - (x->day < y->day) : strcmp(x->summary, y->summary);
}

int main(void)
{
    struct calendar cal = {0};
    char line[512];
    if (!fgets(line, sizeof line, stdin) || strncmp(line, "BEGIN:VCALENDAR", 15))
        die("not a calendar");
    while (fgets(line, sizeof line, stdin))
        handle_line(&cal, line);
    if (cal.count)
        qsort(cal.events, cal.count, sizeof *cal.events, by_day);
    for (size_t i = 0; i < cal.count; i++) {
        const struct event *e = &cal.events[i];
        printf("day %ld, %d min, priority %d: %s\n", e->day, e->minutes, e->priority, e->summary);
    }
    printf("%ld bytes of notes\n", cal.note_bytes);
    free(cal.events);
    return 0;
}
