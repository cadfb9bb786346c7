/* What the walks over ONNX models and Paddle programs share. An op or a type that dimc lacks is noted and the
 * walk goes on, so that one message can list all that is lacking. */
#ifndef DIMC_FRONTEND_COMMON_IMPORTING_H
#define DIMC_FRONTEND_COMMON_IMPORTING_H

#include "frontend/common/load.h"
#include "ir/build/loop.h"

/* The graph of a format with one function a file, as from `graph_begin`. The Env's site becomes the file. */
Graph *import_begin(Context *context, const ModelFile *file, const LoadOptions *options);

/* Runs `action`. If it fails as unsupported, gives the message, and takes back the constraints, symbols and
 * names that it had added to the graph by then. Any other failure is passed on. */
const char *import_attempt(Graph *graph, void (*action)(void *argument), void *argument);

/* The op at the Env's site is valid, but dimc lacks this use of it. The text follows the op's name:
 * "with a dynamic axis". */
_Noreturn void fail_unsupported(Env *env, const char *format, ...) PRINTF_LIKE(2, 3);

/* What an import keeps track of across its branches, loops and functions. */
typedef struct ImportState {
    Arena *arena;           /* lasts for the import */
    int64_t expanded_nodes; /* see `count_expansion` */
    bool fails_whole;       /* the last error came from `fail_whole` */
    Map loop_memories;
} ImportState;

/* A failure in a body usually binds only the runs that reach it, and becomes a constraint. This one, as of a
 * malformed file, is passed on by each branch and loop around it. */
_Noreturn void fail_whole(ImportState *state, const char *format, ...) PRINTF_LIKE(2, 3);
/* After a `protect` that returned false: raises the error again, unless a constraint can stand for it. */
void pass_on_whole_failure(const ImportState *state);
/* The Env's last error, as the reason for a constraint that keeps `body` from running. */
const char *failure_as_reason(Arena *arena, const char *body);

/* In these two, `nesting` is the number of open bodies around the op. */
void check_nesting(ImportState *state, int nesting); /* before it opens another */
/* For the LoopRule of the op at the address `loop`. NULL unless it lies deep enough to need one. */
LoopMemory *loop_memory_of(ImportState *state, const void *loop, int nesting);

enum { ELEMENTS_A_NODE = 32 }; /* so many entries of a list take about the memory of a node */
/* Adds to the nodes that a model builds without spelling them out. Fails past MAX_EXPANDED_NODES. */
void count_expansion(ImportState *state, int64_t nodes);

#endif
