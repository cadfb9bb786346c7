#include "base/hash.h"

/* Compiling xxHash in keeps it off the link lines of hosts. */
#define XXH_INLINE_ALL
#include <xxhash.h>

/* With all calls inlined, only xxHash's case for 16 bytes is left. */
__attribute__((flatten)) uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    const uint64_t pair[] = {hash, word};
    return XXH3_64bits(pair, sizeof pair);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

uint64_t frozen_mix(uint64_t seed, uint64_t word)
{
    uint64_t bits = (seed + word + 0x9E3779B97F4A7C15U) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 32)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 29);
}
