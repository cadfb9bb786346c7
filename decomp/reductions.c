/* The reductions and scans beyond the primitives: p-norms, and running sums and products. */
#include "decomp/reading.h"

#include <math.h>

static Value p_norm(Value x, double p, Ints axes, bool keepdim)
{
    if (p == 1)
        return Sum(Abs(x), axes, keepdim);
    x = AsFloat(x);
    if (p == 2)
        return Root(Sum(Square(x), axes, keepdim), 2);
    if (isinf(p)) /* the norm of no elements is 0, though their maximum is -inf */
        return AtLeast(Reduce(p > 0 ? PRIM_REDUCE_MAX : PRIM_REDUCE_MIN, Abs(x), axes, keepdim), 0);
    if (p == 0)
        return Sum(Cast(Not(IsZero(x)), dtype_of(x)), axes, keepdim);
    return Root(Sum(Pow(Abs(x), Like(x, p)), axes, keepdim), p);
}

static Value lp_norm(Node *node)
{
    Value x = Widened(node->operands[0]);
    return as_first_operand(node,
                            p_norm(x, attr_float(node, "p"), axes_attr(node), attr_bool(node, "keepdim")));
}

static Value lp_normalize(Node *node)
{
    Value x = float_operand(node), norm = p_norm(x, attr_float(node, "p"), INTS(axis_attr(node)), true);
    return as_first_operand(node, Div(x, WithoutZeros(norm)));
}

static Value cumulate(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    int axis = axis_attr(node);
    bool product = attr_choice(node, "reduction", CHOICES("add", "mul")),
         reverse = attr_bool(node, "reverse");
    x = reverse ? Flip(x, axis) : x;
    if (attr_bool(node, "exclusive")) {
        Value longer = PadAxis(x, Like(x, product), axis, dim_const(graph, 1), dim_const(graph, 0));
        x = Take(longer, axis, dim_const(graph, 0), dim_of(x, axis));
    }
    x = Op(product ? "cumprod" : "cumsum", VALUES(x), ATTRS(A_INT("axis", axis)));
    return reverse ? Flip(x, axis) : x;
}

const OpDef reduction_ops[] = {
    {"lp_norm", "x",
     .summary = "sum(abs(x) ** p) ** (1 / p) over the axes, or over all. p = 0 counts what is not 0.",
     .attrs = SPECS(REDUCTION_SPECS, DEFAULT(A_FLOAT("p", 2))), .decompose = lp_norm},
    {"lp_normalize", "x", .summary = "x over its p-norm along the axis. Zeros stay zeros.",
     .attrs = SPECS(DEFAULT(A_INT("axis", -1)), DEFAULT(A_FLOAT("p", 2))), .decompose = lp_normalize},
    {"cumulate", "x",
     .summary =
         "Running sums (\"add\") or products (\"mul\") along the axis. An exclusive one leaves out the "
         "element itself.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT), DEFAULT(A_STRING("reduction", "add")),
                    DEFAULT(A_BOOL("exclusive", false)), DEFAULT(A_BOOL("reverse", false))),
     .decompose = cumulate},
    {.name = NULL},
};
