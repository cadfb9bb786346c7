/* Loading a model and running the passes as the options say, and the commands that write a model. */
#ifndef DIMC_CLI_MODEL_H
#define DIMC_CLI_MODEL_H

#include "cli/arguments.h"

dimc_graph *load_model(dimc_context *context, const Arguments *arguments, bool shapes_only);
bool is_made_constant(const Arguments *arguments, const char *input);     /* by --value */
dimc_graph *compile_model(dimc_graph *graph, const Arguments *arguments); /* frees `graph` */

int command_compile(dimc_context *context, const Arguments *arguments);
int command_convert(dimc_context *context, const Arguments *arguments);
int command_grad(dimc_context *context, const Arguments *arguments);
const dimc_size *read_sizes(Words words); /* the values of --dim */

int command_tidy(dimc_context *context, const Arguments *arguments);

#endif
