#include "runtime/device/routines/movement.h"

#include "runtime/device/source/scalar.h"
#include "runtime/kernel/fallback.h"

void write_numbers(const DeviceJob *job, Address to, const int64_t numbers[LISTED_NUMBERS], int count)
{
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, to);
    ADD_NUMBERS(&arguments, count);
    add_numbers(&arguments, numbers, LISTED_NUMBERS);
    launch_threads(job, 0, &arguments, LISTED_NUMBERS);
}

static void run_sizes(DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    for (int first = 0; first < kernel->parameter_count; first += LISTED_NUMBERS) {
        int64_t numbers[LISTED_NUMBERS] = {0};
        int count = MIN(kernel->parameter_count - first, LISTED_NUMBERS);
        for (int i = 0; i < count; i++)
            numbers[i] = kernel_parameter(job->frame, kernel, first + i);
        write_numbers(job, address_plus(job_address(job, kernel->accesses), first, kernel->accesses->dtype),
                      numbers, count);
    }
}

static int add_fill_entry(DeviceCompiler *compiler, DType dtype, const char *name)
{
    TemplateSettings settings = {bits_dtype(dtype), .rank = LISTED_NUMBERS};
    return add_template_entry(compiler, TEMPLATE_FILL, settings, name);
}

DeviceCode compile_device_sizes(DeviceCompiler *compiler, const Kernel *kernel)
{
    return (DeviceCode){run_sizes, .entries = {add_fill_entry(compiler, kernel->accesses->dtype, "list")}};
}

DeviceCode compile_number_list(DeviceCompiler *compiler)
{
    return (DeviceCode){.entries = {add_fill_entry(compiler, I64, "list")}};
}

static void run_key(DeviceJob *job)
{
    if (!job->queue)
        return;
    int64_t numbers[LISTED_NUMBERS] = {0};
    fallback_bind(job->key, job->frame);
    job->key->tensors->data = numbers;
    fallback_run(job->key, job->frame, NULL);
    write_numbers(job, job_address(job, job->kernel->accesses), numbers, 1);
}

DeviceCode compile_device_key(DeviceCompiler *compiler)
{
    return (DeviceCode){run_key, .entries = {add_fill_entry(compiler, I64, "list")}, .draws_key = true};
}

static void run_iota(DeviceJob *job)
{
    int64_t count = access_count(job->frame, job->kernel->accesses);
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, job_address(job, job->kernel->accesses));
    ADD_NUMBERS(&arguments, count);
    launch_threads(job, 0, &arguments, count);
}

DeviceCode compile_device_iota(DeviceCompiler *compiler, const Kernel *kernel)
{
    return (DeviceCode){run_iota, .entries = {add_fill_entry(compiler, kernel->accesses->dtype, "iota")}};
}

/* The lists of pad.cl, in the order of its parameters. */
enum { SIZE, LOW, SPACING, STRIDE, X_SIZE, X_STRIDE, PADDING_LISTS };

typedef struct Padding {
    Address result, x, fill;
    int rank;
    int64_t lists[PADDING_LISTS][MAX_RANK];
} Padding;

/* The kernel gets the axes in the order of the result's memory, so that neighbouring threads write
 * neighbouring elements. A scalar gets one axis. */
static void launch_padding(const DeviceJob *job, const Padding *padding, int64_t count)
{
    const int64_t *strides = padding->lists[STRIDE];
    int64_t lists[PADDING_LISTS][MAX_RANK] = {[SIZE] = {1}, [SPACING] = {1}, [X_SIZE] = {1}};
    for (int axis = 0; axis < padding->rank; axis++) {
        int depth = 0;
        for (int other = 0; other < padding->rank; other++)
            depth += strides[other] > strides[axis] || (strides[other] == strides[axis] && other < axis);
        for (int i = 0; i < PADDING_LISTS; i++)
            lists[i][depth] = padding->lists[i][axis];
    }
    int rank = MAX(padding->rank, 1);
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, padding->result);
    add_address(&arguments, padding->x);
    add_address(&arguments, padding->fill);
    ADD_NUMBERS(&arguments, count);
    add_numbers(&arguments, lists[SIZE], rank);
    add_magics(&arguments, lists[SIZE], rank);
    for (int i = LOW; i < PADDING_LISTS; i++)
        add_numbers(&arguments, lists[i], rank);
    launch_threads(job, 0, &arguments, count);
}

static void run_pad(DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    const Frame *frame = job->frame;
    const Access *result = kernel->accesses, *x = result + 1, *fill = result + 2;
    int64_t count = access_count(frame, result);
    if (count == 0)
        return;
    access_count(frame, x); /* so that its strides cannot overflow */
    Padding padding = {job_address(job, result), job_address(job, x), job_address(job, fill),
                       .rank = result->rank};
    access_shape(frame, result, padding.lists[SIZE]);
    access_strides(frame, result, padding.lists[STRIDE]);
    access_shape(frame, x, padding.lists[X_SIZE]);
    access_strides(frame, x, padding.lists[X_STRIDE]);
    for (int axis = 0; axis < result->rank; axis++) {
        int64_t interior =
            kernel->op ? kernel_parameter(frame, kernel, PAD_INTERIOR * result->rank + axis) : 0;
        padding.lists[LOW][axis] = kernel_parameter(frame, kernel, PAD_LOW * result->rank + axis);
        padding.lists[SPACING][axis] = (int64_t)((uint64_t)interior + 1);
    }
    launch_padding(job, &padding, count);
}

DeviceCode compile_strided_copy(DeviceCompiler *compiler, DType dtype, int rank)
{
    TemplateSettings settings = {bits_dtype(dtype), .rank = rank};
    return (DeviceCode){.entries = {add_template_entry(compiler, TEMPLATE_PAD, settings, "pad")}};
}

DeviceCode compile_device_pad(DeviceCompiler *compiler, const Kernel *kernel)
{
    DeviceCode code = compile_strided_copy(compiler, kernel->accesses->dtype, kernel->accesses->rank);
    code.run = run_pad;
    return code;
}

void copy_strided(const DeviceJob *job, const Tensor *shape, Address to, const int64_t *to_strides,
                  Address from, const int64_t *from_strides)
{
    if (tensor_count(shape) == 0)
        return;
    Padding padding = {to, from, .fill = from, .rank = shape->rank};
    int64_t count = 1;
    for (int axis = shape->rank - 1; axis >= 0; count *= shape->shape[axis--]) {
        padding.lists[SIZE][axis] = padding.lists[X_SIZE][axis] = shape->shape[axis];
        padding.lists[SPACING][axis] = 1;
        padding.lists[STRIDE][axis] = to_strides ? to_strides[axis] : count;
        padding.lists[X_STRIDE][axis] = from_strides ? from_strides[axis] : count;
    }
    launch_padding(job, &padding, count);
}
