/* Reductions beyond the primitives, the normalisations that have no weights, and the losses. */
#include "decomp/idioms.h"

#include <math.h>

static Value p_norm(Value x, double p, Ints axes, bool keepdim)
{
    if (p == 1)
        return Sum(Abs(x), axes, keepdim);
    if (!dtype_is_float(dtype_of(x)))
        x = Cast(x, F64);
    if (p == 2)
        return Sqrt(Sum(Square(x), axes, keepdim));
    if (isinf(p))
        return Reduce(p > 0 ? PRIM_REDUCE_MAX : PRIM_REDUCE_MIN, Abs(x), axes, keepdim);
    if (p == 0)
        return Sum(Cast(Not(IsZero(x)), dtype_of(x)), axes, keepdim);
    return Pow(Sum(Pow(Abs(x), Like(x, p)), axes, keepdim), Like(x, 1 / p));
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
    return as_first_operand(node, Div(x, Where(IsZero(norm), Like(x, 1), norm)));
}

/* m + log(sum(exp(x - m))), where m is the maximum if that is finite. */
static Value log_sum_exp(Node *node)
{
    Value x = node->operands[0];
    x = dtype_is_float(dtype_of(x)) ? Widened(x) : Cast(x, F64);
    Ints axes = axes_attr(node);
    Value peak = Reduce(PRIM_REDUCE_MAX, x, axes, true);
    Value shift = OrZero(Less(Abs(peak), Like(x, INFINITY)), peak);
    Value logarithm = Log(Sum(Exp(Sub(x, shift)), axes, attr_bool(node, "keepdim")));
    return as_first_operand(node, Add(logarithm, Reshape(shift, shape_of(logarithm))));
}

static Value standardize(Node *node)
{
    Value x = float_operand(node);
    Ints axes = axes_attr(node);
    Value centred = Sub(x, Mean(x, axes, true)), deviation = Sqrt(Mean(Square(centred), axes, true));
    return as_first_operand(node, Div(centred, Plus(deviation, attr_float(node, "epsilon"))));
}

static Value local_response_norm(Node *node)
{
    Value x = float_operand(node);
    require_rank(x, 2, MAX_RANK, "x");
    int64_t size = positive_attr(node, "size");
    Value squares = InsertAxis(MergeAxes(Square(x), 2, rank_of(x)), 1);
    Value sums = Op("window_sum", VALUES(squares),
                    ATTRS(A_INTS("window", INTS(size, 1)), A_INTS("low", INTS((size - 1) / 2, 0)),
                          A_INTS("high", INTS(size / 2, 0))));
    Value energy = Times(Reshape(sums, shape_of(x)), attr_float(node, "alpha") / (double)size);
    Value gain = Pow(Plus(energy, attr_float(node, "bias")), Like(x, -attr_float(node, "beta")));
    return as_first_operand(node, Mul(x, gain));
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

static Value nll_loss(Node *node)
{
    Value scores = float_operand(node), target = index_operand(node, 1, "target"), weight = node->operands[2];
    require_rank(scores, 2, MAX_RANK, "the first operand");
    Graph *graph = node->graph;
    require_shape(target, dims_join(graph, DIMS(dim_of(scores, 0)), dims_between(scores, 2, rank_of(scores))),
                  "target");
    Value counts = Full(graph, BOOL, shape_of(target), 1);
    if (attr_given(node, "ignore_index"))
        counts = Not(Equal(target, DimScalar(graph, dim_const(graph, attr_int(node, "ignore_index")))));
    target = OrZero(counts, target);
    if (weight)
        require_shape(weight, DIMS(dim_of(scores, 1)), "weight");
    weight = OrZero(counts, weight ? Gather(Widened(weight), target, 0) : Like(scores, 1));
    Value picked = RemoveAxis(GatherElements(scores, InsertAxis(target, 1), 1), 1);
    Value loss = OrZero(counts, Mul(Neg(picked), weight));

    enum { EACH, SUM, MEAN };
    int reduction = attr_choice(node, "reduction", CHOICES("none", "sum", "mean"));
    Ints all = ints_range(graph, 0, rank_of(loss));
    loss = reduction == EACH ? loss : Sum(loss, all, false);
    return as_first_operand(node, reduction == MEAN ? Div(loss, Sum(weight, all, false)) : loss);
}

#define REDUCTION_SPECS OPTIONAL("axes", ATTR_INTS), DEFAULT(A_BOOL("keepdim", false))

const OpDef statistics_ops[] = {
    {"lp_norm", "x",
     .summary = "sum(abs(x) ** p) ** (1 / p) over the axes, or over all. p = 0 counts what is not 0.",
     .attrs = SPECS(REDUCTION_SPECS, DEFAULT(A_FLOAT("p", 2))), .decompose = lp_norm},
    {"log_sum_exp", "x", .summary = "log(sum(exp(x))) over the axes, or over all, without overflow.",
     .attrs = SPECS(REDUCTION_SPECS), .decompose = log_sum_exp},
    {"lp_normalize", "x", .summary = "x over its p-norm along the axis. Zeros stay zeros.",
     .attrs = SPECS(DEFAULT(A_INT("axis", -1)), DEFAULT(A_FLOAT("p", 2))), .decompose = lp_normalize},
    {"standardize", "x", .summary = "(x - mean) / (standard deviation + epsilon) over the axes, or over all.",
     .attrs = SPECS(OPTIONAL("axes", ATTR_INTS), DEFAULT(A_FLOAT("epsilon", 1e-9))),
     .decompose = standardize},
    {"local_response_norm", "x",
     .summary =
         "x / (bias + alpha / size * s) ** beta, where s sums the squares of `size` neighbours along axis 1.",
     .attrs = SPECS(REQUIRED("size", ATTR_INT), DEFAULT(A_FLOAT("alpha", 1e-4)),
                    DEFAULT(A_FLOAT("beta", 0.75)), DEFAULT(A_FLOAT("bias", 1))),
     .decompose = local_response_norm},
    {"cumulate", "x",
     .summary =
         "Running sums (\"add\") or products (\"mul\") along the axis. An exclusive one leaves out the "
         "element itself.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT), DEFAULT(A_STRING("reduction", "add")),
                    DEFAULT(A_BOOL("exclusive", false)), DEFAULT(A_BOOL("reverse", false))),
     .decompose = cumulate},
    {"nll_loss", "log_probabilities, target, weight?", "loss",
     .summary =
         "Minus the weighted log-probability [N, C, ...] of each target class [N, ...]. The reduction is "
         "\"none\", \"sum\", or \"mean\", which divides by the sum of the weights.",
     .attrs = SPECS(DEFAULT(A_STRING("reduction", "mean")), OPTIONAL("ignore_index", ATTR_INT)),
     .decompose = nll_loss},
    {.name = NULL},
};
