#include "runtime/plan/narrow.h"

#include <math.h>

enum { MOST_SCALED_TERMS = 1 << 15 }; /* of 255 * 255 each, whose sum i32 still holds */

static bool is_eight_bits(DType dtype)
{
    return dtype == I8 || dtype == U8;
}

static bool is_level_type(DType dtype)
{
    return is_eight_bits(dtype) || dtype_is_packed(dtype) || dtype_widened(dtype) != dtype;
}

/* The operand whose elements a node widens or moves, or NULL if it is no such node. */
static Value widened_operand(const Node *node)
{
    Primitive primitive = node->op->primitive;
    if (primitive != PRIM_CAST && primitive != PRIM_SUB && primitive != PRIM_MUL &&
        primitive != PRIM_RESHAPE && primitive != PRIM_TRANSPOSE)
        return NULL;
    bool is_second = primitive == PRIM_MUL && !type_same(node->operands[0]->type, node->results[0]->type);
    return node->operands[is_second];
}

static bool is_narrow_constant(const Planner *planner, Value value)
{
    const Layout *given = location_of(planner, value)->layout;
    return is_level_type(dtype_of(value)) &&
           (value->node->op->primitive == PRIM_CONST || (given && given->buffer->kind == BUFFER_CONSTANT));
}

/* Weights of fewer bits than this are narrow for the node. It is 0 if the node takes no narrow weights. */
static int bits_of_wide_weights(const Planner *planner, const Node *node)
{
    Primitive primitive = node->op->primitive;
    if ((primitive != PRIM_MATMUL && primitive != PRIM_CONV) || planner->fallbacks[node->id])
        return 0;
    ContractionFormat format = planner->target->format(planner->target, node);
    return format.narrow_weights ? dtype_bits(format.dtype) : 0;
}

static Value under_views(Value value)
{
    while (value->node->op->primitive == PRIM_RESHAPE || value->node->op->primitive == PRIM_TRANSPOSE)
        value = value->node->operands[0];
    return value;
}

/* Zeros and scales that are just cast from a narrow constant are read as they lie too. As f32 they would be
 * half as large as 4-bit weights in blocks of 32. */
static void mark_narrow_table(Planner *planner, const Node *node, Value levels)
{
    if (node->op->primitive != PRIM_SUB && node->op->primitive != PRIM_MUL)
        return;
    Value table = node->operands[node->operands[0] == levels];
    const Node *maker = under_views(table)->node;
    if (maker->op->primitive == PRIM_CAST && is_narrow_constant(planner, under_views(maker->operands[0])))
        location_of(planner, table)->widening_readers++;
}

void mark_widened_weights(Planner *planner, Nodes nodes)
{
    int *level_bits = NEW_ARRAY(planner->arena, int, planner->graph->value_count); /* or 0 for no levels */
    for (int i = 0; i < nodes.count; i++) {
        Value y = nodes.items[i]->results[0], x = widened_operand(nodes.items[i]);
        level_bits[y->id] = x                                ? level_bits[x->id]
                            : is_narrow_constant(planner, y) ? dtype_bits(dtype_of(y))
                                                             : 0;
    }
    for (int i = nodes.count - 1; i >= 0; i--) {
        const Node *node = nodes.items[i];
        int wide_bits = bits_of_wide_weights(planner, node);
        Value x = wide_bits && level_bits[node->operands[1]->id] < wide_bits ? node->operands[1]
                  : is_widened_weight(planner, node->results[0])             ? widened_operand(node)
                                                                             : NULL;
        if (x && level_bits[x->id]) {
            location_of(planner, x)->widening_readers++;
            mark_narrow_table(planner, node, x);
        }
    }
}

/* A value as (levels - zero) * scale, where each of the three is a load of its group. */
typedef struct Widening {
    Planner *planner;
    Value value;
    const FusedValue *fused;
    Operation *levels, *zero, *scale; /* the last two may be NULL */
    bool rounds;                      /* to f16 or bf16 on the way, which the contraction leaves out */
} Widening;

static bool is_op(const Operation *operation, Primitive primitive)
{
    return operation->opcode == OP_POINTWISE && operation->primitive == primitive;
}

/* A load, maybe under a cast that keeps its numbers; or else NULL. */
static Operation *load_under(Operation *operation)
{
    if (is_op(operation, PRIM_CAST)) {
        DType from = operation->operands[0]->dtype, to = operation->dtype;
        bool keeps = dtype_is_float(from) ? to == F32 : dtype_is_float(to) || to == I32;
        operation = keeps && is_level_type(from) ? operation->operands[0] : operation;
    }
    return operation->opcode == OP_LOAD ? operation : NULL;
}

static bool find_centred(Widening *widening, Operation *operation)
{
    widening->zero = NULL;
    if (is_op(operation, PRIM_SUB) && !is_eight_bits(operation->dtype)) {
        widening->zero = load_under(operation->operands[1]);
        operation = widening->zero ? operation->operands[0] : operation;
    }
    widening->levels = load_under(operation);
    return widening->levels && is_level_type(widening->levels->dtype) &&
           !(widening->zero && dtype_is_float(widening->levels->dtype));
}

static bool find_widening(Planner *planner, Value value, Widening *widening)
{
    const Location *location = location_of(planner, value);
    *widening = (Widening){planner, value, .fused = location->fused};
    if (location->layout && is_level_type(dtype_of(value)))
        widening->fused = fused_load(planner, location->layout);
    if (!widening->fused)
        return false;
    Operation *operation = widening->fused->operation;
    for (; is_op(operation, PRIM_CAST) && dtype_is_float(operation->dtype) &&
           dtype_is_float(operation->operands[0]->dtype);
         operation = operation->operands[0])
        widening->rounds |= operation->dtype != F32;
    widening->rounds |= dtype_widened(operation->dtype) != operation->dtype;
    if (!is_op(operation, PRIM_MUL) || !dtype_is_float(operation->dtype))
        return find_centred(widening, operation);
    for (int side = 0; side < 2; side++) {
        widening->scale = load_under(operation->operands[!side]);
        /* Of an f16 and an integer, the f16 is the scale, whichever comes first. */
        if (widening->scale && find_centred(widening, operation->operands[side]) &&
            (dtype_is_float(widening->scale->dtype) || !dtype_is_float(widening->levels->dtype)))
            return true;
    }
    return false;
}

static bool view_levels(const Widening *widening, Layout *view)
{
    FusedValue loaded = {widening->fused->group, widening->levels, widening->fused->axes};
    return fused_as_view(widening->planner, &loaded,
                         type_with(widening->levels->dtype, shape_of(widening->value)), view);
}

/* How a load walks along one axis of the value: it moves by `stride` after each `run` of elements. */
typedef struct Steps {
    Dim stride, run;
} Steps;

static bool steps_along(const Widening *widening, const Operation *load, int axis, Steps *steps)
{
    Planner *planner = widening->planner;
    Leaves space = leaves_of(group_of(widening->fused)->space),
           leaves = leaves_of(widening->fused->axes[axis]);
    Dim strides[MAX_RANK], next = NULL;
    leaf_strides(planner, load->source, &space, strides);
    *steps = (Steps){planner->zero, planner->one};
    for (int i = leaves.count - 1; i >= 0; i--) {
        Dim stride = strides[leaves_find(&space, leaves.items[i])], size = leaves.items[i]->size;
        if (next && stride != next)
            return false;
        if (!next && stride == planner->zero) {
            steps->run = dim_mul(steps->run, size);
            continue;
        }
        steps->stride = next ? steps->stride : stride;
        next = dim_mul(stride, size);
    }
    return true;
}

/* The axes of an operand: the one of the result's columns, and one whose terms may come in blocks. */
typedef struct Roles {
    int columns, terms; /* or -1 */
} Roles;

static Layout layout_over(Planner *planner, const Operation *load, Dims shape, const Dim *strides)
{
    const Layout *source = &load->source->layout;
    return (Layout){source->buffer,
                    {COPY_ARRAY(planner->arena, Dim, shape.items, shape.count), shape.count},
                    COPY_ARRAY(planner->arena, Dim, strides, shape.count),
                    source->offset,
                    row_major()};
}

/* A zero or a scale as [blocks, columns]. It must not vary along any other axis. */
static bool find_table(const Widening *widening, const Operation *load, Roles roles, Layout *table,
                       int64_t *block)
{
    Planner *planner = widening->planner;
    Dim shape[] = {planner->one, planner->one}, strides[] = {planner->zero, planner->zero};
    for (int axis = 0; load && axis < rank_of(widening->value); axis++) {
        Steps steps;
        int64_t run;
        if (!steps_along(widening, load, axis, &steps))
            return false;
        if (steps.stride == planner->zero)
            continue;
        bool is_columns = axis == roles.columns;
        if (!dim_as_int(steps.run, &run) ||
            (is_columns ? run != 1 : axis != roles.terms || run % BLOCK_GRANULE || (*block && *block != run)))
            return false;
        *block = is_columns ? *block : run;
        shape[is_columns] = dim_floordiv_int(dim_of(widening->value, axis), run);
        strides[is_columns] = steps.stride;
    }
    if (load)
        *table = layout_over(planner, load, (Dims){shape, 2}, strides);
    return true;
}

static bool find_tables(const Widening *widening, Roles roles, NarrowOperand *operand)
{
    return view_levels(widening, &operand->levels) &&
           find_table(widening, widening->zero, roles, &operand->zero, &operand->block) &&
           find_table(widening, widening->scale, roles, &operand->scale, &operand->block);
}

static bool is_fixed(Planner *planner, const Layout *layout)
{
    if (!layout->buffer)
        return true;
    const Dim *strides = layout_strides(planner, layout);
    bool fixed = layout->buffer->kind == BUFFER_CONSTANT && dim_is_constant(layout->offset);
    for (int i = 0; i < layout->shape.count; i++)
        fixed &= dim_is_constant(layout->shape.items[i]) && layout->shape.items[i] != planner->zero &&
                 dim_is_constant(strides[i]);
    return fixed;
}

static bool are_constant_weights(Planner *planner, const Node *node, const NarrowOperand *weights)
{
    for (int axis = 0; node->op->primitive == PRIM_MATMUL && axis < weights->levels.shape.count - 2; axis++)
        if (weights->levels.shape.items[axis] != planner->one)
            return false;
    return is_fixed(planner, &weights->levels) && is_fixed(planner, &weights->zero) &&
           is_fixed(planner, &weights->scale);
}

/* Whether each zero is a level itself. Folding has often made floats of them. */
static bool has_whole_zeros(const NarrowOperand *operand)
{
    const PendingBuffer *zeros = operand->zero.buffer;
    DType levels = operand->levels.buffer->dtype;
    if (!zeros || zeros->dtype == levels ||
        (zeros->cast_from && *zeros->cast_from == levels && (zeros->dtype == F32 || zeros->dtype == I32)))
        return true;
    double low = (double)scalar_lowest(levels).i, high = (double)scalar_highest(levels).i;
    for (size_t i = 0; i < zeros->bytes.size / dtype_size(zeros->dtype); i++) {
        double zero =
            scalar_cast(scalar_load(zeros->dtype, zeros->bytes.data, (int64_t)i), zeros->dtype, F64).f;
        if (!(zero >= low && zero <= high) || zero != floor(zero))
            return false;
    }
    return zeros->kind == BUFFER_CONSTANT && !dtype_is_packed(zeros->dtype);
}

/* The sum of a float product must not wrap, and only convs without gaps in their input gain. */
static bool suits_integers(const Node *node)
{
    Value weights = node->operands[1];
    bool is_conv = node->op->primitive == PRIM_CONV;
    Dim terms = is_conv ? dim_product(node->graph->pool, dims_between(weights, 1, rank_of(weights)))
                        : dim_of(weights, -2);
    int64_t count;
    bool suits = dim_as_int(terms, &count) && count <= MOST_SCALED_TERMS;
    for (int i = 0; is_conv && i < rank_of(weights) - 2; i++)
        suits &= attr_ints(node, "input_dilations").items[i] == 1;
    return suits || dtype_of(weights) == I32;
}

/* The scale of the element at offset e of the levels must be at e / block. */
static bool find_block_scales(const Widening *widening, int64_t block, NarrowOperand *x)
{
    Planner *planner = widening->planner;
    if (widening->zero || !widening->scale || widening->scale->dtype != F32 ||
        widening->levels->dtype != I8 || !view_levels(widening, &x->levels) ||
        !layout_is_packed(planner, &x->levels, row_major()))
        return false;
    int last = rank_of(widening->value) - 1;
    const Dim *strides = layout_strides(planner, &x->levels);
    for (int axis = 0; axis <= last; axis++) {
        Steps steps;
        if (x->levels.shape.items[axis] != planner->one &&
            (!steps_along(widening, widening->scale, axis, &steps) ||
             !dim_is(steps.run, axis == last ? block : 1) ||
             dim_mul_int(steps.stride, axis == last ? 1 : block) != strides[axis]))
            return false;
    }
    Dim count = dim_floordiv_int(element_count(widening->value), block);
    x->scale = layout_over(planner, widening->scale, DIMS(count), &planner->one);
    x->block = block;
    return true;
}

static bool find_integer_x(Planner *planner, const Node *node, const NarrowOperand *weights, NarrowOperand *x)
{
    Widening widening;
    if (!find_widening(planner, node->operands[0], &widening) || widening.rounds || !has_whole_zeros(weights))
        return false;
    DType levels = weights->levels.buffer->dtype;
    if (dtype_is_packed(levels))
        return weights->block && weights->block <= MOST_SCALED_TERMS &&
               find_block_scales(&widening, weights->block, x);
    return is_eight_bits(levels) && is_eight_bits(widening.levels->dtype) && !weights->block &&
           suits_integers(node) && find_tables(&widening, (Roles){-1, -1}, x) && has_whole_zeros(x);
}

void find_narrow_operands(Planner *planner, const Node *contraction, NarrowOperand *x, NarrowOperand *weights)
{
    *x = *weights = (NarrowOperand){0};
    int wide_bits = bits_of_wide_weights(planner, contraction);
    if (!wide_bits)
        return;
    Value w = contraction->operands[1];
    Roles roles =
        contraction->op->primitive == PRIM_CONV ? (Roles){0, -1} : (Roles){rank_of(w) - 1, rank_of(w) - 2};
    Widening widening;
    NarrowOperand found_x = {0}, found_weights = {0};
    if (!find_widening(planner, w, &widening) || dtype_bits(widening.levels->dtype) >= wide_bits ||
        !find_tables(&widening, roles, &found_weights))
        return;
    bool wide_x = planner->target->format(planner->target, contraction).wide_x;
    bool is_integer = !wide_x && find_integer_x(planner, contraction, &found_weights, &found_x);
    if (dtype_of(w) == I32 && !wide_x ? !is_integer
                                      : !are_constant_weights(planner, contraction, &found_weights))
        return;
    *weights = found_weights;
    if (is_integer)
        *x = found_x;
}
