/* The routines that gather rows of any type. They check every index, even where the result is empty. */
#include "runtime/cpu/routines.h"
#include "runtime/reference/reference.h"

#include <string.h>

static Work bind_gather(const Job *job)
{
    int64_t count = access_count(job->frame, &job->kernel->accesses[2]);
    return (Work){.tasks = 1, .scratch_bytes = (size_t)count * sizeof(int64_t)};
}

_Noreturn static void fail_index(Env *env, DType dtype, Scalar index, int axis, int64_t size)
{
    char problem[KERNEL_PROBLEM_SIZE];
    describe_bad_index(problem, dtype, index, axis, size);
    fail(env, "%s", problem);
}

static inline int64_t checked_index(Env *env, DType dtype, const char *indices, int64_t at, int axis,
                                    int64_t size)
{
    Scalar index;
    if (dtype == I64)
        memcpy(&index, indices + at * (int64_t)sizeof index, sizeof index);
    else
        index = scalar_load(dtype, indices, at);
    int64_t position = index_position(dtype, index, size);
    if (position < 0)
        fail_index(env, dtype, index, axis, size);
    return position;
}

static inline void gather_each(char *to, const char *from, const int64_t *rows, int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + (size_t)i * size, from + (size_t)rows[i] * size, size);
}

static void gather_rows(char *to, const char *from, const int64_t *rows, int64_t count, size_t size)
{
    if (size == sizeof(float))
        gather_each(to, from, rows, count, sizeof(float));
    else
        gather_each(to, from, rows, count, size);
}

static void run_gather(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Frame *frame = job->frame;
    const Access *result = &job->kernel->accesses[0], *x = result + 1, *index = result + 2;
    int64_t outer = job_parameter(job, GATHER_OUTER), size = job_parameter(job, GATHER_LENGTH),
            count = access_count(frame, index);
    size_t row = (size_t)job_parameter(job, GATHER_INNER) * dtype_size(x->dtype);
    int axis = (int)job_parameter(job, GATHER_AXIS);
    int64_t *rows = job->scratch;
    const char *indices = access_pointer(frame, index);
    for (int64_t i = 0; i < count; i++)
        rows[i] = checked_index(frame->env, index->dtype, indices, i, axis, size);
    for (int64_t i = 0; count && row && i < outer; i++) {
        char *to = access_pointer(frame, result) + (size_t)(i * count) * row;
        const char *from = access_pointer(frame, x) + (size_t)(i * size) * row;
        gather_rows(to, from, rows, count, row);
    }
}

static int64_t product_between(const int64_t *sizes, int begin, int end)
{
    int64_t product = 1;
    for (int i = begin; i < end; i++)
        product *= sizes[i];
    return product;
}

/* The index has one coordinate at least. Each tuple becomes the number of a row of x. */
static void run_gather_nd(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Frame *frame = job->frame;
    const Access *result = &job->kernel->accesses[0], *x = result + 1, *index = result + 2;
    int64_t sizes[MAX_RANK], index_sizes[MAX_RANK], *rows = job->scratch, count = 0, at = 0;
    access_shape(frame, x, sizes);
    access_shape(frame, index, index_sizes);
    int first = (int)job_parameter(job, 0), last = first + (int)frame->slots[index->shape[index->rank - 1]];
    int64_t tuples = product_between(index_sizes, first, index->rank - 1);
    int64_t batches = tuples ? product_between(sizes, 0, first) : 0;
    const char *indices = access_pointer(frame, index);
    for (int64_t batch = 0; batch < batches; batch++) {
        for (int64_t tuple = 0; tuple < tuples; tuple++) {
            int64_t row = batch;
            for (int axis = first; axis < last; axis++)
                row = row * sizes[axis] +
                      checked_index(frame->env, index->dtype, indices, at++, axis, sizes[axis]);
            rows[count++] = row;
        }
    }
    size_t size = (size_t)product_between(sizes, last, x->rank) * dtype_size(x->dtype);
    gather_rows(access_pointer(frame, result), access_pointer(frame, x), rows, count, size);
}

const Routine gather_routine = {.bind = bind_gather, .run = run_gather, .any_alignment = true};
const Routine gather_nd_routine = {.bind = bind_gather, .run = run_gather_nd, .any_alignment = true};
