/* Runs the step of an op that has a kernel of the host's. */
#ifndef DIMC_RUNTIME_HOST_OP_H
#define DIMC_RUNTIME_HOST_OP_H

#include "runtime/runner.h"

void host_op_run(Runner *runner, const Kernel *kernel);

#endif
