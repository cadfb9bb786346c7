/* Running a graph of primitives: plan once, bind for each shape, run without allocating. */
#ifndef DIMC_RUNTIME_PROGRAM_H
#define DIMC_RUNTIME_PROGRAM_H

#include "ir/bindings.h"

/* A plan for all sizes. It never changes, so threads share it. It keeps what it needs, so the graph may be
 * freed. */
typedef struct Program Program;
/* The state of one thread's runs. It has an Env of its own, and never touches the context. */
typedef struct Execution Execution;

typedef enum Engine { ENGINE_FUSED, ENGINE_REFERENCE } Engine;

typedef struct Port {
    const char *name;
    Type type;
} Port;

/* The outputs are the graph's, then one for each update, under its input's name. */
typedef struct Signature {
    const Port *inputs, *outputs;
    int input_count, output_count, update_count; /* the outputs include the updates */
    const Binding *bindings;
    int binding_count;
} Signature;

Program *program_new(const Graph *graph, Engine engine);
void program_free(Program *program);
const Signature *program_signature(const Program *program);
int program_kernel_count(const Program *program);
/* The guard: whether inputs of these types and shapes meet all that can be checked before a run.
 * It reads no data, allocates nothing for ordinary programs and never fails. */
bool program_accepts(const Program *program, const Tensor *inputs);

/* Calls task(argument, i) for each i below `count`, on any threads, and returns when all have. */
typedef void (*ParallelFor)(void *user, void (*task)(void *argument, size_t index), void *argument,
                            size_t count);

typedef struct ExecutionOptions {
    int threads;              /* 0 for one a processor */
    ParallelFor parallel_for; /* NULL for a pool of its own */
    void *user;
    bool profile;
} ExecutionOptions;

Execution *execution_new(Env *env, const Program *program, const ExecutionOptions *options);
void execution_free(Execution *execution);

/* Checks the inputs' types and shapes and the constraints, evaluates the dims and lays out the arena. Reads
 * no data. A failure names the constraint with its numbers, its op, and the input axis that bound each of its
 * symbols. The execution stays usable after any failure. */
void execution_bind(Execution *execution, const Tensor *inputs);
/* Binds first if the shapes are new. The inputs are dense, aligned to their element type, and not written. */
void execution_run(Execution *execution, const Tensor *inputs);
/* Its shape after a bind (-1 where it depends on data), and its data after a run, until the next bind or run.
 * It may be passed as an input of the next run. */
const Tensor *execution_output(const Execution *execution, int index);
size_t execution_arena_bytes(const Execution *execution);

typedef struct KernelProfile {
    const char *kind;    /* "conv", "loop", ... */
    const char *sources; /* the source ops behind it */
    double seconds;      /* over all runs so far */
} KernelProfile;

KernelProfile execution_profile(const Execution *execution, int kernel);

#endif
