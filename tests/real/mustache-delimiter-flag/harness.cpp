// Renders a Mustache template with a fixed order as its data.
#include <fstream>
#include <iostream>
#include <iterator>
#include "mustache.hpp"

using namespace kainjow::mustache;

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    std::ifstream file(argv[1], std::ios::binary);
    if (!file) return 1;
    mustache page{std::string(std::istreambuf_iterator<char>(file), {})};
    if (!page.is_valid()) {
        std::cerr << page.error_message() << '\n';
        return 1;
    }
    data items{data::type::list};
    items << object{{"title", "Kettle"}, {"price", "24.00"}} << object{{"title", "Cups & saucers"}, {"price", "18.50"}};
    data order = object{{"shop", "Corner Stores"}, {"number", "1042"}, {"total", "42.50"}, {"paid", true}, {"items", items}};
    order.set("customer", object{{"name", "Ada"}, {"city", "Leeds"}});
    std::cout << page.render(order).size() << " bytes\n";
    return 0;
}
