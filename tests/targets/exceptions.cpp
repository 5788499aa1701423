// Planted crashes and uncaught exceptions in C++.
#include "planted.h"
#include <algorithm>
#include <future>
#include <map>
#include <stdexcept>
#include <string>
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

// In these, the number picks one of two bugs that end in the same place.
static auto *volatile no_map = (std::map<std::string, int> *)8;
KEEP static void set_width() { (*no_map)["width"] = 1; }
KEEP static void set_height() { (*no_map)["height"] = 1; }
KEEP static void grow_rows() { std::vector<int>().resize(1ul << 55); }
KEEP static void grow_columns() { std::vector<int>().resize(1ul << 55); }
KEEP static void read_head() { throw std::logic_error("bad"); }
KEEP static void read_body() { throw std::logic_error("bad"); }
KEEP static void read_all() { std::string cleaned_up(40, 'x'); number ? read_body() : read_head(); }
KEEP static void read_quietly() noexcept { std::string cleaned_up(40, 'x'); read_all(); }

static void two_bugs()
{
    if (IS("map")) number ? set_height() : set_width();
    if (IS("grow")) number ? grow_columns() : grow_rows();
    if (IS("terminate")) std::set_terminate([] { abort(); }), read_all();
    if (IS("future")) std::async(std::launch::async, read_all).get();
    if (IS("noexcept")) read_quietly();
    if (IS("again")) try { read_all(); } catch (...) { throw; }
}

int main(int argc, char **argv)
{
    read_input(argc, argv);
    two_bugs();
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
