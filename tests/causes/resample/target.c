/* Thins out a signal, and prints its energy. */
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

struct plan {
    size_t frames, kept;
    unsigned step;
    float gain, *output;
};

static void read_plan(struct plan *plan)
{
    plan->frames = 100 * byte();
    plan->step = byte();
    plan->gain = byte() / 255.0f;
    if (plan->frames > input_size - input_at)
        die("the signal is cut short");
    if (plan->step < 1 || plan->step > 64)
        die("bad step");
}

static void prepare(struct plan *plan)
{
    double ratio = 1.0 / plan->step;
    plan->kept = plan->frames * ratio;
    plan->output = malloc(plan->kept * sizeof(float));
}

static void thin(const struct plan *plan, const uint8_t *samples)
{
    float *out = plan->output;
    for (size_t at = 0; at < plan->frames; at += plan->step)
        *out++ = plan->gain * samples[at];
}

static double energy(const struct plan *plan)
{
    double sum = 0;
    for (size_t i = 0; i < plan->kept; i++)
        sum += plan->output[i] * plan->output[i];
    return sum;
}

int main(int argc, char **argv)
{
    struct plan plan;
    load(argv[argc - 1]);
    read_plan(&plan);
    prepare(&plan);
    thin(&plan, input + input_at);
    printf("energy %g\n", energy(&plan));
    return 0;
}
