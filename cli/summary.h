/* The line that `dimc run` prints for an output. */
#ifndef DIMC_CLI_SUMMARY_H
#define DIMC_CLI_SUMMARY_H

#include "api/dimc.h"

/* One line: the type, then a few elements in full, or else their statistics. */
void print_summary(dimc_context *context, const char *name, const DLTensor *tensor);

#endif
