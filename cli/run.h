/* The commands run and plan. */
#ifndef DIMC_CLI_RUN_H
#define DIMC_CLI_RUN_H

#include "cli/arguments.h"

int command_run(dimc_context *context, const Arguments *arguments);
int command_plan(dimc_context *context, const Arguments *arguments);

#endif
