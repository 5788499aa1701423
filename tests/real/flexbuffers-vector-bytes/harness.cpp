// Verifies a FlexBuffer, then counts its values and sums its numbers.
#include <cstdio>
#include <vector>
#include "flatbuffers/flexbuffers.h"

static double sum_series(flexbuffers::TypedVector series) {
    double sum = 0;
    if (series.ElementType() > flexbuffers::FBT_FLOAT) return sum;
    for (size_t i = 0; i < series.size(); i++) {
        flexbuffers::Reference item = series[i];
        sum += item.IsFloat() ? item.AsDouble() : item.AsInt64();
    }
    return sum;
}

int main(int argc, char **argv) {
    std::FILE *file = argc < 2 ? nullptr : std::fopen(argv[1], "rb");
    if (!file) return 1;
    std::fseek(file, 0, SEEK_END);
    std::vector<uint8_t> data(std::ftell(file));
    std::rewind(file);
    if (data.empty() || std::fread(data.data(), 1, data.size(), file) != data.size()) return 1;
    std::fclose(file);
    if (!flexbuffers::VerifyBuffer(data.data(), data.size())) return 1;
    size_t values = 0;
    double sum = 0;
    for (std::vector<flexbuffers::Reference> todo{flexbuffers::GetRoot(data)}; !todo.empty(); values++) {
        flexbuffers::Reference value = todo.back();
        todo.pop_back();
        if (value.IsVector()) {
            flexbuffers::Vector items = value.AsVector();
            for (size_t i = 0; i < items.size(); i++) todo.push_back(items[i]);
        } else if (value.IsTypedVector()) {
            sum += sum_series(value.AsTypedVector());
        } else if (value.IsIntOrUint()) {
            sum += value.AsInt64();
        }
    }
    std::printf("%zu values, numbers sum to %g\n", values, sum);
    return 0;
}
