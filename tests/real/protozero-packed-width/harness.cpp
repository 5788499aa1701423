// Counts an ONNX model's nodes and sums its weights.
#include <cstdio>
#include <vector>
#include <protozero/pbf_reader.hpp>

using protozero::pbf_reader;

static bool is(const pbf_reader &message, unsigned tag) {
    return message.tag() == tag && message.wire_type() == protozero::pbf_wire_type::length_delimited;
}

static double sum_tensor(pbf_reader tensor) {
    double sum = 0;
    while (tensor.next()) {
        if (is(tensor, 4)) {
            for (float value : tensor.get_packed_float()) sum += value;
        } else if (is(tensor, 7)) {
            for (int64_t value : tensor.get_packed_int64()) sum += value;
        } else if (is(tensor, 10)) {
            for (double value : tensor.get_packed_double()) sum += value;
        } else {
            tensor.skip();
        }
    }
    return sum;
}

static void read_graph(pbf_reader graph) {
    int nodes = 0;
    double sum = 0;
    while (graph.next()) {
        if (is(graph, 1)) {
            for (pbf_reader node = graph.get_message(); node.next();) node.skip();
            nodes++;
        } else if (is(graph, 5)) {
            sum += sum_tensor(graph.get_message());
        } else {
            graph.skip();
        }
    }
    std::printf("%d nodes, weights sum to %g\n", nodes, sum);
}

int main(int argc, char **argv) {
    std::FILE *file = argc < 2 ? nullptr : std::fopen(argv[1], "rb");
    if (!file) return 1;
    std::fseek(file, 0, SEEK_END);
    std::vector<char> data(std::ftell(file));
    std::rewind(file);
    if (data.empty() || std::fread(data.data(), 1, data.size(), file) != data.size()) return 1;
    std::fclose(file);
    try {
        for (pbf_reader model(data.data(), data.size()); model.next();) {
            if (is(model, 7)) read_graph(model.get_message());
            else model.skip();
        }
        return 0;
    } catch (const protozero::exception &error) {
        std::puts(error.what());
        return 1;
    }
}
