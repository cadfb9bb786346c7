/* Ops that choose, place and rearrange elements by their positions. */
#include "decomp/idioms.h"

/* With the axis last, each row of the index looks into its own row of x. */
static Value gather_elements(Node *node)
{
    Value x = node->operands[0], index = node->operands[1];
    int axis = axis_attr(node), last = rank_of(x) - 1;
    require_rank(index, rank_of(x), rank_of(x), "index");
    for (int i = 0; i <= last; i++)
        if (i != axis)
            x = Take(x, i, dim_const(node->graph, 0), dim_of(index, i));
    Value rows = GatherNd(MoveAxis(x, axis, last), InsertAxis(MoveAxis(index, axis, last), -1), last);
    return MoveAxis(rows, last, axis);
}

/* The index may have fewer axes than x; it then places whole slices. */
static Value scatter_along(Value x, Value index, Value updates, int axis, const char *reduction)
{
    Value coordinates[MAX_RANK];
    int rank = rank_of(index);
    for (int i = 0; i < rank; i++)
        coordinates[i] = InsertAxis(i == axis ? index : Expand(Positions(index, i), shape_of(index)), -1);
    return ScatterNd(x, Concat((Values){coordinates, rank}, rank), updates, reduction);
}

static Value scatter_elements(Node *node)
{
    Value x = node->operands[0], index = index_operand(node, 1, "index"), updates = node->operands[2];
    int axis = axis_attr(node);
    require_rank(index, rank_of(x), rank_of(x), "index");
    require_shape(updates, shape_of(index), "updates");
    return scatter_along(x, index, updates, axis, attr_string(node, "reduction"));
}

/* One integer for each element of a batch, to broadcast against x. */
static Value per_batch(const Node *node, int position, const char *what, int batch_axis)
{
    Value x = node->operands[0], values = index_operand(node, position, what);
    require_shape(values, DIMS(dim_of(x, batch_axis)), what);
    return Along(values, rank_of(x), batch_axis);
}

static Value write_cache(Node *node)
{
    Value cache = node->operands[0], rows = node->operands[1];
    int axis = axis_attr(node);
    if (axis == 0)
        fail(node->graph->env, "axis 0 is the batch, and cannot be the axis of the cache");
    require_rank(rows, rank_of(cache), rank_of(cache), "rows");
    require_shape(rows, dims_replace(node->graph, shape_of(cache), axis, dim_of(rows, axis)), "rows");
    Value index = Positions(rows, axis);
    if (node->operands[2])
        index = Add(index, per_batch(node, 2, "starts", 0));
    if (attr_bool(node, "circular"))
        index = FloorMod(index, DimLike(index, dim_of(cache, axis)));
    index = Expand(Reshape(index, dims_between(index, 0, axis + 1)), dims_between(rows, 0, axis + 1));
    return scatter_along(cache, index, rows, axis, "none");
}

static Value reverse_sequence(Node *node)
{
    Value x = node->operands[0];
    int axis = axis_attr(node),
        batch_axis = normal_axis(node->graph, attr_int(node, "batch_axis"), rank_of(x));
    if (axis == batch_axis)
        fail(node->graph->env, "axis and batch_axis must differ");
    Value lengths = per_batch(node, 1, "lengths", batch_axis), time = Positions(x, axis);
    Value source = Where(Less(time, lengths), Sub(Plus(lengths, -1), time), time);
    return GatherElements(x, Expand(source, shape_of(x)), axis);
}

static Value compress(Node *node)
{
    require_rank(node->operands[1], 1, 1, "condition");
    return Gather(node->operands[0], RemoveAxis(NonZero(node->operands[1]), 0), axis_attr(node));
}

static Value one_hot(Node *node)
{
    Graph *graph = node->graph;
    Value index = index_operand(node, 0, "index");
    int rank = rank_of(index) + 1, axis = normal_axis(graph, attr_int(node, "axis"), rank);
    Dim depth = attr_dim(node, "depth");
    index = Where(IsNegative(index), Add(index, DimScalar(graph, depth)), index);
    return Equal(InsertAxis(index, axis), Along(Iota(graph, depth), rank, axis));
}

static Value triangle(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 2, MAX_RANK, "x");
    Value diagonal = node->operands[1] ? Reshape(index_operand(node, 1, "diagonal"), NO_DIMS)
                                       : Number(node->graph, I64, 0);
    Value offsets = Sub(Positions(x, rank_of(x) - 1), Positions(x, rank_of(x) - 2));
    return OrZero(attr_bool(node, "upper") ? LessEqual(diagonal, offsets) : LessEqual(offsets, diagonal), x);
}

static Value eye_like(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 2, 2, "x");
    return Equal(Sub(Positions(x, 1), Positions(x, 0)), DimScalar(node->graph, attr_dim(node, "diagonal")));
}

typedef enum Border { BORDER_EDGE, BORDER_REFLECT, BORDER_WRAP } Border;

static Value extend_axis(Value x, int axis, Dim low, Dim high, Border border)
{
    Graph *graph = x->graph;
    Dim size = dim_of(x, axis), widest = dim_max(low, high);
    if (border == BORDER_REFLECT)
        require(graph, pred_or(pred_is(widest, 0), pred_lt(widest, size)),
                "a reflection must be shorter than its axis");
    else
        require(graph, pred_or(pred_is(widest, 0), pred_at_least(size, 1)),
                "an empty axis has no border to repeat");
    Value position = Sub(Iota(graph, dim_add(size, dim_add(low, high))), DimScalar(graph, low));
    Value last = DimScalar(graph, dim_add_int(size, -1));
    switch (border) {
    case BORDER_EDGE: return Gather(x, ClampToAxis(position, size), axis);
    case BORDER_REFLECT: return Gather(x, Sub(last, Abs(Sub(last, Abs(position)))), axis);
    default: return Gather(x, FloorMod(position, DimScalar(graph, size)), axis);
    }
}

static Value border_pad(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    Border border = (Border)attr_choice(node, "mode", CHOICES("edge", "reflect", "wrap"));
    Dims lows = per_axis_attr(node, "low", rank_of(x), 0), highs = per_axis_attr(node, "high", rank_of(x), 0);
    for (int axis = rank_of(x) - 1; axis >= 0; axis--) {
        Dim zero = dim_const(graph, 0);
        Dim low = facts_simplify(graph->facts, dim_max(lows.items[axis], zero));
        Dim high = facts_simplify(graph->facts, dim_max(highs.items[axis], zero));
        x = PadAxis(x, Like(x, 0), axis, dim_sub(lows.items[axis], low), dim_sub(highs.items[axis], high));
        if (low != zero || high != zero)
            x = extend_axis(x, axis, low, high, border);
    }
    return x;
}

static Value crop_or_pad(Node *node)
{
    Value x = node->operands[0];
    Ints axes = axes_attr(node);
    Dims sizes = per_axis_attr(node, "sizes", axes.count, 0);
    for (int i = 0; i < axes.count; i++) {
        Dim growth = dim_sub(sizes.items[i], dim_of(x, axes.items[i])), zero = dim_const(node->graph, 0);
        Dim low = dim_sub(dim_floordiv_int(dim_max(growth, zero), 2),
                          dim_floordiv_int(dim_max(dim_neg(growth), zero), 2));
        x = PadAxis(x, Like(x, 0), (int)axes.items[i], low, dim_sub(growth, low));
    }
    return x;
}

static Dim exact_quotient(Graph *graph, Dim size, Dim divisor)
{
    require(graph, pred_is(dim_mod(size, divisor), 0), "the blocks must divide the axis");
    return dim_floordiv(size, divisor);
}

static Value depth_to_space(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 4, 4, "x");
    Dim block = dim_const(node->graph, positive_attr(node, "block"));
    Dim n = dim_of(x, 0), c = exact_quotient(node->graph, dim_of(x, 1), dim_mul(block, block));
    Dim h = dim_of(x, 2), w = dim_of(x, 3);
    Value y = attr_bool(node, "channels_outer")
                  ? Transpose(Reshape(x, DIMS(n, c, block, block, h, w)), INTS(0, 1, 4, 2, 5, 3))
                  : Transpose(Reshape(x, DIMS(n, block, block, c, h, w)), INTS(0, 3, 4, 1, 5, 2));
    return Reshape(y, DIMS(n, c, dim_mul(h, block), dim_mul(w, block)));
}

static Value space_to_depth(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 4, 4, "x");
    Dim block = dim_const(node->graph, positive_attr(node, "block"));
    Dim h = exact_quotient(node->graph, dim_of(x, 2), block);
    Dim w = exact_quotient(node->graph, dim_of(x, 3), block);
    Value blocks = Reshape(x, DIMS(dim_of(x, 0), dim_of(x, 1), h, block, w, block));
    bool outer = attr_bool(node, "channels_outer");
    return MergeAxes(Transpose(blocks, outer ? INTS(0, 1, 3, 5, 2, 4) : INTS(0, 3, 5, 1, 2, 4)), 1, 4);
}

#define BLOCK_SPECS REQUIRED("block", ATTR_INT), DEFAULT(A_BOOL("channels_outer", false))

const OpDef indexing_ops[] = {
    {"gather_elements", "x, index",
     .summary =
         "For each element of index, that of x at the same position but for the axis, where index gives it.",
     .attrs = SPECS(DEFAULT(A_INT("axis", 0))), .decompose = gather_elements},
    {"scatter_elements", "x, index, updates",
     .summary = "x with the updates at the places that `gather_elements` reads, combined as in `scatter_nd`.",
     .attrs = SPECS(DEFAULT(A_INT("axis", 0)), DEFAULT(A_STRING("reduction", "none"))),
     .decompose = scatter_elements},
    {"write_cache", "cache, rows, starts?",
     .summary =
         "The cache with rows written along the axis, from starts[b] (or 0) for element b of the batch.",
     .attrs = SPECS(DEFAULT(A_INT("axis", -2)), DEFAULT(A_BOOL("circular", false))),
     .decompose = write_cache},
    {"reverse_sequence", "x, lengths",
     .summary = "Reverses the first lengths[b] steps along the axis, for each b.",
     .attrs = SPECS(DEFAULT(A_INT("axis", 0)), DEFAULT(A_INT("batch_axis", 1))),
     .decompose = reverse_sequence},
    {"compress", "x, condition",
     .summary = "The slices along the axis where the condition holds; a data-dependent count.",
     .attrs = SPECS(DEFAULT(A_INT("axis", 0))), .decompose = compress},
    {"one_hot", "index",
     .summary =
         "Booleans along a new axis of `depth` classes. A negative index counts from the end, and one out "
         "of range marks none.",
     .attrs = SPECS(REQUIRED("depth", ATTR_DIM), DEFAULT(A_INT("axis", -1))), .decompose = one_hot},
    {"triangle", "x, diagonal?",
     .summary = "Keeps the upper or lower triangle of each matrix, up to that diagonal (or 0).",
     .attrs = SPECS(DEFAULT(A_BOOL("upper", true))), .decompose = triangle},
    {"eye_like", "x", .summary = "Booleans of the shape of a matrix, true where column - row is `diagonal`.",
     .attrs = SPECS(REQUIRED("diagonal", ATTR_DIM)), .decompose = eye_like},
    {"border_pad", "x",
     .summary = "Pads each axis with its own elements: \"edge\", \"reflect\" (without the edge) or \"wrap\". "
                "A negative amount crops first.",
     .attrs = SPECS(REQUIRED("low", ATTR_DIMS), REQUIRED("high", ATTR_DIMS), REQUIRED("mode", ATTR_STRING)),
     .decompose = border_pad},
    {"crop_or_pad", "x",
     .summary = "Crops the axes, or pads them with zeros, to `sizes` around their centres.",
     .attrs = SPECS(REQUIRED("sizes", ATTR_DIMS), OPTIONAL("axes", ATTR_INTS)), .decompose = crop_or_pad},
    {"depth_to_space", "x",
     .summary =
         "[N, block * block * C, H, W] as [N, C, H * block, W * block]. With channels_outer, axis 1 is "
         "read as C * block * block (a pixel shuffle).",
     .attrs = SPECS(BLOCK_SPECS), .decompose = depth_to_space},
    {"space_to_depth", "x", .summary = "The inverse of `depth_to_space`.", .attrs = SPECS(BLOCK_SPECS),
     .decompose = space_to_depth},
    {.name = NULL},
};
