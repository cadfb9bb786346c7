/* A small JIT for functions of f32 tensors, on libdimc.
 *
 * A function is traced with symbolic sizes (trace.c) and decomposed. The pointwise ops that end it become C,
 * which is compiled and loaded (codegen.c); dimc's engine runs what comes before them (split.c). A call
 * reuses an earlier compilation whose guards accept its shapes, or whose graph has the same hash (jit.c). */
#ifndef JIT_H
#define JIT_H

#include <dimc.h>
#include <stdio.h>
#include <stdlib.h>

enum { JIT_MAX_INPUTS = 8, JIT_MAX_RANK = 8, JIT_MAX_LEAVES = 32 };

/* ---- Tracing ---- */

typedef struct Trace {
    dimc_graph *graph;
    const DLTensor *arguments; /* of the call that is being traced */
} Trace;

typedef dimc_value (*Function)(const Trace *trace, const dimc_value *inputs);

dimc_value scalar(const Trace *trace, double value);
dimc_value binary(const Trace *trace, const char *op, dimc_value a, dimc_value b);
/* Lets a function branch on a size. The answer for this call becomes a guard of the compiled code. */
bool size_exceeds(const Trace *trace, size_t input, int axis, int64_t limit);

void register_swiglu(dimc_context *context);
dimc_graph *trace_function(dimc_context *context, Function function, const DLTensor *arguments, size_t count);

/* ---- Splitting and generating code ---- */

/* The pointwise nodes that end a graph, and the values that they read from the rest. */
typedef struct Tail {
    const dimc_node *nodes; /* all of the graph's */
    size_t node_count, id_count;
    bool *inside; /* by value id */
    dimc_value leaves[JIT_MAX_LEAVES];
    size_t leaf_count;
} Tail;

typedef struct Kernel {
    void *library;
    void (*shape)(const int64_t *const *input_shapes, int64_t *output_shape);
    void (*run)(const int64_t *const *input_shapes, const float *const *leaves, float *output);
} Kernel;

Tail find_tail(dimc_graph *graph);
dimc_graph *head_of(dimc_graph *graph, const Tail *tail); /* returns the tail's leaves */
const char *c_expression(dimc_node node);                 /* in terms of a and b; NULL if there is none */
Kernel build_kernel(dimc_graph *graph, const Tail *tail);

/* ---- Calling ---- */

typedef struct Array {
    int64_t shape[JIT_MAX_RANK];
    size_t rank;
    float *data; /* the caller frees it */
} Array;

typedef struct Jit {
    dimc_context *context;
    struct Entry *entries;
    int traces, compilations;
} Jit;

Jit jit_begin(void);
Array jit_call(Jit *jit, Function function, const DLTensor *arguments, size_t count);
void jit_end(Jit *jit);

/* Any error ends this example. */
static inline void require(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

void *zeroed(size_t count, size_t size);

#endif
