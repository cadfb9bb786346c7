#include "fuzz/mutate.h"

#include <stdlib.h>
#include <string.h>

size_t random_below(Bytes *bytes, size_t bound)
{
    return bound ? (size_t)rand_r(&bytes->seed) % bound : 0;
}

int64_t random_integer(Bytes *bytes)
{
    static const int bits[] = {4, 6, 8, 12, 16, 24, 31, 32, 40, 62, 63};
    if (random_below(bytes, 3))
        return (int64_t)random_below(bytes, 12) - 3;
    uint64_t edge =
        ((uint64_t)1 << bits[random_below(bytes, sizeof bits / sizeof *bits)]) - random_below(bytes, 2);
    return (int64_t)(random_below(bytes, 4) ? edge : -edge);
}

void splice(Bytes *bytes, size_t begin, size_t end, const void *replacement, size_t size)
{
    uint8_t copy[1024];
    if (size > sizeof copy || bytes->size - (end - begin) + size > bytes->most)
        return;
    memcpy(copy, replacement, size);
    memmove(bytes->data + begin + size, bytes->data + end, bytes->size - end);
    memcpy(bytes->data + begin, copy, size);
    bytes->size = bytes->size - (end - begin) + size;
}
