/* Fourier transforms, their windows and mel filters. A last axis of 2 holds a real and an imaginary part. */
#include "decomp/fourier.h"

#include <math.h>

typedef struct Transform {
    Dim length;
    bool inverse, one_sided;
} Transform;

static Dim half_spectrum(Dim length)
{
    return dim_add_int(dim_floordiv_int(length, 2), 1);
}

/* One part of x[..., n, parts], as the columns [length, batch] that are transformed. Where only the real part
 * of the result is taken, each frequency but the first and the middle one also stands for its mirror image.
 */
static Value as_columns(Value x, int part, Transform transform)
{
    Graph *graph = x->graph;
    int axis = rank_of(x) - 2;
    Value rows = MergeAxes(Pick(x, axis + 1, part), 0, axis);
    if (transform.inverse && transform.one_sided) {
        Value frequency = Iota(graph, half_spectrum(transform.length));
        Value is_single = IsZero(Rem(Times(frequency, 2), DimLike(frequency, transform.length)));
        rows = Mul(Resized(rows, 1, dim_of(frequency, 0)), Where(is_single, Like(x, 1), Like(x, 2)));
    }
    return MoveAxis(Resized(rows, 1, transform.length), 1, 0);
}

static Value from_columns(Value columns, Dims batch, Transform transform)
{
    Graph *graph = columns->graph;
    Value rows =
        MoveAxis(transform.inverse ? Div(columns, DimLike(columns, transform.length)) : columns, 0, 1);
    return Reshape(rows, dims_join(graph, batch, DIMS(dim_of(rows, 1), dim_const(graph, 1))));
}

/* The transform of x[..., n, 1 or 2] along its last axis but one. */
static Value fourier(Value x, Transform transform)
{
    Graph *graph = x->graph;
    bool complex_input = dim_is(dim_of(x, -1), 2);
    if (!complex_input)
        require_equal(graph, dim_of(x, -1), dim_const(graph, 1),
                      "the last axis must be 1 (real) or the constant 2 (complex)");
    require(graph, pred_at_least(transform.length, 1), "a transform must not be empty");
    Dim wanted =
        transform.one_sided && !transform.inverse ? half_spectrum(transform.length) : transform.length;
    Complex z = {as_columns(x, 0, transform), complex_input ? as_columns(x, 1, transform) : NULL};
    z = fourier_transform(z, wanted, transform.inverse ? 1 : -1);
    Dims batch = dims_between(x, 0, rank_of(x) - 2);
    Value real = from_columns(z.real, batch, transform);
    if (transform.inverse && transform.one_sided)
        return real;
    return Concat(VALUES(real, from_columns(z.imaginary, batch, transform)), rank_of(x) - 1);
}

static Value dft(Node *node)
{
    Value x = float_operand(node);
    int axis = axis_attr(node), last = rank_of(x) - 2;
    if (axis > last)
        fail(node->graph->env, "the last axis holds the parts of a number, and cannot be transformed");
    Transform transform = {dim_of(x, axis), attr_bool(node, "inverse"), attr_bool(node, "one_sided")};
    if (attr_given(node, "length"))
        transform.length = attr_dim(node, "length");
    else if (transform.inverse && transform.one_sided)
        transform.length = dim_mul_int(dim_add_int(transform.length, -1), 2);
    return as_first_operand(node, MoveAxis(fourier(MoveAxis(x, axis, last), transform), last, axis));
}

static Value stft(Node *node)
{
    Graph *graph = node->graph;
    Value x = float_operand(node), window = node->operands[1];
    require_rank(x, 3, 3, "x");
    Dim length = attr_dim(node, "length"), step = dim_attr_from(node, "step", 1);
    require(graph, pred_ge(dim_of(x, 1), length), "the signal must hold one frame");
    Dim count = dim_add_int(dim_floordiv(dim_sub(dim_of(x, 1), length), step), 1);
    Value starts = Mul(InsertAxis(Iota(graph, count), 1), DimScalar(graph, step));
    Value frames = Gather(x, Add(starts, Iota(graph, length)), 1);
    if (window) {
        require_shape(window, DIMS(length), "window");
        frames = Mul(frames, InsertAxis(Widened(window), 1));
    }
    return as_first_operand(node,
                            fourier(frames, (Transform){length, .one_sided = attr_bool(node, "one_sided")}));
}

static Value cosine_window(Node *node)
{
    Dim size = attr_dim(node, "size");
    Floats coefficients = attr_floats(node, "coefficients");
    DType working = attr_dtype(node, "to") == F64 ? F64 : F32;
    Value i = IotaAs(node->graph, working, size), sum = Full(node->graph, working, DIMS(size), 0);
    Value turns = Div(i, AtLeast(DimLike(i, dim_add_int(size, attr_bool(node, "periodic") ? 0 : -1)), 1));
    for (int k = 0; k < coefficients.count; k++)
        sum = Add(sum, Times(Cos(Times(turns, 2 * M_PI * k)), coefficients.items[k]));
    return Cast(sum, attr_dtype(node, "to"));
}

#define MEL_KNEE 700.0 /* Hz; the mel scale is a multiple of log(1 + f / MEL_KNEE) */

static Value scalar_operand(const Node *node, int position)
{
    return Reshape(Cast(node->operands[position], F64), NO_DIMS);
}

/* Filter j rises from corner j to corner j + 1, and falls to corner j + 2. */
static Value mel_filters(Node *node)
{
    Graph *graph = node->graph;
    Dim count = dim_attr_from(node, "count", 0);
    Dim length = dim_attr_from(node, "length", 0), corner_count = dim_add_int(count, 2);
    Value low = Log1p(Over(scalar_operand(node, 1), MEL_KNEE)),
          high = Log1p(Over(scalar_operand(node, 2), MEL_KNEE));
    Value mels =
        Add(low, Mul(IotaAs(graph, F64, corner_count), Div(Sub(high, low), DimLike(low, corner_count))));
    Value hertz = Times(Expm1(mels), MEL_KNEE);
    Value corners = Floor(Div(Mul(hertz, DimLike(hertz, dim_add_int(length, 1))), scalar_operand(node, 0)));
    Value left = Take(corners, 0, dim_const(graph, 0), count),
          peak = Take(corners, 0, dim_const(graph, 1), count);
    Value right = Take(corners, 0, dim_const(graph, 2), count);
    Value bin = InsertAxis(IotaAs(graph, F64, half_spectrum(length)), 1);
    Value width = AtLeast(Where(Less(bin, peak), Sub(peak, left), Sub(right, peak)), 1);
    return Cast(AtLeast(OneMinus(Div(Abs(Sub(bin, peak)), width)), 0), attr_dtype(node, "to"));
}

const OpDef signal_ops[] = {
    {"dft", "x",
     .summary =
         "The discrete Fourier transform along the axis of x[..., 1 or 2] (real, or real and imaginary), "
         "cut or padded to `length`. One-sided, it gives length // 2 + 1 frequencies, and its inverse "
         "gives a real signal. It is a fast transform, and fastest for a constant length without a prime "
         "factor above 64.",
     .attrs = SPECS(DEFAULT(A_INT("axis", -2)), OPTIONAL("length", ATTR_DIM),
                    DEFAULT(A_BOOL("inverse", false)), DEFAULT(A_BOOL("one_sided", false))),
     .decompose = dft},
    {"stft", "x, window?",
     .summary = "The `dft` of each windowed frame of x[N, samples, 1 or 2]: [N, frames, frequencies, 2].",
     .attrs =
         SPECS(REQUIRED("length", ATTR_DIM), REQUIRED("step", ATTR_DIM), DEFAULT(A_BOOL("one_sided", true))),
     .decompose = stft},
    {"cosine_window", "",
     .summary = "The sum of coefficients[k] * cos(2 pi k i / n), where n is size if periodic, else size - 1. "
                "[0.5, -0.5] gives Hann's window.",
     .attrs = SPECS(REQUIRED("size", ATTR_DIM), REQUIRED("coefficients", ATTR_FLOATS),
                    DEFAULT(A_BOOL("periodic", true)), DEFAULT(A_DTYPE("to", F32))),
     .decompose = cosine_window},
    {"mel_filters", "sample_rate, low, high",
     .summary =
         "`count` triangular filters, evenly spaced in mels from low to high Hz: [length // 2 + 1, count].",
     .attrs = SPECS(REQUIRED("count", ATTR_DIM), REQUIRED("length", ATTR_DIM), DEFAULT(A_DTYPE("to", F32))),
     .decompose = mel_filters},
    {.name = NULL},
};
