/* dimc diff */
#ifndef DIMC_CLI_DIFF_H
#define DIMC_CLI_DIFF_H

#include "cli/arguments.h"

int command_diff(dimc_context *context, const Arguments *arguments);

#endif
