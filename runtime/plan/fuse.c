/* Adds pointwise ops and reductions to groups.
 *
 * An op joins the group of one of its operands, the host, if the host's space can hold its result. Another
 * operand's group is merged in if it is purely pointwise and not broadcast. All else is loaded from memory.
 */
#include "runtime/plan/group.h"

enum { MAX_OPERANDS = 3 };

typedef struct Joint {
    Planner *planner;
    const Node *node;
    Dims shape;
    const Fused *operands[MAX_OPERANDS]; /* those in open groups */
    Group *host;
    Axis **axes; /* of the result */
} Joint;

static int lead_of(const Joint *joint, int operand)
{
    return joint->shape.count - rank_of(joint->node->operands[operand]);
}

/* Whether each axis of a fused operand is certainly the result's, or certainly broadcast. */
static bool is_aligned(const Joint *joint, int operand, const Fused *fused)
{
    Value value = joint->node->operands[operand];
    for (int i = 0; i < rank_of(value); i++)
        if (fused->axes[i] &&
            !same_size(joint->planner, value->type.dims[i], joint->shape.items[lead_of(joint, operand) + i]))
            return false;
    return true;
}

static Axis *axis_at(const Joint *joint, int operand, const Fused *fused, int axis)
{
    return axis < lead_of(joint, operand) ? NULL : fused->axes[axis - lead_of(joint, operand)];
}

static bool is_broadcast(const Joint *joint, int operand, const Fused *fused)
{
    for (int i = 0; i < joint->shape.count; i++)
        if (!axis_at(joint, operand, fused, i) && joint->shape.items[i] != joint->planner->one)
            return true;
    return false;
}

static void find_open_operands(Joint *joint)
{
    Planner *planner = joint->planner;
    const Node *node = joint->node;
    for (int i = 0; i < node->operand_count; i++) {
        const Fused *fused = open_fused(planner, node->operands[i]);
        if (fused && !is_aligned(joint, i, fused))
            layout_of(planner, node->operands[i]);
        else if (fused && group_of(fused)->terms.count > MAX_GROUP_TERMS)
            group_close(planner, group_of(fused));
    }
    for (int i = 0; i < node->operand_count; i++) {
        Value value = node->operands[i];
        const Place *place = place_of(planner, value);
        if (place->fused && is_aligned(joint, i, place->fused)) {
            joint->operands[i] = open_fused(planner, value);
            if (!joint->operands[i] && !place->layout && !is_broadcast(joint, i, place->fused))
                joint->operands[i] = reload(planner, value);
        }
    }
}

/* The order in memory of an operand that is not broadcast. */
static Order preferred_order(const Joint *joint)
{
    for (int i = 0; i < joint->node->operand_count; i++) {
        const Place *place = place_of(joint->planner, joint->node->operands[i]);
        if (place->layout && layout_is_whole(place->layout, joint->shape))
            return place->layout->order;
        if (place->fused && lead_of(joint, i) == 0 && !is_broadcast(joint, i, place->fused))
            return fused_order(place->fused, joint->shape.count);
    }
    return row_major();
}

/* Takes the result's axes from the operands in the host. They must agree, and use no leaf twice. */
static bool adopt_axes(Joint *joint, const Leaves *space, uint32_t *used)
{
    for (int axis = 0; axis < joint->shape.count; axis++) {
        joint->axes[axis] = NULL;
        for (int i = 0; i < joint->node->operand_count; i++) {
            const Fused *fused = joint->operands[i];
            Axis *own = fused && group_of(fused) == joint->host ? axis_at(joint, i, fused, axis) : NULL;
            if (own && joint->axes[axis] && own != joint->axes[axis]) {
                Leaves a = leaves_of(own), b = leaves_of(joint->axes[axis]);
                if (!leaves_equal(&a, &b))
                    return false;
            }
            joint->axes[axis] = own ? own : joint->axes[axis];
        }
        uint32_t mask = leaves_mask(space, joint->axes[axis]);
        if (*used & mask)
            return false;
        *used |= mask;
    }
    return true;
}

/* An axis is only a loop counter, so those that the host's operands lack may be any unused leaves of the
 * right sizes. That is how x - mean(x) finds the axes that the mean has reduced. */
static bool fits_host(Joint *joint)
{
    Leaves space = leaves_of(joint->host->space);
    uint32_t used = 0;
    if (!adopt_axes(joint, &space, &used))
        return false;
    Order order = preferred_order(joint);
    Dim sizes[MAX_RANK];
    Axis *found[MAX_RANK];
    int missing[MAX_RANK], count = 0;
    for (int i = 0; i < joint->shape.count; i++) {
        int axis = order.axes[i];
        if (!joint->axes[axis] && joint->shape.items[axis] != joint->planner->one) {
            sizes[count] = joint->shape.items[axis];
            missing[count++] = axis;
        }
    }
    if (count &&
        !space_carve(joint->planner, joint->host, leaves_select(&space, ~used), (Dims){sizes, count}, found))
        return false;
    for (int i = 0; i < count; i++)
        joint->axes[missing[i]] = found[i];
    return true;
}

static int host_rank(const Group *group)
{
    return group->head ? 2 : group->reduced ? 1 : 0;
}

static void choose_host(Joint *joint)
{
    joint->axes = NEW_ARRAY(joint->planner->arena, Axis *, joint->shape.count);
    for (int rank = 2; rank >= 0; rank--) {
        for (int i = 0; i < joint->node->operand_count; i++) {
            joint->host = joint->operands[i] ? group_of(joint->operands[i]) : NULL;
            if (joint->host && host_rank(joint->host) == rank && fits_host(joint))
                return;
        }
    }
    const Fused *fresh = group_over(joint->planner, joint->shape, preferred_order(joint));
    joint->host = fresh->group;
    joint->axes = fresh->axes;
}

static bool can_merge(const Joint *joint, int operand)
{
    const Fused *fused = joint->operands[operand];
    const Group *guest = group_of(fused);
    for (int i = 0; i < joint->node->operand_count; i++)
        if (joint->operands[i] && group_of(joint->operands[i]) == guest &&
            joint->operands[i]->axes != fused->axes)
            return false;
    return !guest->closed && host_rank(guest) == 0 && !is_broadcast(joint, operand, fused) &&
           guest->terms.count + joint->host->terms.count <= MAX_GROUP_TERMS;
}

/* Makes each leaf of the operand's group another name for a part of the host's space. */
static bool merge(Joint *joint, int operand)
{
    const Fused *fused = joint->operands[operand];
    Axis *leaves[MAX_RANK], *parts[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < joint->shape.count; axis++) {
        Leaves own = leaves_of(axis_at(joint, operand, fused, axis));
        Dim sizes[MAX_RANK];
        for (int i = 0; i < own.count; i++) {
            sizes[i] = own.items[i]->size;
            leaves[count + i] = own.items[i];
        }
        if (!space_carve(joint->planner, joint->host, leaves_of(joint->axes[axis]), (Dims){sizes, own.count},
                         parts + count))
            return false;
        count += own.count;
    }
    for (int i = 0; i < count; i++)
        if (!parts[i])
            return false;
    for (int i = 0; i < count; i++)
        leaves[i]->outer = parts[i];
    Group *guest = group_of(fused);
    for (int i = 0; i < guest->terms.count; i++)
        PUSH(joint->planner->arena, &joint->host->terms, guest->terms.items[i]);
    guest->merged_into = joint->host;
    return true;
}

static Term *operand_term(Joint *joint, int operand)
{
    const Fused *fused = joint->operands[operand];
    if (fused && (group_of(fused) == joint->host || (can_merge(joint, operand) && merge(joint, operand))))
        return fused->term;
    Layout own = layout_of(joint->planner, joint->node->operands[operand]);
    Layout layout = layout_broadcast(joint->planner, &own, joint->shape);
    return add_load(joint->planner, joint->host, &layout, joint->axes);
}

static Term *apply(const Joint *joint, LinkOp op, Term *a, Term *b)
{
    return add_term(joint->planner, joint->host, op, a, b);
}

static Term *number(const Joint *joint, float value)
{
    Layout layout = scalar_layout(joint->planner, value);
    return add_load(joint->planner, joint->host, &layout, NULL);
}

static Term *negation(const Joint *joint, Term *truth)
{
    return apply(joint, LINK_EQUAL, truth, number(joint, 0));
}

static Term *power(const Joint *joint, Term *x, Term *exponent)
{
    Scalar known;
    double n = known_uniform(joint->node->operands[1], &known) ? known.f : 0;
    if (n == 0.5 || n == -0.5)
        return apply(joint, n > 0 ? LINK_ROOT : LINK_INVERSE_ROOT, x, NULL);
    if (n == 2 || n == 3)
        x = apply(joint, LINK_MUL, n == 3 ? apply(joint, LINK_MUL, x, x) : x, x);
    else if (n != 1 && n != -1)
        return apply(joint, LINK_POW, x, exponent);
    return n < 0 ? apply(joint, LINK_DIV, number(joint, 1), x) : x;
}

/* LINK_LOAD stands for none. */
static const LinkOp links[PRIM_COUNT] = {
    [PRIM_NEG] = LINK_NEG,
    [PRIM_ABS] = LINK_ABS,
    [PRIM_EXP] = LINK_EXP,
    [PRIM_EXPM1] = LINK_EXPM1,
    [PRIM_LOG] = LINK_LOG,
    [PRIM_LOG1P] = LINK_LOG1P,
    [PRIM_SQRT] = LINK_SQRT,
    [PRIM_TANH] = LINK_TANH,
    [PRIM_SIGMOID] = LINK_SIGMOID,
    [PRIM_ERF] = LINK_ERF,
    [PRIM_SIN] = LINK_SIN,
    [PRIM_COS] = LINK_COS,
    [PRIM_FLOOR] = LINK_FLOOR,
    [PRIM_ROUND] = LINK_ROUND,
    [PRIM_ADD] = LINK_ADD,
    [PRIM_SUB] = LINK_SUB,
    [PRIM_MUL] = LINK_MUL,
    [PRIM_DIV] = LINK_DIV,
    [PRIM_REM] = LINK_REM,
    [PRIM_POW] = LINK_POW,
    [PRIM_MAXIMUM] = LINK_MAX,
    [PRIM_MINIMUM] = LINK_MIN,
    [PRIM_ATAN2] = LINK_ATAN2,
    [PRIM_EQUAL] = LINK_EQUAL,
    [PRIM_LESS] = LINK_LESS,
    [PRIM_LESS_EQUAL] = LINK_LESS_EQUAL,
    [PRIM_SUM] = LINK_SUM,
    [PRIM_MEAN] = LINK_SUM,
    [PRIM_PROD] = LINK_PRODUCT,
    [PRIM_REDUCE_MAX] = LINK_LARGEST,
    [PRIM_REDUCE_MIN] = LINK_SMALLEST,
};

static Term *formula(const Joint *joint, Term *const *x)
{
    const Node *node = joint->node;
    DType dtype = dtype_of(node->results[0]);
    Term *term;
    switch (node->op->primitive) {
    case PRIM_NOT: return negation(joint, x[0]);
    case PRIM_AND: return apply(joint, LINK_MUL, x[0], x[1]);
    case PRIM_OR: return apply(joint, LINK_MAX, x[0], x[1]);
    case PRIM_XOR: return negation(joint, apply(joint, LINK_EQUAL, x[0], x[1]));
    case PRIM_WHERE:
        term = apply(joint, LINK_KEEP_IF, x[1], x[0]);
        return apply(joint, LINK_MERGE, term, apply(joint, LINK_KEEP_UNLESS, x[2], x[0]));
    case PRIM_CAST: term = dtype == BOOL ? negation(joint, negation(joint, x[0])) : x[0]; break;
    case PRIM_POW: term = power(joint, x[0], x[1]); break;
    default: term = apply(joint, links[node->op->primitive], x[0], x[1]);
    }
    return add_rounding(joint->planner, joint->host, term, dtype);
}

/* A load converts any type to f32, so a cast to that may start a group. */
static bool can_fuse(const Node *node)
{
    Primitive primitive = node->op->primitive;
    DType from = dtype_of(node->operands[node->operand_count - 1]), to = dtype_of(node->results[0]);
    if (primitive == PRIM_CAST && to == F32)
        return true;
    if (!is_fusable(from) || !is_fusable(to))
        return false;
    switch (primitive) {
    case PRIM_NOT:
    case PRIM_AND:
    case PRIM_OR:
    case PRIM_XOR:
    case PRIM_WHERE:
    case PRIM_CAST:
    case PRIM_EQUAL: return true;
    default: return from != BOOL && links[primitive] != LINK_LOAD;
    }
}

bool plan_pointwise(Planner *planner, const Node *node)
{
    if (!can_fuse(node))
        return false;
    Joint joint = {.planner = planner, .node = node, .shape = shape_of(node->results[0])};
    find_open_operands(&joint);
    choose_host(&joint);
    Term *operands[MAX_OPERANDS] = {NULL};
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = operand_term(&joint, i);
    Term *term = formula(&joint, operands);
    if (joint.host->reduced && !term->source)
        term->per_unit |= leaves_in_order(joint.axes, joint.shape.count, row_major()).count <
                          leaves_of(joint.host->space).count;
    set_fused(planner, node->results[0], (Fused){joint.host, term, joint.axes});
    return true;
}

static uint32_t mask_of_axes(const Fused *fused, const Leaves *space, Ints axes)
{
    uint32_t mask = 0;
    for (int i = 0; i < axes.count; i++)
        mask |= leaves_mask(space, fused->axes[axes.items[i]]);
    return mask;
}

/* The operand must span the whole space, and all reductions of a group must be over the same leaves. */
static bool can_reduce(const Fused *fused, int rank, Ints axes)
{
    const Group *group = group_of(fused);
    Leaves space = leaves_of(group->space);
    return !group->head && group->terms.count <= MAX_GROUP_TERMS &&
           leaves_in_order(fused->axes, rank, row_major()).count == space.count &&
           (!group->reduced || leaves_mask(&space, group->reduced) == mask_of_axes(fused, &space, axes));
}

bool plan_reduction(Planner *planner, const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    if (dtype_widened(dtype_of(x)) != F32)
        return false;
    Ints axes = attr_ints(node, "axes");
    const Fused *fused = open_fused(planner, x);
    if (!fused && place_of(planner, x)->layout)
        fused = load_beside_others(planner, place_of(planner, x)->layout);
    if (!fused || !can_reduce(fused, rank_of(x), axes))
        fused = reload(planner, x);
    Fused result = {group_of(fused), fused->term, NEW_ARRAY(planner->arena, Axis *, rank_of(y))};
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
        Term *term = add_term(planner, result.group, links[node->op->primitive], fused->term, NULL);
        term->mean = node->op->primitive == PRIM_MEAN;
        result.term = add_rounding(planner, result.group, term, dtype_of(y));
        result.term->per_unit = true;
    }
    set_fused(planner, y, result);
    return true;
}
