/* The normalisations. Most centre x over some axes, divide by a deviation, and apply a scale and a bias.
 * Narrow floats are widened first and rounded once at the end. Those rules never transpose, and each reshape
 * only splits an axis or adds axes of size 1, so an engine can run a whole norm as one loop. */
#include "decomp/reading.h"

/* The statistics keep the reduced axes, with size 1. */
typedef struct Moments {
    Value mean, centred, variance;
} Moments;

static Moments moments(Value x, Ints axes)
{
    Value mean = Mean(x, axes, true);
    Value centred = Sub(x, mean);
    return (Moments){mean, centred, Mean(Square(centred), axes, true)};
}

/* (variance + epsilon)^-1/2 */
static Value inverse_deviation(const Node *node, Value variance)
{
    return Pow(Plus(variance, nonnegative_attr(node, "epsilon")), Like(variance, -0.5));
}

static Value scaled(Value x, Value scale)
{
    return scale ? Mul(x, scale) : x;
}

static Value shifted(Value x, Value bias)
{
    return bias ? Add(x, bias) : x;
}

static Value widened_input(const Node *node, int least_rank)
{
    require_rank(node->operands[0], least_rank, MAX_RANK, "x");
    return float_operand(node);
}

/* y in the type and shape of x. */
static Value as_input(const Node *node, Value y)
{
    return Reshape(as_first_operand(node, y), shape_of(node->operands[0]));
}

/* An optional operand of the shape `wanted`, widened and viewed as `view`. */
static Value parameter(const Node *node, int index, const char *what, Dims wanted, Dims view)
{
    Value operand = node->operands[index];
    if (!operand)
        return NULL;
    require_like_first(node, index, what);
    require_shape(operand, wanted, what);
    return Reshape(Widened(operand), view);
}

/* Where the channels lie. */
typedef struct Channels {
    int axis;
    Dim count;
    Dims view; /* [1, C, 1, ...]: lines a vector up with them */
} Channels;

static Channels channels_of(const Node *node, Value x)
{
    enum { CHANNELS_FIRST_SPELLINGS = 3 };
    int format = attr_choice(node, "data_format", CHOICES("NCHW", "NCL", "NCDHW", "NHWC", "NLC", "NDHWC"));
    int axis = format < CHANNELS_FIRST_SPELLINGS ? 1 : rank_of(x) - 1;
    Dim count = dim_of(x, axis);
    return (Channels){axis, count, dims_replace(x->graph, dims_filled(x->graph, rank_of(x), 1), axis, count)};
}

static Value per_channel(const Node *node, int index, const char *what, Channels channels)
{
    return parameter(node, index, what, DIMS(channels.count), channels.view);
}

/* The axes of x from `first` on, without `skipped`. */
static Ints axes_without(Value x, int first, int skipped)
{
    int64_t *axes = NEW_ARRAY(builder_arena(x->graph), int64_t, rank_of(x));
    int count = 0;
    for (int i = first; i < rank_of(x); i++)
        if (i != skipped)
            axes[count++] = i;
    return (Ints){axes, count};
}

/* running * momentum + batch * (1 - momentum), unless the batch has no samples. */
static Value moving_average(const Node *node, Value running, Value batch, Dim samples)
{
    Graph *graph = node->graph;
    double momentum = attr_float(node, "momentum");
    Value before = Widened(running);
    Value sampled = Times(Reshape(batch, shape_of(running)), 1 - momentum);
    Value after = Add(Times(before, momentum), sampled);
    if (!facts_prove(graph->facts, pred_at_least(samples, 1)))
        after = Where(IsZero(DimScalar(graph, samples)), before, after);
    return Cast(after, dtype_of(running));
}

static bool uses_running_statistics(const Node *node)
{
    return (attr_bool(node, "is_test") && !attr_bool(node, "trainable_statistics")) ||
           attr_bool(node, "use_global_stats");
}

/* y = (x - mean) * ((variance + epsilon)^-1/2 * scale) + bias, with one value of each a channel. */
static Values batch_norm(Node *node)
{
    Value x = widened_input(node, 2), mean_out = node->operands[1], variance_out = node->operands[2];
    Channels channels = channels_of(node, x);
    Moments used = {0};
    used.mean = per_channel(node, 1, "mean", channels);
    used.variance = per_channel(node, 2, "variance", channels);
    Value scale = per_channel(node, 3, "scale", channels);
    Value bias = per_channel(node, 4, "bias", channels);

    if (uses_running_statistics(node)) {
        used.centred = Sub(x, used.mean);
    } else {
        Dims others = dims_replace(x->graph, shape_of(x), channels.axis, dim_const(x->graph, 1));
        Dim samples = dim_product(x->graph->pool, others);
        used = moments(x, axes_without(x, 0, channels.axis));
        mean_out = moving_average(node, mean_out, used.mean, samples);
        variance_out = moving_average(node, variance_out, used.variance, samples);
    }
    Value inv_std = inverse_deviation(node, used.variance);
    Value y = as_input(node, shifted(Mul(used.centred, scaled(inv_std, scale)), bias));
    Dims vector = DIMS(channels.count);
    return results_of(
        node, VALUES(y, mean_out, variance_out, Reshape(used.mean, vector), Reshape(inv_std, vector)));
}

/* Normalises each sample of x apart, and each position along `axis` apart. */
static Values normalise_samples(const Node *node, Value x, int axis, Value scale, Value bias)
{
    Moments own = moments(x, axes_without(x, 1, axis));
    Value unit = Mul(own.centred, inverse_deviation(node, own.variance));
    Value y = as_input(node, shifted(scaled(unit, scale), bias));
    Dims statistic = DIMS(dim_of(x, 0), dim_of(x, axis));
    return results_of(node, VALUES(y, Reshape(own.mean, statistic), Reshape(own.variance, statistic)));
}

static Values instance_norm(Node *node)
{
    Value x = widened_input(node, 2);
    Channels channels = channels_of(node, x);
    Value scale = per_channel(node, 1, "scale", channels);
    Value bias = per_channel(node, 2, "bias", channels);
    return normalise_samples(node, x, channels.axis, scale, bias);
}

/* The dims with [groups, C // groups] in place of the channels. */
static Dims split_channels(Graph *graph, Dims dims, Channels channels, Dim groups)
{
    Dims before = {dims.items, channels.axis};
    Dims after = {dims.items + channels.axis + 1, dims.count - channels.axis - 1};
    Dims split = DIMS(groups, dim_floordiv(channels.count, groups));
    return dims_join(graph, dims_join(graph, before, split), after);
}

static Values group_norm(Node *node)
{
    Graph *graph = node->graph;
    Value x = widened_input(node, 2);
    Channels channels = channels_of(node, x);
    Dim groups = dim_attr_from(node, "groups", 1);
    Arena *arena = builder_arena(graph);
    require(graph, pred_is(dim_mod(channels.count, groups), 0),
            arena_format(arena, "the %s channels must split into %s equal groups",
                         dim_string(arena, channels.count), dim_string(arena, groups)));

    Value grouped = Reshape(x, split_channels(graph, shape_of(x), channels, groups));
    channels.view = split_channels(graph, channels.view, channels, groups);
    Value scale = per_channel(node, 1, "scale", channels);
    Value bias = per_channel(node, 2, "bias", channels);
    return normalise_samples(node, grouped, channels.axis, scale, bias);
}

static int first_normalised_axis(const Node *node, Value x)
{
    return normal_axis(node->graph, attr_int(node, "begin_norm_axis"), rank_of(x));
}

/* A scale or bias with one value for each element of a row: in the row's shape, or flat. */
static Value per_row_element(const Node *node, int index, const char *what, Dims row)
{
    Value operand = node->operands[index];
    Dims flat = DIMS(dim_product(node->graph->pool, row));
    return parameter(node, index, what, operand && rank_of(operand) == 1 ? flat : row, row);
}

/* y = (x - mean) * (variance + epsilon)^-1/2 * scale + bias, with the moments of each row. */
static Values layer_norm(Node *node)
{
    Value x = widened_input(node, 1);
    int axis = first_normalised_axis(node, x);
    Dims rows = dims_between(x, 0, axis), row = dims_between(x, axis, rank_of(x));
    Value scale = per_row_element(node, 1, "scale", row);
    Value bias = per_row_element(node, 2, "bias", row);
    Moments own = moments(x, ints_range(node->graph, axis, rank_of(x)));
    Value standard = Mul(own.centred, inverse_deviation(node, own.variance));
    Value y = as_input(node, shifted(scaled(standard, scale), bias));
    return results_of(node, VALUES(y, Reshape(own.mean, rows), Reshape(own.variance, rows)));
}

/* y = x * (mean(x^2) + epsilon)^-1/2 * scale */
static Value rms_norm(Node *node)
{
    Value x = widened_input(node, 1);
    int axis = first_normalised_axis(node, x);
    Value scale = per_row_element(node, 1, "scale", dims_between(x, axis, rank_of(x)));
    Value mean_square = Mean(Square(x), ints_range(node->graph, axis, rank_of(x)), true);
    return as_input(node, scaled(Mul(x, inverse_deviation(node, mean_square)), scale));
}

static Value standardize(Node *node)
{
    Moments own = moments(float_operand(node), axes_attr(node));
    return as_first_operand(node,
                            Div(own.centred, Plus(Root(own.variance, 2), nonnegative_attr(node, "epsilon"))));
}

static Value local_response_norm(Node *node)
{
    Value x = widened_input(node, 2);
    int64_t size = int_attr_from(node, "size", 1);
    Value squares = InsertAxis(MergeAxes(Square(x), 2, rank_of(x)), 1);
    Value sums = Op("window_sum", VALUES(squares),
                    ATTRS(A_INTS("window", INTS(size, 1)), A_INTS("low", INTS((size - 1) / 2, 0)),
                          A_INTS("high", INTS(size / 2, 0))));
    Value energy = Times(Reshape(sums, shape_of(x)), attr_float(node, "alpha") / (double)size);
    Value gain = Pow(Plus(energy, attr_float(node, "bias")), Like(x, -attr_float(node, "beta")));
    return as_first_operand(node, Mul(x, gain));
}

#define EPSILON DEFAULT(A_FLOAT("epsilon", 1e-5))
#define DATA_FORMAT DEFAULT(A_STRING("data_format", "NCHW"))
#define ROW_SPECS SPECS(DEFAULT(A_INT("begin_norm_axis", 1)), EPSILON)
#define BATCH_NORM                                                                                           \
    .operands = "x, mean, variance, scale?, bias?",                                                          \
    .results = "y, mean_out, variance_out, saved_mean, saved_inv_std", .decompose_many = batch_norm,         \
    .attrs = SPECS(DEFAULT(A_BOOL("is_test", false)), DEFAULT(A_BOOL("use_global_stats", false)),            \
                   DEFAULT(A_BOOL("trainable_statistics", false)), DEFAULT(A_FLOAT("momentum", 0.9)),        \
                   EPSILON, DATA_FORMAT)

const OpDef norm_ops[] = {
    {"batch_norm", BATCH_NORM,
     .summary = "Normalises each channel. It uses the given statistics with `use_global_stats`, or with "
                "`is_test` and no `trainable_statistics`. Otherwise it uses the batch's, and moves the given "
                "ones towards them by `1 - momentum`."},
    {"batch_norm_", BATCH_NORM,
     .summary = "`batch_norm` in place: afterwards the names of `mean` and `variance` stand for `mean_out` "
                "and `variance_out`, and an input among them is updated.",
     .in_place = 1U << 1 | 1U << 2},
    {"group_norm", "x, scale?, bias?", "y, mean, variance",
     .summary = "Normalises each group of channels in each sample. The statistics are [N, groups].",
     .attrs = SPECS(REQUIRED("groups", ATTR_DIM), EPSILON, DATA_FORMAT), .decompose_many = group_norm},
    {"instance_norm", "x, scale?, bias?", "y, mean, variance",
     .summary = "Normalises each channel in each sample. The statistics are [N, C].",
     .attrs = SPECS(EPSILON, DATA_FORMAT), .decompose_many = instance_norm},
    {"layer_norm", "x, scale?, bias?", "y, mean, variance",
     .summary = "Normalises over the axes from `begin_norm_axis` on. `scale` and `bias` have the shape of "
                "those axes, or are flat.",
     .attrs = ROW_SPECS, .decompose_many = layer_norm},
    {"rms_norm", "x, scale?",
     .summary = "Divides by the root mean square over the axes from `begin_norm_axis` on.",
     .attrs = ROW_SPECS, .decompose = rms_norm},
    {"standardize", "x", .summary = "(x - mean) / (standard deviation + epsilon) over the axes, or over all.",
     .attrs = SPECS(OPTIONAL("axes", ATTR_INTS), DEFAULT(A_FLOAT("epsilon", 1e-9))),
     .decompose = standardize},
    {"local_response_norm", "x",
     .summary =
         "x / (bias + alpha / size * s) ** beta, where s sums the squares of `size` neighbours along axis 1.",
     .attrs = SPECS(REQUIRED("size", ATTR_INT), DEFAULT(A_FLOAT("alpha", 1e-4)),
                    DEFAULT(A_FLOAT("beta", 0.75)), DEFAULT(A_FLOAT("bias", 1))),
     .decompose = local_response_norm},
    {.name = NULL},
};
