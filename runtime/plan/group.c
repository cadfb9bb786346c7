#include "runtime/plan/group.h"

FusionGroup *group_of(const FusedValue *fused)
{
    FusionGroup *group = fused->group;
    while (group->merged_into)
        group = group->merged_into;
    return group;
}

FusedValue *group_over(Planner *planner, Dims shape, Order order)
{
    FusedValue *fused = NEW(planner->arena, FusedValue);
    fused->group = NEW(planner->arena, FusionGroup);
    fused->group->first_node = planner->node;
    fused->axes = NEW_ARRAY(planner->arena, Axis *, shape.count);
    for (int i = 0; i < shape.count; i++) {
        if (shape.items[i] != planner->one) {
            fused->axes[i] = NEW(planner->arena, Axis);
            fused->axes[i]->size = shape.items[i];
        }
    }
    Leaves space = leaves_in_order(fused->axes, shape.count, order);
    fused->group->space = axis_join(planner, &space);
    return fused;
}

bool group_is_full(const Planner *planner, const FusionGroup *group)
{
    return group->operations.count > planner->target->most_operations;
}

bool group_gathers(const FusionGroup *group)
{
    for (int i = 0; i < group->operations.count; i++)
        if (group->operations.items[i]->gather)
            return true;
    return false;
}

bool group_reads(const FusionGroup *group, const PendingBuffer *buffer)
{
    for (int i = 0; i < group->operations.count; i++) {
        const GroupGather *gather = group->operations.items[i]->gather;
        const GroupAccess *source = gather ? &gather->table : group->operations.items[i]->source;
        if (source && source->layout.buffer == buffer)
            return true;
        for (int k = 0; gather && k < gather->lookup_count; k++)
            if (gather->lookups[k].index.layout.buffer == buffer)
                return true;
    }
    return false;
}

void group_close(Planner *planner, FusionGroup *group)
{
    if (group->closed)
        return;
    group->closed = true;
    PendingKernel *pending = add_kernel(planner, KERNEL_FORMULA, NULL);
    pending->group = group;
    pending->node = group->first_node;
    pending->kernel.site = group->first_node->site;
}

Operation *add_operation(Planner *planner, FusionGroup *group, Operation operation)
{
    operation.node = operation.node ? operation.node : planner->node;
    Operation *added = COPY_ARRAY(planner->arena, Operation, &operation, 1);
    PUSH(planner->arena, &group->operations, added);
    return added;
}

Operation *add_load(Planner *planner, FusionGroup *group, const Layout *layout, Axis **axes)
{
    const GroupAccess *source = COPY_ARRAY(planner->arena, GroupAccess, (&(GroupAccess){*layout, axes}), 1);
    layout->buffer->last_loader = group;
    return add_operation(planner, group,
                         (Operation){.opcode = OP_LOAD, .dtype = layout->buffer->dtype, .source = source});
}

Operation *add_cast(Planner *planner, FusionGroup *group, Operation *x, DType to)
{
    if (x->dtype == to)
        return x;
    return add_operation(planner, group,
                         (Operation){OP_POINTWISE, PRIM_CAST, to, 1, {x}, .is_reduced = x->is_reduced});
}

void set_fused(Planner *planner, Value value, FusedValue fused)
{
    location_of(planner, value)->fused = COPY_ARRAY(planner->arena, FusedValue, &fused, 1);
}

const FusedValue *fused_load(Planner *planner, const Layout *layout)
{
    FusedValue *fused = group_over(planner, layout->shape, layout->order);
    fused->operation = add_load(planner, fused->group, layout, fused->axes);
    return fused;
}

const FusedValue *load_beside_others(Planner *planner, const Layout *layout)
{
    FusionGroup *group = layout->buffer->last_loader;
    if (!group || group->closed || group->merged_into || !group->reduced)
        return NULL;
    int rank = layout->shape.count;
    Dim sizes[MAX_RANK];
    Axis *found[MAX_RANK], **axes = NEW_ARRAY(planner->arena, Axis *, rank);
    for (int i = 0; i < rank; i++)
        sizes[i] = layout->shape.items[layout->order.axes[i]];
    if (!space_split(planner, group->space, leaves_of(group->space), (Dims){sizes, rank}, found))
        return NULL;
    for (int i = 0; i < rank; i++)
        axes[layout->order.axes[i]] = found[i];
    return COPY_ARRAY(planner->arena, FusedValue,
                      (&(FusedValue){group, add_load(planner, group, layout, axes), axes}), 1);
}

const FusedValue *open_fused(const Planner *planner, Value value)
{
    const FusedValue *fused = location_of(planner, value)->fused;
    return fused && !group_of(fused)->closed ? fused : NULL;
}

Order fused_order(const FusedValue *fused, int rank)
{
    Leaves space = leaves_of(group_of(fused)->space);
    int depths[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        Leaves leaves = leaves_of(fused->axes[i]);
        depths[i] = leaves.count ? leaves_find(&space, leaves.items[leaves.count - 1])
                    : i          ? depths[i - 1]
                                 : -1;
    }
    return order_by(depths, rank);
}

bool fused_as_view(Planner *planner, const FusedValue *fused, Type type, Layout *view)
{
    const GroupAccess *source = fused->operation->source;
    if (!source || source->layout.buffer->dtype != type.dtype)
        return false;
    Leaves space = leaves_of(group_of(fused)->space);
    Dim along[MAX_RANK], *strides = NEW_ARRAY(planner->arena, Dim, type.rank);
    leaf_strides(planner, source, &space, along);
    for (int axis = 0; axis < type.rank; axis++) {
        Leaves leaves = leaves_of(fused->axes[axis]);
        strides[axis] = planner->zero;
        for (int i = 0; i < leaves.count; i++) {
            Dim stride = along[leaves_find(&space, leaves.items[i])];
            if (i > 0 && strides[axis] != dim_mul(stride, leaves.items[i]->size))
                return false;
            strides[axis] = stride;
        }
    }
    *view = (Layout){source->layout.buffer,
                     {type.dims, type.rank},
                     strides,
                     source->layout.offset,
                     fused_order(fused, type.rank)};
    return true;
}

static void add_store(Planner *planner, const FusedValue *fused, const Layout *to, bool owns_buffer)
{
    FusionGroup *group = group_of(fused);
    PUSH(planner->arena, &group->stores, (Store){fused->operation, {*to, fused->axes}, owns_buffer});
    group_close(planner, group);
}

void fused_store_into(Planner *planner, const FusedValue *fused, const Layout *to)
{
    add_store(planner, fused, to, false);
}

/* Values that differ only by a view share one store. */
Layout fused_store(Planner *planner, const FusedValue *fused, Type type, Order order)
{
    const FusionGroup *group = group_of(fused);
    Layout layout = layout_new(planner, type.dtype, (Dims){type.dims, type.rank}, order);
    Leaves wanted = leaves_in_order(fused->axes, type.rank, order);
    for (int i = 0; i < group->stores.count; i++) {
        const Store *store = &group->stores.items[i];
        const Layout *stored_at = &store->to.layout;
        if (store->operation != fused->operation || !store->owns_buffer ||
            stored_at->buffer->dtype != type.dtype)
            continue;
        Leaves stored = leaves_in_order(store->to.axes, stored_at->shape.count, stored_at->order);
        if (leaves_equal(&stored, &wanted)) {
            layout.buffer = stored_at->buffer;
            return layout;
        }
    }
    if (fused->operation->opcode == OP_POINTWISE && fused->operation->primitive == PRIM_CAST)
        layout.buffer->cast_from = &fused->operation->operands[0]->dtype;
    add_store(planner, fused, &layout, true);
    return layout;
}
