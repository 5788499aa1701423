// Reads a crossword in a text format and prints each clue with its answer.
#include <cstdio>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

struct Clue {
    unsigned row = 0, column = 0, length = 0;
    bool down = false;
    std::string hint;
};

class Puzzle {
    std::string title;
    unsigned width = 0, height = 0;
    std::vector<std::string> grid;
    std::vector<Clue> clues;

    bool add_row(std::istream &words) {
        std::string letters;
        if (!(words >> letters) || !clues.empty())
            return false;
        if (grid.empty())
            width = letters.size();
        if (letters.size() != width)
            return false;
        grid.push_back(letters);
        height++;
        return true;
    }

    bool fits(const Clue &clue) const {
        if (clue.row >= height || clue.column >= width || clue.length > 99)
            return false;
        if (clue.down)
            return clue.row + clue.length <= width;
        return clue.column + clue.length <= width;
    }

    bool add_clue(std::istream &words, bool down) {
        Clue clue;
        clue.down = down;
        if (!(words >> clue.row >> clue.column >> clue.length) || !fits(clue))
            return false;
        std::getline(words, clue.hint);
        clues.push_back(std::move(clue));
        return true;
    }

    std::string answer(const Clue &clue) const {
        std::string out;
        for (unsigned i = 0; i < clue.length; i++) {
            const std::string &letters = grid.at(clue.row + (clue.down ? i : 0));
            out += letters.at(clue.column + (clue.down ? 0 : i));
        }
        return out;
    }

public:
    bool read_line(const std::string &line) {
        std::istringstream words(line);
        std::string keyword;
        if (!(words >> keyword) || keyword[0] == '#')
            return true;
        if (keyword == "title")
            return bool(std::getline(words, title));
        if (keyword == "row")
            return add_row(words);
        if (keyword == "across" || keyword == "down")
            return add_clue(words, keyword == "down");
        return false;
    }

    void print() const {
        std::printf("%s (%u by %u)\n", title.c_str(), width, height);
        for (const Clue &clue : clues)
            std::printf("%s:%s\n", answer(clue).c_str(), clue.hint.c_str());
    }
};

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    std::ifstream file(argv[1]);
    auto puzzle = std::make_unique<Puzzle>();
    unsigned number = 1;
    for (std::string line; std::getline(file, line); number++) {
        if (!puzzle->read_line(line)) {
            std::fprintf(stderr, "line %u is wrong\n", number);
            return 1;
        }
    }
    puzzle->print();
    return 0;
}
