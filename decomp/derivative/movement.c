#include "decomp/derivative/movement.h"

#include "decomp/derivative/pointwise.h"
#include "ir/slice.h"

Dims list_attr(const Node *node, const char *name)
{
    return attr_convert(builder_arena(node->graph), node->graph->pool, node_attr(node, name), ATTR_DIMS).dims;
}

/* From the first of them to the last. */
static Dim distance_across(Dim count, Dim stride)
{
    return dim_mul(dim_max(dim_add_int(count, -1), dim_like(count, 0)), stride);
}

Dim spread_extent(Dim count, Dim stride)
{
    return dim_add(count, distance_across(count, dim_add_int(stride, -1)));
}

Value pad_with_zeros(Value x, Dims low, Dims high, Dims interior)
{
    return Op("pad", VALUES(x, Like(x, 0)),
              ATTRS(A_DIMS("low", low), A_DIMS("high", high), A_DIMS("interior", interior)));
}

static Value zeros_shaped(Value like, Dims shape)
{
    return Full(like->graph, dtype_of(like), shape, 0);
}

Value derive_reshape(const Backward *back)
{
    return Reshape(back->g, shape_of(back->a));
}

Value derive_transpose(const Backward *back)
{
    Ints perm = attr_ints(back->node, "perm");
    int64_t inverse[MAX_RANK];
    for (int i = 0; i < perm.count; i++)
        inverse[perm.items[i]] = i;
    return Transpose(back->g, (Ints){inverse, perm.count});
}

Value derive_expand(const Backward *back)
{
    return sum_to_shape(back->g, shape_of(back->a));
}

/* A step that takes one element at most leaves no gaps, and may be longer than pad allows. */
static Dim stride_of(Graph *graph, int64_t step, Dim count)
{
    int64_t length = step < 0 ? -step : step;
    bool single =
        length >= MAX_TENSOR_BYTES || facts_prove(graph->facts, pred_le(count, dim_const(graph, 1)));
    return dim_const(graph, single ? 1 : length);
}

/* Zeros go where the slice skipped elements. */
Value derive_slice(const Backward *back)
{
    SliceWindow windows[MAX_RANK];
    slice_windows(back->node, windows);
    Dim low[MAX_RANK], high[MAX_RANK], interior[MAX_RANK];
    Value g = back->g;
    int rank = rank_of(g);
    for (int axis = 0; axis < rank; axis++) {
        Dim count = dim_of(back->y, axis), stride = stride_of(back->graph, windows[axis].step, count);
        low[axis] = windows[axis].start;
        if (windows[axis].step < 0) {
            low[axis] = dim_sub(low[axis], distance_across(count, stride));
            g = Flip(g, axis);
        }
        high[axis] = dim_sub(dim_sub(dim_of(back->a, axis), low[axis]), spread_extent(count, stride));
        interior[axis] = dim_add_int(stride, -1);
    }
    return pad_with_zeros(g, (Dims){low, rank}, (Dims){high, rank}, (Dims){interior, rank});
}

Value derive_concat(const Backward *back)
{
    int axis = (int)attr_int(back->node, "axis");
    return Slice(back->g, axis, back->offset,
                 dim_add(back->offset, dim_of(back->node->operands[back->operand], axis)), 1);
}

/* The fill gets the sum over the places that it filled. */
static Value derive_fill(const Backward *back)
{
    Value nowhere = Full(back->graph, BOOL, shape_of(back->a), 0);
    Value filled =
        Op("pad", VALUES(nowhere, Like(nowhere, 1)), (Attrs){back->node->attrs, back->node->op->attr_count});
    return Sum(OrZero(filled, back->g), ints_range(back->graph, 0, rank_of(back->g)), false);
}

/* The opposite padding, and then a stride over the interior one. */
Value derive_pad(const Backward *back)
{
    if (back->operand == 1)
        return derive_fill(back);
    Dims low = list_attr(back->node, "low"), high = list_attr(back->node, "high");
    Ints interior = attr_ints(back->node, "interior");
    Dim before[MAX_RANK], after[MAX_RANK];
    for (int axis = 0; axis < low.count; axis++) {
        before[axis] = dim_neg(low.items[axis]);
        after[axis] = dim_neg(high.items[axis]);
    }
    Value g = Pad(back->g, Like(back->g, 0), (Dims){before, low.count}, (Dims){after, low.count});
    for (int axis = 0; axis < interior.count; axis++)
        if (interior.items[axis] > 0)
            g = Slice(g, axis, dim_const(back->graph, 0), dim_of(g, axis), interior.items[axis] + 1);
    return g;
}

/* scatter_nd indexes the leading axes, so the index's axes go to the front, and come back as one. */
Value scatter_gathered(Value g, Value index, int axis, Dims shape)
{
    for (int i = 0; i < rank_of(index); i++)
        g = MoveAxis(g, axis + i, i);
    Dims moved = dims_join(g->graph, DIMS(shape.items[axis]), dims_between(g, rank_of(index), rank_of(g)));
    return MoveAxis(ScatterNd(zeros_shaped(g, moved), InsertAxis(index, -1), g, "add"), 0, axis);
}

Value derive_gather(const Backward *back)
{
    return scatter_gathered(back->g, back->b, (int)attr_int(back->node, "axis"), shape_of(back->a));
}

/* scatter_nd has no batch axes, so their positions become the first coordinates. */
Value derive_gather_nd(const Backward *back)
{
    int batch_dims = (int)attr_int(back->node, "batch_dims"), rank = rank_of(back->b);
    Value index = back->b;
    if (batch_dims > 0) {
        Dims column = dims_replace(back->graph, shape_of(index), rank - 1, dim_const(back->graph, 1));
        Value parts[MAX_RANK + 1];
        for (int axis = 0; axis < batch_dims; axis++)
            parts[axis] = Expand(Positions(index, axis), column);
        parts[batch_dims] = Cast(index, I64);
        index = Concat((Values){parts, batch_dims + 1}, rank - 1);
    }
    return ScatterNd(zeros_shaped(back->g, shape_of(back->a)), index, back->g, "add");
}

/* The helpers below are for y = scatter_nd(a, index = b, updates). */
static Value updates_of(const Backward *back)
{
    return back->node->operands[2];
}

static Value at_updates(const Backward *back, Value x)
{
    return Reshape(GatherNd(x, back->b, 0), shape_of(updates_of(back)));
}

/* Of several updates to one place only the last counts; scattering their numbers shows which that is. */
static Value derive_overwrite(const Backward *back)
{
    if (back->operand == 0)
        return ScatterNd(back->g, back->b, zeros_shaped(back->g, shape_of(updates_of(back))), "none");
    Value numbers = Numbered(back->graph, shape_of(updates_of(back)));
    Value last = ScatterNd(zeros_shaped(numbers, shape_of(back->a)), back->b, numbers, "none");
    return OrZero(Equal(at_updates(back, last), numbers), at_updates(back, back->g));
}

/* As for `prod`: the product of the other factors. */
static Value derive_scattered_product(const Backward *back)
{
    Value updates = updates_of(back);
    if (back->operand == 0)
        return ScatterNd(back->g, back->b, updates, "mul");
    Value factors = WithoutZeros(updates), zero = Cast(IsZero(updates), I64);
    Value zeros = ScatterNd(zeros_shaped(zero, shape_of(back->a)), back->b, zero, "add");
    Value product = ScatterNd(Mul(back->g, back->a), back->b, factors, "mul");
    return OrZero(Equal(at_updates(back, zeros), zero), Div(at_updates(back, product), factors));
}

/* Ties share the gradient equally. */
static Value derive_scattered_extremum(const Backward *back)
{
    DType wide = dtype_widened(dtype_of(back->a));
    Value kept = Equal(back->a, back->y), written = Equal(updates_of(back), at_updates(back, back->y));
    Value winners = ScatterNd(Cast(kept, wide), back->b, Cast(written, wide), "add");
    Value share = Cast(Div(Widened(back->g), winners), dtype_of(back->a));
    return back->operand == 0 ? OrZero(kept, share) : OrZero(written, at_updates(back, share));
}

Value derive_scatter_nd(const Backward *back)
{
    enum { OVERWRITE, ADD, MULTIPLY };
    switch (attr_choice(back->node, "reduction", CHOICES("none", "add", "mul", "max", "min"))) {
    case OVERWRITE: return derive_overwrite(back);
    case ADD: return back->operand == 0 ? back->g : at_updates(back, back->g);
    case MULTIPLY: return derive_scattered_product(back);
    default: return derive_scattered_extremum(back);
    }
}
