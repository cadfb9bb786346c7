#include "runtime/plan/state.h"

void begin_node(Planner *planner, const Node *node)
{
    planner->node = node;
    planner->env->site = node->site;
}

void set_layout(Planner *planner, Value value, Layout layout)
{
    location_of(planner, value)->layout = COPY_ARRAY(planner->arena, Layout, &layout, 1);
}

PendingKernel *add_kernel(Planner *planner, KernelKind kind, const char *name)
{
    const Node *node = planner->node;
    PendingKernel *pending = NEW(planner->arena, PendingKernel);
    pending->kernel = (Kernel){.kind = kind, .name = name, .site = node->site, .sources = node->site.op};
    pending->node = node;
    if (kind == KERNEL_DENSE || kind == KERNEL_MEASURE)
        pending->fallback = planner->fallbacks[node->id];
    PUSH(planner->arena, &planner->kernels, pending);
    return pending;
}

void add_access(Planner *planner, PendingKernel *kernel, const Layout *layout, bool written)
{
    PUSH(planner->arena, &kernel->accesses, (PendingAccess){*layout, written});
}

void add_dense_copy(Planner *planner, const Layout *to, const Layout *from)
{
    static const DecodedOp expand = {.primitive = PRIM_EXPAND, .operand_count = 1};
    PendingKernel *pending = add_kernel(planner, KERNEL_DENSE, "copy");
    pending->kernel.op = &expand;
    add_access(planner, pending, to, true);
    add_access(planner, pending, from, false);
}
