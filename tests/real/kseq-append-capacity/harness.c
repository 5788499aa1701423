/* Counts the records and residues of a FASTA or FASTQ file. */
#include <stdio.h>
#include "htslib/kseq.h"

static int read_some(FILE *file, void *buffer, int size) { return (int)fread(buffer, 1, size, file); }

KSEQ_INIT(FILE *, read_some)

int main(int argc, char **argv) {
    FILE *file = argc < 2 ? NULL : fopen(argv[1], "rb");
    if (!file) return 1;
    kseq_t *record = kseq_init(file);
    long records = 0, residues = 0;
    int length;
    while ((length = kseq_read(record)) >= 0) {
        records++;
        residues += length;
    }
    kseq_destroy(record);
    fclose(file);
    printf("%ld records, %ld residues\n", records, residues);
    return length == -1 ? 0 : 1;
}
