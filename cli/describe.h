/* The commands that answer a question about sizes or ops. */
#ifndef DIMC_CLI_DESCRIBE_H
#define DIMC_CLI_DESCRIBE_H

#include "cli/arguments.h"

int command_shapes(dimc_context *context, const Arguments *arguments);
int command_devices(dimc_context *context, const Arguments *arguments);
int command_ops(dimc_context *context, const Arguments *arguments);
int command_prove(dimc_context *context, const Arguments *arguments);
int command_simplify(dimc_context *context, const Arguments *arguments);

#endif
