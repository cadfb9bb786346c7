/* Running the passes, and the commands that write a model: compile, convert, tidy and grad. */
#ifndef DIMC_CLI_COMPILE_H
#define DIMC_CLI_COMPILE_H

#include "cli/arguments.h"

dimc_graph *compile_model(dimc_graph *graph, const Arguments *arguments); /* frees `graph` */

int command_compile(dimc_context *context, const Arguments *arguments);
int command_convert(dimc_context *context, const Arguments *arguments);
int command_tidy(dimc_context *context, const Arguments *arguments);
int command_grad(dimc_context *context, const Arguments *arguments);

#endif
