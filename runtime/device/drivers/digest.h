/* A hash of 128 bits, wide enough that equal digests are taken to mean equal bytes. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_DIGEST_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_DIGEST_H

#include "base/arena.h"

typedef struct Digest {
    uint64_t high, low;
} Digest;

/* The digest of the bytes that `before` stands for, followed by these. The first `before` is `(Digest){0}`.
 */
Digest digest_extend(Digest before, const void *bytes, size_t size);
Digest digest_extend_string(Digest before, const char *string);
const char *digest_text(Arena *arena, Digest digest); /* 32 hexadecimal digits */

#endif
