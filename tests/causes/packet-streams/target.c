/* Reassembles the streams in a capture file. One thread reads packets, another follows the streams. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIN = 1, SYN = 2, RST = 4, PUSH = 8 };
enum { STREAMS = 16, QUEUE = 8, MTU = 256 };

struct packet { uint8_t stream, flags; uint16_t length; uint32_t time; uint8_t data[MTU]; };
struct stream { uint8_t *buffer; size_t used, capacity; uint32_t digest, messages, resets; };

static struct stream streams[STREAMS];
static struct packet queue[QUEUE];
static unsigned head, tail, finished;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void die(const char *why)
{
    fprintf(stderr, "capture: %s\n", why);
    _exit(1);
}

static void enqueue(const struct packet *p)
{
    pthread_mutex_lock(&lock);
    while (head - tail == QUEUE)
        pthread_cond_wait(&changed, &lock);
    if (p)
        queue[head++ % QUEUE] = *p;
    else
        finished = 1;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static int dequeue(struct packet *p)
{
    pthread_mutex_lock(&lock);
    while (head == tail && !finished)
        pthread_cond_wait(&changed, &lock);
    int any = head != tail;
    if (any)
        *p = queue[tail++ % QUEUE];
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return any;
}

static void append(struct stream *s, const struct packet *p)
{
    if (s->used + p->length > s->capacity) {
        s->capacity = 2 * (s->used + p->length);
        s->buffer = realloc(s->buffer, s->capacity);
        if (!s->buffer)
            die("out of memory");
    }
    memcpy(s->buffer + s->used, p->data, p->length);
    s->used += p->length;
}

static void deliver(struct stream *s)
{
    for (size_t i = 0; i < s->used; i++)
        s->digest = s->digest * 33 + s->buffer[i];
    s->messages++;
    s->used = 0;
}

static void close_stream(struct stream *s)
{
    deliver(s);
    free(s->buffer);
    s->buffer = NULL;
    s->used = s->capacity = 0;
}

static void abort_stream(struct stream *s)
{
    s->resets++;
    free(s->buffer);
    s->buffer = NULL;
    s->used = 0;
}

static void *follow(void *unused)
{
    struct packet p;
    while (dequeue(&p)) {
        struct stream *s = &streams[p.stream];
        if (p.flags & RST) {
            abort_stream(s);
            continue;
        }
        if (p.length)
            append(s, &p);
        if (p.flags & FIN)
            close_stream(s);
        else if (p.flags & PUSH)
            deliver(s);
    }
    return unused;
}

static int read_packet(int fd, struct packet *p)
{
    uint8_t h[8];
    ssize_t got = read(fd, h, sizeof h);
    if (got == 0)
        return 0;
    if (got != sizeof h)
        die("truncated header");
    memcpy(&p->time, h, 4);
    p->stream = h[4];
    p->flags = h[5];
    p->length = h[6] << 8 | h[7];
    if (p->stream >= STREAMS || p->length > MTU)
        die("bad packet");
    if (read(fd, p->data, p->length) != p->length)
        die("truncated packet");
    return 1;
}

int main(int argc, char **argv)
{
    char magic[4];
    struct packet p;
    pthread_t worker;
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || read(fd, magic, 4) != 4 || memcmp(magic, "CAP1", 4))
        die("not a capture");
    if (pthread_create(&worker, NULL, follow, NULL))
        die("cannot start a thread");
    while (read_packet(fd, &p))
        enqueue(&p);
    enqueue(NULL);
    pthread_join(worker, NULL);
    for (int i = 0; i < STREAMS; i++)
        printf("%d: %u messages, %u resets, %08x\n", i, streams[i].messages, streams[i].resets, streams[i].digest);
    return 0;
}
