/* A plan is all that running a graph takes, for every size: a list of steps over a list of buffers.
 *
 *     inputs' shapes ──bindings──▶ symbols ──evaluator──▶ slots ──▶ checks, buffer sizes, kernels' extents
 *
 * The steps are cut into stages. Each stage but the last ends with the step that measures a data-dependent
 * symbol, so all the sizes of a stage are known when it starts. `gather(x, nonzero(m))` has two: the first
 * counts the elements of `m`, and the second, bound only then, lists and gathers them.
 *
 * The entry is one procedure, and so is each branch and each loop's body. A procedure has stages and symbols
 * of its own. Its steps, buffers and slots are a section of the plan's, after those of the procedure whose
 * control step runs it. So a target compiles and launches all kernels alike, and knows nothing of bodies. */
#ifndef DIMC_RUNTIME_KERNEL_PLAN_H
#define DIMC_RUNTIME_KERNEL_PLAN_H

#include "ir/bindings.h"
#include "runtime/kernel/address.h"
#include "runtime/kernel/kernel.h"
#include "symshape/expr/evaluator.h"

typedef enum BufferKind {
    BUFFER_TEMPORARY,
    BUFFER_OUTPUT, /* of its procedure */
    BUFFER_INPUT,  /* likewise */
    BUFFER_CONSTANT,
    BUFFER_LOCAL,  /* inside a chain (kernel.h), which has memory for the rows that it is working on */
    BUFFER_RESULT, /* of a control step, which has the memory and gives the address when it has run */
} BufferKind;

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
    const Slot *shape; /* in any order of axes: it gives the size. A constant or a result has none. */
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
    VEC(Slot) bound_slots; /* those that a bind reads and that may change; an offset is not among them */
    VEC(int) deaths;       /* its temporary buffers that die within it, in that order */
} Stage;

typedef struct PlanResult {
    Access access;
    const int *stages; /* for each axis, the first stage that knows its size */
    bool is_omitted;   /* nothing reads this result of a body, so only its shape is computed */
    bool fills_buffer; /* of the entry: it is all of its buffer, which can therefore be the host's memory */
} PlanResult;

/* A symbol that no model has, and that a run sets from the strides of the host's tensor. */
typedef struct SpareRows {
    Dim symbol;
    Slot slot;
} SpareRows;

/* An input whose memory the host may also give for an output. runtime/plan/donation.h explains it. */
typedef struct Donation {
    int input, output;    /* the output is -1 if none is made of the input */
    bool is_in_place;     /* the two may be one memory while the kernels run, */
    VEC(int) temporaries; /* and these buffers then lie there too */
    int axis;             /* along which both may have spare rows; 0 if they are dense */
    SpareRows input_spare, output_spare;
} Donation;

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

typedef struct Procedure {
    int number; /* among the plan's; the entry is 0 */
    const char *name;
    Signature signature;

    Evaluator *evaluator;
    Slot first_slot;             /* what the evaluator calls slot 0 */
    int guard_slots;             /* the guard needs only the first ones */
    SymbolSource *input_symbols; /* one for each binding */
    const Slot **input_shapes;

    Stage *stages;
    int stage_count;
    PlanResult *results; /* one for each output */
    Donation *donations; /* of the entry */
    int donation_count;
} Procedure;

/* Where a control step finds a data-dependent size. */
typedef struct Measure {
    int result, axis; /* a result of -1 stands for the number of trips */
} Measure;

enum { NO_BUFFER = -1 };

/* What a KERNEL_CONTROL does, in the terms of ir/control.h. Its accesses are the arguments of its bodies, and
 * last the condition of an `if` that data decide. Its parameters are the condition of an `if` that sizes
 * decide, or the limit of a loop that has one, and then the symbols that it measures. */
typedef struct Control {
    Primitive primitive;
    const Procedure *bodies[2]; /* then and else, or the loop's body alone */
    int argument_count;
    /* By argument: it is a constant that the bodies have themselves, so only its shape counts. */
    const bool *is_built_in;
    int carried, stacked, joined;
    bool conditional;
    int result_count;
    int *results; /* their buffers; NO_BUFFER for one that nothing reads */
    const Measure *measures;
    int measure_count;
    const struct HostOpStep *host; /* if not NULL, the step calls the host, and has none of the above */
} Control;

/* The accesses of all kernels to one input of the entry. */
typedef struct InputReaders {
    VEC(const Access *) accesses;
    bool needs_dense; /* some kernel cannot follow a StridedView */
    /* By one pointwise formula or matmul, which take any order at about the cost of a copy. */
    bool is_read_once;
} InputReaders;

typedef struct Plan {
    Arena arena;
    Cleanup cleanup;
    VEC(Blob *) blobs;              /* that it keeps alive */
    const OpDef *const *primitives; /* the context's, for their names */
    const Procedure *entry;
    VEC(Procedure *) procedures;
    VEC(Dim) sizes; /* by slot: its dim, or NULL if only an evaluator uses it */
    VEC(Step) steps;
    VEC(Buffer) buffers;               /* in order of first use */
    const InputReaders *input_readers; /* by input; NULL if the target reads only dense ones */
    size_t weight_bytes;      /* the constants as the target holds them; it counts them when it compiles */
    bool checks_indices_late; /* a bad index shows only when the host waits for the target */
} Plan;

/* A plan without procedures. A failure frees it until `plan_keep`. */
Plan *plan_begin(const Context *context);
Procedure *plan_add_procedure(Plan *plan, const Graph *graph); /* with the graph's signature, and no steps */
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

/* Whether it gives a data-dependent symbol its value, and so ends a stage. */
static inline bool kernel_measures(const Kernel *kernel)
{
    return kernel->kind == KERNEL_MEASURE || (kernel->control && kernel->control->measure_count);
}

/* Whether its first parameter is a condition or a limit. */
static inline bool control_has_setting(const Kernel *kernel)
{
    return kernel->parameter_count > kernel->control->measure_count;
}

/* Whether the instruction loads a constant of one element, which then goes to `value`. */
bool plan_loads_scalar(const Plan *plan, const Kernel *kernel, const Instruction *instruction, Scalar *value);

/* A weight that two procedures read, as the branches of a merged decoder do, is a buffer of each. This gives
 * each buffer the first one that has the same constant bytes and type, or itself. */
const int *plan_first_of_same_bytes(Arena *arena, const Plan *plan);

#endif
