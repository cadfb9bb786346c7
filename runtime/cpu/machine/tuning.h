/* Choices that are faster on one maker's processors and slower on another's. They were measured on Intel's
 * Ice Lake, where all are false, and on AMD's Zen 5, where all are true. */
#ifndef DIMC_RUNTIME_CPU_MACHINE_TUNING_H
#define DIMC_RUNTIME_CPU_MACHINE_TUNING_H

#include "runtime/cpu/machine/isa.h"

typedef struct Tuning {
    bool has_fast_second_cache; /* it delivers vectors about as fast as a loop can use them */
    bool has_fast_division;     /* no slower than an exact one through the reciprocal */
    bool has_fast_streaming; /* one run of loads, without prefetches, reads memory at the core's full rate */
} Tuning;

/* That of this processor, unless the environment variable DIMC_TUNING says "amd" or "intel". */
Tuning tuning_choose(Isa isa);

#endif
