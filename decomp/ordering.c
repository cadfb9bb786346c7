/* Ops that depend on the order of values: extremes, the largest few, and distinct values. */
#include "decomp/reading.h"
#include "ir/build/loop.h"

/* Reverses the order of values. Negation would wrap on integers. */
static Value mirrored(Value x)
{
    return dtype_is_float(dtype_of(x)) ? Neg(x) : Not(x);
}

static Value argmin(Node *node)
{
    return ArgMax(mirrored(node->operands[0]), axis_attr(node));
}

static Value hardmax(Node *node)
{
    Value x = node->operands[0];
    int axis = axis_attr(node);
    return as_first_operand(node, Equal(InsertAxis(ArgMax(x, axis), axis), Positions(x, axis)));
}

static Values top_k(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    int axis = axis_attr(node);
    Dim k = attr_dim(node, "k");
    require(graph, pred_and(pred_at_least(k, 0), pred_le(k, dim_of(x, axis))),
            "k must be from 0 to the size of the axis");
    Value index = Take(ArgSort(x, axis, attr_bool(node, "largest")), axis, dim_const(graph, 0), k);
    return results_of(node, VALUES(GatherElements(x, index, axis), index));
}

static Trip sort_by_column(void *rows, Graph *body, Dim trip, Values carried)
{
    Value order = carried.items[0];
    Value column = PickAt(capture(body, rows), 1, dim_sub(dim_add_int(dim_of(rows, 1), -1), trip));
    order = Gather(order, ArgSort(Gather(column, order, 0), 0, false), 0);
    return trip_results(body, NULL, VALUES(order), NO_VALUES);
}

/* The stable order of the rows of a matrix. It sorts by the last column first, and by the first one last. */
static Value row_order(Value rows)
{
    LoopRule rule = {.trip = sort_by_column,
                     .user = rows,
                     .name = "sort",
                     .trips = dim_of(rows, 1),
                     .initial = VALUES(Iota(rows->graph, dim_of(rows, 0)))};
    return build_loop(rows->graph, &rule).items[0];
}

static Value inverse_permutation(Value order)
{
    return ArgSort(order, 0, false);
}

/* Sorted, equal slices form runs, and each run starts with the first appearance of its slice. */
static Values unique(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    int axis = axis_attr(node);
    Value rows = MergeAxes(MoveAxis(x, axis, 0), 1, rank_of(x));
    Value order = row_order(rows), place = Positions(order, 0), sorted = Gather(rows, order, 0);
    Value changes = Cast(Not(Equal(sorted, Gather(sorted, AtLeast(Plus(place, -1), 0), 0))), I64);
    Value opens = Or(IsZero(place), Not(IsZero(Sum(changes, INTS(1), false))));
    Value starts = RemoveAxis(NonZero(opens), 0);
    guarantee(graph, pred_or(pred_is(dim_of(x, axis), 0), pred_at_least(dim_of(starts, 0), 1)),
              "the first slice opens a run");
    Value first = Gather(order, starts, 0);
    Value inverse = Gather(Plus(CumSum(Cast(opens, I64), 0), -1), inverse_permutation(order), 0);
    if (!attr_bool(node, "sorted")) {
        Value appearance = ArgSort(first, 0, false);
        first = Gather(first, appearance, 0);
        inverse = Gather(inverse_permutation(appearance), inverse, 0);
    }
    Value counts = ScatterNd(Full(graph, I64, shape_of(first), 0), InsertAxis(inverse, 1),
                             Full(graph, I64, shape_of(inverse), 1), "add");
    return results_of(node, VALUES(Gather(x, first, axis), first, inverse, counts));
}

const OpDef ordering_ops[] = {
    {"argmin", "x", .summary = "The position of the first least element along the axis, which is dropped.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT)), .decompose = argmin},
    {"hardmax", "x", .summary = "1 at the first largest element along the axis, else 0.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT)), .decompose = hardmax},
    {"top_k", "x", "values, index",
     .summary = "The k largest or least elements along the axis, in order; of equals, the first.",
     .attrs = SPECS(REQUIRED("k", ATTR_DIM), DEFAULT(A_INT("axis", -1)), DEFAULT(A_BOOL("largest", true))),
     .decompose_many = top_k},
    {"unique", "x", "y, first, inverse, counts",
     .summary = "The distinct slices along the axis, sorted or in order of appearance; where each is first, "
                "where each slice of x is in y, and how often each appears.",
     .attrs = SPECS(DEFAULT(A_INT("axis", 0)), DEFAULT(A_BOOL("sorted", true))), .decompose_many = unique},
    {.name = NULL},
};
