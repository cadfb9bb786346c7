/* Padding beyond the primitive: with the elements at the border, or up to a given size. */
#include "decomp/reading.h"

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

const OpDef padding_ops[] = {
    {"border_pad", "x",
     .summary = "Pads each axis with its own elements: \"edge\", \"reflect\" (without the edge) or \"wrap\". "
                "A negative amount crops first.",
     .attrs = SPECS(REQUIRED("low", ATTR_DIMS), REQUIRED("high", ATTR_DIMS), REQUIRED("mode", ATTR_STRING)),
     .decompose = border_pad},
    {"crop_or_pad", "x",
     .summary = "Crops the axes, or pads them with zeros, to `sizes` around their centres.",
     .attrs = SPECS(REQUIRED("sizes", ATTR_DIMS), OPTIONAL("axes", ATTR_INTS)), .decompose = crop_or_pad},
    {.name = NULL},
};
