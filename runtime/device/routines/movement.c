#include "runtime/device/routines/movement.h"

#include "runtime/device/source/scalar.h"
#include "runtime/kernel/fallback.h"

void write_numbers(const DeviceJob *job, DeviceAddress to, const int64_t numbers[LISTED_NUMBERS], int count)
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

/* The lists of pad.cl, with the axes in the order of the result's memory. A scalar gets one axis. */
typedef struct Padding {
    DeviceAddress result, x, fill;
    int rank;
    int64_t sizes[MAX_RANK], lows[MAX_RANK], spacings[MAX_RANK], x_sizes[MAX_RANK], x_strides[MAX_RANK];
} Padding;

static Padding padding_of_rank(int rank)
{
    return (Padding){.rank = MAX(rank, 1), .sizes = {1}, .spacings = {1}, .x_sizes = {1}};
}

static void launch_padding(const DeviceJob *job, const Padding *padding, int64_t count)
{
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, padding->result);
    add_address(&arguments, padding->x);
    add_address(&arguments, padding->fill);
    ADD_NUMBERS(&arguments, count);
    add_numbers(&arguments, padding->sizes, padding->rank);
    add_magics(&arguments, padding->sizes, padding->rank);
    add_numbers(&arguments, padding->lows, padding->rank);
    add_numbers(&arguments, padding->spacings, padding->rank);
    add_numbers(&arguments, padding->x_sizes, padding->rank);
    add_numbers(&arguments, padding->x_strides, padding->rank);
    launch_threads(job, 0, &arguments, count);
}

static void run_pad(DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    const Frame *frame = job->frame;
    const Access *result = kernel->accesses, *x = result + 1;
    int64_t count = access_count(frame, result), strides[MAX_RANK], x_strides[MAX_RANK];
    if (count == 0)
        return;
    access_count(frame, x); /* so that its strides cannot overflow */
    access_strides(frame, result, strides);
    access_strides(frame, x, x_strides);
    Padding padding = padding_of_rank(result->rank);
    for (int axis = 0; axis < result->rank; axis++) {
        int depth = 0;
        for (int other = 0; other < result->rank; other++)
            depth += strides[other] > strides[axis] || (strides[other] == strides[axis] && other < axis);
        padding.sizes[depth] = frame->slots[result->shape[axis]];
        padding.lows[depth] = kernel_parameter(frame, kernel, PAD_LOW * result->rank + axis);
        padding.spacings[depth] =
            kernel->op
                ? (int64_t)((uint64_t)kernel_parameter(frame, kernel, PAD_INTERIOR * result->rank + axis) + 1)
                : 1;
        padding.x_sizes[depth] = frame->slots[x->shape[axis]];
        padding.x_strides[depth] = x_strides[axis];
    }
    padding.result = job_address(job, result);
    padding.x = job_address(job, x);
    padding.fill = job_address(job, result + 2);
    launch_padding(job, &padding, count);
}

DeviceCode compile_dense_copy(DeviceCompiler *compiler, DType dtype, int rank)
{
    TemplateSettings settings = {bits_dtype(dtype), .rank = rank};
    return (DeviceCode){.entries = {add_template_entry(compiler, TEMPLATE_PAD, settings, "pad")}};
}

DeviceCode compile_device_pad(DeviceCompiler *compiler, const Kernel *kernel)
{
    DeviceCode code = compile_dense_copy(compiler, kernel->accesses->dtype, kernel->accesses->rank);
    code.run = run_pad;
    return code;
}

void copy_to_dense(const DeviceJob *job, DeviceAddress to, const Tensor *from, const int64_t *strides)
{
    Padding padding = padding_of_rank(from->rank);
    for (int axis = 0; axis < from->rank; axis++) {
        padding.sizes[axis] = padding.x_sizes[axis] = from->shape[axis];
        padding.spacings[axis] = 1;
        padding.x_strides[axis] = strides[axis];
    }
    padding.result = to;
    padding.x = padding.fill = (DeviceAddress){from->data, 0};
    launch_padding(job, &padding, tensor_count(from));
}

/* The axes by falling stride. One that goes backwards, or has one element, comes first. */
static void order_by_stride(const Tensor *tensor, const int64_t *strides, int order[MAX_RANK])
{
    uint64_t keys[MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++) {
        keys[axis] = tensor->shape[axis] == 1 ? UINT64_MAX : (uint64_t)strides[axis];
        int at = axis;
        for (; at > 0 && keys[order[at - 1]] < keys[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

void copy_from_dense(const DeviceJob *job, const Tensor *to, const int64_t *strides, const char *from)
{
    int order[MAX_RANK] = {0}, outer = to->rank;
    order_by_stride(to, strides, order);
    int64_t dense[MAX_RANK], from_strides[MAX_RANK], size = (int64_t)dtype_size(to->dtype), count = 1,
                                                     run = 1;
    for (int axis = to->rank - 1; axis >= 0; count *= to->shape[axis--])
        dense[axis] = count;
    while (outer > 0 && strides[order[outer - 1]] == run)
        run *= to->shape[order[--outer]];
    Tensor part = {.dtype = to->dtype, .rank = to->rank};
    for (int i = 0; i < to->rank; i++) {
        part.shape[i] = i < outer ? 1 : to->shape[order[i]];
        from_strides[i] = dense[order[i]];
    }
    for (int64_t index = 0; index < count / run; index++) {
        int64_t to_offset = 0, from_offset = 0, rest = index;
        for (int i = outer - 1; i >= 0; rest /= to->shape[order[i--]]) {
            to_offset += rest % to->shape[order[i]] * strides[order[i]];
            from_offset += rest % to->shape[order[i]] * from_strides[i];
        }
        part.data = (char *)from + from_offset * size;
        copy_to_dense(job, (DeviceAddress){(char *)to->data + to_offset * size, 0}, &part, from_strides);
    }
}
