#include "frontend/dynamic/stretch.h"

#include "frontend/dynamic/patterns.h"
#include "ir/build/rewrite.h"
#include "ir/slice.h"

/* That `x` shall have `dim` on `axis`. */
typedef struct Demand {
    Thaw *thaw;
    Value x;
    int axis;
    Dim dim;
    int depth;
} Demand;

/* What a value has been stretched to, so that the layers of a model share one mask. */
typedef struct Stretched {
    const struct Stretched *next;
    int axis;
    Dim dim;
    Value value;
} Stretched;

static Value stretch(Demand demand);

bool is_frozen_at(Thaw *thaw, Value x, int axis, Dim dim)
{
    return axis >= 0 && axis < rank_of(x) && is_freed(&thaw->frozen, dim) &&
           dim_is(dim_of(x, axis), frozen_size(&thaw->frozen, dim));
}

static Value pass_on(Demand demand, Value x, int axis)
{
    if (!is_frozen_at(demand.thaw, x, axis, demand.dim))
        return NULL;
    return stretch((Demand){demand.thaw, x, axis, demand.dim, demand.depth + 1});
}

static Dims demanded_shape(Demand demand)
{
    return dims_replace(demand.x->graph, shape_of(demand.x), demand.axis, demand.dim);
}

static void note_constant(Demand demand, const char *how)
{
    Arena *arena = demand.thaw->arena;
    thaw_note(demand.thaw, demand.x->name, "%s %s %s", type_string(arena, demand.x->type), how,
              type_string(arena, type_with(dtype_of(demand.x), demanded_shape(demand))));
}

static void note_obstacle(Thaw *thaw, Value x)
{
    if (x->name && !(thaw->obstacle && x->node->op->primitive != PRIM_CONST))
        thaw->obstacle =
            arena_format(thaw->arena, "the constant '%s' of type %s was baked for the frozen size", x->name,
                         type_string(thaw->arena, x->type));
}

static Value stretch_constant(Demand demand)
{
    Thaw *thaw = demand.thaw;
    Value x = demand.x, result = repeated_to(thaw, x, demand.axis, demand.dim);
    const char *how = "is repeated to";
    if (!result && (result = counted_to(thaw, x, demand.axis, demand.dim)))
        how = "counts on to";
    if (!result && (result = triangle_formula(thaw, x))) {
        result = pass_on(demand, result, demand.axis);
        how = "is a triangle, and grows to";
    }
    if (result)
        note_constant(demand, how);
    else
        note_obstacle(thaw, x);
    return result;
}

static Value rebuilt(Value x, const Value *operands)
{
    return node_substitute(x->graph, x->node, operands, NULL, NULL).items[x->index];
}

/* The same op, with the demand on one axis of one operand. */
static Value through_operand(Demand demand, int operand, int axis)
{
    const Node *node = demand.x->node;
    Value *operands = COPY_ARRAY(demand.thaw->arena, Value, node->operands, node->operand_count);
    operands[operand] = pass_on(demand, operands[operand], axis);
    return operands[operand] ? rebuilt(demand.x, operands) : NULL;
}

/* The 7 of an index `rows * 7 + columns` into an axis whose rows were frozen at 7. */
static bool is_stride(Thaw *thaw, const Node *node, Value operand)
{
    Floats known;
    return node->op->primitive == PRIM_MUL && rank_of(operand) == 0 && known_floats(operand, &known) &&
           is_frozen_stride(thaw, known.items[0]);
}

/* Most ops line up the axes of their operands and their result from the end, as broadcasting does. */
static Value through_aligned(Demand demand)
{
    const Node *node = demand.x->node;
    Value *operands = COPY_ARRAY(demand.thaw->arena, Value, node->operands, node->operand_count);
    bool found = false;
    for (int i = 0; i < node->operand_count; i++) {
        int axis = operands[i] ? demand.axis + rank_of(operands[i]) - rank_of(demand.x) : -1;
        if (axis < 0 && is_stride(demand.thaw, node, operands[i]))
            operands[i] = DimLike(operands[i], demand.thaw->stride);
        if (axis < 0 || !is_frozen_at(demand.thaw, operands[i], axis, demand.dim))
            continue;
        operands[i] = pass_on(demand, operands[i], axis);
        if (!operands[i])
            return NULL;
        found = true;
    }
    return found ? rebuilt(demand.x, operands) : NULL;
}

static int64_t frozen_elements_before(Thaw *thaw, Value x, int axis)
{
    return frozen_size(&thaw->frozen, dim_product(x->graph->pool, dims_between(x, 0, axis)));
}

/* The axis is one of the first operand in a row of reshapes that has it at the same place. */
static Value through_reshapes(Demand demand)
{
    Thaw *thaw = demand.thaw;
    int64_t place = frozen_elements_before(thaw, demand.x, demand.axis);
    for (Value x = demand.x; x->node->op->only_reshapes;) {
        x = x->node->operands[0];
        for (int axis = 0; axis < rank_of(x); axis++) {
            if (!is_frozen_at(thaw, x, axis, demand.dim) || frozen_elements_before(thaw, x, axis) != place)
                continue;
            Value stretched = pass_on(demand, x, axis);
            return stretched ? Reshape(stretched, demanded_shape(demand)) : NULL;
        }
    }
    return NULL;
}

static Value through_expand(Demand demand)
{
    Value x = demand.x->node->operands[0];
    int axis = demand.axis + rank_of(x) - rank_of(demand.x);
    if (axis >= 0 && !dim_is(dim_of(x, axis), 1))
        x = pass_on(demand, x, axis);
    else if (demand.x->name)
        note_constant(demand, "is expanded to");
    return x ? Expand(x, demanded_shape(demand)) : NULL;
}

/* A slice that takes a part of the axis gets another end. One that takes it all passes the demand on. */
static Value through_slice(Demand demand)
{
    Thaw *thaw = demand.thaw;
    Value x = demand.x->node->operands[0];
    SliceWindow windows[MAX_RANK];
    slice_windows(demand.x->node, windows);
    int64_t start;
    if (dim_of(x, demand.axis) == dim_of(demand.x, demand.axis))
        x = pass_on(demand, x, demand.axis);
    else if (dim_as_int(windows[demand.axis].start, &start))
        windows[demand.axis].start = thawed_offset(thaw, start, demand.dim);
    Dims shape = demanded_shape(demand);
    for (int axis = 0; x && axis < shape.count; axis++) {
        if (windows[axis].step < 0)
            return NULL;
        if (dim_of(x, axis) == shape.items[axis])
            continue;
        Dim last =
            dim_add(windows[axis].start, dim_mul_int(dim_add_int(shape.items[axis], -1), windows[axis].step));
        if (axis == demand.axis) {
            require(x->graph, pred_lt(last, dim_of(x, axis)),
                    "a slice that was freed must lie within its axis");
            note_constant(demand, "is sliced to");
        }
        x = Slice(x, axis, windows[axis].start, dim_add_int(last, 1), windows[axis].step);
    }
    return x;
}

static Value through_gather(Demand demand)
{
    const Node *node = demand.x->node;
    int gathered = (int)attr_int(node, "axis"), index_rank = rank_of(node->operands[1]);
    if (demand.axis < gathered)
        return through_operand(demand, 0, demand.axis);
    if (demand.axis < gathered + index_rank)
        return through_operand(demand, 1, demand.axis - gathered);
    return through_operand(demand, 0, demand.axis - index_rank + 1);
}

static Value through_matmul(Demand demand)
{
    int from_end = rank_of(demand.x) - demand.axis, operand = from_end == 1;
    if (from_end > 2)
        return through_aligned(demand);
    return through_operand(demand, operand, rank_of(demand.x->node->operands[operand]) - from_end);
}

static Value through_node(Demand demand)
{
    const Node *node = demand.x->node;
    if (node->op->only_reshapes)
        return through_reshapes(demand);
    switch (node->op->primitive) {
    case PRIM_IOTA: note_constant(demand, "counts on to"); return Iota(node->graph, demand.dim);
    case PRIM_INPUT:
        demand.thaw->obstacle =
            arena_format(demand.thaw->arena,
                         "the input '%s' still has that size fixed; give it --dynamic too", demand.x->name);
        return NULL;
    case PRIM_EXPAND: return through_expand(demand);
    case PRIM_SLICE: return through_slice(demand);
    case PRIM_TRANSPOSE: return through_operand(demand, 0, (int)attr_ints(node, "perm").items[demand.axis]);
    case PRIM_GATHER: return through_gather(demand);
    case PRIM_GATHER_ND:
        return demand.axis < rank_of(node->operands[1]) - 1 ? through_operand(demand, 1, demand.axis) : NULL;
    case PRIM_MATMUL: return through_matmul(demand);
    case PRIM_SCATTER_ND:
    case PRIM_IF:
    case PRIM_LOOP: return NULL;
    default: return through_aligned(demand);
    }
}

/* An axis that joins a batch of 1 with something else, such as batch * heads, is repeated for each item. */
static Value tile_over_batch(Demand demand)
{
    Thaw *thaw = demand.thaw;
    const Dims *factors = map_get(&thaw->latest_merge, demand.dim);
    Value x = demand.x;
    if (!factors || frozen_size(&thaw->frozen, factors->items[0]) != 1 || rank_of(x) == MAX_RANK)
        return NULL;
    Dim each = dim_product(x->graph->pool, (Dims){factors->items + 1, factors->count - 1});
    if (!dim_is_constant(each))
        x = stretch((Demand){thaw, x, demand.axis, each, demand.depth + 1});
    if (!x)
        return NULL;
    note_constant(demand, "is repeated to");
    x = InsertAxis(x, demand.axis);
    return Reshape(Expand(x, dims_replace(x->graph, shape_of(x), demand.axis, factors->items[0])),
                   demanded_shape(demand));
}

static Value meet(Demand demand)
{
    Value x = demand.x;
    if (dim_is(dim_of(x, demand.axis), 1)) {
        note_constant(demand, "is repeated to");
        return Expand(x, demanded_shape(demand));
    }
    Value result = tile_over_batch(demand);
    if (result)
        return result;
    result = through_node(demand);
    if (result && !facts_equal(x->graph->facts, dim_of(result, demand.axis), demand.dim))
        result = NULL;
    return !result && x->known.bytes ? stretch_constant(demand) : result;
}

static Value stretch(Demand demand)
{
    Thaw *thaw = demand.thaw;
    const Stretched *earlier = map_get(&thaw->stretched, demand.x);
    for (const Stretched *at = earlier; at; at = at->next)
        if (at->axis == demand.axis && at->dim == demand.dim)
            return at->value;
    if (demand.depth > MAX_NESTING)
        return NULL;
    Stretched done = {earlier, demand.axis, demand.dim, meet(demand)};
    map_put(thaw->arena, &thaw->stretched, demand.x, COPY_ARRAY(thaw->arena, Stretched, &done, 1));
    return done.value;
}

Value thaw_stretch(Thaw *thaw, Value x, int axis, Dim dim)
{
    /* The values of a body may be freed before the import ends, so they are remembered for one call only. */
    Map outer = thaw->stretched;
    if (x->graph != thaw->graph)
        thaw->stretched = (Map){0};
    Value result = stretch((Demand){thaw, x, axis, dim, 0});
    if (x->graph != thaw->graph)
        thaw->stretched = outer;
    return result;
}
