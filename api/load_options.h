/* The host's options for a load, checked and in the form that the readers take. */
#ifndef DIMC_API_LOAD_OPTIONS_H
#define DIMC_API_LOAD_OPTIONS_H

#include "api/call.h"
#include "frontend/common/load.h"

LoadOptions need_load_options(Arena *arena, const dimc_load_options *options);

#endif
