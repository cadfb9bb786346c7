/* The host's kernels for ops of its own. */
#ifndef DIMC_API_KERNEL_H
#define DIMC_API_KERNEL_H

#include "api/call.h"

const struct HostKernel *kernel_from_host(Context *context, const dimc_op_definition *definition);
NameList ops_with_kernels(Arena *arena, const Context *context);

#endif
