/* Paddle's convolutions, pools and resampling. Ours have their channels on axis 1. */
#include "frontend/paddle/mapping.h"

#include <string.h>

enum { FIRST_SPATIAL = 2, MOST_SPATIAL = 3 };

static Value image_operand(const PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    require_rank(x, FIRST_SPATIAL + 1, FIRST_SPATIAL + MOST_SPATIAL, "the image");
    return paddle_channels_last(op) ? MoveAxis(x, -1, 1) : x;
}

static Value in_source_layout(const PaddleOp *op, Value y)
{
    return paddle_channels_last(op) ? MoveAxis(y, 1, -1) : y;
}

static Dims spatial_sizes(Value x)
{
    return dims_between(x, FIRST_SPATIAL, rank_of(x));
}

static Dims one_an_axis(const PaddleOp *op, Dims list, Value x, const char *name)
{
    if (list.count != spatial_sizes(x).count)
        fail(op->graph->env, "'%s' must have %d items, not %d", name, spatial_sizes(x).count, list.count);
    return list;
}

typedef struct Window {
    Dims taps, strides, dilations, low, high;
} Window;

/* "SAME" pads by max((ceil(size / stride) - 1) * stride + taps - size, 0), the smaller half first. */
static Dim same_padding(Graph *graph, Dim size, Dim taps, Dim stride)
{
    Dim last_start = dim_mul(dim_add_int(dim_ceildiv(size, stride), -1), stride);
    return facts_simplify(graph->facts,
                          dim_max(dim_sub(dim_add(last_start, taps), size), dim_const(graph, 0)));
}

/* Explicit paddings come as one amount an axis, or two. With "SAME", Paddle drops the dilation. */
static Window window_of(const PaddleOp *op, Value x, Dims taps)
{
    Graph *graph = op->graph;
    Window window = {.taps = one_an_axis(op, taps, x, "the kernel")};
    int count = taps.count;
    Dims paddings = dims_from_ints(graph, paddle_ints(op, "paddings"));
    bool same = paddle_string_is(op, "padding_algorithm", "SAME"),
         valid = paddle_string_is(op, "padding_algorithm", "VALID");
    window.strides = one_an_axis(op, dims_from_ints(graph, paddle_ints(op, "strides")), x, "strides");
    window.dilations = same ? NO_DIMS : dims_from_ints(graph, paddle_ints(op, "dilations"));
    if (!same && !valid && paddings.count != 2 * count)
        one_an_axis(op, paddings, x, "paddings");
    Dim *low = NEW_ARRAY(op->arena, Dim, count), *high = NEW_ARRAY(op->arena, Dim, count);
    for (int i = 0; i < count; i++) {
        require(graph, pred_at_least(window.strides.items[i], 1), "a stride must be at least 1");
        if (same || valid) {
            Dim total = valid ? dim_const(graph, 0)
                              : same_padding(graph, dim_of(x, FIRST_SPATIAL + i), taps.items[i],
                                             window.strides.items[i]);
            low[i] = dim_floordiv_int(total, 2);
            high[i] = dim_sub(total, low[i]);
        } else {
            low[i] = paddings.items[paddings.count == count ? i : 2 * i];
            high[i] = paddings.items[paddings.count == count ? i : 2 * i + 1];
        }
    }
    window.low = (Dims){low, count};
    window.high = (Dims){high, count};
    return window;
}

#define WINDOW_ATTRS(window)                                                                                 \
    A_DIMS("strides", (window).strides),                                                                     \
        A_DIMS((window).dilations.count ? "dilations" : NULL, (window).dilations),                           \
        A_DIMS("low", (window).low), A_DIMS("high", (window).high)

static Value kernel_operand(const PaddleOp *op, Value x)
{
    require_rank(paddle_tensor(op, 1), rank_of(x), rank_of(x), "the kernel");
    return paddle_tensor(op, 1);
}

static Value conv(PaddleOp *op)
{
    Value x = image_operand(op), w = kernel_operand(op, x);
    Window window = window_of(op, x, spatial_sizes(w));
    return in_source_layout(op,
                            Op("convolution", VALUES(x, w),
                               ATTRS(WINDOW_ATTRS(window), A_INT("groups", paddle_int(op, "groups", 1)))));
}

/* What `sizes` has beyond (size - 1) * stride + dilation * (taps - 1) + 1 - low - high. */
static Dims padding_to_reach(const PaddleOp *op, Value x, const Window *window, Dims sizes)
{
    Dim *extra = NEW_ARRAY(op->arena, Dim, sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        Dim reach = dim_add_int(window->taps.items[i], -1), stride = window->strides.items[i];
        reach = i < window->dilations.count ? dim_mul(reach, window->dilations.items[i]) : reach;
        Dim whole =
            dim_add_int(dim_add(dim_mul(dim_add_int(dim_of(x, FIRST_SPATIAL + i), -1), stride), reach), 1);
        extra[i] =
            dim_sub(sizes.items[i], dim_sub(whole, dim_add(window->low.items[i], window->high.items[i])));
        require(op->graph, pred_and(pred_at_least(extra[i], 0), pred_lt(extra[i], stride)),
                "output_size must lie within one stride above the natural size");
    }
    return (Dims){extra, sizes.count};
}

static Value conv_transpose(PaddleOp *op)
{
    Value x = image_operand(op), w = kernel_operand(op, x);
    Window window = window_of(op, x, spatial_sizes(w));
    Dims sizes = paddle_sizes(op, 2, "output_size"),
         extra = dims_from_ints(op->graph, paddle_ints(op, "output_padding"));
    if (sizes.count)
        extra = padding_to_reach(op, x, &window, one_an_axis(op, sizes, x, "output_size"));
    return in_source_layout(op, Op("conv_transpose", VALUES(x, w),
                                   ATTRS(WINDOW_ATTRS(window), A_INT("groups", paddle_int(op, "groups", 1)),
                                         A_DIMS(extra.count ? "output_padding" : NULL, extra))));
}

/* Paddle keeps a last window that starts past the image, and fills it with a meaningless value. */
static void assume_no_empty_window(Graph *graph, Value x, const Window *window)
{
    for (int i = 0; i < window->taps.count; i++) {
        Dim end = dim_add(dim_of(x, FIRST_SPATIAL + i), window->low.items[i]),
            stride = window->strides.items[i];
        Dim slack = dim_sub(dim_add(end, window->high.items[i]), window->taps.items[i]);
        assume(graph,
               pred_or(pred_lt(dim_mul(dim_ceildiv(slack, stride), stride), end),
                       pred_is(dim_of(x, FIRST_SPATIAL + i), 0)),
               "with ceil_mode, Paddle would keep a last window that starts in the padding");
    }
}

/* Paddle counts as much padding at the end of an axis as at its start. That much becomes part of the image.
 */
static Value with_counted_padding(const PaddleOp *op, Value x, Window *window)
{
    Graph *graph = op->graph;
    Dims unpadded = dims_from_ints(graph, INTS(0, 0)), counted = window->high, before = window->low;
    for (int i = 0; i < counted.count; i++) {
        counted = dims_replace(graph, counted, i, dim_min(window->low.items[i], window->high.items[i]));
        window->high = dims_replace(graph, window->high, i, dim_sub(window->high.items[i], counted.items[i]));
        window->low = dims_replace(graph, window->low, i, dim_const(graph, 0));
    }
    return Pad(x, Like(x, 0), dims_join(graph, unpadded, before), dims_join(graph, unpadded, counted));
}

static Value pooled(const PaddleOp *op, Value x, bool maximum)
{
    Dims taps = paddle_sizes(op, 1, "kernel_size");
    bool global = paddle_bool(op, "global_pooling", false), ceil_mode = paddle_bool(op, "ceil_mode", false);
    if (global || paddle_bool(op, "adaptive", false))
        return Op(maximum ? "adaptive_max_pool" : "adaptive_avg_pool", VALUES(x),
                  ATTRS(A_DIMS(global ? NULL : "sizes", taps)));
    Window window = window_of(op, x, taps);
    if (ceil_mode)
        assume_no_empty_window(op->graph, x, &window);
    if (!maximum && !paddle_bool(op, "exclusive", true))
        x = with_counted_padding(op, x, &window);
    return Op(maximum ? "max_pool" : "avg_pool", VALUES(x),
              ATTRS(A_DIMS("window", taps), WINDOW_ATTRS(window), A_BOOL("ceil_mode", ceil_mode)));
}

static Value pool(PaddleOp *op)
{
    bool maximum = paddle_string_is(op, "pooling_type", "max");
    if (!maximum && !paddle_string_is(op, "pooling_type", "avg"))
        paddle_unsupported(op, "a pooling_type other than max and avg");
    return in_source_layout(op, pooled(op, image_operand(op), maximum));
}

/* This is how adaptive max pooling is saved, whether or not its indices are used. */
static Value max_pool_with_index(PaddleOp *op)
{
    return pooled(op, image_operand(op), true);
}

typedef struct Target {
    Dims sizes;
    Value scales; /* f32, one an axis; NULL where the sizes were given */
} Target;

static Value scales_of(const PaddleOp *op, int count)
{
    Dims shape = dims_from_ints(op->graph, INTS(count));
    if (paddle_has_operand(op, 3))
        return Expand(Cast(paddle_tensor(op, 3), F32), shape);
    Floats scales = paddle_floats(op, "scale");
    if (scales.count == 0 || !(scales.items[0] > 0))
        return NULL;
    return Expand(paddle_constant(op, "scale", F32, INTS(scales.count)), shape);
}

static Value scale_at(const Target *target, int axis)
{
    return Gather(target->scales, Number(target->scales->graph, I64, axis), 0);
}

/* The operands are (x, sizes, a list of sizes, scales); the attributes out_d, out_h and out_w come last. */
static Target target_of(const PaddleOp *op, Value x)
{
    Dims from = spatial_sizes(x);
    if (paddle_has_operand(op, 1) || paddle_has_operand(op, 2))
        return (Target){
            one_an_axis(op, paddle_sizes(op, paddle_has_operand(op, 2) ? 2 : 1, "size"), x, "size"), NULL};
    static const char *const names[MOST_SPATIAL] = {"out_d", "out_h", "out_w"};
    Dim *sizes = NEW_ARRAY(op->arena, Dim, from.count);
    Target target = {{sizes, from.count}, scales_of(op, from.count)};
    for (int i = 0; i < from.count; i++)
        sizes[i] = target.scales
                       ? SizeFrom(Cast(Mul(DimLike(target.scales, from.items[i]), scale_at(&target, i)), I64))
                       : dim_const(op->graph, paddle_int(op, names[MOST_SPATIAL - from.count + i], -1));
    return target;
}

/* Position i reads from trunc(ratio * i) in f32. Dividing by a scale instead, as `resize` does,
 * can round to the other side of an integer, unless the scale is a power of two. */
static Value nearest_along(Value x, const Target *target, int i, bool corners)
{
    Graph *graph = x->graph;
    int axis = FIRST_SPATIAL + i;
    Dim from = dim_of(x, axis), to = target->sizes.items[i];
    for (int factor = 1; factor <= 16 && !corners; factor *= 2)
        if (to == dim_mul_int(from, factor) && !(target->scales && dim_is_constant(from)))
            return Op("resize", VALUES(x),
                      ATTRS(A_INT("axes", axis), A_DIM("sizes", to), A_STRING("coordinates", "asymmetric"),
                            A_STRING("rounding", "floor")));
    Value position = Cast(Iota(graph, to), F32), one = Like(position, 1),
          last = DimLike(one, dim_add_int(from, -1));
    if (corners)
        position =
            Add(Mul(Div(last, Maximum(DimLike(one, dim_add_int(to, -1)), one)), position), Like(one, 0.5));
    else
        position =
            Mul(target->scales ? Div(one, scale_at(target, i)) : Div(DimLike(one, from), DimLike(one, to)),
                position);
    return Gather(x, Cast(Minimum(position, last), I64), axis);
}

static Value interpolate(PaddleOp *op)
{
    Value x = image_operand(op);
    Target target = target_of(op, x);
    const char *mode = op->mapping->core;
    bool corners = paddle_bool(op, "align_corners", true);
    if (strcmp(mode, "nearest") == 0) {
        for (int i = target.sizes.count - 1; i >= 0; i--)
            x = nearest_along(x, &target, i, corners);
        return in_source_layout(op, x);
    }
    bool asymmetric = paddle_int(op, "align_mode", 1) == 1 && strcmp(mode, "linear") == 0;
    const char *coordinates = corners ? "align_corners" : asymmetric ? "asymmetric" : "half_pixel";
    return in_source_layout(op, Op("resize", VALUES(x, corners ? NULL : target.scales),
                                   ATTRS(A_INTS("axes", ints_range(op->graph, FIRST_SPATIAL, rank_of(x))),
                                         A_DIMS("sizes", target.sizes), A_STRING("mode", mode),
                                         A_STRING("coordinates", coordinates))));
}

static Value grid_sample(PaddleOp *op)
{
    const char *outside = paddle_string_is(op, "padding_mode", "border") ? "edge"
                          : paddle_string_is(op, "padding_mode", "reflection")
                              ? "reflect"
                              : paddle_string(op, "padding_mode", "zeros");
    const char *mode =
        paddle_string_is(op, "mode", "bilinear") ? "linear" : paddle_string(op, "mode", "linear");
    return Op("grid_sample", VALUES(paddle_tensor(op, 0), paddle_tensor(op, 1)),
              ATTRS(A_STRING("mode", mode), A_STRING("outside", outside),
                    A_BOOL("align_corners", paddle_bool(op, "align_corners", true))));
}

/* The amounts are left, right, top, bottom, front, back. */
static Value pad3d(PaddleOp *op)
{
    Value x = image_operand(op);
    Dims amounts = paddle_sizes(op, 1, "paddings");
    if (amounts.count != 2 * MOST_SPATIAL)
        fail(op->graph->env, "pad3d needs six amounts, not %d", amounts.count);
    Dim zero = dim_const(op->graph, 0);
    Dims low = DIMS(zero, zero, amounts.items[4], amounts.items[2], amounts.items[0]);
    Dims high = DIMS(zero, zero, amounts.items[5], amounts.items[3], amounts.items[1]);
    if (paddle_string_is(op, "mode", "constant"))
        return in_source_layout(op, Pad(x, Like(x, paddle_float(op, "pad_value", 0)), low, high));
    const char *mode = paddle_string_is(op, "mode", "replicate")  ? "edge"
                       : paddle_string_is(op, "mode", "circular") ? "wrap"
                                                                  : paddle_string(op, "mode", NULL);
    return in_source_layout(op, Op("border_pad", VALUES(x),
                                   ATTRS(A_DIMS("low", low), A_DIMS("high", high), A_STRING("mode", mode))));
}

static Value pixel_shuffle(PaddleOp *op)
{
    return in_source_layout(
        op, Op("depth_to_space", VALUES(image_operand(op)),
               ATTRS(A_INT("block", paddle_int(op, "upscale_factor", 1)), A_BOOL("channels_outer", true))));
}

/* The channels, as [groups, the rest], are transposed. */
static Value channel_shuffle(PaddleOp *op)
{
    Value x = image_operand(op);
    int64_t groups = paddle_int(op, "groups", 1);
    Dims grouped = DIMS(dim_of(x, 0), dim_const(op->graph, groups), dim_floordiv_int(dim_of(x, 1), groups),
                        dim_of(x, 2), dim_of(x, 3));
    return in_source_layout(op, Reshape(MoveAxis(Reshape(x, grouped), 1, 2), shape_of(x)));
}

const PaddleMapping PADDLE_IMAGE_OPS[] = {
    {"bicubic_interp", interpolate, "cubic"},
    {"bilinear_interp", interpolate, "linear"},
    {"channel_shuffle", channel_shuffle, NULL},
    {"conv2d", conv, NULL},
    {"conv2d_transpose", conv_transpose, NULL},
    {"conv3d", conv, NULL},
    {"conv3d_transpose", conv_transpose, NULL},
    {"depthwise_conv2d", conv, NULL},
    {"depthwise_conv2d_transpose", conv_transpose, NULL},
    {"grid_sample", grid_sample, NULL},
    {"linear_interp", interpolate, "linear"},
    {"max_pool2d_with_index", max_pool_with_index, NULL},
    {"nearest_interp", interpolate, "nearest"},
    {"pad3d", pad3d, NULL},
    {"pixel_shuffle", pixel_shuffle, NULL},
    {"pool2d", pool, NULL},
    {"pool3d", pool, NULL},
    {"trilinear_interp", interpolate, "linear"},
    {NULL, NULL, NULL},
};
