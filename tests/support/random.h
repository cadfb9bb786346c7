/* Seeded random numbers for property tests. DIMC_TEST_SEED picks another series than the usual one. */
#ifndef DIMC_TESTS_RANDOM_H
#define DIMC_TESTS_RANDOM_H

#include "base/map.h"

#include <stdlib.h>

typedef struct Random {
    uint64_t state;
} Random;

static inline Random random_series(int series)
{
    const char *seed = getenv("DIMC_TEST_SEED");
    return (Random){hash_mix(seed ? strtoull(seed, NULL, 10) : 0, (uint64_t)series)};
}

/* Both ends included. */
static inline int random_between(Random *random, int low, int high)
{
    random->state = hash_mix(random->state, 1);
    return low + (int)(random->state % (uint64_t)(high - low + 1));
}

#endif
