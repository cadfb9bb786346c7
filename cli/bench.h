/* The command that times a model. */
#ifndef DIMC_CLI_BENCH_H
#define DIMC_CLI_BENCH_H

#include "cli/arguments.h"

int command_bench(dimc_context *context, const Arguments *arguments);

#endif
