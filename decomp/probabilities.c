/* From scores to probabilities, and the loss on them. */
#include "decomp/reading.h"

#include <math.h>

/* x less its maximum along the axis, so that no exponential overflows. */
static Value below_maximum(const Node *node)
{
    Value x = float_operand(node);
    return Sub(x, Reduce(PRIM_REDUCE_MAX, x, INTS(attr_int(node, "axis")), true));
}

/* It divides once a row, and multiplies for each element. */
static Value softmax(Node *node)
{
    Value weights = Exp(below_maximum(node));
    Value total = Sum(weights, INTS(attr_int(node, "axis")), true);
    return as_first_operand(node, Mul(weights, Div(Like(total, 1), total)));
}

static Value log_softmax(Node *node)
{
    Value x = below_maximum(node);
    return as_first_operand(node, Sub(x, Log(Sum(Exp(x), INTS(attr_int(node, "axis")), true))));
}

/* m + log(sum(exp(x - m))), where m is the maximum if that is finite. */
static Value log_sum_exp(Node *node)
{
    Value x = AsFloat(node->operands[0]);
    Ints axes = axes_attr(node);
    Value peak = Reduce(PRIM_REDUCE_MAX, x, axes, true);
    Value shift = OrZero(Less(Abs(peak), Like(x, INFINITY)), peak);
    Value logarithm = Log(Sum(Exp(Sub(x, shift)), axes, attr_bool(node, "keepdim")));
    return as_first_operand(node, Add(logarithm, Reshape(shift, shape_of(logarithm))));
}

static Value nll_loss(Node *node)
{
    Value scores = float_operand(node), classes = index_operand(node, 1, "target"),
          weight = node->operands[2];
    require_rank(scores, 2, MAX_RANK, "the first operand");
    Graph *graph = node->graph;
    require_shape(classes,
                  dims_join(graph, DIMS(dim_of(scores, 0)), dims_between(scores, 2, rank_of(scores))),
                  "target");
    Value counts = Full(graph, BOOL, shape_of(classes), 1);
    if (attr_given(node, "ignore_index"))
        counts = Not(Equal(classes, DimScalar(graph, dim_const(graph, attr_int(node, "ignore_index")))));
    classes = OrZero(counts, classes);
    if (weight)
        require_shape(weight, DIMS(dim_of(scores, 1)), "weight");
    weight = OrZero(counts, weight ? Gather(Widened(weight), classes, 0) : Like(scores, 1));
    Value picked = RemoveAxis(GatherElements(scores, InsertAxis(classes, 1), 1), 1);
    Value loss = OrZero(counts, Mul(Neg(picked), weight));

    enum { EACH, SUM, MEAN };
    int reduction = attr_choice(node, "reduction", CHOICES("none", "sum", "mean"));
    Ints all = ints_range(graph, 0, rank_of(loss));
    loss = reduction == EACH ? loss : Sum(loss, all, false);
    return as_first_operand(node, reduction == MEAN ? Div(loss, Sum(weight, all, false)) : loss);
}

const OpDef probability_ops[] = {
    {"softmax", "x", .summary = "exp(x) over its sum along `axis`.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT)), .decompose = softmax},
    {"log_softmax", "x", .summary = "The logarithm of `softmax`, without its underflow.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT)), .decompose = log_softmax},
    {"log_sum_exp", "x", .summary = "log(sum(exp(x))) over the axes, or over all, without overflow.",
     .attrs = SPECS(REDUCTION_SPECS), .decompose = log_sum_exp},
    {"nll_loss", "log_probabilities, target, weight?", "loss",
     .summary =
         "Minus the weighted log-probability [N, C, ...] of each target class [N, ...]. The reduction is "
         "\"none\", \"sum\", or \"mean\", which divides by the sum of the weights.",
     .attrs = SPECS(DEFAULT(A_STRING("reduction", "mean")), OPTIONAL("ignore_index", ATTR_INT)),
     .decompose = nll_loss},
    {.name = NULL},
};
