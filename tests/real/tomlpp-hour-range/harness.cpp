// Reads a TOML file and prints the hour of the day in which most of its times fall.
#include <algorithm>
#include <array>
#include <cstdio>
#define TOML_ENABLE_FORMATTERS 0
#include "toml++/toml.h"

using Hours = std::array<unsigned, 24>;

static void collect(const toml::node &node, std::vector<toml::time> &times) {
    if (auto table = node.as_table())
        for (auto &&[key, value] : *table)
            collect(value, times);
    else if (auto array = node.as_array())
        for (auto &&value : *array)
            collect(value, times);
    else if (auto time = node.as_time())
        times.push_back(time->get());
    else if (auto stamp = node.as_date_time())
        times.push_back(stamp->get().time);
}

static long busiest(const std::vector<toml::time> &times) {
    Hours hours{};
    for (const toml::time &time : times)
        hours[time.hour]++;
    return std::max_element(hours.begin(), hours.end()) - hours.begin();
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 1;
    std::vector<toml::time> times;
    try {
        collect(toml::parse_file(argv[1]), times);
    } catch (const toml::parse_error &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    std::printf("%zu times, busiest hour %ld\n", times.size(), busiest(times));
    return 0;
}
