#include "export/primitives.h"

#include "export/dims.h"
#include "ir/slice.h"

#include <string.h>

enum {
    FLOATS = 1 << F16 | 1 << F32 | 1 << F64,
    COMMON = FLOATS | 1 << I32 | 1 << I64,
    ORDERED = COMMON | 1 << U64, /* u64 has no wider type, and i64 would change its order */
    ALL = (1 << UNPACKED_DTYPE_COUNT) - 1,
    STORED = ALL | 1 << I4 | 1 << U4,
    MOVED = ALL & ~(1 << BF16),
};

/* A node with its operands cast to the type that it is computed in. */
typedef struct PrimitiveCall {
    Writer *writer;
    const Node *node;
    const char *op;
    DType dtype;
    OnnxNames in;
} PrimitiveCall;

static const char *plain(const PrimitiveCall *call)
{
    return emit(call->writer, call->op, call->in, NO_ATTRS);
}

static Attr axis_of(const PrimitiveCall *call)
{
    return (Attr)A_INT("axis", attr_int(call->node, "axis"));
}

static const char *integer(Writer *writer, int64_t value)
{
    return emit_scalar(writer, I64, (Scalar){.i = value});
}

static const char *constant(const PrimitiveCall *call)
{
    Writer *writer = call->writer;
    Value value = call->node->results[0];
    if (value->known.missing)
        fail(writer->graph->env, "%s", value->known.missing);
    if (value->known.filled) {
        DType dtype = dtype_of(value), moved = dtype == BF16 ? F32 : dtype_unpacked(dtype);
        const char *fill = emit_scalar(writer, moved, scalar_load(dtype, value->known.bytes, 0));
        const char *full = emit(writer, "Expand", NAMES(fill, emit_dims(writer, shape_of(value))), NO_ATTRS);
        return emit_cast(writer, full, moved, dtype);
    }
    Dims elements = NO_DIMS;
    known_dims(value, &elements);
    return emit_cast(writer, emit_reshape(writer, emit_dims(writer, elements), shape_of(value)), I64,
                     dtype_of(value));
}

static const char *iota(const PrimitiveCall *call)
{
    Writer *writer = call->writer;
    const char *start = integer(writer, 0), *step = integer(writer, 1);
    const char *limit = emit_dim_scalar(writer, dim_of(call->node->results[0], 0));
    return emit(writer, "Range", NAMES(start, limit, step), NO_ATTRS);
}

/* ONNX has random floats only. One double has bits enough to keep the keys of a model apart. */
static const char *random_key(const PrimitiveCall *call)
{
    Writer *writer = call->writer;
    Attr seed = A_FLOAT(attr_given(call->node, "seed") ? "seed" : NULL, (double)attr_int(call->node, "seed"));
    const char *scalar = emit_scalar(writer, F64, (Scalar){0});
    const char *key = emit(writer, "RandomUniformLike", NAMES(scalar), ATTRS(A_FLOAT("high", 0x1p62), seed));
    return emit_cast(writer, key, F64, I64);
}

static const char *cast(const PrimitiveCall *call)
{
    DType to = dtype_of(call->node->results[0]);
    bool reinterprets = call->node->op->primitive == PRIM_BITCAST && call->dtype != to &&
                        !(dtype_is_integer(call->dtype) && dtype_is_integer(to));
    if (reinterprets)
        need_opset(call->writer, 26);
    return emit(call->writer, reinterprets ? "BitCast" : "Cast", call->in,
                ATTRS(A_INT("to", onnx_type_code(to))));
}

static const char *logic(const PrimitiveCall *call)
{
    const char *op = call->dtype == BOOL ? call->op + strlen("Bitwise") : call->op;
    return emit(call->writer, op, call->in, NO_ATTRS);
}

static const char *shift(const PrimitiveCall *call)
{
    const char *direction = call->node->op->primitive == PRIM_SHIFT_LEFT ? "LEFT" : "RIGHT";
    return emit(call->writer, "BitShift", call->in, ATTRS(A_STRING("direction", direction)));
}

static const char *float_remainder(const PrimitiveCall *call)
{
    return emit(call->writer, "Mod", call->in, ATTRS(A_INT("fmod", 1)));
}

/* The second operand is 1 by now. */
static const char *arc_tangent(const PrimitiveCall *call)
{
    return emit(call->writer, "Atan", NAMES(call->in.items[0]), NO_ATTRS);
}

static const char *reduction(const PrimitiveCall *call)
{
    const char *axes = emit_ints(call->writer, attr_ints(call->node, "axes"));
    return emit(call->writer, call->op, NAMES(call->in.items[0], axes),
                ATTRS(A_BOOL("keepdims", attr_bool(call->node, "keepdim"))));
}

static const char *argmax(const PrimitiveCall *call)
{
    return emit(call->writer, "ArgMax", call->in, ATTRS(axis_of(call), A_INT("keepdims", 0)));
}

static const char *argsort(const PrimitiveCall *call)
{
    const char *all = emit_dims(call->writer, DIMS(dim_of(call->node->operands[0], axis_of(call).integer)));
    emit(call->writer, "TopK", NAMES(call->in.items[0], all),
         ATTRS(axis_of(call), A_BOOL("largest", attr_bool(call->node, "descending"))));
    return emit_second_output(call->writer);
}

static const char *cumsum(const PrimitiveCall *call)
{
    return emit(call->writer, "CumSum",
                NAMES(call->in.items[0], integer(call->writer, axis_of(call).integer)), NO_ATTRS);
}

static const char *reshape(const PrimitiveCall *call)
{
    return emit_reshape(call->writer, call->in.items[0], shape_of(call->node->results[0]));
}

static const char *expand(const PrimitiveCall *call)
{
    const char *shape = emit_dims(call->writer, shape_of(call->node->results[0]));
    return emit(call->writer, "Expand", NAMES(call->in.items[0], shape), NO_ATTRS);
}

static const char *transpose(const PrimitiveCall *call)
{
    Ints perm = attr_ints(call->node, "perm");
    return emit(call->writer, "Transpose", call->in, ATTRS(A_INTS(perm.count ? "perm" : NULL, perm)));
}

static bool fits_as_bound(Dim bound)
{
    int64_t value;
    return !dim_is_constant(bound) || dim_as_int(bound, &value);
}

/* Runtimes take an end of 2^31 - 1 for the end of the axis. So this gives the size for an axis up to that
 * long, and for a longer one the same end, counted from behind. */
static Dim unmistakable_end(Graph *graph, Dim end, Dim size)
{
    if (!dim_is(end, INT32_MAX))
        return end;
    Dim is_longer = dim_indicator(graph, dim_sub(size, dim_add_int(end, 1)));
    return dim_add(size, dim_mul(is_longer, dim_sub(end, dim_mul_int(size, 2))));
}

/* Going backwards, ONNX clamps otherwise than NumPy. So there the bounds are the window's own, with the end
 * counted from the axis's end, where it can lie before the first element. */
static const char *slice(const PrimitiveCall *call)
{
    Writer *writer = call->writer;
    const Node *node = call->node;
    Ints axes = attr_ints(node, "axes"), steps = attr_ints(node, "steps");
    Dim starts[MAX_RANK], ends[MAX_RANK];
    for (int i = 0; i < axes.count; i++) {
        starts[i] = attr_dims(node, "starts").items[i];
        ends[i] = attr_dims(node, "ends").items[i];
        if (steps.items[i] > 0 && fits_as_bound(starts[i]) && fits_as_bound(ends[i]))
            continue;
        SliceWindow windows[MAX_RANK];
        slice_windows(node, windows);
        int64_t axis = axes.items[i];
        starts[i] = windows[axis].start;
        ends[i] = dim_add(starts[i], dim_mul_int(dim_of(node->results[0], axis), steps.items[i]));
        if (steps.items[i] < 0)
            ends[i] = dim_sub(ends[i], dim_of(node->operands[0], axis));
    }
    for (int i = 0; i < axes.count; i++)
        ends[i] = unmistakable_end(node->graph, ends[i], dim_of(node->operands[0], axes.items[i]));
    const char *in[] = {call->in.items[0], NULL, NULL, NULL, NULL};
    in[1] = emit_dims(writer, (Dims){starts, axes.count});
    in[2] = emit_dims(writer, (Dims){ends, axes.count});
    in[3] = emit_ints(writer, axes);
    in[4] = emit_ints(writer, steps);
    return emit(writer, "Slice", (OnnxNames){in, COUNT(in)}, NO_ATTRS);
}

static const char *along_axis(const PrimitiveCall *call)
{
    return emit(call->writer, call->op, call->in, ATTRS(axis_of(call)));
}

static Dims both_pads(const Node *node)
{
    return dims_join(node->graph, attr_dims(node, "low"), attr_dims(node, "high"));
}

static const char *pad(const PrimitiveCall *call)
{
    const char *pads = emit_dims(call->writer, both_pads(call->node));
    return emit(call->writer, "Pad", NAMES(call->in.items[0], pads, call->in.items[1]), NO_ATTRS);
}

static const char *gather_nd(const PrimitiveCall *call)
{
    return emit(call->writer, "GatherND", call->in,
                ATTRS(A_INT("batch_dims", attr_int(call->node, "batch_dims"))));
}

static const char *scatter_nd(const PrimitiveCall *call)
{
    return emit(call->writer, "ScatterND", call->in,
                ATTRS(A_STRING("reduction", attr_string(call->node, "reduction"))));
}

/* The pads are constants by now. */
static const char *windowed(const PrimitiveCall *call, Attr first, Attr second)
{
    const Node *node = call->node;
    Attr pads = A_DIMS("pads", both_pads(node));
    return emit(call->writer, call->op, call->in,
                ATTRS(first, second, A_INTS("strides", attr_ints(node, "strides")),
                      attr_convert(call->writer->arena, node->graph->pool, &pads, ATTR_INTS)));
}

static Attr dilations_of(const PrimitiveCall *call)
{
    return (Attr)A_INTS("dilations", attr_ints(call->node, "dilations"));
}

static const char *conv(const PrimitiveCall *call)
{
    return windowed(call, (Attr)A_INT("group", attr_int(call->node, "groups")), dilations_of(call));
}

static const char *window_max(const PrimitiveCall *call)
{
    return windowed(call, (Attr)A_INTS("kernel_shape", attr_ints(call->node, "window")), dilations_of(call));
}

static const char *window_sum(const PrimitiveCall *call)
{
    Ints window = attr_ints(call->node, "window");
    Scalar count = {.f = 1};
    for (int i = 0; i < window.count; i++)
        count.f *= (double)window.items[i];
    const char *mean =
        windowed(call, (Attr)A_INTS("kernel_shape", window), (Attr)A_INT("count_include_pad", 1));
    return emit(call->writer, "Mul", NAMES(mean, emit_scalar(call->writer, call->dtype, count)), NO_ATTRS);
}

static const char *nonzero(const PrimitiveCall *call)
{
    return emit(call->writer, "NonZero", NAMES(emit_cast(call->writer, call->in.items[0], call->dtype, BOOL)),
                NO_ATTRS);
}

static const char *extent(const PrimitiveCall *call)
{
    Writer *writer = call->writer;
    const char *count = emit_cast(writer, call->in.items[0], call->dtype, I64);
    count = emit_reshape(writer, count, DIMS(dim_const(writer->graph, 1)));
    const char *shape =
        emit(writer, "Concat", NAMES(count, emit_ints(writer, INTS(0))), ATTRS(A_INT("axis", 0)));
    return emit(writer, "Expand", NAMES(emit_scalar(writer, BOOL, (Scalar){.u = 0}), shape), NO_ATTRS);
}

static const char *suppress_boxes(const PrimitiveCall *call)
{
    const Node *node = call->node;
    if (attr_bool(node, "inclusive") || attr_float(node, "decay") < 1)
        fail_as(node->graph->env, STATUS_UNSUPPORTED,
                "suppress_boxes with inclusive sides or a decay has no form in ONNX");
    return emit(call->writer, call->op, call->in,
                ATTRS(A_INT("center_point_box", attr_bool(node, "centred"))));
}

typedef struct Emitter {
    const char *op;
    const char *(*emit)(const PrimitiveCall *call);
    unsigned types; /* a bit for each element type that needs no cast around the ONNX op */
} Emitter;

/* expm1, log1p and cumprod never get here, nor do an input and control flow. */
static const Emitter emitters[PRIM_COUNT] = {
    [PRIM_CONST] = {NULL, constant, STORED},
    [PRIM_IOTA] = {NULL, iota, ALL},
    [PRIM_RANDOM_KEY] = {NULL, random_key, ALL},
    [PRIM_NEG] = {"Neg", plain, COMMON},
    [PRIM_ABS] = {"Abs", plain, ORDERED},
    [PRIM_EXP] = {"Exp", plain, FLOATS},
    [PRIM_LOG] = {"Log", plain, FLOATS},
    [PRIM_SQRT] = {"Sqrt", plain, FLOATS},
    [PRIM_TANH] = {"Tanh", plain, FLOATS},
    [PRIM_SIGMOID] = {"Sigmoid", plain, FLOATS},
    [PRIM_ERF] = {"Erf", plain, FLOATS},
    [PRIM_SIN] = {"Sin", plain, FLOATS},
    [PRIM_COS] = {"Cos", plain, FLOATS},
    [PRIM_FLOOR] = {"Floor", plain, FLOATS},
    [PRIM_ROUND] = {"Round", plain, FLOATS},
    [PRIM_NOT] = {"BitwiseNot", logic, ALL},
    [PRIM_CAST] = {NULL, cast, STORED},
    [PRIM_BITCAST] = {NULL, cast, ALL},
    [PRIM_ADD] = {"Add", plain, COMMON},
    [PRIM_SUB] = {"Sub", plain, COMMON},
    [PRIM_MUL] = {"Mul", plain, COMMON},
    [PRIM_DIV] = {"Div", plain, ORDERED},
    [PRIM_REM] = {NULL, float_remainder, FLOATS},
    [PRIM_POW] = {"Pow", plain, COMMON},
    [PRIM_MAXIMUM] = {"Max", plain, ORDERED},
    [PRIM_MINIMUM] = {"Min", plain, ORDERED},
    [PRIM_ATAN2] = {NULL, arc_tangent, FLOATS},
    [PRIM_AND] = {"BitwiseAnd", logic, ALL},
    [PRIM_OR] = {"BitwiseOr", logic, ALL},
    [PRIM_XOR] = {"BitwiseXor", logic, ALL},
    [PRIM_SHIFT_LEFT] = {NULL, shift, ALL},
    [PRIM_SHIFT_RIGHT] = {NULL, shift, ALL},
    [PRIM_EQUAL] = {"Equal", plain, COMMON | 1 << BOOL},
    [PRIM_LESS] = {"Less", plain, ORDERED},
    [PRIM_LESS_EQUAL] = {"LessOrEqual", plain, ORDERED},
    [PRIM_WHERE] = {"Where", plain, COMMON},
    [PRIM_SUM] = {"ReduceSum", reduction, COMMON},
    [PRIM_MEAN] = {"ReduceMean", reduction, FLOATS},
    [PRIM_PROD] = {"ReduceProd", reduction, COMMON},
    [PRIM_REDUCE_MAX] = {"ReduceMax", reduction, ORDERED},
    [PRIM_REDUCE_MIN] = {"ReduceMin", reduction, ORDERED},
    [PRIM_ARGMAX] = {NULL, argmax, ORDERED},
    [PRIM_ARGSORT] = {NULL, argsort, ORDERED},
    [PRIM_CUMSUM] = {NULL, cumsum, COMMON},
    [PRIM_RESHAPE] = {NULL, reshape, ALL},
    [PRIM_TRANSPOSE] = {NULL, transpose, ALL},
    [PRIM_EXPAND] = {NULL, expand, MOVED},
    [PRIM_SLICE] = {NULL, slice, ALL},
    [PRIM_CONCAT] = {"Concat", along_axis, ALL},
    [PRIM_PAD] = {NULL, pad, COMMON},
    [PRIM_GATHER] = {"Gather", along_axis, ALL},
    [PRIM_GATHER_ND] = {NULL, gather_nd, ALL},
    [PRIM_SCATTER_ND] = {NULL, scatter_nd, ORDERED & ~(1 << F16)},
    [PRIM_MATMUL] = {"MatMul", plain, COMMON},
    [PRIM_CONV] = {"Conv", conv, FLOATS},
    [PRIM_WINDOW_MAX] = {"MaxPool", window_max, FLOATS},
    [PRIM_WINDOW_SUM] = {"AveragePool", window_sum, FLOATS},
    [PRIM_NONZERO] = {NULL, nonzero, ALL},
    [PRIM_EXTENT] = {NULL, extent, ALL},
    [PRIM_SUPPRESS_BOXES] = {"NonMaxSuppression", suppress_boxes, 1 << F32},
};

static DType computed_as(DType dtype, unsigned types)
{
    if (types >> dtype & 1)
        return dtype;
    if (dtype_is_float(dtype))
        return F32;
    if (dtype_is_packed(dtype) && types >> dtype_unpacked(dtype) & 1)
        return dtype_unpacked(dtype);
    return dtype_size(dtype) < dtype_size(I32) ? I32 : I64;
}

static DType operand_type(const PrimitiveCall *call, int index)
{
    Primitive primitive = call->node->op->primitive;
    if (primitive == PRIM_WHERE && index == 0)
        return BOOL;
    bool is_index = index == 1 && primitive >= PRIM_GATHER && primitive <= PRIM_SCATTER_ND;
    return is_index || (primitive == PRIM_SUPPRESS_BOXES && index == SUPPRESS_LIMIT) ? I64 : call->dtype;
}

bool onnx_has_primitive(Primitive primitive)
{
    return emitters[primitive].emit;
}

const char *emit_primitive(Writer *writer, const Node *node)
{
    Primitive primitive = node->op->primitive;
    if (!onnx_has_primitive(primitive))
        fail_as(writer->graph->env, STATUS_UNSUPPORTED, "%s has no form in ONNX", node->op->name);
    const Emitter *emitter = &emitters[primitive];
    DType result = dtype_of(node->results[0]);
    DType data = node->operand_count ? dtype_of(node->operands[primitive == PRIM_WHERE]) : result;
    const char **in = NEW_ARRAY(writer->arena, const char *, node->operand_count);
    PrimitiveCall call = {writer, node, emitter->op, computed_as(data, emitter->types), {in, 0}};
    for (int i = 0; i < node->operand_count && node->operands[i]; i++)
        in[call.in.count++] = emit_cast(writer, operand_name(writer, node, i), dtype_of(node->operands[i]),
                                        operand_type(&call, i));
    const char *name = emitter->emit(&call);
    return result == data ? emit_cast(writer, name, call.dtype, result) : name;
}
