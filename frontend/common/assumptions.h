/* The constraints that the caller declares while a model is loaded, as `--assume` does.
 *
 * One on the input symbols is added at once. One that mentions a data-dependent symbol, such as d0 <= 100,
 * waits until the reader has built the op that defines that symbol, and then helps the ops that follow. */
#ifndef DIMC_FRONTEND_COMMON_ASSUMPTIONS_H
#define DIMC_FRONTEND_COMMON_ASSUMPTIONS_H

#include "frontend/syntax/expression.h"

typedef struct Assumptions Assumptions;

/* Parses the predicates, and adds those whose symbols the graph has. The result lives with the graph. */
Assumptions *assumptions_begin(Graph *graph, const char *const *texts, int count, FixedSizes fixed);
/* After each source op: adds those whose symbols it has now. `written` is NULL, or holds the further names
 * that a text has given to dims. */
void assumptions_update(Assumptions *assumptions, const Map *written);
/* After the last op: fails on a symbol that is still unknown. */
void assumptions_end(Assumptions *assumptions, const Map *written);

#endif
