/* Paddle's pointwise ops, activations, reductions and matrix products. */
#include "frontend/paddle/mapping.h"

#include <math.h>

static Value apply_core(const PaddleOp *op, Value x, Attrs attrs)
{
    return Op(op->mapping->core, VALUES(x), attrs);
}

static Value unary(PaddleOp *op)
{
    return apply_core(op, paddle_tensor(op, 0), NO_ATTRS);
}

/* Paddle converts first: integers for a real function, and bools or narrow integers for a sum. */
static Value in_result_type(const PaddleOp *op)
{
    return Cast(paddle_tensor(op, 0), paddle_result_dtype(op));
}

static Value real_function(PaddleOp *op)
{
    return apply_core(op, in_result_type(op), NO_ATTRS);
}

static Value rounding(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    if (paddle_int(op, "decimals", 0) != 0)
        paddle_unsupported(op, "decimals");
    return dtype_is_float(dtype_of(x)) ? apply_core(op, x, NO_ATTRS) : x;
}

static Value truncation(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    return dtype_is_float(dtype_of(x)) ? Where(Less(x, Like(x, 0)), Ceil(x), Floor(x)) : x;
}

static Value logarithm_2(PaddleOp *op)
{
    Value x = in_result_type(op);
    return Mul(Log(x), Like(x, M_LOG2E));
}

static Value logarithm_10(PaddleOp *op)
{
    Value x = in_result_type(op);
    return Mul(Log(x), Like(x, M_LOG10E));
}

static Value rsqrt(PaddleOp *op)
{
    Value x = in_result_type(op);
    return Div(Like(x, 1), Sqrt(x));
}

static Value square(PaddleOp *op)
{
    return Mul(paddle_tensor(op, 0), paddle_tensor(op, 0));
}

static Value power(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    return Pow(x, paddle_number(op, 1, "y", dtype_of(x)));
}

static Value is_finite(PaddleOp *op)
{
    Value x = Cast(paddle_tensor(op, 0), F64);
    return Less(Abs(x), Like(x, INFINITY));
}

/* Of two types, a float wins, and then the wider one. */
static DType promoted(DType a, DType b)
{
    if (dtype_is_float(a) != dtype_is_float(b))
        return dtype_is_float(a) ? a : b;
    if (a != b && dtype_is_float(a) && dtype_size(a) == dtype_size(b))
        return F32;
    return dtype_size(a) >= dtype_size(b) && a != BOOL ? a : b;
}

static Value combine(const PaddleOp *op, Value a, Value b)
{
    DType dtype = promoted(dtype_of(a), dtype_of(b));
    return Op(op->mapping->core, VALUES(Cast(a, dtype), Cast(b, dtype)), NO_ATTRS);
}

static Value binary(PaddleOp *op)
{
    return combine(op, paddle_tensor(op, 0), paddle_tensor(op, 1));
}

/* Paddle computes on two bools as on numbers, so `a * b` is their `and`. */
static Value arithmetic(PaddleOp *op)
{
    Value a = paddle_tensor(op, 0), b = paddle_tensor(op, 1);
    return combine(op, dtype_of(a) == BOOL && dtype_of(b) == BOOL ? Cast(a, U8) : a, b);
}

static Value swapped(PaddleOp *op)
{
    return combine(op, paddle_tensor(op, 1), paddle_tensor(op, 0));
}

static Value negated(PaddleOp *op)
{
    return Not(binary(op));
}

static Value divide(PaddleOp *op)
{
    return combine(op, in_result_type(op), paddle_tensor(op, 1));
}

static Value logical(PaddleOp *op)
{
    return combine(op, Cast(paddle_tensor(op, 0), BOOL), Cast(paddle_tensor(op, 1), BOOL));
}

static Value logical_not(PaddleOp *op)
{
    return Not(Cast(paddle_tensor(op, 0), BOOL));
}

static Value where(PaddleOp *op)
{
    return Where(paddle_tensor(op, 0), paddle_tensor(op, 1), paddle_tensor(op, 2));
}

static Value add_n(PaddleOp *op)
{
    Values terms = paddle_list(op, 0);
    Value sum = terms.items[0];
    for (int i = 1; i < terms.count; i++)
        sum = Add(sum, terms.items[i]);
    return sum;
}

/* The other operand where one is NaN. */
static Value ignoring_nan(PaddleOp *op)
{
    Value a = paddle_tensor(op, 0), b = paddle_tensor(op, 1);
    return combine(op, Where(Equal(a, a), a, b), Where(Equal(b, b), b, a));
}

static Value lerp(PaddleOp *op)
{
    Value from = paddle_tensor(op, 0);
    return Add(from, Mul(paddle_tensor(op, 2), Sub(paddle_tensor(op, 1), from)));
}

/* log(p / (1 - p)), with p clipped to [eps, 1 - eps] unless eps is 0. */
static Value logit(PaddleOp *op)
{
    Value p = paddle_tensor(op, 0);
    double eps = paddle_float(op, "eps", 1e-6);
    p = eps > 0 ? Op("clip", VALUES(p, Like(p, eps), Like(p, 1 - eps)), NO_ATTRS) : p;
    return Log(Div(p, Sub(Like(p, 1), p)));
}

static Value addmm(PaddleOp *op)
{
    Value addend = paddle_tensor(op, 0), product = MatMul(paddle_tensor(op, 1), paddle_tensor(op, 2));
    return Add(Mul(product, Like(product, paddle_float(op, "alpha", 1))),
               Mul(addend, Like(addend, paddle_float(op, "beta", 1))));
}

static Value scale(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), y = Widened(x), factor = paddle_number(op, 1, "scale", dtype_of(y));
    double bias = paddle_float(op, "bias", 0);
    if (bias == 0)
        return Mul(y, factor);
    return paddle_bool(op, "bias_after_scale", true) ? Add(Mul(y, factor), Like(y, bias))
                                                     : Mul(Add(y, Like(y, bias)), factor);
}

static Value clip(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    return Op("clip",
              VALUES(x, paddle_number(op, 1, "min", dtype_of(x)), paddle_number(op, 2, "max", dtype_of(x))),
              NO_ATTRS);
}

static Value clipped(Value x, double low, double high)
{
    return Op("clip", VALUES(x, Like(x, low), Like(x, high)), NO_ATTRS);
}

static Value relu6(PaddleOp *op)
{
    return clipped(paddle_tensor(op, 0), 0, 6);
}

static Value hardtanh(PaddleOp *op)
{
    return clipped(paddle_tensor(op, 0), paddle_float(op, "t_min", 0), paddle_float(op, "t_max", 24));
}

static Value gelu(PaddleOp *op)
{
    return apply_core(op, paddle_tensor(op, 0),
                      ATTRS(A_BOOL("approximate", paddle_bool(op, "approximate", false))));
}

static Value with_alpha(PaddleOp *op)
{
    double alpha = paddle_float(op, "alpha", paddle_float(op, "negative_slope", 1));
    return apply_core(op, paddle_tensor(op, 0), ATTRS(A_FLOAT("alpha", alpha)));
}

static Value selu(PaddleOp *op)
{
    return apply_core(op, paddle_tensor(op, 0),
                      ATTRS(A_FLOAT("alpha", paddle_scalar(op, "alpha", F64).f),
                            A_FLOAT("gamma", paddle_scalar(op, "scale", F64).f)));
}

static Value hardsigmoid(PaddleOp *op)
{
    return apply_core(op, paddle_tensor(op, 0),
                      ATTRS(A_FLOAT("alpha", paddle_float(op, "slope", 0.2)),
                            A_FLOAT("beta", paddle_float(op, "offset", 0.5))));
}

/* x where beta * x passes the threshold, else log(1 + exp(beta * x)) / beta. */
static Value softplus(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), beta = Like(x, paddle_float(op, "beta", 1)), scaled = Mul(x, beta);
    Value linear = Less(Like(x, paddle_float(op, "threshold", 20)), scaled);
    return Where(linear, x, Div(apply_core(op, scaled, NO_ATTRS), beta));
}

static Value logsigmoid(PaddleOp *op)
{
    return Neg(apply_core(op, Neg(paddle_tensor(op, 0)), NO_ATTRS));
}

static Value tanh_shrink(PaddleOp *op)
{
    return Sub(paddle_tensor(op, 0), Tanh(paddle_tensor(op, 0)));
}

static Value hardshrink(PaddleOp *op)
{
    return apply_core(op, paddle_tensor(op, 0),
                      ATTRS(A_FLOAT("threshold", paddle_float(op, "threshold", 0.5))));
}

static Value softshrink(PaddleOp *op)
{
    double threshold = paddle_float(op, "threshold", 0.5);
    return apply_core(op, paddle_tensor(op, 0),
                      ATTRS(A_FLOAT("threshold", threshold), A_FLOAT("bias", threshold)));
}

static Value thresholded_relu(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    return Where(Less(Like(x, paddle_float(op, "threshold", 1)), x), x,
                 Like(x, paddle_float(op, "value", 0)));
}

static Value prelu(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), slope = paddle_tensor(op, 1);
    if (paddle_string_is(op, "mode", "all"))
        slope = Reshape(slope, NO_DIMS);
    else if (paddle_string_is(op, "mode", "channel"))
        slope = Along(slope, rank_of(x), paddle_channels_last(op) ? -1 : 1);
    return Op("prelu", VALUES(x, slope), NO_ATTRS);
}

static Value softmax(PaddleOp *op)
{
    return apply_core(op, paddle_tensor(op, 0), ATTRS(A_INT("axis", paddle_int(op, "axis", -1))));
}

/* No axes means all. Paddle lets a scalar have the axis 0 or -1. */
static Value reduce_with(const PaddleOp *op, Value x, Attr more)
{
    Ints axes = paddle_constants(op, 1, "axis");
    bool all = axes.count == 0 || rank_of(x) == 0 ||
               paddle_bool(op, "reduce_all", paddle_bool(op, "asvector", false));
    bool keepdim = paddle_bool(op, "keepdim", paddle_bool(op, "keep_dim", false));
    return apply_core(op, x, ATTRS(A_INTS(all ? NULL : "axes", axes), A_BOOL("keepdim", keepdim), more));
}

static Value reduction(PaddleOp *op)
{
    return reduce_with(op, in_result_type(op), (Attr){0});
}

static Value p_norm(PaddleOp *op)
{
    double order = paddle_float(op, "porder", 2);
    if (!isfinite(order))
        paddle_unsupported(op, "an infinite order");
    return reduce_with(op, paddle_tensor(op, 0), (Attr)A_FLOAT("p", order));
}

static Value flattened_on_request(const PaddleOp *op, Value x, int *axis)
{
    if (paddle_bool(op, "flatten", false) || rank_of(x) == 0) {
        *axis = 0;
        return Reshape(x, DIMS(element_count(x)));
    }
    *axis = normal_axis(op->graph, paddle_one_constant(op, 1, "axis"), rank_of(x));
    return x;
}

static Value position_of_extreme(PaddleOp *op)
{
    int axis;
    Value x = paddle_tensor(op, 0), flat = flattened_on_request(op, x, &axis);
    Value position = apply_core(op, flat, ATTRS(A_INT("axis", axis)));
    while (paddle_bool(op, "keepdims", false) && rank_of(position) < rank_of(x))
        position = InsertAxis(position, axis);
    return position;
}

static Value cumsum(PaddleOp *op)
{
    int axis;
    Value x = flattened_on_request(op, in_result_type(op), &axis);
    return apply_core(op, x,
                      ATTRS(A_INT("axis", axis), A_BOOL("exclusive", paddle_bool(op, "exclusive", false)),
                            A_BOOL("reverse", paddle_bool(op, "reverse", false))));
}

static Value topk(PaddleOp *op)
{
    Dims k = paddle_sizes(op, 1, "k");
    if (k.count != 1)
        fail(op->graph->env, "k must be one integer");
    return paddle_set_results(op,
                              build(op->graph, "top_k", VALUES(paddle_tensor(op, 0)),
                                    ATTRS(A_DIM("k", k.items[0]), A_INT("axis", paddle_int(op, "axis", -1)),
                                          A_BOOL("largest", paddle_bool(op, "largest", true)))));
}

static Value argsort(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    int axis = normal_axis(op->graph, paddle_int(op, "axis", -1), rank_of(x));
    Value order = ArgSort(x, axis, paddle_bool(op, "descending", false));
    return paddle_set_results(
        op, VALUES(Op("gather_elements", VALUES(x, order), ATTRS(A_INT("axis", axis))), order));
}

static Value matrix_operand(const PaddleOp *op, int index, const char *transposed)
{
    Value x = paddle_tensor(op, index);
    return paddle_bool(op, transposed, false) && rank_of(x) > 1 ? MoveAxis(x, -1, -2) : x;
}

static Value matmul(PaddleOp *op)
{
    return MatMul(matrix_operand(op, 0, "transpose_x"), matrix_operand(op, 1, "transpose_y"));
}

static Value einsum(PaddleOp *op)
{
    return Op("einsum", paddle_list(op, 0), ATTRS(A_STRING("equation", paddle_string(op, "equation", NULL))));
}

const PaddleMapping PADDLE_MATH_OPS[] = {
    {"abs", unary, "abs"},
    {"acos", real_function, "acos"},
    {"acosh", real_function, "acosh"},
    {"add", arithmetic, "add"},
    {"add_n", add_n, NULL},
    {"addmm", addmm, NULL},
    {"all", reduction, "reduce_min"},
    {"amax", reduction, "reduce_max"},
    {"amin", reduction, "reduce_min"},
    {"any", reduction, "reduce_max"},
    {"argmax", position_of_extreme, "argmax"},
    {"argmin", position_of_extreme, "argmin"},
    {"argsort", argsort, NULL},
    {"asin", real_function, "asin"},
    {"asinh", real_function, "asinh"},
    {"atan", real_function, "atan"},
    {"atan2", binary, "atan2"},
    {"atanh", real_function, "atanh"},
    {"bitwise_and", binary, "logical_and"},
    {"bitwise_not", unary, "logical_not"},
    {"bitwise_or", binary, "logical_or"},
    {"bitwise_xor", binary, "logical_xor"},
    {"bmm", binary, "bmm"},
    {"ceil", rounding, "ceil"},
    {"celu", with_alpha, "celu"},
    {"clip", clip, NULL},
    {"cos", real_function, "cos"},
    {"cosh", real_function, "cosh"},
    {"cumsum", cumsum, "cumulate"},
    {"divide", divide, "div"},
    {"einsum", einsum, NULL},
    {"elementwise_pow", binary, "pow"},
    {"elu", with_alpha, "elu"},
    {"equal", binary, "equal"},
    {"erf", real_function, "erf"},
    {"exp", real_function, "exp"},
    {"expm1", real_function, "expm1"},
    {"floor", rounding, "floor"},
    {"floor_divide", binary, "floor_div"},
    {"fmax", ignoring_nan, "maximum"},
    {"fmin", ignoring_nan, "minimum"},
    {"gelu", gelu, "gelu"},
    {"greater_equal", swapped, "less_equal"},
    {"greater_than", swapped, "less"},
    {"hardshrink", hardshrink, "shrink"},
    {"hardsigmoid", hardsigmoid, "hard_sigmoid"},
    {"hardswish", unary, "hard_swish"},
    {"hardtanh", hardtanh, NULL},
    {"isfinite", is_finite, NULL},
    {"isinf", unary, "is_inf"},
    {"isnan", unary, "is_nan"},
    {"leaky_relu", with_alpha, "leaky_relu"},
    {"lerp", lerp, NULL},
    {"less_equal", binary, "less_equal"},
    {"less_than", binary, "less"},
    {"log", real_function, "log"},
    {"log10", logarithm_10, NULL},
    {"log1p", real_function, "log1p"},
    {"log2", logarithm_2, NULL},
    {"log_softmax", softmax, "log_softmax"},
    {"logical_and", logical, "logical_and"},
    {"logical_not", logical_not, NULL},
    {"logical_or", logical, "logical_or"},
    {"logical_xor", logical, "logical_xor"},
    {"logit", logit, NULL},
    {"logsigmoid", logsigmoid, "softplus"},
    {"logsumexp", reduction, "log_sum_exp"},
    {"matmul", matmul, NULL},
    {"max", reduction, "reduce_max"},
    {"maximum", arithmetic, "maximum"},
    {"mean", reduction, "mean"},
    {"min", reduction, "reduce_min"},
    {"minimum", arithmetic, "minimum"},
    {"mish", unary, "mish"},
    {"multiply", arithmetic, "mul"},
    {"not_equal", negated, "equal"},
    {"p_norm", p_norm, "lp_norm"},
    {"pow", power, NULL},
    {"prelu", prelu, NULL},
    {"prod", reduction, "prod"},
    {"reciprocal", real_function, "reciprocal"},
    {"relu", unary, "relu"},
    {"relu6", relu6, NULL},
    {"remainder", binary, "mod"},
    {"round", rounding, "round"},
    {"rsqrt", rsqrt, NULL},
    {"scale", scale, NULL},
    {"selu", selu, "selu"},
    {"sigmoid", unary, "sigmoid"},
    {"sign", unary, "sign"},
    {"silu", unary, "silu"},
    {"sin", real_function, "sin"},
    {"sinh", real_function, "sinh"},
    {"softmax", softmax, "softmax"},
    {"softplus", softplus, "softplus"},
    {"softshrink", softshrink, "shrink"},
    {"softsign", unary, "softsign"},
    {"sqrt", real_function, "sqrt"},
    {"square", square, NULL},
    {"subtract", arithmetic, "sub"},
    {"sum", reduction, "sum"},
    {"swish", unary, "silu"},
    {"tan", real_function, "tan"},
    {"tanh", real_function, "tanh"},
    {"tanh_shrink", tanh_shrink, NULL},
    {"thresholded_relu", thresholded_relu, NULL},
    {"topk", topk, NULL},
    {"trunc", truncation, NULL},
    {"where", where, NULL},
    {NULL, NULL, NULL},
};
