/* Pointwise mathematics beyond the primitives: rounding, tests, and the inverse and hyperbolic functions.
 * The formulas keep their relative accuracy near 0 and do not overflow before the result does. */
#include "decomp/reading.h"

#include <math.h>

static Value ceil_rule(Node *node)
{
    return Ceil(node->operands[0]);
}

static Value sign(Node *node)
{
    Value x = node->operands[0];
    if (dtype_is_float(dtype_of(x)))
        return Where(IsNegative(x), Like(x, -1), Where(Less(Like(x, 0), x), Like(x, 1), Floor(x)));
    return AtMost(dtype_is_signed(dtype_of(x)) ? AtLeast(x, -1) : x, 1);
}

static Value reciprocal(Node *node)
{
    Value x = node->operands[0];
    return Div(Like(x, 1), x);
}

static Value is_nan(Node *node)
{
    return IsNan(node->operands[0]);
}

static Value is_inf(Node *node)
{
    Value x = float_operand(node);
    bool positive = attr_bool(node, "positive"), negative = attr_bool(node, "negative");
    if (!positive && !negative)
        return Full(node->graph, BOOL, shape_of(x), 0);
    return Equal(positive && negative ? Abs(x) : x, Like(x, positive ? INFINITY : -INFINITY));
}

static Value clip(Node *node)
{
    Value x = node->operands[0], low = node->operands[1], high = node->operands[2];
    x = low ? Maximum(x, low) : x;
    return high ? Minimum(x, high) : x;
}

/* Whether division that truncates differs from division that rounds down. */
static Value rounded_up(Value remainder, Value divisor)
{
    return And(Not(IsZero(remainder)), Not(Equal(IsNegative(remainder), IsNegative(divisor))));
}

/* Arithmetic on sizes stays one dim expression. NULL where the operands are not sizes. */
static Value on_dims(Value a, Value b, Dim (*combine)(Graph *, Dim, Dim))
{
    Graph *graph = a->graph;
    Dims left, right;
    if (dtype_of(a) != dtype_of(b) || !dtype_holds_sizes(dtype_of(a)) || !known_dims(a, &left) ||
        !known_dims(b, &right) || (a->known.bytes && b->known.bytes))
        return NULL;
    Dims shape = broadcast_shapes(graph, shape_of(a), shape_of(b));
    if (!known_dims(Expand(a, shape), &left) || !known_dims(Expand(b, shape), &right))
        return NULL;
    Dim *elements = NEW_ARRAY(builder_arena(graph), Dim, left.count);
    for (int i = 0; i < left.count; i++)
        elements[i] = combine(graph, left.items[i], right.items[i]);
    return ConstantDims(graph, type_with(dtype_of(a), shape), elements);
}

static Value mod(Node *node)
{
    Value a = node->operands[0], b = node->operands[1];
    Value symbolic = on_dims(a, b, require_remainder);
    if (symbolic)
        return symbolic;
    Value remainder = Rem(a, b);
    return Where(rounded_up(remainder, b), Add(remainder, b), remainder);
}

static Value floor_div(Node *node)
{
    Value symbolic = on_dims(node->operands[0], node->operands[1], require_quotient);
    if (symbolic)
        return symbolic;
    Value a = Widened(node->operands[0]), b = Widened(node->operands[1]);
    Value remainder = Rem(a, b), quotient = Div(a, b);
    if (dtype_is_float(dtype_of(a))) /* a / b itself may have been rounded up to a whole number */
        quotient = Where(IsNan(remainder), quotient, Round(Div(Sub(a, remainder), b)));
    Value too_high = And(rounded_up(remainder, b), Not(IsZero(b)));
    return as_first_operand(node, Sub(quotient, Cast(too_high, dtype_of(a))));
}

static Value tan_rule(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Div(Sin(x), Cos(x)));
}

/* sqrt(1 - x^2) */
static Value other_leg(Value x)
{
    return Sqrt(Mul(OneMinus(x), Plus(x, 1)));
}

static Value asin_rule(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Atan2(x, other_leg(x)));
}

static Value acos_rule(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Atan2(other_leg(x), x));
}

static Value atan_rule(Node *node)
{
    Value x = node->operands[0];
    return Atan2(x, Like(x, 1));
}

/* sinh x = 2 sinh(x/2) cosh(x/2) */
static Value sinh_rule(Node *node)
{
    Value half = Times(float_operand(node), 0.5);
    Value up = Expm1(half), down = Expm1(Neg(half));
    return as_first_operand(node, Mul(Times(Sub(up, down), 0.5), Plus(Add(up, down), 2)));
}

static Value cosh_rule(Node *node)
{
    Value half = Times(float_operand(node), 0.5);
    Value up = Exp(half), down = Exp(Neg(half));
    return as_first_operand(node, Add(Mul(Times(up, 0.5), up), Mul(Times(down, 0.5), down)));
}

/* Past this size asinh x and acosh x are log 2x to the last bit. */
#define LARGE 1e9

/* For f = asinh or acosh, f(x) = f(min(x, LARGE)) + log(max(x, LARGE) / LARGE), so no square overflows. */
static Value with_logarithmic_tail(Value head, Value x)
{
    return Add(head, Log(AtLeast(Over(x, LARGE), 1)));
}

/* asinh a = log1p(a + a^2 / (1 + sqrt(1 + a^2))) for a >= 0 */
static Value asinh_rule(Node *node)
{
    Value x = float_operand(node);
    Value signum = Where(IsNegative(x), Like(x, -1), Like(x, 1));
    Value size = Mul(x, signum), a = AtMost(size, LARGE), square = Square(a);
    Value head = Log1p(Add(a, Div(square, Plus(Sqrt(Plus(square, 1)), 1))));
    return as_first_operand(node, Mul(with_logarithmic_tail(head, size), signum));
}

/* acosh(1 + t) = log1p(t + sqrt(t) sqrt(t + 2)) */
static Value acosh_rule(Node *node)
{
    Value x = float_operand(node), t = Plus(AtMost(x, LARGE), -1);
    return as_first_operand(node, with_logarithmic_tail(Log1p(Add(t, Mul(Sqrt(t), Sqrt(Plus(t, 2))))), x));
}

static Value atanh_rule(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Times(Sub(Log1p(x), Log1p(Neg(x))), 0.5));
}

const OpDef math_ops[] = {
    {"ceil", "x", .summary = "Rounds up.", .decompose = ceil_rule},
    {"sign", "x", .summary = "-1, 0 or 1; NaN stays NaN.", .decompose = sign},
    {"reciprocal", "x", .summary = "1 / x.", .decompose = reciprocal},
    {"is_nan", "x", .summary = "True where x is NaN.", .decompose = is_nan},
    {"is_inf", "x", .summary = "True where x is an infinity of a chosen sign.",
     .attrs = SPECS(DEFAULT(A_BOOL("positive", true)), DEFAULT(A_BOOL("negative", true))),
     .decompose = is_inf},
    {"clip", "x, low?, high?", .summary = "minimum(maximum(x, low), high).", .decompose = clip},
    {"mod", "a, b", .summary = "The remainder with the sign of b, as Python's %.", .decompose = mod},
    {"floor_div", "a, b", .summary = "The quotient rounded down, as Python's //.", .decompose = floor_div},
    {"tan", "x", .summary = "The tangent.", .decompose = tan_rule},
    {"asin", "x", .summary = "The inverse sine.", .decompose = asin_rule},
    {"acos", "x", .summary = "The inverse cosine.", .decompose = acos_rule},
    {"atan", "x", .summary = "The inverse tangent.", .decompose = atan_rule},
    {"sinh", "x", .summary = "The hyperbolic sine.", .decompose = sinh_rule},
    {"cosh", "x", .summary = "The hyperbolic cosine.", .decompose = cosh_rule},
    {"asinh", "x", .summary = "The inverse hyperbolic sine.", .decompose = asinh_rule},
    {"acosh", "x", .summary = "The inverse hyperbolic cosine.", .decompose = acosh_rule},
    {"atanh", "x", .summary = "The inverse hyperbolic tangent.", .decompose = atanh_rule},
    {.name = NULL},
};
