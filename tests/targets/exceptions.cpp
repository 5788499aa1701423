// Planted crashes and uncaught exceptions in C++.
#include "planted.h"
#include <stdexcept>
#include <vector>

namespace shapes {
template <typename T> struct Box {
    KEEP T open() { return *(T *)nowhere; }
};

KEEP void parse()
{
    if (IS("range") || IS("rethrown-range") || IS("caught"))
        sink = std::vector<int>(1).at(number + 1);
    if (IS("logic") || IS("rethrown-logic"))
        throw std::logic_error("no shape");
    if (IS("logic-too"))
        throw std::logic_error("no shape");
}
} // namespace shapes

int main(int argc, char **argv)
{
    read_input(argc, argv);
    if (IS("method"))
        return shapes::Box<int>().open();
    if (!IS("caught") && !strstr(word, "rethrown"))
        shapes::parse();
    try {
        shapes::parse();
    } catch (...) {
        if (!IS("caught"))
            throw;
    }
}
