#include "api/kernel.h"

#include "api/attr.h"
#include "api/dlpack.h"
#include "runtime/kernel/host_kernel.h"

typedef struct RegisteredKernel {
    HostKernel base;
    const char *op;
    dimc_kernel function;
    void *user;
} RegisteredKernel;

static void call_kernel(const HostKernel *kernel, const HostCall *call)
{
    const RegisteredKernel *registered = (const RegisteredKernel *)kernel;
    int count = call->operand_count + call->result_count;
    DLTensor *tensors = NEW_ARRAY(call->arena, DLTensor, count);
    for (int i = 0; i < count; i++) {
        tensors[i] = dlpack_view(&call->tensors[i], NEW_ARRAY(call->arena, int64_t, MAX_RANK));
        tensors[i].device = call->cuda_device < 0 ? HOST_MEMORY : (DLDevice){kDLCUDA, call->cuda_device};
    }
    dimc_attr *attrs = NEW_ARRAY(call->arena, dimc_attr, call->attrs.count);
    for (int i = 0; i < call->attrs.count; i++)
        attrs[i] = attr_to_host(&call->attrs.items[i]);
    dimc_kernel_call given = {tensors,
                              (size_t)call->operand_count,
                              tensors + call->operand_count,
                              (size_t)call->result_count,
                              attrs,
                              (size_t)call->attrs.count,
                              call->stream};
    const char *problem = registered->function(registered->user, &given);
    if (problem)
        fail(call->arena->env, "the kernel of %s failed: %.1000s", registered->op, problem);
}

const HostKernel *kernel_from_host(Context *context, const dimc_op_definition *definition)
{
    if (!definition->kernel)
        return NULL;
    RegisteredKernel *kernel = NEW(&context->arena, RegisteredKernel);
    *kernel = (RegisteredKernel){{call_kernel, definition->kernel_takes_cuda_memory},
                                 intern(context, definition->name),
                                 definition->kernel,
                                 definition->user};
    return &kernel->base;
}

NameList ops_with_kernels(Arena *arena, const Context *context)
{
    VEC(const char *) names = {0};
    for (int i = 0; i < context->ops.count; i++)
        if (context->ops.items[i]->kernel)
            PUSH(arena, &names, context->ops.items[i]->name);
    return (NameList){names.items, names.count};
}
