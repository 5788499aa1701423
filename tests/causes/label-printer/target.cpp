// Lays out a shipping label from a list of fields.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

enum class Wire : uint8_t { Number, Text };
enum class Look : uint8_t { Decimal, Grams, Plain, Capitals };
struct Spec { const char *title; Wire wire; Look look; };

static const Spec specs[8] = {
    {"Order", Wire::Number, Look::Decimal},
    {"Name", Wire::Text, Look::Plain},
    {"Street", Wire::Text, Look::Plain},
    {"Town", Wire::Text, Look::Capitals},
    {"Weight", Wire::Number, Look::Grams},
    {"Pieces", Wire::Number, Look::Decimal},
    {"Depot", Wire::Number, Look::Capitals},
    {"Remark", Wire::Text, Look::Plain},
};

struct Field {
    const char *title;
    Look look;
    union { uint64_t number; const char *text; };
};

[[noreturn]] static void refuse(const char *why)
{
    std::fprintf(stderr, "label-printer: %s\n", why);
    std::exit(1);
}

struct Label {
    std::deque<std::string> strings;
    std::vector<Field> fields;
};

static Field decode(Label &label, const uint8_t *p)
{
    const Spec &spec = specs[p[0] & 7];
    Field field;
    field.title = spec.title;
    field.look = spec.look;
    if (spec.wire == Wire::Text) {
        label.strings.emplace_back(p + 2, p + 16);
        field.text = label.strings.back().c_str();
    } else {
        field.number = p[2] | p[3] << 8;
    }
    return field;
}

static std::string capitals(const char *text)
{
    std::string out;
    for (; *text; text++)
        out += *text >= 'a' && *text <= 'z' ? char(*text - 32) : *text;
    return out;
}

static std::string render(const Field &field)
{
    switch (field.look) {
    case Look::Decimal: return std::to_string(field.number);
    case Look::Grams: return std::to_string(field.number) + " g";
    case Look::Plain: return field.text;
    case Look::Capitals: return capitals(field.text);
    }
    return "";
}

int main(int argc, char **argv)
{
    if (argc < 2)
        refuse("no file");
    std::ifstream in(argv[1], std::ios::binary);
    std::vector<uint8_t> data{std::istreambuf_iterator<char>(in), {}};
    if (data.size() < 4 || std::memcmp(data.data(), "LBL3", 4))
        refuse("not a label");
    Label label;
    for (size_t at = 4; at + 16 <= data.size(); at += 16)
        label.fields.push_back(decode(label, &data[at]));
    for (const Field &field : label.fields)
        std::printf("%-8s %s\n", field.title, render(field).c_str());
    return 0;
}
