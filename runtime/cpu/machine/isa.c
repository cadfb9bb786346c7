/* Asks the processor which instruction sets it has. */
#include "runtime/cpu/machine/isa.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

/* Not every compiler's __builtin_cpu_supports knows it. */
static bool has_f16c(void)
{
    unsigned version = 0, brand = 0, features = 0, older_features = 0;
    return __get_cpuid(1, &version, &brand, &features, &older_features) && (features & bit_F16C);
}
#endif

const char *isa_name(Isa isa)
{
    static const char *const names[ISA_COUNT] = {"portable", "neon", "avx2", "avx512"};
    return names[isa];
}

bool isa_available(Isa isa)
{
    switch (isa) {
    case ISA_PORTABLE: return true;
#if defined(__x86_64__)
    case ISA_AVX2: return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c();
    case ISA_AVX512:
        return isa_available(ISA_AVX2) && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#endif
#if defined(__aarch64__)
    default: return isa == ISA_NEON;
#else
    default: return false;
#endif
    }
}

Isa isa_choose(void)
{
    const char *cap = getenv("DIMC_ISA");
    Isa widest = ISA_PORTABLE;
    for (Isa isa = ISA_PORTABLE; isa < ISA_COUNT; isa++) {
        if (isa_available(isa))
            widest = isa;
        if (cap && strcmp(cap, isa_name(isa)) == 0)
            break;
    }
    return widest;
}

int64_t shared_cache_bytes(void)
{
#if defined(__x86_64__)
    /* Intel and AMD describe their caches alike, in different leaves. The fourth entry is the third level. */
    static const unsigned leaves[] = {4, 0x8000001D};
    for (size_t i = 0; i < sizeof leaves / sizeof *leaves; i++) {
        unsigned kind = 0, geometry = 0, sets = 0, flags = 0;
        if (__get_cpuid_count(leaves[i], 3, &kind, &geometry, &sets, &flags) && (kind & 0x1F))
            return (int64_t)((geometry >> 22) + 1) * ((geometry >> 12 & 0x3FF) + 1) *
                   ((geometry & 0xFFF) + 1) * (sets + 1);
    }
#endif
    return INT64_MAX;
}
