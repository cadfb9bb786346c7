/* A step is one kernel of a plan. It names its sizes by slot and its memory by buffer, so it serves all
 * sizes. */
#ifndef DIMC_RUNTIME_STEP_H
#define DIMC_RUNTIME_STEP_H

#include "base/arena.h"
#include "base/tensor.h"
#include "runtime/kernel/blocks.h"

/* A strided part of a buffer. The shape, the strides and the offset are slots, and count elements. */
typedef struct Access {
    int buffer;
    DType dtype;
    int rank, offset;
    const int *shape;
    const int *strides; /* NULL if dense and row-major */
} Access;

/* What the slots and the buffers stand for in one execution. */
typedef struct Frame {
    Env *env;
    int64_t *slots;
    char **addresses;
    int threads;
} Frame;

typedef struct Work {
    int64_t tasks;
    size_t scratch_bytes; /* for each thread */
    double cost;          /* about the number of cycles, to judge whether threads repay */
} Work;

typedef struct Step Step;

/* A step at work on one thread. */
typedef struct Job {
    const Step *step;
    void *state;
    const Frame *frame;
    void *scratch;
} Job;

typedef struct StepKind {
    void *(*new_state)(Arena *arena, const Step *step); /* once an execution; may be NULL */
    Work (*bind)(const Job *job);                       /* reads no data; NULL for one task without scratch */
    /* Runs the tasks from `begin` up to `end`. A step of one task is on the caller's thread, and may fail. */
    void (*run)(const Job *job, int64_t begin, int64_t end);
    bool any_alignment; /* it reads its operands as bytes */
} StepKind;

struct Step {
    const StepKind *kind;
    const char *name, *sources;
    Site site;
    const Access *accesses;
    const int *parameters; /* slots */
    int access_count, parameter_count;
    const void *detail;
};

/* Only an empty view can start outside its buffer, and then anywhere. */
static inline char *access_address(const Frame *frame, const Access *access)
{
    int64_t offset = frame->slots[access->offset];
    bool moves = offset > 0 && offset < MAX_TENSOR_BYTES;
    return frame->addresses[access->buffer] + (moves ? offset * (int64_t)dtype_size(access->dtype) : 0);
}

static inline int64_t job_parameter(const Job *job, int index)
{
    return job->frame->slots[job->step->parameters[index]];
}

void access_shape(const Frame *frame, const Access *access, int64_t *shape);
void access_strides(const Frame *frame, const Access *access, int64_t *strides);
int64_t access_count(const Frame *frame, const Access *access); /* fails past the limit on a tensor */

/* Each kind lists its accesses; its parameters; its detail. */
extern const StepKind reference_step; /* result, operands; the kernel's; a ReferenceKernel */
extern const StepKind measure_step; /* operands; the kernel's, then the symbol to define; a ReferenceKernel */
extern const StepKind sizes_step;   /* result; its elements */
extern const StepKind copy_step;    /* to, from */
extern const StepKind pad_step;     /* result, x, fill; the low pads */
extern const StepKind gather_step;  /* result, x, index; the GatherParameters */
extern const StepKind gather_nd_step; /* result, x, index; batch_dims */
extern const StepKind sort_step;      /* result, x, both with the axis innermost; the SortParameters */
extern const StepKind integer_step;   /* result, a, b, all of one shape; the Primitive */
extern const StepKind product_step;   /* result, a, b, all dense; none; the PlainProducts */
extern const StepKind loop_step;      /* the loop's; none; a Loop */
extern const StepKind
    contract_step; /* result, x, w?, addend?, the epilogue's; lows, window; a ContractStep */

/* As x lies in memory, it is [GATHER_OUTER, GATHER_LENGTH, GATHER_INNER]. GATHER_AXIS is for messages. */
enum GatherParameters { GATHER_OUTER, GATHER_LENGTH, GATHER_INNER, GATHER_AXIS };
/* Only the first SORT_WANTED indices of each row are written. */
enum SortParameters { SORT_LENGTH, SORT_WANTED, SORT_DESCENDS };

typedef struct ContractStep {
    const struct Contraction *contraction;
    int spatial;
    int w, addend, epilogue_accesses; /* where they are among the accesses; 0 if absent */
    const float *bias;
    bool clamp;
    float low, high;
    const struct Loop *epilogue;
} ContractStep;

/* Elements of any type in any order. The strides count elements. */
typedef struct StridedCopy {
    int rank;
    size_t element_size;
    int64_t shape[MAX_RANK], to_strides[MAX_RANK], from_strides[MAX_RANK];
} StridedCopy;

void strided_copy(const StridedCopy *copy, char *to, const char *from);

#endif
