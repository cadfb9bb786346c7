/* Resizing, one axis after another. Each new position maps to a coordinate in the source, and takes the
 * nearest element or a weighted sum of those around it. Coordinates are computed in f32, op by op as ONNX
 * Runtime does, because a rounding there decides which element is nearest. Only a coordinate that lies
 * halfway between two elements is recognised as such, however it was rounded. */
#include "decomp/interpolation.h"
#include "ir/build/scaled_sizes.h"

typedef enum Coordinates {
    HALF_PIXEL,
    HALF_PIXEL_OR_FIRST,
    HALF_PIXEL_SYMMETRIC,
    ALIGN_CORNERS,
    ASYMMETRIC,
    CROP,
} Coordinates;

typedef enum Rounding { HALF_DOWN, HALF_UP, FLOOR, CEIL, BY_SCALE } Rounding;

typedef struct Resizing {
    const Node *node;
    Interpolation mode;
    Coordinates coordinates;
    Rounding rounding;
    double shift;
} Resizing;

typedef struct ResizedAxis {
    int index;
    Dim from, to;
    int64_t factor;   /* the scale, if that is known to be a whole number; else 0 */
    Value scale;      /* this and the rest are f32 scalars */
    Value begin, end; /* of the crop, as fractions */
} ResizedAxis;

enum { MAX_REPEAT = 64 };

static int64_t whole_factor(const ResizedAxis *axis, bool scale_given)
{
    Floats known;
    if (scale_given && !known_floats(axis->scale, &known))
        return 0;
    for (int64_t factor = 1; factor <= MAX_REPEAT; factor++)
        if (dim_mul_int(axis->from, factor) == axis->to && (!scale_given || known.items[0] == (double)factor))
            return factor;
    return 0;
}

/* The i-th of `count` axes that are resized. */
static ResizedAxis read_axis(const Node *node, int index, Dim to, int i, int count)
{
    Graph *graph = node->graph;
    Value scales = node->operands[1], roi = node->operands[2];
    ResizedAxis axis = {.index = index, .from = dim_of(node->operands[0], index), .to = to};
    axis.begin = roi ? Cast(Pick(roi, 0, i), F32) : Number(graph, F32, 0);
    axis.end = roi ? Cast(Pick(roi, 0, count + i), F32) : Number(graph, F32, 1);
    axis.scale = scales ? Cast(Pick(scales, 0, i), F32) : NULL;
    if (!scales)
        axis.scale = Div(DimLike(axis.begin, axis.to), DimLike(axis.begin, axis.from));
    axis.factor = whole_factor(&axis, scales != NULL);
    return axis;
}

/* Shifted by half of what rounding the size has cut off. Only here does ONNX Runtime go through f64. */
static Value symmetric_coordinates(const ResizedAxis *axis)
{
    Value from = DimLike(axis->scale, axis->from),
          kept = Div(DimLike(from, axis->to), Mul(from, axis->scale));
    Value shift = Mul(Times(from, 0.5), OneMinus(kept));
    Value centre = Div(Plus(IotaAs(kept->graph, F64, axis->to), 0.5), Cast(axis->scale, F64));
    return Cast(Plus(Add(Cast(shift, F64), centre), -0.5), F32);
}

static Value unshifted_coordinates(const Resizing *resizing, const ResizedAxis *axis)
{
    Value i = IotaAs(resizing->node->graph, F32, axis->to), from = DimLike(i, axis->from),
          last = Plus(from, -1);
    Value several = Less(Like(i, 1), DimLike(i, axis->to)), gaps = DimLike(i, dim_add_int(axis->to, -1));
    Value centred = Plus(Div(Plus(i, 0.5), axis->scale), -0.5);
    switch (resizing->coordinates) {
    case HALF_PIXEL: return centred;
    case HALF_PIXEL_OR_FIRST: return OrZero(several, centred);
    case HALF_PIXEL_SYMMETRIC: return symmetric_coordinates(axis);
    case ALIGN_CORNERS: return OrZero(several, Div(Mul(i, last), gaps));
    case ASYMMETRIC: return Div(i, axis->scale);
    default: break;
    }
    Value spread = Add(Mul(axis->begin, last), Div(Mul(Mul(i, Sub(axis->end, axis->begin)), last), gaps));
    return Where(several, spread, Mul(Times(Add(axis->begin, axis->end), 0.5), last));
}

static Value source_coordinates(const Resizing *resizing, const ResizedAxis *axis)
{
    Value coordinate = unshifted_coordinates(resizing, axis);
    return resizing->shift != 0 ? Plus(coordinate, resizing->shift) : coordinate;
}

/* Where the scale is a ratio of sizes, the coordinate plus 1/2 is a fraction (slope * i + offset) / divisor
 * of integers. Its floor rounds a half up. NULL where the coordinates are of another kind. */
static Value exactly_nearest(const Resizing *resizing, const ResizedAxis *axis)
{
    Graph *graph = resizing->node->graph;
    if (resizing->node->operands[1] || resizing->rounding > HALF_UP || resizing->coordinates == CROP ||
        (resizing->shift != 0 && resizing->shift != 0.5))
        return NULL;
    int corners = resizing->coordinates == ALIGN_CORNERS;
    Dim from = dim_add_int(axis->from, -corners),
        to = dim_max(dim_add_int(axis->to, -corners), dim_const(graph, 1));
    Dim offset = resizing->coordinates <= HALF_PIXEL_SYMMETRIC ? from : to;
    if (resizing->coordinates == HALF_PIXEL_OR_FIRST)
        offset = dim_add(to, dim_mul(dim_min(dim_add_int(to, -1), dim_const(graph, 1)), dim_sub(from, to)));
    offset =
        dim_add_int(resizing->shift != 0 ? dim_add(offset, to) : offset, -(resizing->rounding == HALF_DOWN));
    Value top =
        Add(Mul(Iota(graph, axis->to), DimScalar(graph, dim_mul_int(from, 2))), DimScalar(graph, offset));
    return Div(top, DimScalar(graph, dim_mul_int(to, 2)));
}

/* A scale such as 1.2 is only near what its author meant, so a coordinate near a half counts as one. */
static Value nearest_position(Rounding rounding, Value coordinate, const ResizedAxis *axis)
{
    static const double tolerance = 1e-6;
    Value below = Floor(coordinate), past_half = Plus(Sub(coordinate, below), -0.5);
    switch (rounding) {
    case HALF_DOWN: return Add(below, Cast(Less(Like(below, tolerance), past_half), F32));
    case HALF_UP: return Add(below, Cast(LessEqual(Like(below, -tolerance), past_half), F32));
    case FLOOR: return below;
    case CEIL: return Ceil(coordinate);
    default: return Where(Less(axis->scale, Like(below, 1)), Ceil(coordinate), below);
    }
}

static Value gather_clamped(Value x, Value position, const ResizedAxis *axis)
{
    return Gather(x, ClampToAxis(Cast(position, I64), axis->from), axis->index);
}

/* Whether every element just appears `factor` times. */
static bool only_repeats(const Resizing *resizing, const ResizedAxis *axis)
{
    if (resizing->mode != NEAREST || !axis->factor || resizing->shift != 0)
        return false;
    if (resizing->coordinates == ASYMMETRIC)
        return resizing->rounding == FLOOR || resizing->rounding == BY_SCALE;
    return resizing->coordinates <= HALF_PIXEL_SYMMETRIC && resizing->rounding <= HALF_UP;
}

/* Along the last axis a view would copy a few elements at a time, which is slower than looking them up. */
static Value repeat(Value x, const ResizedAxis *axis)
{
    if (axis->index == rank_of(x) - 1)
        return Gather(x, Over(Iota(x->graph, axis->to), (double)axis->factor), axis->index);
    Value single = InsertAxis(x, axis->index + 1);
    Dims shape = dims_replace(x->graph, shape_of(single), axis->index + 1, dim_const(x->graph, axis->factor));
    return MergeAxes(Expand(single, shape), axis->index, axis->index + 2);
}

static Value tap_weight(const Resizing *resizing, const ResizedAxis *axis, Value position, Value distance)
{
    Value weight = interpolation_weight(resizing->mode, distance, attr_float(resizing->node, "cubic_a"));
    return attr_bool(resizing->node, "exclude_outside") ? OrZero(WithinAxis(position, axis->from), weight)
                                                        : weight;
}

static Value interpolate(const Resizing *resizing, Value x, const ResizedAxis *axis, Value coordinate)
{
    int radius = interpolation_radius(resizing->mode);
    Value sum = NULL, total = NULL;
    for (int offset = 1 - radius; offset <= radius; offset++) {
        Value position = Plus(Floor(coordinate), offset);
        Value weight = tap_weight(resizing, axis, position, Sub(position, coordinate));
        weight = Along(Cast(weight, dtype_of(x)), rank_of(x), axis->index);
        sum = Accumulate(sum, Mul(gather_clamped(x, position, axis), weight));
        total = Accumulate(total, weight);
    }
    return attr_bool(resizing->node, "exclude_outside") ? Div(sum, total) : sum;
}

/* Shrinking widens the filter by 1 / scale, so the number of taps depends on the sizes. A size that was
 * rounded up is less than from * scale + 1/2, which bounds that number. */
static Value interpolate_smoothly(const Resizing *resizing, Value x, const ResizedAxis *axis,
                                  Value coordinate)
{
    Graph *graph = x->graph;
    Dim halves = dim_max(dim_add_int(dim_mul_int(axis->to, 2), -1), dim_const(graph, 1));
    Dim radius =
        dim_mul_int(dim_ceildiv(dim_mul_int(axis->from, 2), halves), interpolation_radius(resizing->mode));
    Value offsets =
        Sub(IotaAs(graph, F32, dim_mul_int(radius, 2)), DimLike(coordinate, dim_add_int(radius, -1)));
    coordinate = InsertAxis(coordinate, 1);
    Value position = Add(Floor(coordinate), offsets);
    Value weight =
        tap_weight(resizing, axis, position, Mul(Sub(position, coordinate), AtMost(axis->scale, 1)));
    weight = Cast(Div(weight, Sum(weight, INTS(1), true)), dtype_of(x));
    weight = Reshape(weight,
                     dims_join(graph, shape_of(weight), dims_filled(graph, rank_of(x) - axis->index - 1, 1)));
    return Sum(Mul(gather_clamped(x, position, axis), weight), INTS(axis->index + 1), false);
}

/* Adds the positions that a crop leaves outside the source to `*outside`. */
static Value resize_axis(const Resizing *resizing, Value x, const ResizedAxis *axis, Value *outside)
{
    if (axis->factor == 1 && resizing->coordinates != CROP)
        return x;
    if (only_repeats(resizing, axis))
        return repeat(x, axis);
    require(x->graph, pred_or(pred_at_least(axis->from, 1), pred_is(axis->to, 0)),
            "an empty axis cannot be enlarged");
    Value nearest = resizing->mode == NEAREST ? exactly_nearest(resizing, axis) : NULL;
    if (nearest)
        return gather_clamped(x, nearest, axis);
    Value coordinate = source_coordinates(resizing, axis);
    if (resizing->coordinates == CROP) {
        Value beyond = Along(Not(WithinAxis(coordinate, axis->from)), rank_of(x), axis->index);
        *outside = *outside ? Or(*outside, beyond) : beyond;
    }
    if (resizing->mode == NEAREST)
        return gather_clamped(x, nearest_position(resizing->rounding, coordinate, axis), axis);
    x = AsFloat(x);
    if (attr_bool(resizing->node, "antialias"))
        return interpolate_smoothly(resizing, x, axis, coordinate);
    return interpolate(resizing, x, axis, coordinate);
}

static bool is_known_to_shrink(const ResizedAxis *axis)
{
    Floats scale;
    return known_floats(axis->scale, &scale) && scale.items[0] < 1;
}

static Value resize(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0], scales = node->operands[1], roi = node->operands[2], outside = NULL;
    Resizing resizing = {.node = node, .mode = interpolation_attr(node), .shift = attr_float(node, "shift")};
    resizing.coordinates =
        (Coordinates)attr_choice(node, "coordinates",
                                 CHOICES("half_pixel", "half_pixel_or_first", "half_pixel_symmetric",
                                         "align_corners", "asymmetric", "crop"));
    resizing.rounding =
        (Rounding)attr_choice(node, "rounding", CHOICES("half_down", "half_up", "floor", "ceil", "by_scale"));
    Ints axes = axes_attr(node);
    if (!scales && !attr_given(node, "sizes"))
        fail(graph->env, "resize needs scales or sizes");
    if (roi && resizing.coordinates != CROP)
        fail(graph->env, "roi needs the coordinates \"crop\"");
    if (scales)
        require_shape(scales, DIMS(dim_const(graph, axes.count)), "scales");
    if (roi)
        require_shape(roi, DIMS(dim_const(graph, 2 * (int64_t)axes.count)), "roi");
    Dims sizes = attr_given(node, "sizes") ? per_axis_attr(node, "sizes", axes.count, 0)
                                           : ScaledSizes(x, axes, scales);
    /* The last axis is the costly one to gather along, so it goes after the axes that shrink, and before
     * those that grow. */
    ResizedAxis resized[MAX_RANK];
    for (int i = axes.count - 1; i >= 0; i--)
        resized[i] = read_axis(node, (int)axes.items[i], sizes.items[i], i, axes.count);
    for (int i = 0; i < axes.count; i++)
        x = is_known_to_shrink(&resized[i]) ? resize_axis(&resizing, x, &resized[i], &outside) : x;
    for (int i = axes.count - 1; i >= 0; i--)
        x = is_known_to_shrink(&resized[i]) ? x : resize_axis(&resizing, x, &resized[i], &outside);
    if (outside)
        x = Where(outside, Like(x, attr_float(node, "fill")), x);
    bool was_integer = dtype_is_float(dtype_of(x)) && !dtype_is_float(dtype_of(node->operands[0]));
    return was_integer ? Saturated(Round(x), dtype_of(node->operands[0])) : as_first_operand(node, x);
}

const OpDef resize_ops[] = {
    {"resize", "x, scales?, roi?",
     .summary =
         "Resamples the axes (or all) to `sizes`, or else to floor(size * scale) in f32; without scales, the "
         "scale is the ratio of the sizes. The mode is "
         "\"nearest\", \"linear\" or \"cubic\". Position i reads from (i + 1/2) / scale - 1/2 for "
         "\"half_pixel\"; \"half_pixel_or_first\" reads a single position from 0, \"half_pixel_symmetric\" "
         "keeps the centre, \"align_corners\" keeps both ends, \"asymmetric\" reads from i / scale, and "
         "\"crop\" spans roi (all starts, then all ends, as fractions) with `fill` outside. `shift` is added "
         "on each axis that changes. Nearest "
         "rounds by \"half_down\", \"half_up\", \"floor\", \"ceil\" or \"by_scale\" (up only when "
         "shrinking). The other modes filter: antialias widens the filter when shrinking, exclude_outside "
         "drops the taps "
         "outside the axis, and cubic_a is the slope of the cubic at distance 1.",
     .attrs = SPECS(OPTIONAL("axes", ATTR_INTS), OPTIONAL("sizes", ATTR_DIMS),
                    DEFAULT(A_STRING("mode", "nearest")), DEFAULT(A_STRING("coordinates", "half_pixel")),
                    DEFAULT(A_STRING("rounding", "half_down")), DEFAULT(A_FLOAT("cubic_a", -0.75)),
                    DEFAULT(A_BOOL("antialias", false)), DEFAULT(A_BOOL("exclude_outside", false)),
                    DEFAULT(A_FLOAT("fill", 0)), ADDED(2, A_FLOAT("shift", 0))),
     .decompose = resize},
    {.name = NULL},
};
