// Reads a TGA image as RGBA and prints its size.
#include <cstdio>
#include <exception>
#include <string>
#include <boost/gil.hpp>
// The private copy of targa/detail/read.hpp. Its include guard keeps the system's copy out.
#include "read.hpp"
#include <boost/gil/extension/io/targa/read.hpp>

namespace gil = boost::gil;

extern "C" const char *__asan_default_options() { return "detect_leaks=0"; }

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    try {
        std::string path = argv[1];
        auto info = gil::read_image_info(path, gil::targa_tag())._info;
        if (info._width > 1024 || info._height > 1024) return 1;
        gil::rgba8_image_t image;
        gil::read_and_convert_image(path, image, gil::targa_tag());
        std::printf("%tdx%td\n", image.width(), image.height());
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
