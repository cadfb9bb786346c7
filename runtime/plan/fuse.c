/* An op joins the group of one of its operands, if that group's space can hold its result. The group of
 * another operand is merged into it if that is purely pointwise and not broadcast. All other operands are
 * loaded from memory. */
#include "runtime/plan/fuse.h"

#include "runtime/plan/chain.h"
#include "runtime/plan/constants.h"
#include "runtime/plan/location.h"
#include "runtime/plan/narrow.h"
#include "runtime/plan/reload.h"

/* A pointwise op on its way into a group. */
typedef struct Fusion {
    Planner *planner;
    const Node *node;
    Dims shape;
    const FusedValue *operands[MAX_OPERANDS]; /* NULL for one that is in no open group */
    FusionGroup *group;
    Axis **axes; /* of the result */
} Fusion;

/* How many axes broadcasting puts in front of the operand's own. */
static int leading_axes(const Fusion *fusion, int operand)
{
    return fusion->shape.count - rank_of(fusion->node->operands[operand]);
}

/* Whether each axis of a fused operand is certainly the result's, or certainly broadcast. */
static bool is_aligned(const Fusion *fusion, int operand, const FusedValue *fused)
{
    Value value = fusion->node->operands[operand];
    for (int i = 0; i < rank_of(value); i++)
        if (fused->axes[i] && !same_size(fusion->planner, value->type.dims[i],
                                         fusion->shape.items[leading_axes(fusion, operand) + i]))
            return false;
    return true;
}

static Axis *axis_at(const Fusion *fusion, int operand, const FusedValue *fused, int axis)
{
    return axis < leading_axes(fusion, operand) ? NULL : fused->axes[axis - leading_axes(fusion, operand)];
}

static bool is_broadcast(const Fusion *fusion, int operand, const FusedValue *fused)
{
    for (int i = 0; i < fusion->shape.count; i++)
        if (!axis_at(fusion, operand, fused, i) && fusion->shape.items[i] != fusion->planner->one)
            return true;
    return false;
}

/* Stores each operand whose broadcast is undecided, and closes the groups that are full. An operand that is
 * then only in a closed group is carried into a new one, unless it is broadcast. */
static void find_open_operands(Fusion *fusion)
{
    Planner *planner = fusion->planner;
    const Node *node = fusion->node;
    for (int i = 0; i < node->operand_count; i++) {
        const FusedValue *fused = open_fused(planner, node->operands[i]);
        if (fused && !is_aligned(fusion, i, fused))
            layout_of(planner, node->operands[i]);
        else if (fused && group_is_full(planner, group_of(fused)))
            group_close(planner, group_of(fused));
    }
    for (int i = 0; i < node->operand_count; i++) {
        Value value = node->operands[i];
        const Location *location = location_of(planner, value);
        if (location->fused && is_aligned(fusion, i, location->fused)) {
            fusion->operands[i] = open_fused(planner, value);
            if (!fusion->operands[i] && !location->layout && !is_broadcast(fusion, i, location->fused))
                fusion->operands[i] = reload(planner, value);
        }
    }
}

/* The order in memory of the first operand that is not broadcast. */
static Order preferred_order(const Fusion *fusion)
{
    for (int i = 0; i < fusion->node->operand_count; i++) {
        const Location *location = location_of(fusion->planner, fusion->node->operands[i]);
        if (location->layout && layout_is_whole(location->layout, fusion->shape))
            return location->layout->order;
        if (location->fused && leading_axes(fusion, i) == 0 && !is_broadcast(fusion, i, location->fused))
            return fused_order(location->fused, fusion->shape.count);
    }
    return row_major();
}

/* Takes the result's axes from the operands in the group. They must agree, and use no leaf twice. */
static bool adopt_axes(Fusion *fusion, const Leaves *space, uint32_t *used)
{
    for (int axis = 0; axis < fusion->shape.count; axis++) {
        fusion->axes[axis] = NULL;
        for (int i = 0; i < fusion->node->operand_count; i++) {
            const FusedValue *fused = fusion->operands[i];
            Axis *own = fused && group_of(fused) == fusion->group ? axis_at(fusion, i, fused, axis) : NULL;
            if (own && fusion->axes[axis] && own != fusion->axes[axis]) {
                Leaves a = leaves_of(own), b = leaves_of(fusion->axes[axis]);
                if (!leaves_equal(&a, &b))
                    return false;
            }
            fusion->axes[axis] = own ? own : fusion->axes[axis];
        }
        uint32_t mask = leaves_mask(space, fusion->axes[axis]);
        if (*used & mask)
            return false;
        *used |= mask;
    }
    return true;
}

/* An axis is only a loop counter, so those that the operands in the group lack may be any unused leaves of
 * the right sizes. That is how x - mean(x) finds the axes that the mean has reduced. */
static bool fits_group(Fusion *fusion)
{
    Leaves space = leaves_of(fusion->group->space);
    uint32_t used = 0;
    if (!adopt_axes(fusion, &space, &used))
        return false;
    Order order = preferred_order(fusion);
    Dim sizes[MAX_RANK];
    Axis *found[MAX_RANK];
    int missing[MAX_RANK], count = 0;
    for (int i = 0; i < fusion->shape.count; i++) {
        int axis = order.axes[i];
        if (!fusion->axes[axis] && fusion->shape.items[axis] != fusion->planner->one) {
            sizes[count] = fusion->shape.items[axis];
            missing[count++] = axis;
        }
    }
    if (count && !space_split(fusion->planner, fusion->group->space, leaves_select(&space, ~used),
                              (Dims){sizes, count}, found))
        return false;
    for (int i = 0; i < count; i++)
        fusion->axes[missing[i]] = found[i];
    return true;
}

/* Only a purely pointwise group can be merged into another, so an op rather joins one of the other kinds. */
static int priority_of(const FusionGroup *group)
{
    return group->contraction ? 2 : group->reduced ? 1 : 0;
}

/* The first of the operands' groups that can hold the result, by priority; or else a new one. */
static void choose_group(Fusion *fusion)
{
    fusion->axes = NEW_ARRAY(fusion->planner->arena, Axis *, fusion->shape.count);
    for (int priority = 2; priority >= 0; priority--) {
        for (int i = 0; i < fusion->node->operand_count; i++) {
            fusion->group = fusion->operands[i] ? group_of(fusion->operands[i]) : NULL;
            if (fusion->group && priority_of(fusion->group) == priority && fits_group(fusion))
                return;
        }
    }
    const FusedValue *fresh = group_over(fusion->planner, fusion->shape, preferred_order(fusion));
    fusion->group = fresh->group;
    fusion->axes = fresh->axes;
}

/* The other group must be open, purely pointwise and small enough, and the op must read it in one way only:
 * in x + transpose(x), its leaves would have to stand for two different axes. */
static bool can_merge(const Fusion *fusion, int operand)
{
    const FusedValue *fused = fusion->operands[operand];
    const FusionGroup *other = group_of(fused);
    for (int i = 0; i < fusion->node->operand_count; i++)
        if (fusion->operands[i] && group_of(fusion->operands[i]) == other &&
            fusion->operands[i]->axes != fused->axes)
            return false;
    if (fusion->group->contraction && group_gathers(other))
        return false;
    return !other->closed && priority_of(other) == 0 && !is_broadcast(fusion, operand, fused) &&
           other->operations.count + fusion->group->operations.count <=
               fusion->planner->target->most_operations;
}

/* Makes each leaf of the operand's group another name for a part of the chosen group's space. */
static bool merge(Fusion *fusion, int operand)
{
    const FusedValue *fused = fusion->operands[operand];
    Axis *leaves[MAX_RANK], *parts[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < fusion->shape.count; axis++) {
        Leaves own = leaves_of(axis_at(fusion, operand, fused, axis));
        Dim sizes[MAX_RANK];
        for (int i = 0; i < own.count; i++) {
            sizes[i] = own.items[i]->size;
            leaves[count + i] = own.items[i];
        }
        if (!space_split(fusion->planner, fusion->group->space, leaves_of(fusion->axes[axis]),
                         (Dims){sizes, own.count}, parts + count))
            return false;
        count += own.count;
    }
    for (int i = 0; i < count; i++)
        if (!parts[i])
            return false;
    for (int i = 0; i < count; i++)
        leaves[i]->outer = parts[i];
    FusionGroup *other = group_of(fused);
    for (int i = 0; i < other->operations.count; i++)
        PUSH(fusion->planner->arena, &fusion->group->operations, other->operations.items[i]);
    other->merged_into = fusion->group;
    return true;
}

/* A mask of attention would be the one matrix of a chain that is whole in memory. One of floats that many
 * layers share is stored all the same, since it costs more to repeat. */
static bool is_mask_of_chain(const Fusion *fusion, Value value)
{
    const Planner *planner = fusion->planner;
    return may_start_chain(planner, fusion->group) && rank_of(value) >= 2 &&
           dim_of(value, -1) != planner->one && dim_of(value, -2) != planner->one &&
           (dtype_of(value) == BOOL || location_of(planner, value)->readers == 1);
}

static Operation *operand_in_group(Fusion *fusion, int operand)
{
    const FusedValue *fused = fusion->operands[operand];
    if (fused && (group_of(fused) == fusion->group || (can_merge(fusion, operand) && merge(fusion, operand))))
        return fused->operation;
    Planner *planner = fusion->planner;
    Value value = fusion->node->operands[operand];
    bool repeats = planner->target->repeats_short_formulas || is_mask_of_chain(fusion, value) ||
                   is_widened_weight(planner, value);
    Operation *repeated =
        repeats ? repeat_broadcast(planner, value, fusion->group, fusion->shape, fusion->axes) : NULL;
    if (repeated)
        return repeated;
    Layout own = layout_of(planner, value);
    Layout layout = layout_broadcast(planner, &own, fusion->shape);
    return add_load(planner, fusion->group, &layout, fusion->axes);
}

/* A square is a product. Any other known exponent becomes a scalar, where targets look for it. */
static Operation *add_power(const Fusion *fusion, Operation power)
{
    Planner *planner = fusion->planner;
    Scalar exponent;
    if (!dtype_is_float(power.dtype) || !known_uniform(fusion->node->operands[1], &exponent))
        return add_operation(planner, fusion->group, power);
    if (exponent.f == 1)
        return power.operands[0];
    if (exponent.f == 2) {
        power.primitive = PRIM_MUL;
        power.operands[1] = power.operands[0];
    } else {
        Layout scalar = scalar_layout(planner, power.dtype, exponent);
        power.operands[1] = add_load(planner, fusion->group, &scalar, NULL);
    }
    return add_operation(planner, fusion->group, power);
}

static Operation *add_pointwise(Fusion *fusion)
{
    const Node *node = fusion->node;
    Operation operation = {OP_POINTWISE, node->op->primitive, dtype_of(node->results[0]),
                           .operand_count = node->operand_count, .operands = {operand_in_group(fusion, 0)}};
    for (int i = 1; i < node->operand_count; i++)
        operation.operands[i] = operand_in_group(fusion, i);
    switch (operation.primitive) {
    case PRIM_CAST: return add_cast(fusion->planner, fusion->group, operation.operands[0], operation.dtype);
    case PRIM_POW: return add_power(fusion, operation);
    default: return add_operation(fusion->planner, fusion->group, operation);
    }
}

void plan_pointwise(Planner *planner, const Node *node, Support support)
{
    Value y = node->results[0];
    Fusion fusion = {.planner = planner, .node = node, .shape = shape_of(y)};
    find_open_operands(&fusion);
    choose_group(&fusion);
    FusedValue result = {fusion.group, add_pointwise(&fusion), fusion.axes};
    if (fusion.group->reduced && !result.operation->source)
        result.operation->is_reduced |= leaves_in_order(fusion.axes, rank_of(y), row_major()).count <
                                        leaves_of(fusion.group->space).count;
    if (support == SUPPORT_FUSED) {
        set_fused(planner, y, result);
    } else {
        Order order = location_of(planner, y)->returned ? row_major() : fused_order(&result, rank_of(y));
        set_layout(planner, y, fused_store(planner, &result, y->type, order));
    }
}

static uint32_t mask_of_axes(const FusedValue *fused, const Leaves *space, Ints axes)
{
    uint32_t mask = 0;
    for (int i = 0; i < axes.count; i++)
        mask |= leaves_mask(space, fused->axes[axes.items[i]]);
    return mask;
}

/* The operand must span the whole space, and all reductions of a group must be over the same leaves. */
static bool can_reduce(const Planner *planner, const FusedValue *fused, int rank, Ints axes)
{
    const FusionGroup *group = group_of(fused);
    Leaves space = leaves_of(group->space);
    return !group->contraction && !group_is_full(planner, group) &&
           leaves_in_order(fused->axes, rank, row_major()).count == space.count &&
           (!group->reduced || leaves_mask(&space, group->reduced) == mask_of_axes(fused, &space, axes));
}

void plan_reduction(Planner *planner, const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    Ints axes = attr_ints(node, "axes");
    const FusedValue *fused = open_fused(planner, x);
    if (!fused && location_of(planner, x)->layout)
        fused = load_beside_others(planner, location_of(planner, x)->layout);
    if (!fused || !can_reduce(planner, fused, rank_of(x), axes))
        fused = reload(planner, x);
    FusedValue result = {group_of(fused), fused->operation, NEW_ARRAY(planner->arena, Axis *, rank_of(y))};
    for (int i = 0, listed = 0, rank = 0; i < rank_of(x); i++) {
        if (listed == axes.count || axes.items[listed] != i) {
            result.axes[rank++] = fused->axes[i];
        } else {
            listed++;
            rank += rank_of(y) == rank_of(x);
        }
    }
    Leaves space = leaves_of(result.group->space);
    Leaves reduced = leaves_select(&space, mask_of_axes(fused, &space, axes));
    if (reduced.count) {
        result.group->reduced = axis_join(planner, &reduced);
        result.operation = add_operation(
            planner, result.group,
            (Operation){
                OP_REDUCTION, node->op->primitive, dtype_of(y), 1, {fused->operation}, .is_reduced = true});
    }
    set_fused(planner, y, result);
}
