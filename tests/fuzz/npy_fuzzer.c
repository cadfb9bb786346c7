#include "fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_tensors(fuzz_file("x.npy", data, size));
    return 0;
}
