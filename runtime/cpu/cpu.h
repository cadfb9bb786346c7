/* The CPU as a target. It generates no machine code: it interprets formulas a tile at a time (loop/), and has
 * hand-written routines for contractions (contract/) and for moving elements.
 *
 *     support.c    tells the planner what can be fused, and in which order a conv wants its channels
 *     compile.c    picks a routine for each kernel, compiles formulas to loops, and packs constant weights
 *     executor.c   binds and runs the routines, and shares their tasks among threads (threads/)
 *
 * So the formula of a layer norm becomes a Loop of three passes over each row, and `relu(conv(x, w) + b)` one
 * contraction that adds and clamps in its registers. docs/runtime.md follows an example all the way. */
#ifndef DIMC_RUNTIME_CPU_CPU_H
#define DIMC_RUNTIME_CPU_CPU_H

#include "runtime/kernel/target.h"

Target *cpu_target_new(Env *env);

#endif
