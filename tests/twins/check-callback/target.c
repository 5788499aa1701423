#include <stdio.h>
#include <stdlib.h>

struct decoder {
  const unsigned char *data;
  void (*on_error)(struct decoder *, const char *);
  int strict, errors, chunks;
};
__attribute__((noinline)) void img_error(struct decoder *d, const char *text) {
  if (d->on_error) d->on_error(d, text);
  d->errors++;
}
__attribute__((noinline)) void img_chunk_error(struct decoder *d, const char *text, int value) {
  char line[128];
  snprintf(line, sizeof line, "%s (%d)", text, value);
  img_error(d, line);
}
__attribute__((noinline)) void img_benign(struct decoder *d, const char *text, int value) {
  if (d->strict) img_chunk_error(d, text, value);
  else fprintf(stderr, "warning: %s\n", text);
  d->errors++;
}
__attribute__((noinline)) void img_bad_length(struct decoder *d, int length) { img_benign(d, "invalid chunk length", length); }
__attribute__((noinline)) void handle_palette(struct decoder *d) {
  if (d->data[9] & d->data[40] & 1) img_bad_length(d, d->data[20]);
  d->chunks++;
}
__attribute__((noinline)) void handle_gamma(struct decoder *d) {
  if (d->data[9] & 1) img_bad_length(d, 0);
  d->chunks++;
}
__attribute__((noinline)) void img_read(struct decoder *d) { handle_palette(d); handle_gamma(d); }
__attribute__((noinline)) void app_quit(const char *why) { fprintf(stderr, "viewer: %s\n", why); abort(); }
__attribute__((noinline)) void viewer_cb(struct decoder *d, const char *text) { fprintf(stderr, "after %d chunks\n", d->chunks); app_quit(text); }

int main(int argc, char **argv) {
  static unsigned char in[64];
  FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!f) return 2;
  size_t n = fread(in, 1, sizeof in, f);
  fclose(f);
  if (n < sizeof in) return 0;
  struct decoder d = {in, viewer_cb, 1, 0, 0};
  img_read(&d);
  return 0;
}
