// An exception that nothing catches, from an index that was stored unchecked while handling another.
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

static std::map<std::string, unsigned> settings;

__attribute__((noinline)) static void remember(std::istream &input) {
    try {
        settings.at(std::string(1, input.get()));
    } catch (const std::out_of_range &) {
        settings["slot"] = input.get(); /* index */
    }
}

int main(int, char **argv) {
    std::ifstream input(argv[1]);
    remember(input);
    return std::vector<int>(16).at(settings["slot"]);
}
