#include "fuzz/harness.h"
#include "fuzz/mutate.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_tensors(fuzz_file("x.safetensors", data, size));
    return 0;
}

/* Changes the header, and keeps the length ahead of it true. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    uint64_t length;
    if (size <= sizeof length || seed % 4 == 0)
        return LLVMFuzzerMutate(data, size, most);
    size_t changed =
        sizeof length + mutate_text(data + sizeof length, size - sizeof length, most - sizeof length, seed);
    memcpy(&length, data, sizeof length);
    length += changed - size;
    memcpy(data, &length, sizeof length);
    return changed;
}
