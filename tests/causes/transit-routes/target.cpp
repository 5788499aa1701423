// Prints journey times from a binary timetable.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <memory>
#include <string>
#include <sys/mman.h>
#include <sys/stat.h>
#include <vector>

[[noreturn]] static void die(const char *why) {
    std::fprintf(stderr, "timetable: %s\n", why);
    std::exit(1);
}

struct Bytes {
    const uint8_t *at, *end;
    const uint8_t *take(size_t n) {
        if (n > size_t(end - at)) die("truncated");
        at += n;
        return at - n;
    }
    unsigned u8() { return *take(1); }
    unsigned u16() {
        const uint8_t *p = take(2);
        return p[0] | p[1] << 8;
    }
    std::string text() {
        size_t n = u8();
        return std::string(reinterpret_cast<const char *>(take(n)), n);
    }
};

struct Fare { unsigned base, perMinute; };

struct Route {
    std::vector<uint16_t> legs;
    unsigned number, headway;
    const Fare *fare;
    bool onDemand;

    Route(unsigned n, unsigned every, const Fare *f) {
        number = n;
        headway = every;
        fare = f;
        onDemand = false;
    }
    explicit Route(unsigned n) {
        number = n;
        headway = 0;
        onDemand = true;
    }
    unsigned minutes() const {
        unsigned total = onDemand ? 30 : headway / 2;
        for (unsigned leg : legs) total += leg;
        return total;
    }
    unsigned price() const {
        if (!fare) return 0;
        return fare->base + fare->perMinute * minutes();
    }
};

class Timetable {
    std::vector<Fare> fares;
    std::vector<std::unique_ptr<Route>> routes;
    size_t words = 0;

    void readNotice(Bytes &in) {
        std::string notice = in.text();
        for (char c : notice) words += c == ' ';
    }
    void readRoute(Bytes &in) {
        unsigned number = in.u16();
        unsigned headway = in.u8();
        unsigned zone = in.u8();
        if (zone > fares.size()) die("no such fare zone");
        std::unique_ptr<Route> route;
        if (headway)
            route.reset(new Route(number, headway, zone ? &fares[zone - 1] : nullptr));
        else
            route.reset(new Route(number));
        route->legs.resize(in.u8());
        for (uint16_t &leg : route->legs) leg = in.u16();
        routes.push_back(std::move(route));
    }

public:
    void load(Bytes in) {
        if (std::memcmp(in.take(4), "TTBL", 4)) die("not a timetable");
        for (unsigned n = in.u8(); n; n--) fares.push_back({in.u16(), in.u16()});
        while (in.at != in.end) {
            switch (in.u8()) {
            case 'N': readNotice(in); break;
            case 'R': readRoute(in); break;
            default: die("unknown record");
            }
        }
    }
    void print() const {
        for (const auto &route : routes)
            std::printf("route %u: %u min, %u cents\n", route->number, route->minutes(), route->price());
        std::printf("%zu words of notices\n", words);
    }
};

int main(int argc, char **argv) {
    struct stat info;
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &info)) die("cannot open the input");
    void *map = mmap(nullptr, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (map == MAP_FAILED) die("cannot map the input");
    const uint8_t *start = static_cast<const uint8_t *>(map);
    Timetable table;
    table.load({start, start + info.st_size});
    table.print();
}
