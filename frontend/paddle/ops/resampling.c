/* Paddle's ops that read an image between its pixels. */
#include "frontend/paddle/image.h"

#include <math.h>
#include <string.h>

typedef struct OutputSize {
    Dims sizes;
    Value scales; /* f64, one an axis; NULL where the sizes were given */
} OutputSize;

static Value scales_of(const PaddleNode *node, int count)
{
    Dims shape = dims_from_ints(node->graph, INTS(count));
    if (paddle_has_input(node, 3))
        return Expand(Cast(paddle_input(node, 3), F64), shape);
    Floats scales = paddle_floats(node, "scale");
    if (scales.count == 0 || !(scales.items[0] > 0))
        return NULL;
    return Expand(paddle_constant(node, "scale", F64, INTS(scales.count)), shape);
}

static Value scale_at(const OutputSize *output, int axis)
{
    return Gather(output->scales, Number(output->scales->graph, I64, axis), 0);
}

/* The operands are (x, sizes, a list of sizes, scales); the attributes out_d, out_h and out_w come last. A
 * scaled size is truncated in f64, so 90 * 0.7 gives 62. */
static OutputSize output_size_of(const PaddleNode *node, Value x)
{
    Dims from = spatial_sizes_of(x);
    if (paddle_has_input(node, 1) || paddle_has_input(node, 2))
        return (OutputSize){
            paddle_per_axis(node, paddle_sizes(node, paddle_has_input(node, 2) ? 2 : 1, "size"), x, "size"),
            NULL};
    static const char *const names[MOST_SPATIAL] = {"out_d", "out_h", "out_w"};
    Dim *sizes = NEW_ARRAY(node->arena, Dim, from.count);
    OutputSize output = {{sizes, from.count}, scales_of(node, from.count)};
    for (int i = 0; i < from.count; i++)
        sizes[i] = output.scales
                       ? SizeFrom(Cast(Mul(DimLike(output.scales, from.items[i]), scale_at(&output, i)), I64))
                       : dim_const(node->graph, paddle_int(node, names[MOST_SPATIAL - from.count + i], -1));
    return output;
}

/* Position i reads from trunc(ratio * i) in f32. Dividing by a scale instead, as `resize` does,
 * can round to the other side of an integer, unless the scale is a power of two. */
static Value nearest_along(Value x, const OutputSize *output, int i, bool corners)
{
    Graph *graph = x->graph;
    int axis = FIRST_SPATIAL + i;
    Dim from = dim_of(x, axis), to = output->sizes.items[i];
    for (int factor = 1; factor <= 16 && !corners; factor *= 2)
        if (to == dim_mul_int(from, factor) && !(output->scales && dim_is_constant(from)))
            return Op("resize", VALUES(x),
                      ATTRS(A_INT("axes", axis), A_DIM("sizes", to), A_STRING("coordinates", "asymmetric"),
                            A_STRING("rounding", "floor")));
    Value position = Cast(Iota(graph, to), F32), one = Like(position, 1),
          last = DimLike(one, dim_add_int(from, -1));
    if (corners)
        position =
            Add(Mul(Div(last, Maximum(DimLike(one, dim_add_int(to, -1)), one)), position), Like(one, 0.5));
    else
        position = Mul(output->scales ? Cast(Div(Like(output->scales, 1), scale_at(output, i)), F32)
                                      : Div(DimLike(one, from), DimLike(one, to)),
                       position);
    return Gather(x, Cast(Minimum(position, last), I64), axis);
}

static Value scale_vector(const OutputSize *output, Value x)
{
    Graph *graph = x->graph;
    if (output->scales)
        return output->scales;
    return Div(Cast(DimVector(graph, output->sizes), F32), Cast(DimVector(graph, spatial_sizes_of(x)), F32));
}

/* Paddle copies an image whose sizes all stay, whatever the scales. */
static Value scales_unless_unchanged(const OutputSize *output, Value x)
{
    Graph *graph = x->graph;
    Dims from = spatial_sizes_of(x);
    Pred unchanged = pred_bool(graph->pool, true);
    for (int i = 0; i < from.count; i++)
        unchanged = pred_and(unchanged, pred_and(pred_eq(from.items[i], output->sizes.items[i]),
                                                 pred_at_least(from.items[i], 1)));
    if (facts_prove(graph->facts, pred_not(unchanged)))
        return output->scales;
    Value stays = Equal(DimVector(graph, from), DimVector(graph, output->sizes));
    return Where(Reduce(PRIM_REDUCE_MIN, stays, INTS(0), true), Like(output->scales, 1), output->scales);
}

/* On two spatial axes, Paddle reads a single position from the coordinate -1/2, as an infinite scale does. */
static Value scales_for_single_positions(const OutputSize *output, Value x)
{
    Graph *graph = x->graph;
    bool may_be_single = false;
    for (int i = 0; i < output->sizes.count; i++)
        may_be_single |= !facts_prove(graph->facts, pred_not(pred_is(output->sizes.items[i], 1)));
    if (!may_be_single)
        return output->scales;
    Value sizes = DimVector(graph, output->sizes), scales = scale_vector(output, x);
    return Where(Equal(sizes, Like(sizes, 1)), Like(scales, INFINITY), scales);
}

static const char *coordinates_of(const PaddleNode *node, bool cubic, int axes)
{
    if (paddle_bool(node, "align_corners", true))
        return "align_corners";
    if (cubic)
        return "half_pixel";
    if (paddle_int(node, "align_mode", 1) == 1)
        return "asymmetric";
    return axes == 2 ? "half_pixel_or_first" : "half_pixel";
}

/* The op "bilinear_interp" has the method "bilinear". With another, Paddle's devices disagree. */
static void check_method(const PaddleNode *node)
{
    const char *own = arena_string(node->arena, node->op->name, strcspn(node->op->name, "_"));
    if (paddle_has(node, "interp_method") && !paddle_string_is(node, "interp_method", own))
        fail_unsupported(node->env, "with the interp_method '%.40s'",
                         paddle_string(node, "interp_method", ""));
}

static Value map_interpolate(PaddleNode *node)
{
    check_method(node);
    Value x = paddle_image(node);
    OutputSize output = output_size_of(node, x);
    const char *mode = node->op->core;
    bool corners = paddle_bool(node, "align_corners", true), cubic = strcmp(mode, "cubic") == 0;
    output.scales = output.scales && !corners ? scales_unless_unchanged(&output, x) : NULL;
    if (strcmp(mode, "nearest") == 0) {
        for (int i = output.sizes.count - 1; i >= 0; i--)
            x = nearest_along(x, &output, i, corners);
        return paddle_in_layout(node, x);
    }
    Value scales = cubic && !corners ? scales_for_single_positions(&output, x) : output.scales;
    return paddle_in_layout(
        node, Op("resize", VALUES(x, scales),
                 ATTRS(A_INTS("axes", ints_range(node->graph, FIRST_SPATIAL, rank_of(x))),
                       A_DIMS("sizes", output.sizes), A_STRING("mode", mode),
                       A_STRING("coordinates", coordinates_of(node, cubic, output.sizes.count)))));
}

static Value map_grid_sample(PaddleNode *node)
{
    const char *outside = paddle_string_is(node, "padding_mode", "border") ? "edge"
                          : paddle_string_is(node, "padding_mode", "reflection")
                              ? "reflect"
                              : paddle_string(node, "padding_mode", "zeros");
    const char *mode =
        paddle_string_is(node, "mode", "bilinear") ? "linear" : paddle_string(node, "mode", "linear");
    return Op("grid_sample", VALUES(paddle_input(node, 0), paddle_input(node, 1)),
              ATTRS(A_STRING("mode", mode), A_STRING("outside", outside),
                    A_BOOL("align_corners", paddle_bool(node, "align_corners", true))));
}

#define INTERPOLATION_ATTRIBUTES                                                                             \
    "data_format out_d out_h out_w scale interp_method align_corners align_mode data_layout"

const PaddleOp paddle_resampling_ops[] = {
    {"bicubic_interp", map_interpolate, .core = "cubic", .attributes = INTERPOLATION_ATTRIBUTES},
    {"bilinear_interp", map_interpolate, .core = "linear", .attributes = INTERPOLATION_ATTRIBUTES},
    {"grid_sample", .map = map_grid_sample, .attributes = "mode padding_mode align_corners"},
    {"linear_interp", map_interpolate, .core = "linear", .attributes = INTERPOLATION_ATTRIBUTES},
    {"nearest_interp", map_interpolate, .core = "nearest", .attributes = INTERPOLATION_ATTRIBUTES},
    {"trilinear_interp", map_interpolate, .core = "linear", .attributes = INTERPOLATION_ATTRIBUTES},
    {.name = NULL},
};
