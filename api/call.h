/* What all public functions share: the context behind the handle, and the handler that turns a failure into
 * the sticky error. A public function opens with ENTER, checks the host's arguments with the `need`
 * functions, and then calls the library, in which any error is a jump back to ENTER:
 *
 *     dimc_pred dimc_pred_not(dimc_graph *graph, dimc_pred pred)
 *     {
 *         ENTER(context_of(graph), NULL);
 *         return pred_not(need_pred(graph->context, pred));
 *     }
 */
#ifndef DIMC_API_CALL_H
#define DIMC_API_CALL_H

/* Inside the library, the header's opaque handles are the real types. */
#define dimc_graph_handle Graph
#define dimc_dim_handle DimNode
#define dimc_pred_handle PredNode
#define dimc_node_handle Node
#define dimc_value_handle ValueDef
#include "api/dimc.h"

#include "ir/build/builder.h"
#include "ir/graph_facts.h"
#include "passes/passes.h"

/* After a jump, a public function reads only its PublicCall, which lies in memory. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

/* An object that the host holds, and that goes with the context at the latest. */
typedef struct Owned {
    struct Owned *next;
    void *object;
    void (*release)(void *object);
} Owned;

struct dimc_context {
    Env env; /* first, so that an Env leads to its context */
    Context *ir;
    dimc_status status;
    char error[ERROR_TEXT_SIZE];
    Site origin; /* what the host last set */
    Owned *owned;
    Arena printed;         /* the last text of a `dimc_print_` function */
    struct RuleCall *rule; /* the innermost rule of the host that is running */
    VEC(Pass) passes;      /* the host's */
};

static inline dimc_context *context_of(const Graph *graph)
{
    return graph ? (dimc_context *)graph->env : NULL;
}

/* A public function at work. */
typedef struct PublicCall {
    dimc_context *context; /* NULL once it has failed */
    Env *env;
    Arena *arena; /* freed when the function returns */
    Scratch scratch;
    Handler handler;
    Checkpoint checkpoint; /* open if its facts are not NULL */
} PublicCall;

jmp_buf *call_begin(PublicCall *call, dimc_context *context);
void call_failed(PublicCall *call);
void call_end(PublicCall *call);

/* Opens a public function, and declares `call`. If the context has an error, or gets one from here on, the
 * function returns `harmless`. */
#define ENTER(context_or_null, harmless)                                                                     \
    if (dimc_context_status(context_or_null) != DIMC_OK)                                                     \
        return harmless;                                                                                     \
    __attribute__((cleanup(call_end))) PublicCall call;                                                      \
    if (setjmp(*call_begin(&call, context_or_null)) != 0) {                                                  \
        call_failed(&call);                                                                                  \
        return harmless;                                                                                     \
    }                                                                                                        \
    (void)0
/* The same for a function that may add to a graph. If it fails, the graph is as it was before. */
#define ENTER_BUILDING(graph, harmless)                                                                      \
    ENTER(context_of(graph), harmless);                                                                      \
    graph_checkpoint(graph, &call.checkpoint, call.arena)
#define NOTHING /* the result of a void function */

/* After a callback: an error that it left on the context goes on as a failure. */
void raise_host_error(dimc_context *context);

/* Gives the host an object. A failure leaves it with the caller. */
void hand_over(dimc_context *context, void *object, void (*release)(void *object));
/* Takes it back without releasing it; false if the host does not hold it. */
bool take_back(dimc_context *context, const void *object);
Graph *hand_over_graph(Graph *graph); /* takes one as from `graph_begin` */

dimc_error error_to_host(const Error *error);
Text begin_printing(dimc_context *context);
void init_host_env(Env *env, const dimc_memory *memory);

/* Checks of the host's arguments. Each fails with STATUS_USAGE. */
void need(Env *env, const void *argument, const char *what);
int need_list(Env *env, const void *items, size_t count, const char *what); /* returns the count */
NameList need_names(Env *env, const char *const *names, size_t count, const char *what_each_is);
DType need_dtype(Env *env, dimc_dtype dtype);
Dim need_dim(const Context *context, dimc_dim dim);
Dims need_dims(const Context *context, const dimc_dim *dims, size_t count);
Pred need_pred(const Context *context, dimc_pred pred);
Type need_type(const Graph *graph, dimc_type type);
Value need_value(const Graph *graph, dimc_value value);

/* Copies as much of the host's options as it has, and zeroes the rest. Returns false if their size is not
 * set, or if they use fields that this version lacks. */
bool copy_options(void *options, size_t size, const void *given);
void read_options(Env *env, void *options, size_t size, const void *given); /* fails instead */

#endif
