/* Ops that choose and place elements by their positions. */
#include "decomp/reading.h"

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
    /* A negative length gives an index out of range, as one past the end does. */
    source = Where(Less(lengths, Like(lengths, 0)), Sub(lengths, DimLike(lengths, dim_of(x, axis))), source);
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
    {.name = NULL},
};
