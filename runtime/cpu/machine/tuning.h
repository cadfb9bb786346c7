/* Choices that depend on the processor's maker. With all false, the code is as it was tuned on Intel's Ice
 * Lake. Each was measured to be faster when true on AMD's Zen 5. */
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
