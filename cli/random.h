/* Random inputs. */
#ifndef DIMC_CLI_RANDOM_H
#define DIMC_CLI_RANDOM_H

#include "api/dimc.h"

/* Floats come from a standard normal; integers and bools are 0 or 1. */
void fill_randomly(dimc_context *context, const DLTensor *tensor, uint64_t seed);

#endif
