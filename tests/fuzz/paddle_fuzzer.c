/* An input is a program, a zero byte, and its weights. */
#include "fuzz/harness.h"
#include "fuzz/mutate.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *zero = memchr(data, 0, size), *weights = zero ? zero + 1 : data + size;
    fuzz_file("model.pdiparams", weights, (size_t)(data + size - weights));
    fuzz_model(fuzz_file("model.json", data, zero ? (size_t)(zero - data) : size));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return mutate_text(data, size, most, seed);
}
