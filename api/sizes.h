/* Testing sizes against the constraints of a graph. A refusal names the constraint with its numbers, the op
 * that needs it, the input axis behind each symbol, and the nearest accepted sizes. That takes the prover,
 * so an execution, which any thread may run, has the shorter explanation of runtime/guard.c. */
#ifndef DIMC_API_SIZES_H
#define DIMC_API_SIZES_H

#include "api/call.h"
#include "symshape/solved/solve.h"

/* Fails if the list is malformed. */
const NamedSize *need_sizes(Arena *arena, const dimc_size *sizes, size_t count);
/* Fails if the sizes break a constraint. A name that is no input symbol is left to the caller. */
void check_sizes(Arena *arena, const Graph *graph, const NamedSize *sizes, int count);

/* The input symbols that have a size so far. */
typedef struct Sizes {
    Arena *arena;
    const Graph *graph;
    VEC(SymbolSize) list;
    Map constants;     /* symbol -> its size as a dim */
    Map places;        /* symbol -> the input axis that gave it, in words */
    VEC(Dim) involved; /* in the constraint that fails */
} Sizes;

SymbolSizes sizes_listed(const Sizes *sizes);
Dim sizes_get(void *user, Dim symbol); /* a Substitution; NULL for a symbol without a size */
void sizes_set(Sizes *sizes, Dim symbol, int64_t value);
void sizes_set_place(Sizes *sizes, Dim symbol, Value input, int axis);
void sizes_note_involved(void *user, Dim symbol); /* a SymbolVisitor */
void sizes_check(Sizes *sizes);                   /* fails if they break a constraint */

#endif
