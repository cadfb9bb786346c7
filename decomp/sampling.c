/* Reading an image x[N, C, ...] at coordinates that come from data: grids, regions and deformed windows. */
#include "decomp/interpolation.h"
#include "decomp/window.h"

enum { MAX_SAMPLED_AXES = 4, MAX_TAPS = 4 };

typedef enum Outside { OUTSIDE_ZEROS, OUTSIDE_EDGE, OUTSIDE_REFLECT } Outside;

typedef struct Sampler {
    Value x;
    Interpolation mode;
    Outside outside;
    bool align_corners; /* a reflection turns at the centres of the end pixels, not at their edges */
    Value (*combine)(Value, Value); /* the weighted taps */
} Sampler;

typedef struct AxisTaps {
    int count;
    Value index[MAX_TAPS], weight[MAX_TAPS];
    Value inside[MAX_TAPS]; /* NULL unless there are zeros outside */
} AxisTaps;

static Value bring_inside(const Sampler *sampler, Value position, Dim size)
{
    if (sampler->outside == OUTSIDE_REFLECT) {
        double margin = sampler->align_corners ? 0 : 0.5;
        Value span = AtLeast(Plus(DimLike(position, size), 2 * margin - 1), 1);
        Value phase = Rem(Abs(Plus(position, margin)), Times(span, 2));
        position = Plus(Sub(span, Abs(Sub(span, phase))), -margin);
    }
    return ClampToAxis(Cast(position, I64), size);
}

static AxisTaps axis_taps(const Sampler *sampler, Value coordinate, Dim size)
{
    int radius = interpolation_radius(sampler->mode);
    AxisTaps taps = {.count = sampler->mode == NEAREST ? 1 : 2 * radius};
    for (int i = 0; i < taps.count; i++) {
        Value position = Round(coordinate), weight = Like(coordinate, 1);
        if (sampler->mode != NEAREST) {
            position = Plus(Floor(coordinate), i + 1 - radius);
            weight = interpolation_weight(sampler->mode, Sub(position, coordinate), -0.75);
        }
        taps.index[i] = bring_inside(sampler, position, size);
        taps.inside[i] = sampler->outside == OUTSIDE_ZEROS ? WithinAxis(position, size) : NULL;
        taps.weight[i] = taps.inside[i] ? OrZero(taps.inside[i], weight) : weight;
    }
    return taps;
}

/* The digits of `corner` choose one tap on each axis. A weight of 0 would not hide a pixel that is infinite.
 */
static Value weighted_corner(Value pixels, Value image, Dims sizes, const AxisTaps *taps, int corner)
{
    Value index = image, weight = NULL, inside = NULL;
    for (int i = 0; i < sizes.count; corner /= taps[i++].count) {
        int tap = corner % taps[i].count;
        index = Add(Mul(index, DimLike(index, sizes.items[i])), taps[i].index[tap]);
        weight = weight ? Mul(weight, taps[i].weight[tap]) : taps[i].weight[tap];
        inside = AndAlso(inside, taps[i].inside[tap]);
    }
    Value seen = Gather(pixels, index, 0);
    return Mul(inside ? OrZero(InsertAxis(inside, -1), seen) : seen, InsertAxis(weight, -1));
}

/* The channels of x at `image` and one coordinate a spatial axis, which all broadcast: [..., C]. */
static Value sample(const Sampler *sampler, Value image, const Value *coordinates)
{
    Value x = sampler->x, result = NULL;
    Dims sizes = spatial_dims(x);
    if (sizes.count > MAX_SAMPLED_AXES)
        fail_as(x->graph->env, STATUS_UNSUPPORTED, "sampling along more than %d axes", MAX_SAMPLED_AXES);
    Value pixels = MergeAxes(MoveAxis(x, 1, rank_of(x) - 1), 0, rank_of(x) - 1);
    AxisTaps taps[MAX_SAMPLED_AXES];
    int corners = 1;
    for (int i = 0; i < sizes.count; i++) {
        require(x->graph, pred_at_least(sizes.items[i], 1), "an empty image cannot be sampled");
        taps[i] = axis_taps(sampler, coordinates[i], sizes.items[i]);
        corners *= taps[i].count;
    }
    for (int corner = 0; corner < corners; corner++) {
        Value term = weighted_corner(pixels, image, sizes, taps, corner);
        result = result ? sampler->combine(result, term) : term;
    }
    return result;
}

/* From -1 and 1 at the ends to positions. */
static Value to_pixels(Value unit, Dim size, bool align_corners)
{
    if (align_corners)
        return Mul(Times(Plus(unit, 1), 0.5), DimLike(unit, dim_add_int(size, -1)));
    return Times(Plus(Mul(Plus(unit, 1), DimLike(unit, size)), -1), 0.5);
}

static Value grid_sample(Node *node)
{
    Value x = AsFloat(node->operands[0]), grid = Widened(node->operands[1]);
    require_float(grid, "grid");
    Dims sizes = spatial_dims(x);
    require_rank(grid, rank_of(x), rank_of(x), "grid");
    int last = rank_of(x) - 1;
    require_equal(node->graph, dim_of(grid, 0), dim_of(x, 0), "x and grid must have one batch size");
    require_equal(node->graph, dim_of(grid, last), dim_const(node->graph, sizes.count),
                  "grid must have one coordinate for each spatial axis");
    Sampler sampler = {x, interpolation_attr(node), .combine = Add};
    sampler.outside = (Outside)attr_choice(node, "outside", CHOICES("zeros", "edge", "reflect"));
    sampler.align_corners = attr_bool(node, "align_corners");
    Value coordinates[MAX_RANK] = {NULL};
    for (int i = 0; i < sizes.count; i++)
        coordinates[i] = to_pixels(Cast(Pick(grid, last, sizes.count - 1 - i), dtype_of(x)), sizes.items[i],
                                   sampler.align_corners);
    Value image = Along(Iota(node->graph, dim_of(x, 0)), last, 0);
    return as_first_operand(node, MoveAxis(sample(&sampler, image, coordinates), last, 1));
}

/* The centres of `size` pixels, from -1 to 1. */
static Value unit_positions(Value like, Dim size, bool align_corners)
{
    Value twice = Times(IotaAs(like->graph, dtype_of(like), size), 2);
    if (align_corners)
        return Plus(Div(twice, AtLeast(DimLike(like, dim_add_int(size, -1)), 1)), -1);
    return Plus(Div(Plus(twice, 1), DimLike(like, size)), -1);
}

static Value affine_grid(Node *node)
{
    Graph *graph = node->graph;
    Value theta = float_operand(node);
    Dims sizes = attr_dims(node, "sizes");
    require_rank(theta, 3, 3, "theta");
    require_shape(theta,
                  DIMS(dim_of(theta, 0), dim_const(graph, sizes.count), dim_const(graph, sizes.count + 1)),
                  "theta");
    Dims shape = dims_join(graph, DIMS(dim_of(theta, 0)), dims_filled(graph, sizes.count, 1));
    shape = dims_join(graph, shape, DIMS(dim_of(theta, 1)));
    Value grid = Reshape(Pick(theta, 2, sizes.count), shape);
    for (int i = 0; i < sizes.count; i++) {
        Value positions = unit_positions(theta, sizes.items[i], attr_bool(node, "align_corners"));
        Value column = Reshape(Pick(theta, 2, sizes.count - 1 - i), shape);
        grid = Add(grid, Mul(Along(positions, shape.count, 1 + i), column));
    }
    return as_first_operand(node, grid);
}

/* The samples of all regions along one axis, as [R, bins, samples]. */
typedef struct RegionSamples {
    Value coordinate, counted, inside, count;
} RegionSamples;

static RegionSamples region_samples(const Node *node, Value regions, int axis, Dim bins)
{
    Graph *graph = node->graph;
    bool half_pixel = attr_bool(node, "half_pixel");
    regions = Plus(Times(regions, attr_float(node, "scale")), half_pixel ? -0.5 : 0);
    Value start = Along(Pick(regions, 1, 1 - axis), 3, 0),
          length = Sub(Along(Pick(regions, 1, 3 - axis), 3, 0), start);
    Value bin = Div(half_pixel ? length : AtLeast(length, 1), DimLike(length, bins));
    Dim most = dim_const(graph, int_attr_from(node, "samples", 0));
    Value count = DimLike(bin, most);
    if (dim_is(most, 0)) {
        count = Ceil(bin);
        most = SizeFrom(Cast(AtLeast(Reduce(PRIM_REDUCE_MAX, count, INTS(0, 1, 2), false), 1), I64));
    }
    Value sample = IotaAs(graph, dtype_of(bin), most),
          size = DimLike(bin, dim_of(node->operands[0], FIRST_SPATIAL + axis));
    RegionSamples samples = {.count = AtLeast(count, 1)};
    Value coordinate = Add(start, Mul(InsertAxis(IotaAs(graph, dtype_of(bin), bins), 1), bin));
    coordinate = Add(coordinate, Div(Mul(Plus(sample, 0.5), bin), samples.count));
    samples.counted = Expand(Less(sample, count), shape_of(coordinate));
    samples.inside = And(LessEqual(Like(bin, -1), coordinate), LessEqual(coordinate, size));
    samples.coordinate = Minimum(AtLeast(coordinate, 0), Plus(size, -1));
    return samples;
}

/* These two spread [R, bins, samples] over [R, rows, samples, columns, samples]. */
static Value as_rows(Value x)
{
    return InsertAxis(InsertAxis(x, -1), -1);
}

static Value as_columns(Value x)
{
    return InsertAxis(InsertAxis(x, 1), 1);
}

static Value where_both(Value rows, Value columns, Value x, Value otherwise)
{
    return Where(InsertAxis(And(as_rows(rows), as_columns(columns)), -1), x, otherwise);
}

static Value roi_align(Node *node)
{
    Value x = float_operand(node), regions = Widened(node->operands[1]),
          image = index_operand(node, 2, "images");
    require_rank(x, 4, 4, "x");
    require_rank(image, 1, 1, "images");
    require_shape(regions, DIMS(dim_of(image, 0), dim_const(node->graph, 4)), "regions");
    bool maximum = attr_choice(node, "reduction", CHOICES("mean", "max"));
    Dims bins = per_axis_attr(node, "sizes", 2, 1);
    RegionSamples rows = region_samples(node, regions, 0, bins.items[0]);
    RegionSamples columns = region_samples(node, regions, 1, bins.items[1]);
    Sampler sampler = {x, LINEAR, OUTSIDE_EDGE, .combine = maximum ? Maximum : Add};
    Value coordinates[MAX_SAMPLED_AXES] = {as_rows(rows.coordinate), as_columns(columns.coordinate)};
    Value seen = where_both(rows.inside, columns.inside, sample(&sampler, Along(image, 5, 0), coordinates),
                            Like(x, 0));
    Value neutral = maximum ? Lowest(node->graph, dtype_of(x)) : Like(x, 0);
    seen = where_both(rows.counted, columns.counted, seen, neutral);
    Value y = Reduce(maximum ? PRIM_REDUCE_MAX : PRIM_SUM, seen, INTS(2, 4), false);
    y = maximum ? OrZero(Less(neutral, y), y) : Div(y, InsertAxis(Mul(rows.count, columns.count), -1));
    return as_first_operand(node, MoveAxis(y, 3, 1));
}

/* Where each tap of each window lies along one axis before it is moved: [1, taps, positions]. */
static Value resting_coordinates(const SlidingWindow *window, Value x, int axis)
{
    Graph *graph = x->graph;
    SlidingWindow unpadded = *window;
    unpadded.low = unpadded.high = dims_filled(graph, window->rank, 0);
    Dims shape = dims_filled(graph, rank_of(x), 1);
    for (int i = 0; i < window->rank; i++) {
        Dim padding = dim_add(window->low.items[i], window->high.items[i]);
        shape = dims_replace(graph, shape, FIRST_SPATIAL + i, dim_add(dim_of(x, FIRST_SPATIAL + i), padding));
    }
    Value positions = Along(IotaAs(graph, dtype_of(x), shape.items[FIRST_SPATIAL + axis]), rank_of(x),
                            FIRST_SPATIAL + axis);
    return Sub(window_columns(&unpadded, Expand(positions, shape), Like(x, 0)),
               DimLike(x, window->low.items[axis]));
}

/* Samples what each tap sees, and then convolves those columns with a window of one element. */
static Value deform_conv(Node *node)
{
    Graph *graph = node->graph;
    Value x = float_operand(node), w = Widened(node->operands[1]), bias = node->operands[3],
          mask = node->operands[4];
    Dims image = spatial_dims(x);
    SlidingWindow window = window_over(node, spatial_dims(w), image);
    Dims counts = window_counts(graph, &window, image);
    Dim batch = dim_of(x, 0), groups = dim_const(graph, int_attr_from(node, "offset_groups", 1));
    Dim taps = dim_product(graph->pool, window.taps), positions = dim_product(graph->pool, counts);
    Dim images = dim_mul(batch, groups), axes = dim_const(graph, window.rank);
    require_shape(node->operands[2],
                  dims_join(graph, DIMS(batch, dim_mul(dim_mul(groups, taps), axes)), counts), "offsets");
    Value offsets = Reshape(Widened(node->operands[2]), DIMS(images, taps, axes, positions));
    Value coordinates[MAX_RANK] = {NULL};
    for (int i = 0; i < window.rank; i++)
        coordinates[i] = Add(resting_coordinates(&window, x, i), Pick(offsets, 2, i));
    Sampler sampler = {MergeAxes(SplitAxis(x, 1, groups), 0, 2), LINEAR, OUTSIDE_ZEROS, .combine = Add};
    Value seen = MoveAxis(sample(&sampler, Along(Iota(graph, images), 3, 0), coordinates), 3, 1);
    if (mask) {
        require_shape(mask, dims_join(graph, DIMS(batch, dim_mul(groups, taps)), counts), "mask");
        seen = Mul(seen, Reshape(Widened(mask), DIMS(images, dim_const(graph, 1), taps, positions)));
    }
    Value columns = Reshape(seen, DIMS(batch, dim_mul(dim_of(x, 1), taps), positions));
    Value y = Op("convolution",
                 VALUES(columns, InsertAxis(MergeAxes(w, 1, rank_of(w)), -1), bias ? Widened(bias) : NULL),
                 ATTRS(A_INT("groups", attr_int(node, "groups"))));
    return as_first_operand(node, Reshape(y, dims_join(graph, dims_between(y, 0, FIRST_SPATIAL), counts)));
}

const OpDef sampling_ops[] = {
    {"grid_sample", "x, grid",
     .summary = "Reads x[N, C, ...] at grid[N, ..., axes], whose coordinates run from -1 to 1, the last axis "
                "first. The mode is \"nearest\", \"linear\" or \"cubic\"; outside is \"zeros\", \"edge\" or "
                "\"reflect\".",
     .attrs = SPECS(DEFAULT(A_STRING("mode", "linear")), DEFAULT(A_STRING("outside", "zeros")),
                    DEFAULT(A_BOOL("align_corners", false))),
     .decompose = grid_sample},
    {"affine_grid", "theta",
     .summary = "The grid [N, sizes..., axes] for `grid_sample` of the maps theta[N, axes, axes + 1].",
     .attrs = SPECS(REQUIRED("sizes", ATTR_DIMS), DEFAULT(A_BOOL("align_corners", false))),
     .decompose = affine_grid},
    {"roi_align", "x, regions, images",
     .summary =
         "Pools each region (x1, y1, x2, y2) * scale of x[images[r]] into [R, C, sizes...], from `samples` "
         "bilinear samples a bin and axis, or with 0, about one a pixel. The reduction is \"mean\", or "
         "\"max\", which takes the largest weighted tap. With half_pixel, the centre of pixel i is at i + "
         "1/2.",
     .attrs = SPECS(REQUIRED("sizes", ATTR_DIMS), DEFAULT(A_FLOAT("scale", 1)), DEFAULT(A_INT("samples", 0)),
                    DEFAULT(A_BOOL("half_pixel", true)), DEFAULT(A_STRING("reduction", "mean"))),
     .decompose = roi_align},
    {"deform_conv", "x, w, offsets, bias?, mask?",
     .summary = "A `convolution` whose taps are moved by offsets[N, offset_groups * taps * axes, ...] and "
                "weighted by mask[N, offset_groups * taps, ...].",
     .attrs = SPECS(WINDOW_SPECS, DEFAULT(A_INT("groups", 1)), DEFAULT(A_INT("offset_groups", 1))),
     .decompose = deform_conv},
    {.name = NULL},
};
