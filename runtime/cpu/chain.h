/* The routine for a chain (kernel.h). A task takes one block of rows through all its steps, with the matrices
 * between them in the thread's scratch memory.
 *
 * Columns that count in no row of a block are left out of both matmuls, if they lie at the start or at the
 * end, as those behind a causal or a window mask do. For the first matmul, these are the columns where its
 * epilogue has a `where` that does not pick the result. For the last, they are those where x is 0. */
#ifndef DIMC_RUNTIME_CPU_CHAIN_H
#define DIMC_RUNTIME_CPU_CHAIN_H

#include "runtime/cpu/compiler.h"
#include "runtime/cpu/machine/isa.h"
#include "runtime/cpu/routines.h"

/* The steps have their own code by now. Returns the code of the last one, and makes the others idle. */
CpuCode compile_chain(CpuCompiler *compiler, Step *last);

#endif
