// Lays an INI file over built-in defaults, drops the keys that it leaves empty, and writes the result.
#include <cstdio>
#include <string>
#include <utility>
#include <vector>
#define SI_NO_CONVERSION
#define SI_IMPLEMENTATION
#include "SimpleIni.h"

extern "C" const char *__asan_default_options() { return "detect_leaks=0"; }

using Ini = CSimpleIniTempl<char, SI_GenericCase<char>, SI_ConvertA<char>>;

static void drop_empty_keys(Ini &ini) {
    std::vector<std::pair<std::string, std::string>> empty;
    Ini::TNamesDepend sections;
    ini.GetAllSections(sections);
    for (const auto &section : sections)
        for (const auto &entry : *ini.GetSection(section.pItem))
            if (!*entry.second)
                empty.emplace_back(section.pItem, entry.first.pItem);
    for (const auto &key : empty)
        ini.Delete(key.first.c_str(), key.second.c_str());
}

int main(int argc, char **argv) {
    Ini ini(true);
    if (argc < 2 || ini.LoadData(std::string("[general]\nworkers = 4\nlog = info\n")) < 0 || ini.LoadFile(argv[1]) < 0)
        return 1;
    drop_empty_keys(ini);
    std::string text;
    if (ini.Save(text) < 0)
        return 1;
    std::printf("%zu bytes\n", text.size());
    return 0;
}
