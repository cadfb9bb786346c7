#include "runtime/plan/state.h"

#include "base/hash.h"
#include "ir/streams.h"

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

uint64_t unused_stream(Planner *planner, const Node *node)
{
    int64_t own = attr_int(node, "stream");
    uint64_t stream =
        (uint64_t)(planner->procedure->number ? stream_within(planner->outer_stream, own) : own);
    const char *name = arena_format(planner->arena, "%llu", (unsigned long long)stream);
    uint64_t *uses = map_get_string(&planner->streams, name);
    if (uses)
        return frozen_mix(frozen_mix(0, stream), ++*uses);
    map_put_string(planner->arena, &planner->streams, name, NEW(planner->arena, uint64_t));
    return stream;
}
