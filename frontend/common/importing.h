/* What the walks over ONNX models and Paddle programs share. An op or a type that dimc lacks is noted and the
 * walk goes on, so that one message can list all that is lacking. */
#ifndef DIMC_FRONTEND_COMMON_IMPORTING_H
#define DIMC_FRONTEND_COMMON_IMPORTING_H

#include "frontend/common/load.h"

/* The graph of a format with one function a file, as from `graph_begin`. The Env's site becomes the file. */
Graph *import_begin(Context *context, const ModelFile *file, const LoadOptions *options);

/* Runs `action`. If it fails as unsupported, gives the message, and takes back the constraints, symbols and
 * names that it had added to the graph by then. Any other failure is passed on. */
const char *import_attempt(Graph *graph, void (*action)(void *argument), void *argument);

/* The op at the Env's site is valid, but dimc lacks this use of it. The text follows the op's name:
 * "with a dynamic axis". */
_Noreturn void fail_unsupported(Env *env, const char *format, ...) PRINTF_LIKE(2, 3);

/* The Env's last error, as the reason for a constraint that keeps `body` from running. */
const char *failure_as_reason(Arena *arena, const char *body);

enum { ELEMENTS_A_NODE = 32 }; /* so many entries of a list take about the memory of a node */

/* Adds to the nodes that a model builds without spelling them out. Fails past MAX_EXPANDED_NODES. */
void count_expansion(Env *env, int64_t *total, int64_t nodes);

#endif
