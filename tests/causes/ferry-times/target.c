/* Reads a season's sailings; a second thread totals them by month. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct sailing { struct sailing *next; unsigned month, day, cars, walkers; };
struct month { unsigned long cars, walkers; unsigned busiest, busiest_day; };

static const unsigned short month_ends[] = { 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };
static struct sailing *head, **tail = &head;
static int finished;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more = PTHREAD_COND_INITIALIZER;

static void refuse(const char *why)
{
    fprintf(stderr, "ferry-times: %s\n", why);
    _exit(1);
}

/* Days of the year, months and days of the month all count from 0. */
static void set_date(struct sailing *s, unsigned yday)
{
    if (yday > 365)
        refuse("no such day");
    unsigned m = 0;
    while (m < 12 && yday >= month_ends[m])
        m++;
    s->month = m;
    s->day = yday - (m ? month_ends[m - 1] : 0);
}

static void submit(struct sailing *s)
{
    pthread_mutex_lock(&lock);
    if (s) {
        *tail = s;
        tail = &s->next;
    } else {
        finished = 1;
    }
    pthread_cond_signal(&more);
    pthread_mutex_unlock(&lock);
}

static struct sailing *receive(void)
{
    pthread_mutex_lock(&lock);
    while (!head && !finished)
        pthread_cond_wait(&more, &lock);
    struct sailing *s = head;
    if (s && !(head = s->next))
        tail = &head;
    pthread_mutex_unlock(&lock);
    return s;
}

static void count(struct month *m, const struct sailing *s)
{
    m->cars += s->cars;
    m->walkers += s->walkers;
    if (s->cars > m->busiest) {
        m->busiest = s->cars;
        m->busiest_day = s->day;
    }
}

static void *totals(void *arg)
{
    struct month *year = arg;
    for (struct sailing *s; (s = receive()); free(s))
        count(&year[s->month], s);
    return NULL;
}

int main(int argc, char **argv)
{
    uint8_t r[6];
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || read(fd, r, 6) != 6 || memcmp(r, "FERRY1", 6))
        refuse("not a timetable");
    struct month *year = calloc(12, sizeof *year);
    pthread_t worker;
    pthread_create(&worker, NULL, totals, year);
    while (read(fd, r, 6) == 6) {
        struct sailing *s = calloc(1, sizeof *s);
        set_date(s, r[0] | r[1] << 8);
        s->cars = r[2];
        s->walkers = r[4] | r[5] << 8;
        submit(s);
    }
    submit(NULL);
    pthread_join(worker, NULL);
    for (int m = 0; m < 12; m++)
        printf("%2d: %lu cars, %lu walkers, busiest day %u\n", m + 1, year[m].cars, year[m].walkers, year[m].busiest_day + 1);
    free(year);
    return 0;
}
