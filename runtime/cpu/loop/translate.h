/* Translates a formula of the kernel IR into one for a loop, in which every value is an f32.
 *
 * A bool is 0 or 1. An instruction on f16 or bf16 becomes that on f32, and then a rounding. Loads and stores
 * convert any element type, so a cast next to one costs nothing. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TRANSLATE_H
#define DIMC_RUNTIME_CPU_LOOP_TRANSLATE_H

#include "runtime/cpu/loop/loop.h"

bool loop_holds(DType dtype);
bool loop_has(Primitive primitive, DType operands); /* a pointwise primitive or a reduction */
/* Leaves out what no store needs, and gives NULL if that is all. `formula` is the kernel's, or what is left
 * of its epilogue. */
const Loop *loop_from_formula(Plan *plan, const Kernel *kernel, const Formula *formula, Isa isa);

#endif
