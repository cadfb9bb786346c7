/* What a Program holds: the steps, their buffers, and the code that gives the slots their values.
 *
 * The steps are cut into stages. Each but the last ends with the step that measures a data-dependent symbol,
 * so a stage's sizes are all known when it starts. */
#ifndef DIMC_RUNTIME_PLAN_H
#define DIMC_RUNTIME_PLAN_H

#include "runtime/kernel/frame.h"
#include "runtime/program.h"
#include "symshape/expr/evaluator.h"

typedef enum BufferKind { BUFFER_TEMPORARY, BUFFER_OUTPUT, BUFFER_INPUT, BUFFER_CONSTANT } BufferKind;

typedef struct Buffer {
    BufferKind kind;
    DType dtype;
    int rank;
    const int *shape; /* slots */
    int first_step, last_step;
    int input;        /* of an input: its index */
    const void *data; /* of a constant */
} Buffer;

typedef struct Range {
    int begin, end;
} Range;

/* Where a symbol gets its value. */
typedef struct SymbolSource {
    const char *name;
    int slot, stage;
    const Binding *binding; /* or else it depends on data */
    int rest, code_end;     /* of a binding: the slot of its rest, and where the code for that ends */
    Site site;              /* of the op that defines it */
} SymbolSource;

typedef struct Check {
    Fact fact;
    int slot;
    VEC(const SymbolSource *) symbols;
} Check;

typedef struct Stage {
    VEC(Check) checks;
    Range check_code, size_code;
    Range steps, buffers;
    VEC(int) deaths; /* its temporary buffers that die within it, in that order */
} Stage;

typedef struct Result {
    Access access;
    const int *stages; /* for each axis, the first stage that knows its size */
} Result;

struct Program {
    Arena arena;
    Cleanup cleanup;
    VEC(Blob *) blobs;
    Signature signature;

    Evaluator *evaluator;
    int guard_slots;             /* the guard needs only the first ones */
    SymbolSource *input_symbols; /* one for each binding */
    const int **input_shapes;    /* slots */

    VEC(Step) steps;
    VEC(Buffer) buffers; /* in order of first use */
    Stage *stages;
    int stage_count;
    Result *results;
};

/* guard.c. Each fills the slots that it needs, and fails with an explanation. */
void check_inputs(Env *env, const Program *program, const Tensor *inputs, int64_t *slots);
void check_stage(Env *env, const Program *program, const Stage *stage, int64_t *slots);

/* placement.c. Gives the stage's temporary and output buffers their offsets, in one block for each kind. */
typedef struct Footprint {
    size_t temporary, output;
} Footprint;

typedef struct Placement {
    size_t offset, size;
} Placement;

Footprint place_buffers(const Program *program, const Stage *stage, const Frame *frame,
                        Placement *placements);

#endif
