/* ONNX's ops that read an image between its pixels. */
#include "frontend/onnx/mapping.h"
#include "ir/build/scaled_sizes.h"

static const char *interpolation(const OnnxNode *node, const char *fallback)
{
    static const char *const modes[] = {"nearest", "linear", "linear", "cubic", "cubic"};
    if (!onnx_has(node, "mode"))
        return fallback;
    return modes[onnx_choice(node, "mode", CHOICES("nearest", "linear", "bilinear", "cubic", "bicubic"))];
}

static Value scales_attribute(const OnnxNode *node)
{
    Floats scales = onnx_floats(node, "scales");
    Tensor tensor = {F32, 1, {scales.count}, NEW_ARRAY(node->arena, float, scales.count)};
    for (int i = 0; i < scales.count; i++)
        scalar_store(F32, tensor.data, i, (Scalar){.f = scales.items[i]});
    return Constant(node->graph, &tensor);
}

/* The sizes that scales give, if a run must tell one of them. The op could work them out itself, but then
 * equal ones would get a symbol each. */
static Attr sizes_in_run(const OnnxNode *node, Value scales, Ints axes)
{
    Value x = onnx_input(node, 0);
    Dims sizes = ScaledSizes(x, axes, scales);
    bool in_run = false;
    for (int i = 0; i < axes.count; i++)
        in_run |=
            sizes.items[i] != dim_of(x, axes.items[i]) && graph_depends_on_data(node->graph, sizes.items[i]);
    return (Attr)A_DIMS(in_run ? "sizes" : NULL, sizes);
}

/* Upsample, and Resize at opset 10. */
static Value map_upsample(OnnxNode *node)
{
    Value x = onnx_input(node, 0),
          scales = onnx_has(node, "scales") ? scales_attribute(node) : onnx_input(node, 1);
    return Op("resize", VALUES(x, scales),
              ATTRS(sizes_in_run(node, scales, ints_range(node->graph, 0, rank_of(x))),
                    A_STRING("mode", interpolation(node, "nearest")), A_STRING("coordinates", "asymmetric"),
                    A_STRING("rounding", "by_scale")));
}

/* Older opsets mark an absent input by an empty tensor. */
static Value unless_empty(Value x)
{
    return x && !dim_is(element_count(x), 0) ? x : NULL;
}

/* One scale for all axes, the least or the greatest of sizes / from. Each size becomes
 * round(from * scale), which is the least or greatest of the rounded candidates. */
static Value keep_aspect_ratio(const OnnxNode *node, Ints axes, Dims *sizes, bool not_larger)
{
    Graph *graph = node->graph;
    Value x = onnx_input(node, 0), scale = NULL;
    if (sizes->count != axes.count || axes.count > rank_of(x) || axes.count == 0)
        fail(node->env, "the sizes need one entry for each axis that is resized");
    Dim *rounded = NEW_ARRAY(node->arena, Dim, axes.count);
    for (int i = 0; i < axes.count; i++) {
        Dim from = dim_of(x, axes.items[i]), to = sizes->items[i];
        Value ratio = Div(Cast(DimScalar(graph, to), F32), Cast(DimScalar(graph, from), F32));
        scale = scale ? (not_larger ? Minimum : Maximum)(scale, ratio) : ratio;
        for (int j = 0; j < axes.count; j++) {
            Dim twice = dim_add(dim_mul_int(dim_mul(dim_of(x, axes.items[j]), to), 2), from);
            Dim size = i == j ? to : require_quotient(graph, twice, dim_mul_int(from, 2));
            rounded[j] = rounded[j] ? (not_larger ? dim_min : dim_max)(rounded[j], size) : size;
        }
    }
    *sizes = (Dims){rounded, axes.count};
    return Expand(scale, DIMS(dim_const(graph, axes.count)));
}

static Value map_resize(OnnxNode *node)
{
    if (node->opset < 11)
        return map_upsample(node);
    static const char *const coordinates[] = {"half_pixel",    "half_pixel_or_first", "half_pixel_symmetric",
                                              "align_corners", "asymmetric",          "crop",
                                              "half_pixel"};
    enum { CROPPING = 5, SHIFTED = 6 };
    static const char *const roundings[] = {"half_down", "half_up", "floor", "ceil"};
    int transform =
        onnx_choice(node, "coordinate_transformation_mode",
                    CHOICES("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners",
                            "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"));
    int rounding = onnx_choice(node, "nearest_mode",
                               CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"));
    int policy =
        onnx_choice(node, "keep_aspect_ratio_policy", CHOICES("stretch", "not_larger", "not_smaller"));
    Value x = onnx_input(node, 0), scales = unless_empty(onnx_optional(node, 2)),
          wanted = unless_empty(onnx_optional(node, 3));
    Value roi = unless_empty(onnx_optional(node, 1));
    Ints axes = onnx_has(node, "axes") ? onnx_ints(node, "axes") : ints_range(node->graph, 0, rank_of(x));
    Dims sizes = wanted ? onnx_sizes(node, wanted) : NO_DIMS;
    if (wanted)
        scales = policy ? keep_aspect_ratio(node, axes, &sizes, policy == 1) : NULL;
    Attr sized =
        scales && !wanted ? sizes_in_run(node, scales, axes) : (Attr)A_DIMS(wanted ? "sizes" : NULL, sizes);
    return Op("resize", VALUES(x, scales, transform == CROPPING ? roi : NULL),
              ATTRS(A_INTS("axes", axes), sized, A_FLOAT(transform == SHIFTED ? "shift" : NULL, 0.5),
                    A_STRING("mode", interpolation(node, "nearest")),
                    A_STRING("coordinates", coordinates[transform]),
                    A_STRING("rounding", roundings[rounding]),
                    A_FLOAT("cubic_a", onnx_float(node, "cubic_coeff_a", -0.75)),
                    A_BOOL("antialias", onnx_int(node, "antialias", 0)),
                    A_BOOL("exclude_outside", onnx_int(node, "exclude_outside", 0)),
                    A_FLOAT("fill", onnx_float(node, "extrapolation_value", 0))));
}

static Value map_grid_sample(OnnxNode *node)
{
    static const char *const outsides[] = {"zeros", "edge", "reflect"};
    int outside = onnx_choice(node, "padding_mode", CHOICES("zeros", "border", "reflection"));
    return Op("grid_sample", onnx_inputs(node),
              ATTRS(A_STRING("mode", interpolation(node, "linear")), A_STRING("outside", outsides[outside]),
                    A_BOOL("align_corners", onnx_int(node, "align_corners", 0))));
}

static Value map_affine_grid(OnnxNode *node)
{
    Dims shape = onnx_sizes(node, onnx_input(node, 1));
    if (shape.count < 3)
        fail(node->env, "the size needs a batch, channels and spatial axes");
    require_equal(node->graph, dim_of(onnx_input(node, 0), 0), shape.items[0],
                  "theta must have the batch of the size");
    return Op("affine_grid", VALUES(onnx_input(node, 0)),
              ATTRS(A_DIMS("sizes", ((Dims){shape.items + 2, shape.count - 2})),
                    A_BOOL("align_corners", onnx_int(node, "align_corners", 0))));
}

static Value map_roi_align(OnnxNode *node)
{
    bool half_pixel = node->opset >= 16 && !onnx_choice(node, "coordinate_transformation_mode",
                                                        CHOICES("half_pixel", "output_half_pixel"));
    return Op(
        "roi_align", onnx_inputs(node),
        ATTRS(A_INTS("sizes", INTS(onnx_int(node, "output_height", 1), onnx_int(node, "output_width", 1))),
              A_FLOAT("scale", onnx_float(node, "spatial_scale", 1)),
              A_INT("samples", MAX(onnx_int(node, "sampling_ratio", 0), 0)), A_BOOL("half_pixel", half_pixel),
              A_STRING("reduction", onnx_choice(node, "mode", CHOICES("avg", "max")) ? "max" : "mean")));
}

const OnnxOp onnx_resampling_ops[] = {
    {"Resize", .map = map_resize},          {"Upsample", .map = map_upsample, .since = 7},
    {"GridSample", .map = map_grid_sample}, {"AffineGrid", .map = map_affine_grid},
    {"RoiAlign", .map = map_roi_align},     {.name = NULL},
};
