/* NAME_brief COUNT FILE...: gives a fuzz target each file, and COUNT mutations of it.
 *
 * This stands in for libFuzzer where every run must try the same inputs. Even with a fixed seed libFuzzer
 * does not: it steers by coverage and by compared values, which depend on addresses, and by the order of a
 * folder. Here the mutations of a file follow from its bytes alone. */
#include "fuzz/harness.h"
#include "fuzz/mutate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 16, MOST_MUTATIONS = 3 };

static unsigned byte_seed;

/* Changes one byte, or now and then cuts the end off. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most)
{
    Bytes bytes = {data, size, most, byte_seed++};
    size_t at = random_below(&bytes, size);
    if (size == 0 || random_below(&bytes, 8) == 0)
        return at;
    data[at] = (uint8_t)random_integer(&bytes);
    return size;
}

/* For a target that has no mutator of its own. */
__attribute__((weak)) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    (void)seed;
    return LLVMFuzzerMutate(data, size, most);
}

/* FNV-1a */
static unsigned digest(unsigned hash, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ data[i]) * 0x01000193U;
    return hash;
}

/* The input lies in `kept` while it runs, so a fault leaves it there. */
static void try_input(const char *kept, const uint8_t *data, size_t size)
{
    FILE *file = fopen(kept, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        fuzz_fault("cannot write", kept);
    LLVMFuzzerTestOneInput(data, size);
    remove(kept);
}

/* Returns a digest of the inputs. */
static unsigned try_file(const char *kept, const char *path, long count)
{
    static uint8_t original[MOST_BYTES], input[MOST_BYTES];
    FILE *file = fopen(path, "rb");
    if (!file)
        fuzz_fault("cannot read", path);
    size_t original_size = fread(original, 1, sizeof original, file);
    fclose(file);
    unsigned seed = byte_seed = digest(0, original, original_size), hash = 0;
    try_input(kept, original, original_size);
    for (long i = 0; i < count; i++) {
        size_t size = original_size;
        memcpy(input, original, size);
        for (long k = 0; k <= i % MOST_MUTATIONS; k++)
            size = LLVMFuzzerCustomMutator(input, size, sizeof input, (unsigned)rand_r(&seed));
        try_input(kept, input, size);
        hash = digest(hash, input, size);
    }
    return hash;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        fuzz_fault("usage", "NAME_brief COUNT FILE...");
    char kept[4096];
    snprintf(kept, sizeof kept, "%s-fault", argv[0]);
    long count = strtol(argv[1], NULL, 10);
    unsigned hash = 0;
    for (int i = 2; i < argc; i++)
        hash += try_file(kept, argv[i], count);
    printf("%s: %ld inputs, with the digest %08x\n", argv[0], (count + 1) * (argc - 2), hash);
    return 0;
}
