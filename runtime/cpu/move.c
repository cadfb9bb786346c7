/* The routines that move elements of any type to places that follow from sizes: copy, pad, and sizes. */
#include "runtime/cpu/routines.h"
#include "runtime/kernel/strided.h"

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
    const Access *from = &job->kernel->accesses[0], *to = from + 1;
    StridedCopy copy = filling(job->frame, to);
    access_strides(job->frame, from, copy.from_strides);
    strided_copy(&copy, access_pointer(job->frame, to), access_pointer(job->frame, from));
}

static Work bind_pad(const Job *job)
{
    const Access *result = &job->kernel->accesses[0];
    return (Work){.tasks = access_count(job->frame, result) > 0};
}

/* Fills the result, then copies element i of x to low + i, as far as that lies inside. */
static void run_pad(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Frame *frame = job->frame;
    const Access *result = &job->kernel->accesses[0], *x = result + 1, *fill = result + 2;
    StridedCopy copy = filling(frame, result);
    char *to = access_pointer(frame, result);
    const char *from = access_pointer(frame, x);
    strided_copy(&copy, to, access_pointer(frame, fill));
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
    const Access *result = &job->kernel->accesses[0];
    for (int i = 0; i < job->kernel->parameter_count; i++)
        scalar_store(result->dtype, access_pointer(job->frame, result), i,
                     (Scalar){.i = job_parameter(job, i)});
}

const Routine copy_routine = {.run = run_copy, .any_alignment = true};
const Routine pad_routine = {.bind = bind_pad, .run = run_pad, .any_alignment = true};
const Routine sizes_routine = {.run = run_sizes};
