/* Translates a formula of the kernel IR into one for a loop, in which every value is an f32.
 *
 * A bool is 0 or 1. An instruction on f16 or bf16 becomes that on f32, and then a rounding. Loads and stores
 * convert any element type, so a cast next to one costs nothing. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TRANSLATE_H
#define DIMC_RUNTIME_CPU_LOOP_TRANSLATE_H

#include "runtime/cpu/loop/loop.h"

bool loop_holds(DType dtype); /* whether an f32 can stand for any value of that type */
/* Whether there are micro-ops for a pointwise primitive or a reduction on operands of that type. */
bool loop_has(Primitive primitive, DType operands);
/* `formula` is the kernel's, or what is left of its epilogue. Instructions that no store needs are dropped,
 * and the result is NULL if that leaves nothing. */
const Loop *loop_from_formula(Plan *plan, const Kernel *kernel, const Formula *formula, Isa isa);

#endif
