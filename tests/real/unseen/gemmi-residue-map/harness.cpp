// Reads a PDB coordinate file and counts its chains and residues.
#include <cstdio>
#include <exception>
#include "gemmi/pdb.hpp"

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    try {
        gemmi::Structure structure = gemmi::read_pdb_file(argv[1]);
        size_t chains = 0, residues = 0;
        for (const gemmi::Model &model : structure.models)
            for (const gemmi::Chain &chain : model.chains) {
                chains++;
                residues += chain.residues.size();
            }
        std::printf("%zu chains, %zu residues\n", chains, residues);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
