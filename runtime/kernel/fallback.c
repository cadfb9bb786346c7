#include "runtime/kernel/fallback.h"

void fallback_mark(Plan *plan, Step *step, const char *target)
{
    const Kernel *kernel = &step->kernel;
    /* The type that matters is the first operand's, but a `where` starts with its condition. */
    int typed = kernel->access_count > 1 && kernel->accesses->written && kernel->op->primitive != PRIM_WHERE;
    if (!step->fallback)
        step->fallback = arena_format(&plan->arena, "%s has no kernel for this %s of %s", target,
                                      plan->primitives[kernel->op->primitive]->name,
                                      dtype_name(kernel->accesses[typed].dtype));
}

Fallback *fallback_new(Arena *arena, const Kernel *kernel)
{
    Fallback *fallback = NEW(arena, Fallback);
    fallback->kernel = kernel;
    fallback->tensors = NEW_ARRAY(arena, Tensor, kernel->access_count);
    fallback->parameters = NEW_ARRAY(arena, int64_t, kernel->parameter_count);
    bool has_result = kernel->accesses->written;
    fallback->call.result = has_result ? fallback->tensors : NULL;
    fallback->call.operands = fallback->tensors + has_result;
    fallback->call.parameters = fallback->parameters;
    return fallback;
}

size_t fallback_bind(Fallback *fallback, const Frame *frame)
{
    const Kernel *kernel = fallback->kernel;
    for (int i = 0; i < kernel->access_count; i++) {
        fallback->tensors[i].dtype = kernel->accesses[i].dtype;
        fallback->tensors[i].rank = kernel->accesses[i].rank;
        access_shape(frame, &kernel->accesses[i], fallback->tensors[i].shape);
    }
    for (int i = 0; i < kernel->parameter_count; i++)
        fallback->parameters[i] = kernel_parameter(frame, kernel, i);
    return fallback->call.result ? reference_scratch_bytes(kernel->op, &fallback->call) : 0;
}

void fallback_run(Fallback *fallback, const Frame *frame, void *scratch)
{
    const Kernel *kernel = fallback->kernel;
    ReferenceCall *call = &fallback->call;
    call->scratch = scratch;
    call->seed = frame->seed;
    call->draws = fallback->seedings == frame->seedings ? call->draws : 0;
    fallback->seedings = frame->seedings;
    bool done = kernel->kind == KERNEL_DENSE
                    ? reference_run(kernel->op, call)
                    : reference_measure(kernel->op, call,
                                        &frame->slots[kernel->parameters[kernel->parameter_count - 1]]);
    if (!done)
        fail(frame->env, "%s", call->problem);
}
