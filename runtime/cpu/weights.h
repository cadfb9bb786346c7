/* Finds a contraction's weights among the constants of a plan, and packs them once. */
#ifndef DIMC_RUNTIME_CPU_WEIGHTS_H
#define DIMC_RUNTIME_CPU_WEIGHTS_H

#include "runtime/cpu/compiler.h"
#include "runtime/cpu/contract/contract.h"

/* Gives the spec the format of the kernel's weights. If they, their zeros and their scales are constants that
 * can be packed, it also gets their place, and the result is true. */
bool find_constant_weights(const Plan *plan, const Kernel *kernel, ContractSpec *spec);
/* Packs the weights that were found, if any. */
const PackedContraction *pack_contraction(CpuCompiler *compiler, const Kernel *kernel,
                                          const ContractSpec *spec);

#endif
