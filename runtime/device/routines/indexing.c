#include "runtime/device/routines/indexing.h"

#include "runtime/device/routines/sorting.h"
#include "runtime/device/source/scalar.h"
#include "runtime/kernel/blocks.h"

enum { RESULT, X, INDEX, UPDATES };
enum { ENTRY_FIND_PIECES = SORT_ENTRIES, ENTRY_SCATTER };

/* As index.cl sees the operands: x is [batches, sizes..., piece], and each batch has so many tuples. */
typedef struct Indexing {
    int first_axis, rank;
    int64_t batches, sizes[MAX_RANK], piece, tuples;
    bool shares_tuples; /* all batches have the same ones */
} Indexing;

/* Where the elements are packed, the planner leaves a gather as a KERNEL_DENSE. */
static bool gathers_along_axis(const Kernel *kernel)
{
    return kernel->kind == KERNEL_GATHER || kernel->op->primitive == PRIM_GATHER;
}

static int elements_for_a_thread(const Kernel *kernel)
{
    return dtype_is_packed(kernel->accesses[RESULT].dtype) ? 2 : 1;
}

int tuple_length(const Plan *plan, const Kernel *kernel)
{
    const Access *index = &kernel->accesses[INDEX];
    int64_t length = 1;
    if (!gathers_along_axis(kernel))
        dim_as_int(plan_size(plan, index->shape[index->rank - 1]), &length);
    return (int)length;
}

static Indexing along_one_axis(const DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    const Frame *frame = job->frame;
    return (Indexing){.first_axis = (int)kernel_parameter(frame, kernel, GATHER_AXIS),
                      .rank = 1,
                      .batches = kernel_parameter(frame, kernel, GATHER_OUTER),
                      .sizes = {kernel_parameter(frame, kernel, GATHER_LENGTH)},
                      .piece = kernel_parameter(frame, kernel, GATHER_INNER),
                      .tuples = access_count(frame, &kernel->accesses[INDEX]),
                      .shares_tuples = true};
}

static Indexing along_dense_axis(const DeviceJob *job)
{
    const Access *x = &job->kernel->accesses[X];
    Indexing indexing = {
        job->kernel->op->axis, 1,          .batches = 1,
        .sizes = {1},          .piece = 1, .tuples = access_count(job->frame, &job->kernel->accesses[INDEX]),
        .shares_tuples = true};
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t *part = axis < indexing.first_axis    ? &indexing.batches
                        : axis == indexing.first_axis ? indexing.sizes
                                                      : &indexing.piece;
        *part *= job->frame->slots[x->shape[axis]];
    }
    return indexing;
}

static Indexing by_tuples(const DeviceJob *job, int batch_rank)
{
    const Access *x = &job->kernel->accesses[X], *index = &job->kernel->accesses[INDEX];
    const int64_t *slots = job->frame->slots;
    Indexing indexing = {batch_rank, (int)slots[index->shape[index->rank - 1]], .batches = 1, .piece = 1,
                         .tuples = 1};
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t size = slots[x->shape[axis]];
        if (axis < batch_rank)
            indexing.batches *= size;
        else if (axis < batch_rank + indexing.rank)
            indexing.sizes[axis - batch_rank] = size;
        else
            indexing.piece *= size;
    }
    for (int axis = batch_rank; axis < index->rank - 1; axis++)
        indexing.tuples *= slots[index->shape[axis]];
    return indexing;
}

/* The index, and what `find_piece` takes beside it. */
static void add_index(const DeviceJob *job, const Indexing *indexing, LaunchArguments *arguments)
{
    add_address(arguments, job_address(job, &job->kernel->accesses[INDEX]));
    add_address(arguments, job->status);
    ADD_NUMBERS(arguments, job->step, indexing->first_axis);
    add_numbers(arguments, indexing->sizes, indexing->rank);
}

static Indexing indexing_of_gather(const DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    if (kernel->kind == KERNEL_GATHER)
        return along_one_axis(job);
    return gathers_along_axis(kernel) ? along_dense_axis(job) : by_tuples(job, kernel->op->axis);
}

static void run_gather(DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    Indexing indexing = indexing_of_gather(job);
    bool copies = access_count(job->frame, &kernel->accesses[RESULT]) > 0;
    int64_t piece = copies ? indexing.piece : 1,
            batches = !copies && indexing.shares_tuples ? 1 : indexing.batches;
    int64_t count = batches * indexing.tuples * piece;
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, job_address(job, &kernel->accesses[RESULT]));
    add_address(&arguments, job_address(job, &kernel->accesses[X]));
    add_index(job, &indexing, &arguments);
    ADD_NUMBERS(&arguments, count);
    add_divisor(&arguments, piece);
    add_divisor(&arguments, indexing.tuples);
    ADD_NUMBERS(&arguments, indexing.shares_tuples ? 0 : indexing.tuples, copies);
    launch_threads(job, 0, &arguments, divide_up(count, elements_for_a_thread(kernel)));
}

static int add_index_entry(DeviceCompiler *compiler, const Kernel *kernel, const char *name)
{
    Primitive combine = kernel->kind == KERNEL_DENSE ? kernel->op->combine : PRIM_NONE;
    DType dtype = kernel->accesses[RESULT].dtype;
    TemplateSettings settings = {
        combine == PRIM_NONE ? bits_dtype(dtype) : dtype, tuple_length(compiler->plan, kernel), combine,
        arena_format(compiler->text, "typedef %s IndexType;\n#define GATHERED %d\n",
                     dtype_name(kernel->accesses[INDEX].dtype), elements_for_a_thread(kernel))};
    return add_template_entry(compiler, TEMPLATE_INDEX, settings, name);
}

DeviceCode compile_device_gather(DeviceCompiler *compiler, const Kernel *kernel)
{
    return (DeviceCode){run_gather, .entries = {add_index_entry(compiler, kernel, "gather")},
                        .checks_indices = true};
}

static SortedRows sort_tuples(DeviceJob *job, const Indexing *indexing)
{
    SortedRows rows = {.keys = job_scratch(job, indexing->tuples, sizeof(int64_t))};
    rows.order = job_scratch(job, indexing->tuples, sizeof(int64_t));
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, rows.keys);
    add_index(job, indexing, &arguments);
    ADD_NUMBERS(&arguments, indexing->tuples);
    launch_threads(job, ENTRY_FIND_PIECES, &arguments, indexing->tuples);
    return sort_rows(job, rows, indexing->tuples, indexing->tuples);
}

static void run_scatter(DeviceJob *job)
{
    const Access *accesses = job->kernel->accesses;
    Address result = job_address(job, &accesses[RESULT]);
    size_t bytes = (size_t)access_count(job->frame, &accesses[RESULT]) * dtype_size(accesses[RESULT].dtype);
    Address x = job_address(job, &accesses[X]);
    bool is_donated = x.block == result.block && x.offset == result.offset;
    if (job->queue && !is_donated)
        job->device->driver->copy(job->queue, result, x, bytes);
    Indexing indexing = by_tuples(job, 0);
    SortedRows sorted = sort_tuples(job, &indexing);
    int64_t count = indexing.tuples * indexing.piece;
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, result);
    add_address(&arguments, job_address(job, &accesses[UPDATES]));
    add_address(&arguments, sorted.keys);
    add_address(&arguments, sorted.order);
    ADD_NUMBERS(&arguments, count);
    add_divisor(&arguments, indexing.piece);
    ADD_NUMBERS(&arguments, indexing.tuples);
    launch_threads(job, ENTRY_SCATTER, &arguments, count);
}

DeviceCode compile_device_scatter(DeviceCompiler *compiler, const Kernel *kernel)
{
    DeviceCode code = {run_scatter, .checks_indices = true};
    add_sort_entries(compiler, U64, &code);
    code.entries[ENTRY_FIND_PIECES] = add_index_entry(compiler, kernel, "find_pieces");
    code.entries[ENTRY_SCATTER] = add_index_entry(compiler, kernel, "scatter");
    return code;
}
