/* Translates a formula of the kernel IR into one for a loop, in which every value is an f32 or wide.
 *
 * An instruction on f16 or bf16 becomes that on f32, and then a rounding. One on integers becomes that on 64
 * bits, and then a wrap. Loads and stores convert, so a cast next to one mostly costs nothing. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TRANSLATE_H
#define DIMC_RUNTIME_CPU_LOOP_TRANSLATE_H

#include "runtime/cpu/loop/loop.h"

/* Whether there are micro-ops for a pointwise primitive or a reduction with those types. */
bool loop_has(Primitive primitive, DType operands, DType result);
/* `formula` is the kernel's, or what is left of its epilogue. Instructions that no store needs are dropped,
 * and the result is NULL if that leaves nothing. */
Loop *loop_from_formula(Plan *plan, const Kernel *kernel, const Formula *formula, Isa isa);

#endif
