/* Runs the procedures of a plan: binds their stages, gives their buffers memory, and launches their steps.
 *
 * There is no recursion among procedures, and each belongs to one control step. So a procedure needs only one
 * ProcedureState, which keeps its memory from trip to trip and from run to run. */
#ifndef DIMC_RUNTIME_RUNNER_H
#define DIMC_RUNTIME_RUNNER_H

#include "runtime/kernel/memory.h"
#include "runtime/placement.h"

typedef struct StageState {
    bool bound;
    int64_t *sizes; /* the values of the stage's `bound_slots` that it is bound to */
    Footprint needed;
    Memory temporary;
} StageState;

/* Where a loop keeps a result that is not an output of its last trip. */
typedef struct Collection {
    Memory memory;
    size_t used;
    Tensor shape;
} Collection;

typedef struct ProcedureState {
    const Procedure *procedure;
    bool checked; /* the inputs' shapes have passed the guard, and the first stage is bound to them */
    Tensor *inputs;
    Address *input_addresses;
    StageState *stages;
    /* The outputs' blocks, by stage. A run that reads an output of the last run writes to the other side. */
    MemorySet sides[2];
    int side;
    Collection *collections; /* by result, for a body */
} ProcedureState;

typedef struct Runner {
    const Plan *plan;
    Executor *executor;
    Frame frame;
    Placement *placements; /* by buffer */
    Address *destinations; /* by buffer: if its block is set, the host or a loop wants the buffer there */
    ProcedureState *procedures;
    bool is_binding; /* still set after a bind that failed */

    ExecutionOptions options;
    double deadline;
    double *seconds; /* by step; NULL without a profile */
    double timed;    /* their sum */
} Runner;

/* The runner starts zeroed, and must not move. `runner_stop` may follow a start that failed. */
void runner_start(Runner *runner, Arena *arena, const Plan *plan, const Target *target,
                  const ExecutionOptions *options);
void runner_stop(Runner *runner);
void runner_trim(Runner *runner);    /* frees the memory that grows with the sizes */
void runner_recover(Runner *runner); /* before each use, since the last one may have failed */
void runner_start_clock(Runner *runner);
void runner_check_cancelled(const Runner *runner); /* fails if the run is cancelled, or past its timeout */
size_t runner_arena_bytes(const Runner *runner);

void procedure_set_shape(ProcedureState *state, int input, const Tensor *shape);
/* Checks the inputs, and binds the first stage. */
void procedure_bind(Runner *runner, ProcedureState *state);
void procedure_run(Runner *runner, ProcedureState *state); /* after a bind */

#endif
