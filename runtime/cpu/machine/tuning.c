#include "runtime/cpu/machine/tuning.h"

#include <stdlib.h>
#include <string.h>

/* AMD's processors from before AVX-512 have not been measured. */
static bool is_recent_amd(Isa isa)
{
#if defined(__x86_64__)
    return isa == ISA_AVX512 && __builtin_cpu_is("amd");
#else
    (void)isa;
    return false;
#endif
}

Tuning tuning_choose(Isa isa)
{
    const char *setting = getenv("DIMC_TUNING");
    bool for_amd = is_recent_amd(isa);
    if (setting && strcmp(setting, "amd") == 0)
        for_amd = true;
    else if (setting && strcmp(setting, "intel") == 0)
        for_amd = false;
    return (Tuning){for_amd, for_amd, for_amd};
}
