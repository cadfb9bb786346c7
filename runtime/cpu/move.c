/* The routines that move elements of any type to places that follow from sizes: copy, pad, iota and sizes.
 * A task of the first two is one position along an outer axis of the result. */
#include "runtime/cpu/loop/picks.h"
#include "runtime/cpu/routines.h"
#include "runtime/kernel/strided.h"
#include "runtime/reference/odometer.h"

enum {
    MANY_TASKS = 16,
    CACHED_BYTES = 1 << 16, /* a pad fills the borders of so much, and then copies between them */
};

/* A part of the result, and a copy to it that is still without a source. */
typedef struct Box {
    char *first;
    StridedCopy copy;
} Box;

static Box box_of(const Frame *frame, const Access *to)
{
    Box box = {access_pointer(frame, to), {.rank = to->rank, .element_size = dtype_size(to->dtype)}};
    access_shape(frame, to, box.copy.shape);
    access_strides(frame, to, box.copy.to_strides);
    return box;
}

static Box narrowed(Box box, int axis, int64_t start, int64_t count)
{
    box.first += count ? start * box.copy.to_strides[axis] * (int64_t)box.copy.element_size : 0;
    box.copy.shape[axis] = count;
    return box;
}

/* The outermost axis that gives many tasks, or else the longest. A scalar has none, and gives -1. */
static int task_axis(const StridedCopy *copy)
{
    int best = copy->rank - 1;
    for (int i = 0; i < copy->rank; i++) {
        int64_t tasks = MIN(copy->shape[i], MANY_TASKS), most = MIN(copy->shape[best], MANY_TASKS);
        if (tasks > most || (tasks == most && copy->to_strides[i] > copy->to_strides[best]))
            best = i;
    }
    return best;
}

static Work bind_box(const Frame *frame, const Access *to)
{
    int64_t count = access_count(frame, to);
    if (count == 0 || to->rank == 0)
        return (Work){.tasks = count};
    StridedCopy copy = {.rank = to->rank};
    access_shape(frame, to, copy.shape);
    access_strides(frame, to, copy.to_strides);
    return (Work){copy.shape[task_axis(&copy)], 0,
                  (double)count * (double)dtype_size(to->dtype) / BYTES_A_CYCLE};
}

static Work bind_copy(const Job *job)
{
    return bind_box(job->frame, &job->kernel->accesses[1]);
}

static void run_copy(const Job *job, int64_t begin, int64_t end)
{
    const Access *from = &job->kernel->accesses[0];
    Box box = box_of(job->frame, from + 1);
    access_strides(job->frame, from, box.copy.from_strides);
    const char *first = access_pointer(job->frame, from);
    int axis = task_axis(&box.copy);
    if (axis >= 0) {
        box = narrowed(box, axis, begin, end - begin);
        first += begin * box.copy.from_strides[axis] * (int64_t)box.copy.element_size;
    }
    strided_copy(&box.copy, box.first, first);
}

static Work bind_pad(const Job *job)
{
    return bind_box(job->frame, job->kernel->accesses);
}

/* Element i of x goes to low + i * step along each axis, as far as that lies inside the box. */
typedef struct Padding {
    const char *x, *fill;
    int64_t shape[MAX_RANK], strides[MAX_RANK]; /* of x */
    WideInt low[MAX_RANK], step[MAX_RANK];
} Padding;

static void fill(Box box, const char *element)
{
    strided_copy(&box.copy, box.first, element);
}

/* Along one axis after another, fills what lies before and after x. Gaps inside x are filled beforehand. */
static void pad_box(Box box, const Padding *padding)
{
    IndexSpan spans[MAX_RANK];
    bool has_gaps = false, is_empty = false;
    for (int i = 0; i < box.copy.rank; i++) {
        spans[i] = span_inside(padding->low[i], padding->step[i], padding->shape[i], box.copy.shape[i]);
        has_gaps |= padding->step[i] > 1;
        is_empty |= spans[i].count == 0;
    }
    if (has_gaps || is_empty)
        fill(box, padding->fill);
    if (is_empty)
        return;
    const char *from = padding->x;
    for (int i = 0; i < box.copy.rank; i++) {
        int64_t start = (int64_t)(padding->low[i] + spans[i].first * padding->step[i]),
                count = spans[i].count;
        if (!has_gaps && count < box.copy.shape[i]) {
            fill(narrowed(box, i, 0, start), padding->fill);
            fill(narrowed(box, i, start + count, box.copy.shape[i] - start - count), padding->fill);
        }
        box = narrowed(box, i, start, count);
        box.copy.to_strides[i] *= count > 1 ? (int64_t)padding->step[i] : 1;
        from += spans[i].first * padding->strides[i] * (int64_t)box.copy.element_size;
    }
    for (int i = 0; i < box.copy.rank; i++)
        box.copy.from_strides[i] = padding->strides[i];
    strided_copy(&box.copy, box.first, from);
}

/* For a KERNEL_PAD, and for a KERNEL_DENSE, which has interior padding as well. */
static void run_pad(const Job *job, int64_t begin, int64_t end)
{
    const Frame *frame = job->frame;
    const Access *result = &job->kernel->accesses[0], *x = result + 1;
    Padding padding = {.x = access_pointer(frame, x), .fill = access_pointer(frame, x + 1)};
    access_shape(frame, x, padding.shape);
    bool is_empty = false; /* its strides may then overflow */
    for (int i = 0; i < x->rank; i++) {
        is_empty |= padding.shape[i] == 0;
        padding.low[i] = job_parameter(job, i);
        padding.step[i] = (WideInt)(job->kernel->op ? job_parameter(job, PAD_INTERIOR * x->rank + i) : 0) + 1;
    }
    if (!is_empty)
        access_strides(frame, x, padding.strides);
    Box box = box_of(frame, result);
    int axis = task_axis(&box.copy);
    if (axis < 0) {
        pad_box(box, &padding);
        return;
    }
    int64_t at_once = MAX(CACHED_BYTES / (box.copy.to_strides[axis] * (int64_t)box.copy.element_size), 1);
    for (int64_t at = begin; at < end; at += at_once) {
        padding.low[axis] = (WideInt)job_parameter(job, axis) - at;
        pad_box(narrowed(box, axis, at, MIN(at_once, end - at)), &padding);
    }
}

static Work bind_iota(const Job *job)
{
    int64_t count = access_count(job->frame, job->kernel->accesses);
    return (Work){count, 0, (double)count};
}

static void run_iota(const Job *job, int64_t begin, int64_t end)
{
    const Picks *picks = job->detail;
    int64_t *result = (void *)access_pointer(job->frame, job->kernel->accesses);
    picks->ramp(result + begin, end - begin, begin, 1);
}

static void run_sizes(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Access *result = &job->kernel->accesses[0];
    for (int i = 0; i < job->kernel->parameter_count; i++)
        scalar_store(result->dtype, access_pointer(job->frame, result), i,
                     (Scalar){.i = job_parameter(job, i)});
}

const Routine copy_routine = {.bind = bind_copy, .run = run_copy, .any_alignment = true};
const Routine pad_routine = {.bind = bind_pad, .run = run_pad, .any_alignment = true};
const Routine iota_routine = {.bind = bind_iota, .run = run_iota};
const Routine sizes_routine = {.run = run_sizes};
