// Replays a journal of accounts and postings.
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

struct Reader {
    std::vector<char> data;
    size_t at = 0;
    bool done() const { return at == data.size(); }
    uint8_t byte() {
        if (done())
            throw std::runtime_error("journal ends early");
        return data[at++];
    }
    int16_t amount() {
        unsigned low = byte();
        return int16_t(low | byte() << 8);
    }
    std::string text() {
        std::string out;
        for (unsigned n = byte(); n; n--)
            out += char(byte());
        return out;
    }
};

struct Account {
    std::string name;
    uint8_t code;
    long balance;
};

class Ledger {
    std::vector<Account> accounts;
    Account *fees = nullptr;
    long fee_total = 0;

public:
    Account *find(uint8_t code) {
        for (Account &account : accounts)
            if (account.code == code)
                return &account;
        return nullptr;
    }
    void open(Reader &in) {
        uint8_t code = in.byte();
        if (find(code))
            throw std::runtime_error("account opened twice");
        add(code, in.text());
    }
    void add(uint8_t code, std::string name) {
        accounts.push_back(Account{std::move(name), code, 0});
    }
    void choose_fees(Reader &in) {
        fees = find(in.byte());
    }
    void post(Reader &in) {
        uint8_t code = in.byte();
        long amount = in.amount();
        if (!find(code))
            add(code, "unnamed");
        find(code)->balance += amount;
        fee_total += in.byte();
        in.text();
    }
    void close() {
        if (fees)
            fees->balance += fee_total;
        for (const Account &account : accounts)
            std::printf("%3u %-12s %ld\n", account.code, account.name.c_str(), account.balance);
    }
};

static void replay(Reader &in, Ledger &ledger) {
    if (in.text() != "JOURNAL")
        throw std::runtime_error("not a journal");
    while (!in.done()) {
        switch (in.byte()) {
        case 'A': ledger.open(in); break;
        case 'F': ledger.choose_fees(in); break;
        case 'P': ledger.post(in); break;
        default: throw std::runtime_error("unknown entry");
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    std::ifstream file(argv[1], std::ios::binary);
    Reader in;
    in.data.assign(std::istreambuf_iterator<char>(file), {});
    Ledger ledger;
    try {
        replay(in, ledger);
    } catch (const std::runtime_error &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    ledger.close();
    return 0;
}
