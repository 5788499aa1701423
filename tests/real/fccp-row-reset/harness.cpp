// Totals the orders in a CSV file. The columns item and price are required, and count and note are optional.
#include <cstdio>
#include <limits>
#include <memory>
#include <string>
#define CSV_IO_NO_THREAD
#include "csv.h"

extern "C" const char *__asan_default_options() { return "detect_leaks=0"; }

using Reader = io::CSVReader<4, io::trim_chars<' '>, io::double_quote_escape<',', '"'>, io::throw_on_overflow,
                             io::single_line_comment<'#'>>;

int main(int argc, char **argv) {
    if (argc < 2)
        return 1;
    try {
        auto reader = std::make_unique<Reader>(argv[1]);
        reader->read_header(io::ignore_extra_column | io::ignore_missing_column, "item", "price", "count", "note");
        if (!reader->has_column("item") || !reader->has_column("price"))
            return 1;
        std::string item, note;
        double price = 0, total = 0;
        unsigned count = 1;
        while (reader->read_row(item, price, count, note))
            total += price * count;
        std::printf("total %.2f\n", total);
    } catch (const io::error::base &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return 0;
}
