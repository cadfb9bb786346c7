/* The steps that move elements of any type to places that follow from sizes: copy, pad, and a list of sizes.
 */
#include "runtime/kernel/frame.h"

#include <string.h>

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                             size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* The steps count bytes. A constant size turns each memcpy into one move. */
static void copy_line(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                      size_t size)
{
    if (to_step == (int64_t)size && from_step == to_step)
        memcpy(to, from, (size_t)count * size);
    else if (size == 1)
        copy_each(to, to_step, from, from_step, count, 1);
    else if (size == 2)
        copy_each(to, to_step, from, from_step, count, 2);
    else if (size == 4)
        copy_each(to, to_step, from, from_step, count, 4);
    else
        copy_each(to, to_step, from, from_step, count, 8);
}

typedef struct CopyAxis {
    int64_t size, to, from; /* the steps count bytes */
} CopyAxis;

/* The axes in the order of the destination, the innermost first, with contiguous ones merged. */
static int copy_axes(const StridedCopy *copy, CopyAxis axes[MAX_RANK])
{
    int64_t size = (int64_t)copy->element_size;
    int count = 0, merged = 0;
    axes[0] = (CopyAxis){1, size, size};
    for (int i = copy->rank - 1; i >= 0; i--) {
        if (copy->shape[i] == 1)
            continue;
        CopyAxis axis = {copy->shape[i], copy->to_strides[i] * size, copy->from_strides[i] * size};
        int at = count++;
        for (; at > 0 && axes[at - 1].to > axis.to; at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    for (int i = 1; i < count; i++) {
        CopyAxis *last = &axes[merged];
        if (axes[i].to == last->to * last->size && axes[i].from == last->from * last->size)
            last->size *= axes[i].size;
        else
            axes[++merged] = axes[i];
    }
    return merged + 1;
}

void strided_copy(const StridedCopy *copy, char *to, const char *from)
{
    for (int i = 0; i < copy->rank; i++)
        if (copy->shape[i] == 0)
            return;
    CopyAxis axes[MAX_RANK];
    int count = copy_axes(copy, axes);
    int64_t position[MAX_RANK] = {0};
    for (;;) {
        copy_line(to, axes[0].to, from, axes[0].from, axes[0].size, copy->element_size);
        int i = 1;
        for (; i < count && ++position[i] == axes[i].size; i++) {
            position[i] = 0;
            to -= axes[i].to * (axes[i].size - 1);
            from -= axes[i].from * (axes[i].size - 1);
        }
        if (i == count)
            return;
        to += axes[i].to;
        from += axes[i].from;
    }
}

/* A copy of one element to all of `to`. */
static StridedCopy filling(const Frame *frame, const Access *to)
{
    StridedCopy copy = {.rank = to->rank, .element_size = dtype_size(to->dtype)};
    access_shape(frame, to, copy.shape);
    access_strides(frame, to, copy.to_strides);
    return copy;
}

static void run_copy(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Access *to = &job->step->accesses[0], *from = to + 1;
    StridedCopy copy = filling(job->frame, to);
    access_strides(job->frame, from, copy.from_strides);
    strided_copy(&copy, access_address(job->frame, to), access_address(job->frame, from));
}

static Work bind_pad(const Job *job)
{
    const Access *result = &job->step->accesses[0];
    return (Work){.tasks = access_count(job->frame, result) > 0};
}

/* Fills the result, then copies element i of x to low + i, as far as that lies inside. */
static void run_pad(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Frame *frame = job->frame;
    const Access *result = &job->step->accesses[0], *x = result + 1, *fill = result + 2;
    StridedCopy copy = filling(frame, result);
    char *to = access_address(frame, result);
    const char *from = access_address(frame, x);
    strided_copy(&copy, to, access_address(frame, fill));
    if (access_count(frame, x) == 0)
        return;
    access_strides(frame, x, copy.from_strides);
    for (int i = 0; i < copy.rank; i++) {
        int64_t low = job_parameter(job, i), size = frame->slots[x->shape[i]];
        if (low <= -size || low >= copy.shape[i])
            return;
        int64_t skipped = MAX(-low, 0), start = MAX(low, 0);
        copy.shape[i] = MIN(size - skipped, copy.shape[i] - start);
        to += start * copy.to_strides[i] * (int64_t)copy.element_size;
        from += skipped * copy.from_strides[i] * (int64_t)copy.element_size;
    }
    strided_copy(&copy, to, from);
}

static void run_sizes(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Access *result = &job->step->accesses[0];
    for (int i = 0; i < job->step->parameter_count; i++)
        scalar_store(result->dtype, access_address(job->frame, result), i,
                     (Scalar){.i = job_parameter(job, i)});
}

const StepKind copy_step = {.run = run_copy, .any_alignment = true};
const StepKind pad_step = {.bind = bind_pad, .run = run_pad, .any_alignment = true};
const StepKind sizes_step = {.run = run_sizes};
