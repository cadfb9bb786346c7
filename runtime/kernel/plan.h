/* A plan is all that running a graph takes, for every size: a list of steps over a list of buffers.
 *
 *     inputs' shapes ──bindings──▶ symbols ──evaluator──▶ slots ──▶ checks, buffer sizes, kernels' extents
 *
 * The steps are cut into stages. Each stage but the last ends with the step that measures a data-dependent
 * symbol, so all the sizes of a stage are known when it starts. `gather(x, nonzero(m))` has two: the first
 * counts the elements of `m`, and the second, bound only then, lists and gathers them. */
#ifndef DIMC_RUNTIME_KERNEL_PLAN_H
#define DIMC_RUNTIME_KERNEL_PLAN_H

#include "ir/bindings.h"
#include "runtime/kernel/kernel.h"
#include "symshape/expr/evaluator.h"

/* A place in a target's memory. On the CPU a block is a pointer; on a device it may be only a handle. */
typedef struct Address {
    void *block;
    size_t offset; /* in bytes */
} Address;

typedef enum BufferKind { BUFFER_TEMPORARY, BUFFER_OUTPUT, BUFFER_INPUT, BUFFER_CONSTANT } BufferKind;

/* The elements of a constant, maybe unaligned. */
typedef struct ConstantBytes {
    const void *data;
    size_t size;
    Blob *blob; /* that holds them, or NULL */
} ConstantBytes;

typedef struct Buffer {
    BufferKind kind;
    DType dtype;
    const char *name; /* of the input, output or constant that it holds; may be NULL */
    int rank;
    const Slot *shape; /* in any order of axes: it gives the size. A constant has none. */
    int first_step, last_step;
    int input; /* of an input: its index */
    /* Of a constant. The bytes last until the target has compiled the plan, and set the address of those
     * that a run reads. Only those of a single element last as long as the plan. */
    ConstantBytes bytes;
    Address address;
} Buffer;

typedef struct Step {
    Kernel kernel;
    const char *fallback; /* why it runs on the reference engine; NULL if it does not */
    const void *code;     /* what the target compiled it to */
} Step;

/* The items of a list from `begin` up to, and without, `end`. */
typedef struct Section {
    int begin, end;
} Section;

/* Where a symbol gets its value. */
typedef struct SymbolSource {
    const char *name;
    Slot slot;
    int stage;
    const Binding *binding; /* or else it depends on data */
    Slot rest;              /* of a binding, */
    int code_end;           /* and where the evaluator's code for that ends */
    Site site;              /* of the op that defines it */
} SymbolSource;

/* A constraint, with the slot that holds its truth. */
typedef struct Check {
    Fact fact;
    Slot slot;
    VEC(const SymbolSource *) symbols;
} Check;

typedef struct Stage {
    VEC(Check) checks;
    Section check_code, size_code; /* of the evaluator */
    Section steps, buffers;
    VEC(int) deaths; /* its temporary buffers that die within it, in that order */
} Stage;

typedef struct PlanResult {
    Access access;
    const int *stages; /* for each axis, the first stage that knows its size */
} PlanResult;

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

typedef struct Plan {
    Arena arena;
    Cleanup cleanup;
    VEC(Blob *) blobs; /* that it keeps alive */
    Signature signature;
    const OpDef *const *primitives; /* the context's, for their names */

    Evaluator *evaluator;
    VEC(Dim) sizes;              /* by slot: its dim, or NULL if only the evaluator uses it */
    int guard_slots;             /* the guard needs only the first ones */
    SymbolSource *input_symbols; /* one for each binding */
    const Slot **input_shapes;

    VEC(Step) steps;
    VEC(Buffer) buffers; /* in order of first use */
    Stage *stages;
    int stage_count;
    PlanResult *results; /* one for each output */
} Plan;

/* A plan with the graph's signature and no steps. A failure frees it until `plan_keep`. */
Plan *plan_begin(const Graph *graph);
Plan *plan_keep(Plan *plan);
void plan_free(Plan *plan);

static inline Dim plan_size(const Plan *plan, Slot slot)
{
    return plan->sizes.items[slot];
}

static inline Buffer *plan_buffer(const Plan *plan, const Access *access)
{
    return &plan->buffers.items[access->buffer];
}

/* Whether the instruction loads a constant of one element, which then goes to `value`. */
bool plan_loads_scalar(const Plan *plan, const Kernel *kernel, const Instruction *instruction, Scalar *value);

#endif
