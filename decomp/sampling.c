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

/* The digits of `corner` choose one tap on each axis. Taps outside are masked, since a weight of 0 would not
 * hide a pixel that is infinite. */
static Value weighted_corner(Value pixels, Value image, Dims sizes, const AxisTaps *taps, int corner)
{
    Value index = image, weight = NULL, inside = NULL;
    for (int i = 0; i < sizes.count; corner /= taps[i++].count) {
        int tap = corner % taps[i].count;
        index = Add(Mul(index, DimLike(index, sizes.items[i])), taps[i].index[tap]);
        weight = weight ? Mul(weight, taps[i].weight[tap]) : taps[i].weight[tap];
        inside = AndAlso(inside, taps[i].inside[tap]);
    }
    Value seen = Mul(Gather(pixels, index, 0), InsertAxis(weight, -1));
    return inside ? OrZero(InsertAxis(inside, -1), seen) : seen;
}

/* All images as one list of pixels: [pixels, C]. */
static Value pixels_of(Value x)
{
    return MergeAxes(MoveAxis(x, 1, rank_of(x) - 1), 0, rank_of(x) - 1);
}

/* The channels of x at `image` and one coordinate a spatial axis, which all broadcast: [..., C]. */
static Value sample(const Sampler *sampler, Value image, const Value *coordinates)
{
    Value x = sampler->x, result = NULL;
    Dims sizes = spatial_dims(x);
    if (sizes.count > MAX_SAMPLED_AXES)
        fail_as(x->graph->env, STATUS_UNSUPPORTED, "sampling along more than %d axes", MAX_SAMPLED_AXES);
    Value pixels = pixels_of(x);
    AxisTaps taps[MAX_SAMPLED_AXES];
    int corners = 1;
    for (int i = 0; i < sizes.count; i++) {
        require(x->graph, pred_at_least(sizes.items[i], 1), "an empty image cannot be sampled");
        taps[i] = axis_taps(sampler, coordinates[i], sizes.items[i]);
        corners *= taps[i].count;
    }
    for (int corner = 0; corner < corners; corner++)
        result = Accumulate(result, weighted_corner(pixels, image, sizes, taps, corner));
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
    Sampler sampler = {x, .mode = interpolation_attr(node)};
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

/* The two taps of each sample along one axis, as [2 * samples, bins, R]. The regions come last because they
 * are many, and the other axes are too short for a vector. */
typedef struct RegionTaps {
    Value index, weight;
    Value counted, inside; /* the region has that sample; it lies in the image */
} RegionTaps;

static Value both_taps(Value x, Dims shape)
{
    return MergeAxes(Expand(x, shape), 0, 2);
}

static RegionTaps region_taps(const Node *node, Value regions, int axis, Dim bins, bool averages)
{
    Graph *graph = node->graph;
    DType dtype = dtype_of(regions);
    bool half_pixel = attr_bool(node, "half_pixel");
    regions = Plus(Times(regions, attr_float(node, "scale")), half_pixel ? -0.5 : 0);
    Value start = Pick(regions, 1, 1 - axis), length = Sub(Pick(regions, 1, 3 - axis), start);
    Value bin = Div(half_pixel ? length : AtLeast(length, 1), DimLike(length, bins));
    Dim most = dim_const(graph, int_attr_from(node, "samples", 0));
    Value count = DimLike(bin, most);
    if (dim_is(most, 0)) {
        count = Ceil(bin);
        most = SizeFrom(Cast(AtLeast(Reduce(PRIM_REDUCE_MAX, count, INTS(0), false), 1), I64));
    }
    Dim size = dim_of(node->operands[0], FIRST_SPATIAL + axis);
    require(graph, pred_at_least(size, 1), "an empty image cannot be sampled");
    Value sample = Along(IotaAs(graph, dtype, most), 3, 0), divisor = AtLeast(count, 1);
    Value coordinate = Add(start, Mul(InsertAxis(IotaAs(graph, dtype, bins), 1), bin));
    coordinate = Add(coordinate, Div(Mul(Plus(sample, 0.5), bin), divisor));
    Value inside = And(LessEqual(Like(bin, -1), coordinate), LessEqual(coordinate, DimLike(bin, size)));
    coordinate = ClampToAxis(coordinate, size);
    Value position = Add(Floor(coordinate), Along(IotaAs(graph, dtype, dim_const(graph, 2)), 4, 0));
    Value weight = interpolation_weight(LINEAR, Sub(position, coordinate), 0);
    Dims shape = shape_of(position);
    return (RegionTaps){both_taps(ClampToAxis(Cast(position, I64), size), shape),
                        both_taps(averages ? Div(weight, divisor) : weight, shape),
                        both_taps(Less(sample, count), shape), both_taps(inside, shape)};
}

/* Combines each tap of the rows with each of the columns, to [R, rows, columns, taps, taps]. */
static Value crossed(Value (*combine)(Value, Value), Value of_rows, Value of_columns)
{
    Value both = combine(InsertAxis(InsertAxis(of_rows, 2), 1), InsertAxis(of_columns, 1));
    return Transpose(both, INTS(4, 2, 3, 0, 1));
}

/* A bin is one reduction over the weighted pixels of all its taps. */
static Value roi_align(Node *node)
{
    Value x = float_operand(node), regions = Widened(node->operands[1]),
          image = index_operand(node, 2, "images");
    require_rank(x, 4, 4, "x");
    require_rank(image, 1, 1, "images");
    require_shape(regions, DIMS(dim_of(image, 0), dim_const(node->graph, 4)), "regions");
    bool averages = !attr_choice(node, "reduction", CHOICES("mean", "max"));
    Dims bins = per_axis_attr(node, "sizes", 2, 1);
    RegionTaps rows = region_taps(node, regions, 0, bins.items[0], averages);
    RegionTaps columns = region_taps(node, regions, 1, bins.items[1], averages);
    Value row_start =
        Mul(Add(Mul(image, DimLike(image, dim_of(x, 2))), rows.index), DimLike(image, dim_of(x, 3)));
    Value seen = Gather(pixels_of(x), crossed(Add, row_start, columns.index), 0);
    seen = Mul(seen, InsertAxis(crossed(Mul, rows.weight, columns.weight), -1));
    Value used = crossed(And, And(rows.inside, rows.counted), And(columns.inside, columns.counted));
    seen = OrZero(InsertAxis(used, -1), seen);
    if (averages)
        return as_first_operand(node, MoveAxis(Sum(seen, INTS(3, 4), false), 3, 1));
    Value lowest = Lowest(node->graph, dtype_of(x));
    seen = Where(InsertAxis(crossed(And, rows.counted, columns.counted), -1), seen, lowest);
    Value y = Reduce(PRIM_REDUCE_MAX, seen, INTS(3, 4), false);
    return as_first_operand(node, MoveAxis(OrZero(Less(lowest, y), y), 3, 1));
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
    Sampler sampler = {MergeAxes(SplitAxis(x, 1, groups), 0, 2), LINEAR, .outside = OUTSIDE_ZEROS};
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
