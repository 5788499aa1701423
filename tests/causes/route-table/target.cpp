// Replays changes to a routing table, and prints the cost of its routes.
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <vector>

struct Link {
    int cost;
};

struct Route {
    const Link *link;
    int hops;
};

class Table {
public:
    void add_link(int id, int cost) { links.emplace(id, std::make_unique<Link>(Link{cost})); }

    void add_route(int id, int hops)
    {
        auto found = links.find(id);
        if (found != links.end())
            routes.push_back({found->second.get(), hops});
    }

    void drop_link(int id)
    {
        auto found = links.find(id);
        if (found == links.end())
            return;
        dropped++;
        links.erase(found);
    }

    long cost() const
    {
        long sum = dropped;
        for (const Route &route : routes)
            sum += route.link->cost * route.hops;
        return sum;
    }

private:
    std::map<int, std::unique_ptr<Link>> links;
    std::vector<Route> routes;
    int dropped = 0;
};

int main(int argc, char **argv)
{
    std::ifstream in(argv[argc - 1], std::ios::binary);
    Table table;
    for (char record[3]; in.read(record, sizeof record);) {
        if (record[0] == 1)
            table.add_link(record[1], record[2]);
        else if (record[0] == 2)
            table.add_route(record[1], record[2]);
        else if (record[0] == 3)
            table.drop_link(record[1]);
    }
    std::printf("cost %ld\n", table.cost());
}
