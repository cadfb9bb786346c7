#include "runtime/device/drivers/digest.h"

#define XXH_INLINE_ALL
#include <string.h>
#include <xxhash.h>

Digest digest_extend(Digest before, const void *bytes, size_t size)
{
    XXH128_hash_t part = XXH3_128bits(bytes, size);
    uint64_t both[] = {before.high, before.low, part.high64, part.low64};
    XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    return (Digest){whole.high64, whole.low64};
}

Digest digest_extend_string(Digest before, const char *string)
{
    return digest_extend(before, string, strlen(string));
}

const char *digest_text(Arena *arena, Digest digest)
{
    return arena_format(arena, "%016llx%016llx", (unsigned long long)digest.high,
                        (unsigned long long)digest.low);
}
