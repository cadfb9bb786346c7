/* Paddle's ops that pad, mask and rearrange. */
#include "frontend/paddle/image.h"

static Value map_flip(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    Ints axes = paddle_ints(node, "axis");
    for (int i = 0; i < axes.count; i++)
        x = Flip(x, normal_axis(node->graph, axes.items[i], rank_of(x)));
    return x;
}

/* Element i comes from (i - shift) mod size. */
static Value rolled(Value x, int axis, Value shift)
{
    Dim size = dim_of(x, axis), one = dim_like(size, 1);
    Value from = Sub(Iota(x->graph, size), shift);
    return Gather(x, FloorMod(from, DimScalar(x->graph, dim_max(size, one))), axis);
}

static Value map_roll(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    Ints axes = paddle_ints(node, "axis");
    Value shifts = paddle_integers(node, 1, "shifts");
    if (list_length(shifts) != MAX(axes.count, 1))
        fail(node->env, "roll needs one shift for each axis");
    if (axes.count == 0)
        return Reshape(rolled(Flattened(x), 0, list_element(shifts, 0)), shape_of(x));
    for (int i = 0; i < axes.count; i++)
        x = rolled(x, normal_axis(node->graph, axes.items[i], rank_of(x)), list_element(shifts, i));
    return x;
}

static Value triangle(const PaddleNode *node, bool upper)
{
    return Op("triangle", VALUES(paddle_input(node, 0), paddle_number(node, 1, "diagonal", I64)),
              ATTRS(A_BOOL("upper", upper)));
}

static Value map_lower_triangle(PaddleNode *node)
{
    return triangle(node, false);
}

static Value map_upper_triangle(PaddleNode *node)
{
    return triangle(node, true);
}

static Value map_pad(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    Dims pairs = dims_from_ints(node->graph, paddle_ints(node, "paddings"));
    if (pairs.count != 2 * rank_of(x))
        fail(node->env, "pad needs two amounts for each axis");
    Dim low[MAX_RANK], high[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++) {
        low[i] = pairs.items[2 * i];
        high[i] = pairs.items[2 * i + 1];
    }
    return Pad(x, paddle_number(node, 1, "pad_value", dtype_of(x)), (Dims){low, rank_of(x)},
               (Dims){high, rank_of(x)});
}

/* The amounts are left, right, top, bottom, front, back. */
static Value map_pad3d(PaddleNode *node)
{
    Value x = paddle_image(node);
    Value amounts = paddle_integers(node, 1, "paddings");
    if (list_length(amounts) != 2 * MOST_SPATIAL)
        fail(node->env, "pad3d needs six amounts, not %d", list_length(amounts));
    if (rank_of(x) != FIRST_SPATIAL + MOST_SPATIAL)
        fail(node->env, "pad3d needs five axes, not %d", rank_of(x));
    Dim lows[MAX_RANK], highs[MAX_RANK];
    for (int axis = 0; axis < FIRST_SPATIAL; axis++)
        lows[axis] = highs[axis] = dim_const(node->graph, 0);
    for (int i = 0; i < MOST_SPATIAL; i++) {
        int axis = rank_of(x) - 1 - i;
        pad_amounts(list_element(amounts, 2 * i), list_element(amounts, 2 * i + 1), dim_of(x, axis),
                    &lows[axis], &highs[axis]);
    }
    Dims low = {lows, rank_of(x)}, high = {highs, rank_of(x)};
    if (paddle_string_is(node, "mode", "constant"))
        return paddle_in_layout(node, Pad(x, Like(x, paddle_float(node, "pad_value", 0)), low, high));
    const char *mode = paddle_string_is(node, "mode", "replicate")  ? "edge"
                       : paddle_string_is(node, "mode", "circular") ? "wrap"
                                                                    : paddle_string(node, "mode", NULL);
    return paddle_in_layout(
        node,
        Op("border_pad", VALUES(x), ATTRS(A_DIMS("low", low), A_DIMS("high", high), A_STRING("mode", mode))));
}

static Value map_one_hot(PaddleNode *node)
{
    return Op("one_hot", VALUES(paddle_input(node, 0)),
              ATTRS(A_DIM("depth", SizeFrom(paddle_number(node, 1, "num_classes", I64)))));
}

/* Row i is true at its first x[i] positions. A negative max_len stands for the greatest length. */
static Value map_sequence_mask(PaddleNode *node)
{
    Value lengths = Cast(paddle_input(node, 0), I64), size = paddle_number(node, 1, "max_len", I64);
    Dim width = list_known_element(size, 0);
    if (!width || !facts_prove(node->graph->facts, pred_at_least(width, 0))) {
        Value longest = greatest_size(Flattened(lengths));
        width = SizeFrom(Where(IsNegative(size), longest, size));
    }
    return Less(Iota(node->graph, width), InsertAxis(lengths, -1));
}

static Value map_pixel_shuffle(PaddleNode *node)
{
    int64_t block = paddle_int(node, "upscale_factor", paddle_int(node, "downscale_factor", 1));
    return paddle_in_layout(node, paddle_apply(node, paddle_image(node),
                                               ATTRS(A_INT("block", block), A_BOOL("channels_outer", true))));
}

/* The channels, as [groups, the rest], are transposed. */
static Value map_channel_shuffle(PaddleNode *node)
{
    Value x = paddle_image(node);
    int64_t groups = paddle_int(node, "groups", 1);
    Dims grouped = DIMS(dim_of(x, 0), dim_const(node->graph, groups), dim_floordiv_int(dim_of(x, 1), groups),
                        dim_of(x, 2), dim_of(x, 3));
    return paddle_in_layout(node, Reshape(MoveAxis(Reshape(x, grouped), 1, 2), shape_of(x)));
}

const PaddleOp paddle_rearranging_ops[] = {
    {"channel_shuffle", .map = map_channel_shuffle, .attributes = "groups data_format"},
    {"flip", .map = map_flip, .attributes = "axis"},
    {"one_hot", .map = map_one_hot, .attributes = "num_classes"},
    {"pad", .map = map_pad, .attributes = "paddings pad_value"},
    {"pad3d", .map = map_pad3d, .attributes = "mode pad_value data_format paddings"},
    {"pixel_shuffle", map_pixel_shuffle, .core = "depth_to_space",
     .attributes = "upscale_factor data_format"},
    {"pixel_unshuffle", map_pixel_shuffle, .core = "space_to_depth",
     .attributes = "downscale_factor data_format"},
    {"roll", .map = map_roll, .attributes = "axis shifts"},
    {"sequence_mask", .map = map_sequence_mask, .attributes = "max_len out_dtype"},
    {"tril", .map = map_lower_triangle, .attributes = "diagonal"},
    {"triu", .map = map_upper_triangle, .attributes = "diagonal"},
    {.name = NULL},
};
