#include <stdio.h>
#include <stdlib.h>
#include <memory>
#include <string>
#include <vector>

struct Node {
  explicit Node(size_t n) : name(32 + n, 'n') {}
  std::string name;
  std::vector<std::shared_ptr<Node>> children;
  void Add(std::shared_ptr<Node> child) { children.push_back(std::move(child)); }
};
template <class T, class... A> std::shared_ptr<T> MakeRef(A... args) { return std::make_shared<T>(args...); }
struct Scene {
  std::shared_ptr<Node> NewNode(size_t n) { return MakeRef<Node>(n); }
  bool AttachCamera(const unsigned char *p) {
    auto node = NewNode(p[20]);
    if (p[9] & p[40] & 1) { node->Add(node); return false; }
    return true;
  }
  bool AttachLight(const unsigned char *p) {
    auto node = NewNode(0);
    if (p[9] & 1) { node->Add(node); return false; }
    return true;
  }
  bool Load(const unsigned char *p) { return AttachCamera(p) && AttachLight(p); }
};
/* Stale pointers on the stack would hide a leak. */
__attribute__((noinline)) __attribute__((no_sanitize_address)) static void wipe_stack(void) {
  volatile char pad[16384];
  for (size_t i = 0; i < sizeof pad; i++) pad[i] = 0;
}

int main(int argc, char **argv) {
  static unsigned char in[64];
  FILE *f = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!f) return 2;
  size_t n = fread(in, 1, sizeof in, f);
  fclose(f);
  if (n < sizeof in) return 0;
  Scene().Load(in);
  wipe_stack();
  return 0;
}
