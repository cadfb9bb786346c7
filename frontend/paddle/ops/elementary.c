/* Paddle's casts and pointwise arithmetic, and `bmm`, which promotes its operands as those do. */
#include "frontend/paddle/mapping.h"

#include <math.h>

/* The importer's cast of each output makes this serve for `cast` too. */
static Value map_same(PaddleNode *node)
{
    return paddle_input(node, 0);
}

static Value map_real_function(PaddleNode *node)
{
    return paddle_apply(node, paddle_input_as_output(node), NO_ATTRS);
}

static Value map_rounding(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    if (paddle_int(node, "decimals", 0) != 0)
        fail_unsupported(node->env, "with decimals");
    return dtype_is_float(dtype_of(x)) ? paddle_apply(node, x, NO_ATTRS) : x;
}

static Value map_truncation(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    return dtype_is_float(dtype_of(x)) ? Where(IsNegative(x), Ceil(x), Floor(x)) : x;
}

static Value map_logarithm_2(PaddleNode *node)
{
    Value x = paddle_input_as_output(node);
    return Mul(Log(x), Like(x, M_LOG2E));
}

static Value map_logarithm_10(PaddleNode *node)
{
    Value x = paddle_input_as_output(node);
    return Mul(Log(x), Like(x, M_LOG10E));
}

static Value map_rsqrt(PaddleNode *node)
{
    Value x = paddle_input_as_output(node);
    return Div(Like(x, 1), Sqrt(x));
}

static Value map_square(PaddleNode *node)
{
    return Mul(paddle_input(node, 0), paddle_input(node, 0));
}

static Value map_power(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    return Pow(x, paddle_number(node, 1, "y", dtype_of(x)));
}

static Value map_is_finite(PaddleNode *node)
{
    Value x = Cast(paddle_input(node, 0), F64);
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

static Value apply_promoted(const PaddleNode *node, Value a, Value b)
{
    DType dtype = promoted(dtype_of(a), dtype_of(b));
    return Op(node->op->core, VALUES(Cast(a, dtype), Cast(b, dtype)), NO_ATTRS);
}

static Value map_binary(PaddleNode *node)
{
    return apply_promoted(node, paddle_input(node, 0), paddle_input(node, 1));
}

/* Paddle computes on two bools as on numbers, so `a * b` is their `and`. */
static Value map_arithmetic(PaddleNode *node)
{
    Value a = paddle_input(node, 0), b = paddle_input(node, 1);
    return apply_promoted(node, dtype_of(a) == BOOL && dtype_of(b) == BOOL ? Cast(a, U8) : a, b);
}

static Value map_swapped(PaddleNode *node)
{
    return apply_promoted(node, paddle_input(node, 1), paddle_input(node, 0));
}

static Value map_negated(PaddleNode *node)
{
    return Not(map_binary(node));
}

static Value map_real_binary(PaddleNode *node)
{
    return apply_promoted(node, paddle_input_as_output(node), paddle_input(node, 1));
}

static Value map_logical(PaddleNode *node)
{
    return apply_promoted(node, Cast(paddle_input(node, 0), BOOL), Cast(paddle_input(node, 1), BOOL));
}

static Value map_logical_not(PaddleNode *node)
{
    return Not(Cast(paddle_input(node, 0), BOOL));
}

static Value map_where(PaddleNode *node)
{
    return Where(paddle_input(node, 0), paddle_input(node, 1), paddle_input(node, 2));
}

static Value map_add_n(PaddleNode *node)
{
    Values terms = paddle_list(node, 0);
    Value sum = terms.items[0];
    for (int i = 1; i < terms.count; i++)
        sum = Add(sum, terms.items[i]);
    return sum;
}

/* The other operand where one is NaN. */
static Value map_ignoring_nan(PaddleNode *node)
{
    Value a = paddle_input(node, 0), b = paddle_input(node, 1);
    return apply_promoted(node, Where(Equal(a, a), a, b), Where(Equal(b, b), b, a));
}

static Value map_lerp(PaddleNode *node)
{
    Value from = paddle_input(node, 0);
    return Add(from, Mul(paddle_input(node, 2), Sub(paddle_input(node, 1), from)));
}

/* log(p / (1 - p)), with p clipped to [eps, 1 - eps] unless eps is 0. */
static Value map_logit(PaddleNode *node)
{
    Value p = paddle_input(node, 0);
    double eps = paddle_float(node, "eps", 1e-6);
    p = eps > 0 ? Op("clip", VALUES(p, Like(p, eps), Like(p, 1 - eps)), NO_ATTRS) : p;
    return Log(Div(p, Sub(Like(p, 1), p)));
}

static Value map_scale(PaddleNode *node)
{
    Value x = paddle_input(node, 0), y = Widened(x), factor = paddle_number(node, 1, "scale", dtype_of(y));
    double bias = paddle_float(node, "bias", 0);
    if (bias == 0)
        return Mul(y, factor);
    return paddle_bool(node, "bias_after_scale", true) ? Add(Mul(y, factor), Like(y, bias))
                                                       : Mul(Plus(y, bias), factor);
}

static Value map_increment(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    return Plus(x, paddle_float(node, "value", 1));
}

static Value map_clip(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    return Op(
        "clip",
        VALUES(x, paddle_number(node, 1, "min", dtype_of(x)), paddle_number(node, 2, "max", dtype_of(x))),
        NO_ATTRS);
}

const PaddleOp paddle_elementary_ops[] = {
    {"abs", paddle_map_directly, .core = "abs"},
    {"acos", map_real_function, .core = "acos"},
    {"acosh", map_real_function, .core = "acosh"},
    {"add", map_arithmetic, .core = "add"},
    {"add_n", .map = map_add_n},
    {"asin", map_real_function, .core = "asin"},
    {"asinh", map_real_function, .core = "asinh"},
    {"assign", .map = map_same},
    {"assign_out", .map = map_same, .changed = 1},
    {"atan", map_real_function, .core = "atan"},
    {"atan2", map_real_binary, .core = "atan2"},
    {"atanh", map_real_function, .core = "atanh"},
    {"bitwise_and", map_binary, .core = "logical_and"},
    {"bitwise_not", paddle_map_directly, .core = "logical_not"},
    {"bitwise_or", map_binary, .core = "logical_or"},
    {"bitwise_xor", map_binary, .core = "logical_xor"},
    {"bmm", map_binary, .core = "bmm"},
    {"cast", .map = map_same},
    {"ceil", map_rounding, .core = "ceil"},
    {"clip", .map = map_clip, .attributes = "max min"},
    {"cos", map_real_function, .core = "cos"},
    {"cosh", map_real_function, .core = "cosh"},
    {"divide", map_real_binary, .core = "div"},
    {"elementwise_pow", map_binary, .core = "pow"},
    {"equal", map_binary, .core = "equal"},
    {"erf", map_real_function, .core = "erf"},
    {"exp", map_real_function, .core = "exp"},
    {"expm1", map_real_function, .core = "expm1"},
    {"floor", map_rounding, .core = "floor"},
    {"floor_divide", map_binary, .core = "floor_div"},
    {"fmax", map_ignoring_nan, .core = "maximum"},
    {"fmin", map_ignoring_nan, .core = "minimum"},
    {"greater_equal", map_swapped, .core = "less_equal"},
    {"greater_than", map_swapped, .core = "less"},
    {"increment", .map = map_increment, .attributes = "value"},
    {"isfinite", .map = map_is_finite},
    {"isinf", paddle_map_directly, .core = "is_inf"},
    {"isnan", paddle_map_directly, .core = "is_nan"},
    {"lerp", .map = map_lerp},
    {"less_equal", map_binary, .core = "less_equal"},
    {"less_than", map_binary, .core = "less"},
    {"log", map_real_function, .core = "log"},
    {"log10", .map = map_logarithm_10},
    {"log1p", map_real_function, .core = "log1p"},
    {"log2", .map = map_logarithm_2},
    {"logical_and", map_logical, .core = "logical_and"},
    {"logical_not", .map = map_logical_not},
    {"logical_or", map_logical, .core = "logical_or"},
    {"logical_xor", map_logical, .core = "logical_xor"},
    {"logit", .map = map_logit, .attributes = "eps"},
    {"maximum", map_arithmetic, .core = "maximum"},
    {"memcpy", .map = map_same, .attributes = "dst_place_type"},
    {"memcpy_d2h", .map = map_same, .attributes = "dst_place_type"},
    {"memcpy_h2d", .map = map_same, .attributes = "dst_place_type"},
    {"minimum", map_arithmetic, .core = "minimum"},
    {"multiply", map_arithmetic, .core = "mul"},
    {"not_equal", map_negated, .core = "equal"},
    {"pow", .map = map_power, .attributes = "y"},
    {"print", .map = map_same,
     .attributes = "first_n message summarize print_tensor_name print_tensor_type print_tensor_shape "
                   "print_tensor_layout print_tensor_lod print_phase is_forward"},
    {"reciprocal", map_real_function, .core = "reciprocal"},
    {"remainder", map_binary, .core = "mod"},
    {"round", map_rounding, .core = "round", .attributes = "decimals"},
    {"rsqrt", .map = map_rsqrt},
    {"scale", .map = map_scale, .attributes = "bias bias_after_scale scale"},
    {"share_data", .map = map_same},
    {"sign", paddle_map_directly, .core = "sign"},
    {"sin", map_real_function, .core = "sin"},
    {"sinh", map_real_function, .core = "sinh"},
    {"sqrt", map_real_function, .core = "sqrt"},
    {"square", .map = map_square},
    {"subtract", map_arithmetic, .core = "sub"},
    {"tan", map_real_function, .core = "tan"},
    {"tanh", map_real_function, .core = "tanh"},
    {"trunc", .map = map_truncation},
    {"where", .map = map_where, .changed = 1},
    {.name = NULL},
};
