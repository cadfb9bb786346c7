#include "runtime/host_op.h"

#include "runtime/kernel/host_kernel.h"

static Attrs with_sizes(Arena *arena, const Frame *frame, const Kernel *kernel)
{
    Attrs planned = kernel->control->host->attrs;
    Attr *attrs = COPY_ARRAY(arena, Attr, planned.items, planned.count);
    int64_t *sizes = NEW_ARRAY(arena, int64_t, kernel->parameter_count);
    for (int i = 0; i < kernel->parameter_count; i++)
        sizes[i] = kernel_parameter(frame, kernel, i);
    for (int i = 0; i < planned.count; i++) {
        const Attr *attr = &planned.items[i];
        if (attr->kind == ATTR_DIM) {
            attrs[i] = (Attr)A_INT(attr->name, *sizes++);
        } else if (attr->kind == ATTR_DIMS) {
            attrs[i] = (Attr)A_INTS(attr->name, ((Ints){sizes, attr->dims.count}));
            sizes += attr->dims.count;
        }
    }
    return (Attrs){attrs, planned.count};
}

/* The tensor where it lies, or else in a copy on the host. */
static Tensor tensor_of(Runner *runner, Arena *arena, const Access *access, bool is_in_place)
{
    Tensor tensor = {.dtype = access->dtype, .rank = access->rank};
    access_shape(&runner->frame, access, tensor.shape);
    if (is_in_place) {
        tensor.data = access_pointer(&runner->frame, access);
        return tensor;
    }
    size_t bytes = tensor_checked_bytes(arena->env, &tensor);
    tensor.data = arena_alloc(arena, MAX(bytes, 1), 1);
    if (!access->written)
        runner->executor->functions->read(runner->executor, tensor.data,
                                          access_address(&runner->frame, access), bytes);
    return tensor;
}

void host_op_run(Runner *runner, const Kernel *kernel)
{
    Executor *executor = runner->executor;
    const HostOpStep *step = kernel->control->host;
    int cuda_device = step->kernel->takes_cuda_memory ? runner->options.cuda_device - 1 : -1;
    bool is_in_place = executor->functions->in_host_memory || cuda_device >= 0;
    if (cuda_device < 0 || !runner->options.stream)
        executor->functions->finish(executor);
    Scratch scratch;
    Arena *arena = scratch_begin(runner->frame.env, &scratch);
    Tensor *tensors = NEW_ARRAY(arena, Tensor, (size_t)step->operand_count + (size_t)kernel->access_count);
    int count = 0;
    for (int next = 0; next < kernel->access_count; count++)
        tensors[count] = count < step->operand_count && step->is_absent[count]
                             ? (Tensor){.rank = -1}
                             : tensor_of(runner, arena, &kernel->accesses[next++], is_in_place);
    HostCall call = {.arena = arena,
                     .tensors = tensors,
                     .operand_count = step->operand_count,
                     .result_count = count - step->operand_count,
                     .attrs = with_sizes(arena, &runner->frame, kernel),
                     .cuda_device = cuda_device,
                     .stream = cuda_device < 0 ? NULL : runner->options.stream};
    step->kernel->run(step->kernel, &call);
    for (int i = 1; !is_in_place && i <= call.result_count; i++)
        executor->functions->write(
            executor, access_address(&runner->frame, &kernel->accesses[kernel->access_count - i]),
            tensors[count - i].data, tensor_checked_bytes(arena->env, &tensors[count - i]));
    scratch_end(&scratch);
}
