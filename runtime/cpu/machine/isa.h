/* The instruction sets that vector loops are built for.
 *
 * A file whose name ends in `_simd.c` is compiled once for each set (mk/isa.mk). It is written against
 * runtime/cpu/machine/vector.h, and exports one constant table, `const Loops ISA_NAME(loops) = {...}`. Its
 * header says `ISA_DECLARE(Loops, loops);`, and compiling picks a table with `ISA_SELECT(isa, loops)`. */
#ifndef DIMC_RUNTIME_CPU_MACHINE_ISA_H
#define DIMC_RUNTIME_CPU_MACHINE_ISA_H

#include <stdbool.h>
#include <stdint.h>

/* From narrow to wide. AVX2 includes FMA and F16C; AVX-512 is F, BW, DQ and VL. */
typedef enum Isa { ISA_PORTABLE, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

const char *isa_name(Isa isa); /* "portable", "neon", "avx2", "avx512" */
bool isa_available(Isa isa);   /* in this build and on this processor */
/* The widest one available, and no wider than the one that the environment variable DIMC_ISA names. */
Isa isa_choose(void);
/* The size of this core's last cache, or INT64_MAX if it is unknown. Slow in a virtual machine. */
int64_t shared_cache_bytes(void);

/* For a template: a function whose constant arguments must fold. */
#define INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#define ISA_DECLARE(type, name) extern const type name##_portable, name##_avx2, name##_avx512
#define ISA_SELECT(isa, name)                                                                                \
    ((isa) == ISA_AVX512 ? &name##_avx512 : (isa) == ISA_AVX2 ? &name##_avx2 : &name##_portable)
#elif defined(__aarch64__)
#define ISA_DECLARE(type, name) extern const type name##_portable, name##_neon
#define ISA_SELECT(isa, name) ((isa) == ISA_NEON ? &name##_neon : &name##_portable)
#else
#define ISA_DECLARE(type, name) extern const type name##_portable
#define ISA_SELECT(isa, name) ((void)(isa), &name##_portable)
#endif

#endif
