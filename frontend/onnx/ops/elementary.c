/* ONNX's casts, and the pointwise ops that map to one primitive, or nearly so. */
#include "frontend/common/image_sides.h"
#include "frontend/onnx/mapping.h"

static Value map_cast(OnnxNode *node)
{
    DType to = onnx_dtype_of_code(node->env, onnx_required_int(node, "to"));
    if (dtype_is_integer(to))
        bound_image_sides(onnx_input(node, 0));
    return Cast(onnx_input(node, 0), to);
}

static Value map_cast_like(OnnxNode *node)
{
    return Cast(onnx_input(node, 0), dtype_of(onnx_input(node, 1)));
}

static Value map_bit_cast(OnnxNode *node)
{
    DType to = onnx_dtype_of_code(node->env, onnx_required_int(node, "to"));
    return Op("bitcast", VALUES(onnx_input(node, 0)), ATTRS(A_DTYPE("to", to)));
}

static Value map_pointwise(OnnxNode *node)
{
    return Pointwise((Primitive)node->op->variant, onnx_inputs(node));
}

static Value map_floor(OnnxNode *node)
{
    bound_image_sides(onnx_input(node, 0));
    return map_pointwise(node);
}

/* ceil(x) is -floor(-x). */
static Value map_ceil(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    if (x->known.divisors)
        bound_image_sides(Neg(x));
    return onnx_map_directly(node);
}

/* a > b is b < a. */
static Value map_swapped(OnnxNode *node)
{
    Value a = onnx_input(node, 0), b = onnx_input(node, 1);
    return Pointwise((Primitive)node->op->variant, VALUES(b, a));
}

static Value map_variadic(OnnxNode *node)
{
    Value y = onnx_input(node, 0);
    for (int i = 1; i < node->input_count; i++)
        y = Pointwise((Primitive)node->op->variant, VALUES(y, onnx_input(node, i)));
    return y;
}

static Value map_mean(OnnxNode *node)
{
    Value sum = map_variadic(node);
    return Div(sum, Like(sum, node->input_count));
}

/* Before opset 13, Erf takes integers too. */
static Value map_erf(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    return dtype_is_float(dtype_of(x)) ? Erf(x) : Cast(Erf(Cast(x, F64)), dtype_of(x));
}

/* The exponent may have another type. The result has that of the base. */
static Value map_pow(OnnxNode *node)
{
    Value base = onnx_input(node, 0), exponent = onnx_input(node, 1);
    DType result = dtype_of(base), common = result;
    if (dtype_of(exponent) != result && dtype_is_float(result))
        common = dtype_widened(result);
    else if (dtype_of(exponent) != result)
        common = dtype_is_float(dtype_of(exponent)) ? F64 : I64;
    base = Cast(base, common);
    return Cast(Pow(base, Cast(exponent, common)), result);
}

static Value map_mod(OnnxNode *node)
{
    Value a = onnx_input(node, 0), b = onnx_input(node, 1);
    return Op(onnx_int(node, "fmod", 0) ? "rem" : "mod", VALUES(a, b), NO_ATTRS);
}

static Value map_bit_shift(OnnxNode *node)
{
    bool right = onnx_choice(node, "direction", CHOICES("LEFT", "RIGHT"));
    return Pointwise(right ? PRIM_SHIFT_RIGHT : PRIM_SHIFT_LEFT,
                     VALUES(onnx_input(node, 0), onnx_input(node, 1)));
}

static Value map_gelu(OnnxNode *node)
{
    bool approximate = onnx_choice(node, "approximate", CHOICES("none", "tanh"));
    return Op("gelu", VALUES(onnx_input(node, 0)), ATTRS(A_BOOL("approximate", approximate)));
}

const OnnxOp onnx_elementary_ops[] = {
    {"Cast", .map = map_cast, .ignored = "saturate round_mode", .since = 6},
    {"CastLike", .map = map_cast_like, .ignored = "saturate round_mode"},
    {"BitCast", .map = map_bit_cast},
    {"Neg", map_pointwise, .variant = PRIM_NEG},
    {"Abs", map_pointwise, .variant = PRIM_ABS},
    {"Exp", map_pointwise, .variant = PRIM_EXP},
    {"Log", map_pointwise, .variant = PRIM_LOG},
    {"Expm1", map_pointwise, .variant = PRIM_EXPM1},
    {"Log1p", map_pointwise, .variant = PRIM_LOG1P},
    {"Sqrt", map_pointwise, .variant = PRIM_SQRT},
    {"Tanh", map_pointwise, .variant = PRIM_TANH},
    {"Sigmoid", map_pointwise, .variant = PRIM_SIGMOID},
    {"Sin", map_pointwise, .variant = PRIM_SIN},
    {"Cos", map_pointwise, .variant = PRIM_COS},
    {"Floor", map_floor, .variant = PRIM_FLOOR},
    {"Round", map_pointwise, .variant = PRIM_ROUND},
    {"Not", map_pointwise, .variant = PRIM_NOT},
    {"Add", map_pointwise, .variant = PRIM_ADD},
    {"Sub", map_pointwise, .variant = PRIM_SUB},
    {"Mul", map_pointwise, .variant = PRIM_MUL},
    {"Div", map_pointwise, .variant = PRIM_DIV},
    {"And", map_pointwise, .variant = PRIM_AND},
    {"Or", map_pointwise, .variant = PRIM_OR},
    {"Xor", map_pointwise, .variant = PRIM_XOR},
    {"BitwiseNot", map_pointwise, .variant = PRIM_NOT},
    {"BitwiseAnd", map_pointwise, .variant = PRIM_AND},
    {"BitwiseOr", map_pointwise, .variant = PRIM_OR},
    {"BitwiseXor", map_pointwise, .variant = PRIM_XOR},
    {"Equal", map_pointwise, .variant = PRIM_EQUAL},
    {"Less", map_pointwise, .variant = PRIM_LESS},
    {"LessOrEqual", map_pointwise, .variant = PRIM_LESS_EQUAL},
    {"Where", map_pointwise, .variant = PRIM_WHERE},
    {"Greater", map_swapped, .variant = PRIM_LESS},
    {"GreaterOrEqual", map_swapped, .variant = PRIM_LESS_EQUAL},
    {"Max", map_variadic, .variant = PRIM_MAXIMUM},
    {"Min", map_variadic, .variant = PRIM_MINIMUM},
    {"Sum", map_variadic, .variant = PRIM_ADD},
    {"Mean", map_mean, .variant = PRIM_ADD},
    {"Ceil", map_ceil, .core = "ceil"},
    {"Erf", .map = map_erf},
    {"Pow", .map = map_pow},
    {"Mod", .map = map_mod},
    {"BitShift", .map = map_bit_shift},
    {"Relu", onnx_map_directly, .core = "relu"},
    {"Gelu", .map = map_gelu},
    {.name = NULL},
};
