#include <csignal>
#include <cstdio>
#include <string>

enum class Level { Info, Critical };

struct Sink {
    virtual void write(Level level, const std::string &text) = 0;
};

struct Console : Sink {
    void finish(Level level) {
        fflush(stderr);
        if (level == Level::Critical) raise(SIGABRT);
    }
    void write(Level level, const std::string &text) override {
        fprintf(stderr, "%s\n", text.c_str());
        finish(level);
    }
};

static Console console;
static Sink *sink = &console;

void submit(Level level, const std::string &text) { sink->write(level, text); }
void log(Level level, const std::string &text) { submit(level, "[pack] " + text); }
template <class T> void info(T value) { log(Level::Info, std::to_string(value)); }
template <class T> void critical(T value) { log(Level::Critical, std::to_string(value)); }

void read_index(const unsigned char *d) {
    if (d[9] & d[40] & 1) critical(d[20]); // A
}

void read_names(const unsigned char *d) {
    if (d[9] & 1) critical(d[20]); // B
}

int main(int, char **argv) {
    unsigned char d[64];
    FILE *f = fopen(argv[1], "rb");
    if (!f || fread(d, 1, 64, f) != 64) return 2;
    info(d[20]);
    read_index(d);
    read_names(d);
}
