// Reads towns and roads from standard input and prints a gazetteer.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

struct Town {
    std::string name;
    uint32_t people = 0;
    uint32_t road_metres = 0;
};

[[noreturn]] static void refuse(const char *why)
{
    std::fprintf(stderr, "road-atlas: %s\n", why);
    std::_Exit(1);
}

struct Record {
    uint8_t bytes[20];
    unsigned kind() const { return bytes[0]; }
    unsigned u16(int at) const { return bytes[at] | bytes[at + 1] << 8; }
    std::string name() const { return std::string(bytes + 8, bytes + 20); }
};

class Atlas {
public:
    explicit Atlas(unsigned hint) { towns_.reserve(hint); }

    void add_town(const Record &r)
    {
        Town town;
        town.name = r.name();
        town.people = r.u16(2) * 10;
        towns_.push_back(std::move(town));
    }

    void add_road(const Record &r)
    {
        unsigned from = r.u16(2), to = r.u16(4);
        if (from >= towns_.size() || to >= towns_.size())
            return; // leaves the sheet
        towns_[from].road_metres += r.u16(6);
        towns_[to].road_metres += r.u16(6);
    }

    void set_capital(const Record &r)
    {
        unsigned which = r.u16(2);
        if (which >= towns_.size())
            refuse("unknown capital");
        capital_ = &towns_[which];
    }

    void print() const
    {
        uint64_t total = 1;
        for (const Town &town : towns_) {
            std::printf("%-12s %7u %7u\n", town.name.c_str(), town.people, town.road_metres);
            total += town.people;
        }
        if (capital_)
            std::printf("capital: %.1f%%\n", 100.0 * capital_->people / total);
    }

private:
    std::vector<Town> towns_;
    const Town *capital_ = nullptr;
};

static bool next(Record &r)
{
    return bool(std::cin.read(reinterpret_cast<char *>(r.bytes), sizeof r.bytes));
}

static void load(Atlas &atlas)
{
    for (Record r; next(r);) {
        switch (r.kind()) {
        case 1: atlas.add_town(r); break;
        case 2: atlas.add_road(r); break;
        case 4: atlas.set_capital(r); break;
        default: break; // rivers, remarks and later additions
        }
    }
}

int main()
{
    Record head;
    if (!next(head) || head.u16(0) != 0x4152)
        refuse("not an atlas");
    Atlas atlas(head.u16(2));
    load(atlas);
    atlas.print();
    return 0;
}
