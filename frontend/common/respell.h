/* Symbols for the names of dims in other formats. Users write them in options, so they cannot change. */
#ifndef DIMC_FRONTEND_COMMON_RESPELL_H
#define DIMC_FRONTEND_COMMON_RESPELL_H

#include "base/arena.h"

/* A dim name from a model as a symbol's name: itself where it can be, else respelled. Different names stay
 * different. */
const char *respell_symbol(Arena *arena, const char *name);

#endif
