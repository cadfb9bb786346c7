/* A value that is carried into a new group gets one axis there for each of its leaves, so it keeps its order
 * in memory even where its own axes could not express that. */
#include "runtime/plan/reload.h"

#include "runtime/plan/location.h"

enum { MOST_REPEATED_OPS = 4, MOST_REPEATED_FULL_LOADS = 2, MOST_BROADCAST_OPERATIONS = 16 };

/* A value on its way from one group into a new one. */
typedef struct Transfer {
    Planner *planner;
    FusionGroup *from;
    Leaves space;   /* of `from` */
    FusedValue *to; /* with an axis for each leaf that is carried over */
    Dims shape;
} Transfer;

/* Where the operation is in memory, with an axis for each leaf in `mask`. Stores it, unless it is a load. */
static GroupAccess in_memory(const Transfer *transfer, Operation *operation, uint32_t mask)
{
    Planner *planner = transfer->planner;
    Leaves leaves = leaves_select(&transfer->space, mask);
    FusedValue flat = {transfer->from, operation,
                       COPY_ARRAY(planner->arena, Axis *, leaves.items, leaves.count)};
    Type type = type_with(operation->dtype, leaves_sizes(planner, &leaves));
    Layout layout;
    if (!fused_as_view(planner, &flat, type, &layout))
        layout = fused_store(planner, &flat, type, row_major());
    return (GroupAccess){layout, flat.axes};
}

typedef struct Effort {
    int ops, full_loads; /* a full load moves along every axis */
} Effort;

/* A few additions and multiplications of what is in memory anyway cost less than a store and a load. */
static bool is_cheap(const Transfer *transfer, const Operation *operation, Effort *effort)
{
    if (operation->is_reduced)
        return true;
    if (operation->source) {
        Dim strides[MAX_RANK];
        leaf_strides(transfer->planner, operation->source, &transfer->space, strides);
        bool whole = true;
        for (int i = 0; i < transfer->space.count; i++)
            whole &= strides[i] != transfer->planner->zero;
        effort->full_loads += whole;
        return effort->full_loads <= MOST_REPEATED_FULL_LOADS;
    }
    if (operation->dtype != F32)
        return false;
    Primitive primitive = operation->primitive;
    if (primitive == PRIM_CAST)
        return is_cheap(transfer, operation->operands[0], effort);
    return (primitive == PRIM_ADD || primitive == PRIM_SUB || primitive == PRIM_MUL) &&
           ++effort->ops <= MOST_REPEATED_OPS && is_cheap(transfer, operation->operands[0], effort) &&
           is_cheap(transfer, operation->operands[1], effort);
}

/* Computes a cheap operation again in the new group. The results of reductions are loaded, not repeated. */
static Operation *repeat(const Transfer *transfer, Operation *operation)
{
    Planner *planner = transfer->planner;
    if (!operation->is_reduced && !operation->source) {
        Operation copy = *operation;
        for (int i = 0; i < copy.operand_count; i++)
            copy.operands[i] = repeat(transfer, copy.operands[i]);
        return add_operation(planner, transfer->to->group, copy);
    }
    GroupAccess source =
        operation->source
            ? *operation->source
            : in_memory(transfer, operation, ~leaves_mask(&transfer->space, transfer->from->reduced));
    Dim *strides = NEW_ARRAY(planner->arena, Dim, transfer->space.count);
    leaf_strides(planner, &source, &transfer->space, strides);
    Layout layout = {source.layout.buffer, transfer->shape, strides, source.layout.offset, row_major()};
    return add_load(planner, transfer->to->group, &layout, transfer->to->axes);
}

static const FusedValue *transfer_value(Planner *planner, const FusedValue *old, Type type)
{
    Transfer transfer = {.planner = planner, .from = group_of(old)};
    transfer.space = leaves_of(transfer.from->space);
    uint32_t mask = 0;
    for (int i = 0; i < type.rank; i++)
        mask |= leaves_mask(&transfer.space, old->axes[i]);
    Leaves leaves = leaves_select(&transfer.space, mask);
    transfer.shape = leaves_sizes(planner, &leaves);
    FusedValue *fused = transfer.to = group_over(planner, transfer.shape, row_major());
    if (transfer.from->reduced && leaves.count == transfer.space.count &&
        is_cheap(&transfer, old->operation, &(Effort){0})) {
        fused->operation = repeat(&transfer, old->operation);
    } else {
        GroupAccess stored = in_memory(&transfer, old->operation, mask);
        fused->operation = add_load(planner, fused->group, &stored.layout, fused->axes);
    }
    group_close(planner, transfer.from);

    Axis **axes = NEW_ARRAY(planner->arena, Axis *, type.rank);
    for (int axis = 0; axis < type.rank; axis++) {
        Leaves own = leaves_of(old->axes[axis]), renamed = {.count = 0};
        for (int i = 0; i < own.count; i++) {
            Axis *leaf = fused->axes[leaves_find(&leaves, own.items[i])];
            if (leaf)
                renamed.items[renamed.count++] = leaf;
        }
        axes[axis] = axis_join(planner, &renamed);
    }
    fused->axes = axes;
    return fused;
}

const FusedValue *reload(Planner *planner, Value value)
{
    Location *location = location_of(planner, value);
    if (location->fused && !location->layout)
        return location->fused = transfer_value(planner, location->fused, value->type);
    Layout layout = layout_of(planner, value);
    return fused_load(planner, &layout);
}

const FusedValue *in_open_group(Planner *planner, Value value)
{
    const FusedValue *fused = open_fused(planner, value);
    return fused ? fused : reload(planner, value);
}

/* A value's formula, on its way into a group that broadcasts it. */
typedef struct Repetition {
    Planner *planner;
    const FusedValue *value;
    Type type;
    FusionGroup *to;
    Dims shape;
    Axis **axes;
    int operations;
} Repetition;

/* What the load reads, in the axes of the value. */
static bool view_of_load(const Repetition *repetition, Operation *load, Layout *view)
{
    FusedValue loaded = {repetition->value->group, load, repetition->value->axes};
    Type type = repetition->type;
    type.dtype = load->dtype;
    return fused_as_view(repetition->planner, &loaded, type, view);
}

static bool is_short(Repetition *repetition, Operation *operation)
{
    if (++repetition->operations > MOST_BROADCAST_OPERATIONS)
        return false;
    if (operation->opcode == OP_LOAD)
        return view_of_load(repetition, operation, &(Layout){0});
    bool short_so_far = operation->opcode == OP_POINTWISE;
    for (int i = 0; short_so_far && i < operation->operand_count; i++)
        short_so_far = is_short(repetition, operation->operands[i]);
    return short_so_far;
}

static Operation *repeat_short(const Repetition *repetition, Operation *operation)
{
    Planner *planner = repetition->planner;
    Layout view;
    if (operation->opcode == OP_LOAD && view_of_load(repetition, operation, &view)) {
        view = layout_broadcast(planner, &view, repetition->shape);
        return add_load(planner, repetition->to, &view, repetition->axes);
    }
    Operation copy = *operation;
    copy.is_reduced = false;
    for (int i = 0; i < copy.operand_count; i++)
        copy.operands[i] = repeat_short(repetition, copy.operands[i]);
    return add_operation(planner, repetition->to, copy);
}

Operation *repeat_broadcast(Planner *planner, Value value, FusionGroup *group, Dims shape, Axis **axes)
{
    const Location *location = location_of(planner, value);
    if (location->layout || !location->fused)
        return NULL;
    Repetition repetition = {planner, location->fused, value->type, group, shape, axes, 0};
    Operation *operation = location->fused->operation;
    return is_short(&repetition, operation) ? repeat_short(&repetition, operation) : NULL;
}
