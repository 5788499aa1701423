// Reads a log of sensor readings in libnop's encoding and sums the samples.
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>
#include <nop/serializer.h>
#include <nop/structure.h>
#include <nop/utility/pedantic_buffer_reader.h>

struct Reading {
    std::uint32_t time = 0;
    std::size_t count = 0;
    std::uint16_t samples[16];
    std::string sensor;
    std::map<std::string, std::int32_t> tags;
    NOP_STRUCTURE(Reading, time, sensor, (samples, count), tags);
};

struct Log {
    std::string station;
    std::vector<Reading> readings;
    NOP_STRUCTURE(Log, station, readings);
};

int main(int argc, char **argv) {
    if (argc < 2)
        return 1;
    std::ifstream file(argv[1], std::ios::binary);
    std::string data(std::istreambuf_iterator<char>(file), {});
    nop::Deserializer<nop::PedanticBufferReader> input{data.data(), data.size()};
    Log log;
    if (!input.Read(&log))
        return 1;
    unsigned long sum = 0;
    for (const Reading &reading : log.readings)
        for (std::size_t i = 0; i < reading.count; i++)
            sum += reading.samples[i];
    std::printf("%zu readings, sum %lu\n", log.readings.size(), sum);
    return 0;
}
