/* Saying why a graph does not accept some sizes. */
#ifndef DIMC_API_SIZES_H
#define DIMC_API_SIZES_H

#include "api/call.h"

/* Fails if the list is malformed. */
int need_sizes(Env *env, const dimc_size *sizes, size_t count);
/* Fails if the sizes break a constraint. A name that is no input symbol is left to the caller. */
void check_sizes(Arena *arena, const Graph *graph, const dimc_size *sizes, size_t count);

#endif
