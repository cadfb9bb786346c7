#include "runtime/plan/contraction.h"

#include "runtime/plan/constants.h"
#include "runtime/plan/group.h"
#include "runtime/plan/location.h"
#include "runtime/plan/narrow.h"

#include <string.h>

/* In memory and in the format's element type. If that takes a copy, the copy has the given order. */
static Layout operand_layout(Planner *planner, Value x, const ContractionFormat *format, Order order)
{
    if (format->dense)
        return dense_layout_of(planner, x);
    return dtype_of(x) == format->dtype ? layout_of(planner, x)
                                        : packed_layout_of(planner, x, format->dtype, order);
}

/* The same elements with an axis of size 1 at `at`. */
static Layout with_axis_of_one(Planner *planner, Layout layout, int at)
{
    int rank = layout.shape.count + 1;
    const Dim *old = layout_strides(planner, &layout);
    Dim *shape = NEW_ARRAY(planner->arena, Dim, rank), *strides = NEW_ARRAY(planner->arena, Dim, rank);
    for (int i = 0; i < rank; i++) {
        shape[i] = i == at ? planner->one : layout.shape.items[i - (i > at)];
        strides[i] = i == at ? planner->one : old[i - (i > at)];
    }
    return (Layout){layout.buffer, {shape, rank}, strides, layout.offset, row_major()};
}

static Layout with_rank(Planner *planner, Layout layout, int rank)
{
    while (layout.shape.count < rank)
        layout = with_axis_of_one(planner, layout, 0);
    return layout;
}

static bool has_one_batch_stride(Planner *planner, const Layout *layout)
{
    const Dim *strides = layout_strides(planner, layout);
    Dim next = NULL; /* the stride that the next axis outwards must have */
    for (int axis = layout->shape.count - 3; axis >= 0; axis--) {
        if (layout->shape.items[axis] == planner->one)
            continue;
        if (next && strides[axis] != next)
            return false;
        next = dim_mul(strides[axis], layout->shape.items[axis]);
    }
    return true;
}

/* Attention's [batch, heads, length, depth] comes from [batch, length, heads, depth], where no one stride
 * goes through the first two axes. Such an operand is stored with them outermost, and each matrix in its own
 * order. */
static Layout matrices_of(Planner *planner, Value x, const ContractionFormat *format)
{
    int rank = rank_of(x), depths[MAX_RANK];
    const Layout *own = location_of(planner, x)->layout;
    if (!format->one_batch_axis || rank < 4 || (own && has_one_batch_stride(planner, own)))
        return operand_layout(planner, x, format, row_major());
    order_depths(order_of(planner, x), rank, depths);
    for (int axis = 0; axis < rank - 2; axis++)
        depths[axis] = -1;
    return packed_layout_of(planner, x, format->dtype, order_by(depths, rank));
}

static void describe_matmul(Planner *planner, const Node *node, const ContractionFormat *format,
                            PendingContraction *pending)
{
    Layout x = pending->narrow_x.levels, weights = pending->narrow_weights.levels;
    x = x.buffer ? x : matrices_of(planner, node->operands[0], format);
    weights = weights.buffer ? weights : matrices_of(planner, node->operands[1], format);
    Layout *result = &pending->result;
    if (weights.shape.count == 1) {
        weights = with_axis_of_one(planner, weights, 1);
        *result = with_axis_of_one(planner, *result, result->shape.count);
    }
    if (x.shape.count == 1)
        *result = with_axis_of_one(planner, *result, result->shape.count - 1);
    pending->x = with_rank(planner, x, result->shape.count);
    pending->weights = with_rank(planner, weights, result->shape.count);
}

static void copy_ints(int64_t *to, const Node *node, const char *name)
{
    Ints ints = attr_ints(node, name);
    memcpy(to, ints.items, (size_t)ints.count * sizeof *to);
}

/* A value in a group can be stored in the best order at no cost. What is in memory is copied only where the
 * target says that the copy pays for itself. */
static Layout spatial_input(Planner *planner, Value x, const ContractionFormat *format, Order order)
{
    const Layout *own = location_of(planner, x)->layout;
    if (format->images_last)
        order = order_by((int[MAX_RANK]){1}, rank_of(x));
    bool reorders = !own || (format->reorders_x &&
                             layout_strides(planner, own)[order.axes[rank_of(x) - 1]] != planner->one);
    return reorders ? packed_layout_of(planner, x, format->dtype, order)
                    : operand_layout(planner, x, format, order);
}

static Layout with_channels_last(Planner *planner, const Layout *x)
{
    if (x->shape.items[1] == planner->one || layout_strides(planner, x)[1] == planner->one)
        return *x;
    return fused_store(planner, fused_load(planner, x), type_with(x->buffer->dtype, x->shape),
                       channels_last(x->shape.count));
}

static Layout conv_weights(Planner *planner, Value weights, const ContractionFormat *format)
{
    const Layout *own = location_of(planner, weights)->layout;
    if (format->turns_filters && !(own && own->buffer->kind == BUFFER_CONSTANT))
        return packed_layout_of(planner, weights, format->dtype,
                                order_by((int[MAX_RANK]){1}, rank_of(weights)));
    Layout layout = operand_layout(planner, weights, format, row_major());
    int depths[MAX_RANK] = {2, 1}; /* of the filters and the channels, behind the window's axes */
    Order order = order_by(depths, rank_of(weights));
    if (!format->filters_last || pack_constant(planner, &layout, order))
        return layout;
    return packed_layout_of(planner, weights, format->dtype, order);
}

static void describe_spatial(Planner *planner, const Node *node, const ContractionFormat *format,
                             PendingContraction *pending)
{
    Contraction *contraction = &pending->contraction;
    contraction->channels_last = format->channels_last;
    contraction->spatial = rank_of(node->operands[0]) - 2;
    copy_ints(contraction->strides, node, "strides");
    copy_ints(contraction->dilations, node, "dilations");
    pending->low = attr_dims(node, "low");
    if (contraction->primitive == PRIM_CONV) {
        contraction->groups = attr_int(node, "groups");
        copy_ints(contraction->input_dilations, node, "input_dilations");
        Layout levels = pending->narrow_weights.levels;
        pending->weights = levels.buffer ? levels : conv_weights(planner, node->operands[1], format);
    } else {
        copy_ints(contraction->window, node, "window");
    }
    const Layout *levels = &pending->narrow_x.levels;
    pending->x = levels->buffer ? with_channels_last(planner, levels)
                                : spatial_input(planner, node->operands[0], format, pending->result.order);
}

static bool fits_kernel_ir(const Node *node)
{
    int rank = rank_of(node->results[0]);
    switch (node->op->primitive) {
    case PRIM_MATMUL: return rank + 2 <= MAX_RANK; /* a vector gets another axis */
    case PRIM_CONV:
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM: return rank <= 2 + MAX_SPATIAL;
    default: return false;
    }
}

/* An integer product has an epilogue. Where that starts by making floats of the sums, it gives floats itself.
 */
static void adapt_to_integers(const Planner *planner, Value y, ContractionFormat *format, Support *support)
{
    const Location *location = location_of(planner, y);
    *support = SUPPORT_FUSED;
    format->channels_last = y->node->op->primitive == PRIM_CONV;
    if (location->is_cast_to_f32 && location->readers == 1 && !location->returned)
        format->dtype = F32;
}

bool plan_contraction(Planner *planner, const Node *node, Support support)
{
    if (!fits_kernel_ir(node))
        return false;
    Value y = node->results[0];
    bool is_matmul = node->op->primitive == PRIM_MATMUL;
    PendingContraction *pending = NEW(planner->arena, PendingContraction);
    *pending = (PendingContraction){{.primitive = node->op->primitive}, .name = node->op->name};
    find_narrow_operands(planner, node, &pending->narrow_x, &pending->narrow_weights);
    bool is_integer = pending->narrow_x.levels.buffer;
    if (support == SUPPORT_DENSE && !is_integer)
        return false;
    ContractionFormat format = planner->target->format(planner->target, node);
    if (is_integer)
        adapt_to_integers(planner, y, &format, &support);
    if (format.follows_x && order_of(planner, node->operands[0]).axes[rank_of(y) - 1] == rank_of(y) - 1)
        format.channels_last = false;
    Order order = format.channels_last ? channels_last(rank_of(y)) : row_major();
    Layout result = pending->result = layout_new(planner, format.dtype, shape_of(y), order);
    (is_matmul ? describe_matmul : describe_spatial)(planner, node, &format, pending);

    FusedValue fused = *fused_load(planner, &result);
    fused.operation->opcode = OP_CONTRACTION;
    fused.group->contraction = pending;
    pending->operation = fused.operation;
    if (is_matmul ? rank_of(node->operands[1]) > 1 : format.channels_last)
        pending->columns = fused.axes[is_matmul ? rank_of(y) - 1 : 1];
    if (!is_integer || dtype_of(y) != I32)
        fused.operation = add_cast(planner, fused.group, fused.operation, dtype_of(y));
    if (support == SUPPORT_FUSED) {
        set_fused(planner, y, fused);
    } else {
        group_close(planner, fused.group);
        set_layout(planner, y, result);
    }
    return true;
}
