/* Random tensors, as pure functions of one `random_key` and of each element's position.
 *
 * The generator is SplitMix64, whose output i is a hash of key + (i + 1) * gamma, so no element waits for
 * another. Each later step is exact, or is done in f64 and rounded once, so that all engines agree. */
#include "decomp/reading.h"

#include <float.h>
#include <math.h>

static Value word(Graph *graph, uint64_t bits)
{
    return ConstantFilled(graph, type_with(I64, NO_DIMS), (Scalar){.u = bits});
}

/* The highest `count` bits, as a number from 0 up. A shift of an i64 copies the sign, so that is cut off. */
static Value top_bits(Value bits, int count)
{
    Value shifted = Pointwise(PRIM_SHIFT_RIGHT, VALUES(bits, Like(bits, 64 - count)));
    return And(shifted, word(bits->graph, UINT64_MAX >> (64 - count)));
}

static Value xor_shifted(Value bits, int places)
{
    return Pointwise(PRIM_XOR, VALUES(bits, top_bits(bits, 64 - places)));
}

/* The stream that the key is given goes into the node, which keeps it until it is decomposed. */
static Value key_of(Node *node)
{
    Attr stream = *node_attr(node, "stream"), seed = *node_attr(node, "seed");
    stream.name = stream.given ? stream.name : NULL;
    seed.name = seed.given ? seed.name : NULL;
    Value key = build(node->graph, "random_key", NO_VALUES, ATTRS(stream, seed)).items[0];
    if (attr_given(key->node, "stream"))
        node_set_attr(node, *node_attr(key->node, "stream"));
    return key;
}

/* 64 bits for each element. */
static Value random_bits(Node *node, Dims shape)
{
    Graph *graph = node->graph;
    for (int i = 0; i < shape.count; i++)
        require_size(graph, shape.items[i]);
    Value gamma = word(graph, 0x9E3779B97F4A7C15U), first = Add(key_of(node), gamma);
    Value bits = Add(Mul(Numbered(graph, shape), gamma), first);
    bits = Mul(xor_shifted(bits, 30), word(graph, 0xBF58476D1CE4E5B9U));
    bits = Mul(xor_shifted(bits, 27), word(graph, 0x94D049BB133111EBU));
    return xor_shifted(bits, 31);
}

/* In [0, 1), from as many bits as f32 or f64 holds exactly. */
static Value unit_uniform(Node *node, Dims shape, DType dtype)
{
    int precision = dtype == F64 ? 53 : 24;
    return Times(Cast(top_bits(random_bits(node, shape), precision), dtype), ldexp(1, -precision));
}

static DType float_dtype_attr(const Node *node)
{
    DType dtype = attr_dtype(node, "dtype");
    if (!dtype_is_float(dtype))
        fail(node->graph->env, "'dtype' must be a float type, not %s", dtype_name(dtype));
    return dtype;
}

/* A number that is rounded up to `high` becomes `low`. */
static Value random_uniform(Node *node)
{
    DType dtype = float_dtype_attr(node);
    double low = attr_float(node, "low"), high = attr_float(node, "high");
    if (!(low <= high))
        fail(node->graph->env, "'low' must not be above 'high'");
    DType wide = dtype_widened(dtype);
    if (!(high - low <= (wide == F64 ? DBL_MAX : FLT_MAX)))
        fail(node->graph->env, "the distance from 'low' to 'high' must be finite in %s", dtype_name(wide));
    Value unit = unit_uniform(node, attr_dims(node, "shape"), wide);
    if (low == 0 && high == 1 && dtype == dtype_of(unit))
        return unit;
    Value y = Cast(Plus(Times(unit, high - low), low), dtype);
    return Where(Less(y, Like(y, high)), y, Like(y, low));
}

/* Box and Muller's sqrt(-2 log u) cos(2 pi v), with u in (0, 1] from the high half of the bits, and v in
 * [0, 1) from the low half. */
static Value random_normal(Node *node)
{
    DType dtype = float_dtype_attr(node);
    Value bits = random_bits(node, attr_dims(node, "shape"));
    Value u = Times(Cast(Plus(top_bits(bits, 32), 1), F64), 0x1p-32);
    Value angle = Times(Cast(And(bits, word(node->graph, UINT32_MAX)), F64), 2 * M_PI * 0x1p-32);
    Value standard = Mul(Sqrt(Times(Log(u), -2)), Cos(angle));
    return Cast(Plus(Times(standard, attr_float(node, "std")), attr_float(node, "mean")), dtype);
}

static Values dropout(Node *node)
{
    Value x = float_operand(node);
    require_float(node->operands[1], "ratio");
    require_shape(node->operands[1], NO_DIMS, "ratio");
    Scalar known;
    if (known_uniform(node->operands[1], &known) && !(known.f >= 0 && known.f <= 1))
        fail(node->graph->env, "the ratio must be from 0 to 1, not %g", known.f);
    Value ratio = Cast(node->operands[1], dtype_of(x));
    Value kept = LessEqual(ratio, unit_uniform(node, shape_of(x), dtype_of(x)));
    Value gain = Div(Like(x, 1), WithoutZeros(OneMinus(ratio)));
    return results_of(node, VALUES(as_first_operand(node, OrZero(kept, Mul(x, gain))), kept));
}

/* Each sample is a point below the sum of the weights. Its class is the number of running sums that it has
 * reached. */
static Value with_replacement(Node *node, Value weights, Dim samples)
{
    Graph *graph = node->graph;
    int last = rank_of(weights) - 1;
    Dim classes = dim_of(weights, last), others = dim_add_int(classes, -1);
    require(graph, pred_at_least(classes, 1), "a sample needs a class to come from");
    Value sums = CumSum(weights, last), total = Slice(sums, last, others, classes, 1);
    Value points = Mul(unit_uniform(node, dims_replace(graph, shape_of(weights), last, samples), F64), total);
    Value bounds = InsertAxis(Slice(sums, last, dim_const(graph, 0), others, 1), last);
    return Sum(Cast(LessEqual(bounds, InsertAxis(points, -1)), I64), INTS(last + 1), false);
}

/* A race: each class arrives after an exponential time whose rate is its weight, and the first ones win. */
static Value without_replacement(Node *node, Value weights, Dim samples)
{
    int last = rank_of(weights) - 1;
    Value times = Div(Neg(Log(unit_uniform(node, shape_of(weights), F64))), weights);
    return Take(ArgSort(times, last, false), last, dim_const(node->graph, 0), samples);
}

static Value multinomial(Node *node)
{
    Value weights = Cast(float_operand(node), F64);
    require_rank(weights, 1, MAX_RANK - 1, "weights");
    Dim samples = dim_attr_from(node, "samples", 0);
    return (attr_bool(node, "replacement") ? with_replacement : without_replacement)(node, weights, samples);
}

#define KEY_SPECS OPTIONAL("stream", ATTR_INT), OPTIONAL("seed", ATTR_INT)
#define TYPE_SPECS REQUIRED("shape", ATTR_DIMS), DEFAULT(A_DTYPE("dtype", F32))

const OpDef random_ops[] = {
    {"random_uniform", "",
     .summary =
         "Random floats from low up to, and without, high. `stream` and `seed` are as in `random_key`.",
     .attrs = SPECS(TYPE_SPECS, DEFAULT(A_FLOAT("low", 0)), DEFAULT(A_FLOAT("high", 1)), KEY_SPECS),
     .decompose = random_uniform, .since = 2},
    {"random_normal", "",
     .summary = "Random floats from a normal distribution. `stream` and `seed` are as in `random_key`.",
     .attrs = SPECS(TYPE_SPECS, DEFAULT(A_FLOAT("mean", 0)), DEFAULT(A_FLOAT("std", 1)), KEY_SPECS),
     .decompose = random_normal, .since = 2},
    {"dropout", "x, ratio", "y, kept",
     .summary = "Makes each element 0 with the probability `ratio`, a scalar, and divides the others by 1 - "
                "ratio. `stream` and `seed` are as in `random_key`.",
     .attrs = SPECS(KEY_SPECS), .decompose_many = dropout, .since = 2},
    {"multinomial", "weights",
     .summary = "Draws positions along the last axis as i64, each with a probability in proportion to its "
                "weight, which must not be negative. `stream` and `seed` are as in `random_key`.",
     .attrs = SPECS(REQUIRED("samples", ATTR_DIM), DEFAULT(A_BOOL("replacement", true)), KEY_SPECS),
     .decompose = multinomial, .since = 2},
    {.name = NULL},
};
