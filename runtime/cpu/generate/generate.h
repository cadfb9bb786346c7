/* Machine code for the loops of a plan, on x86-64 with AVX2 or AVX-512. It is made once, when the plan is
 * compiled, and takes the place of each run of several superinstructions:
 *
 *     generate.c     finds those runs, and puts their code into executable pages
 *     function.c     the loops over a subtile, and the operands of each micro-op
 *     arithmetic.c   the instructions of each micro-op
 *     x86.c          their bytes
 *
 * Micro-ops on wide values, and those that call SLEEF, stay superinstructions, and so end a run. */
#ifndef DIMC_RUNTIME_CPU_GENERATE_GENERATE_H
#define DIMC_RUNTIME_CPU_GENERATE_GENERATE_H

#include "runtime/cpu/loop/loop.h"

/* The loops stay as they are with another instruction set, with DIMC_MACHINE_CODE=off in the environment, and
 * where the system lets no new page be executed. The plan gets the pages. */
void generate_machine_code(Plan *plan, Loop *const *loops, int count, Isa isa);

#endif
