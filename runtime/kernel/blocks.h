/* Cutting sizes and memory into blocks. */
#ifndef DIMC_RUNTIME_BLOCKS_H
#define DIMC_RUNTIME_BLOCKS_H

#include "base/env.h"

enum { LINE_FLOATS = 16 }; /* in a cache line */

/* For a >= 0 and b > 0. */
static inline int64_t divide_up(int64_t a, int64_t b)
{
    return (int64_t)(((uint64_t)a + (uint64_t)b - 1) / (uint64_t)b);
}

static inline int64_t round_up(int64_t a, int64_t b)
{
    return divide_up(a, b) * b;
}

static inline size_t aligned_size(size_t size)
{
    return (size + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
}

/* Hands out aligned parts of a thread's scratch memory. Without a base it only measures. */
typedef struct Carver {
    char *base;
    size_t used;
} Carver;

void *carve(Carver *carver, int64_t count, size_t size);

#endif
