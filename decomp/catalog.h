/* The built-in composites. */
#ifndef DIMC_DECOMP_CATALOG_H
#define DIMC_DECOMP_CATALOG_H

#include "ir/context.h"

void add_builtin_composites(Context *context);

#endif
