/* Loading a model as the options say. */
#ifndef DIMC_CLI_LOAD_H
#define DIMC_CLI_LOAD_H

#include "cli/arguments.h"

dimc_load_options read_load_options(dimc_context *context, const Arguments *arguments, bool shapes_only);
dimc_graph *load_model(dimc_context *context, const Arguments *arguments, bool shapes_only);
const dimc_size *read_sizes(Words words);                             /* the values of --dim */
bool is_made_constant(const Arguments *arguments, const char *input); /* by --value */

#endif
