#include "export/composites.h"

#include "export/dims.h"

#include <math.h>
#include <string.h>

enum { MOST_ATTRS = 8, MOST_INPUTS = 5 };

/* The ONNX node that is being put together. It starts with the composite's operands and its listed
 * attributes. */
typedef struct PendingNode {
    const char *in[MOST_INPUTS];
    Attr attrs[MOST_ATTRS];
    int attr_count;
} PendingNode;

/* The ONNX op `op` computes the composite `core` wherever `fits` holds. */
typedef struct Equivalent {
    const char *core, *op;
    const char *const *attrs;       /* pairs of dimc's name and ONNX's */
    bool (*fits)(const Node *node); /* besides the element type */
    void (*complete)(Writer *writer, const Node *node, PendingNode *pending);
    int opset;
    bool any_type;   /* else for f32 and f16, which all runtimes have kernels for */
    bool on_request; /* only with `--keep`: runtimes differ from dimc on some empty or extreme input */
} Equivalent;

static void add_attr(PendingNode *pending, Attr attr)
{
    pending->attrs[pending->attr_count++] = attr;
}

static bool attr_is(const Node *node, const char *name, const char *value)
{
    return strcmp(attr_string(node, name), value) == 0;
}

/* Shapes. */

static bool has_axes(const Node *node)
{
    return rank_of(node->results[0]) != rank_of(node->operands[0]);
}

static void squeeze(Writer *writer, const Node *node, PendingNode *pending)
{
    pending->in[1] = emit_ints(writer, attr_ints(node, "axes"));
}

/* dimc inserts the axes one after another, and ONNX counts them in the result. */
static void unsqueeze(Writer *writer, const Node *node, PendingNode *pending)
{
    Ints axes = attr_ints(node, "axes");
    int64_t placed[MAX_RANK];
    for (int i = 0; i < axes.count; i++) {
        placed[i] = normal_axis(node->graph, axes.items[i], rank_of(node->operands[0]) + i + 1);
        for (int k = 0; k < i; k++)
            placed[k] += placed[k] >= placed[i];
    }
    pending->in[1] = emit_ints(writer, (Ints){placed, axes.count});
}

/* Norms. */

static bool has_all_operands(const Node *node)
{
    for (int i = 0; i < node->operand_count; i++)
        if (!node->operands[i] || dtype_of(node->operands[i]) != dtype_of(node->operands[0]))
            return false;
    return true;
}

static bool fits_channel_norm(const Node *node)
{
    return has_all_operands(node) && rank_of(node->operands[0]) > 2 &&
           attr_string(node, "data_format")[1] == 'C';
}

static bool fits_group_norm(const Node *node)
{
    int64_t groups;
    return fits_channel_norm(node) && dim_as_int(attr_dim(node, "groups"), &groups);
}

static bool fits_batch_norm(const Node *node)
{
    bool running = (attr_bool(node, "is_test") && !attr_bool(node, "trainable_statistics")) ||
                   attr_bool(node, "use_global_stats");
    return running && has_all_operands(node) && attr_string(node, "data_format")[1] == 'C';
}

static void batch_norm(Writer *writer, const Node *node, PendingNode *pending)
{
    static const int order[] = {0, 3, 4, 1, 2};
    for (int i = 0; i < COUNT(order); i++)
        pending->in[i] = operand_name(writer, node, order[i]);
}

static bool fits_row_norm(const Node *node)
{
    Value x = node->operands[0];
    int64_t axis = attr_int(node, "begin_norm_axis");
    int64_t row_rank = axis < 0 ? -axis : rank_of(x) - axis;
    for (int i = 1; i < node->operand_count; i++) {
        Value parameter = node->operands[i];
        if (parameter && (dtype_of(parameter) != dtype_of(x) || rank_of(parameter) != row_rank))
            return false;
    }
    return node->operands[1] && row_rank > 0;
}

/* Pointwise ops. */

static void gelu(Writer *writer, const Node *node, PendingNode *pending)
{
    (void)writer;
    add_attr(pending, (Attr)A_STRING("approximate", attr_bool(node, "approximate") ? "tanh" : "none"));
}

/* ONNX's Clip passes over a bound that is NaN. */
static bool has_scalar_bounds(const Node *node)
{
    for (int i = 1; i < node->operand_count; i++) {
        Value bound = node->operands[i];
        Scalar known;
        if (bound && (rank_of(bound) ||
                      (dtype_is_float(dtype_of(bound)) && (!known_uniform(bound, &known) || isnan(known.f)))))
            return false;
    }
    return true;
}

static bool is_f32(const Node *node)
{
    return dtype_of(node->operands[0]) == F32;
}

/* Windows. */

static bool constant_dims(Dims dims, int64_t *numbers)
{
    for (int i = 0; i < dims.count; i++)
        if (!dim_as_int(dims.items[i], &numbers[i]) || numbers[i] < 0)
            return false;
    return true;
}

/* The starts and then the ends, one of each a spatial axis. */
static bool constant_pads(const Node *node, int64_t pads[2 * MAX_RANK])
{
    int spatial = rank_of(node->operands[0]) - 2;
    Dims low = attr_dims(node, "low"), high = attr_dims(node, "high");
    memset(pads, 0, sizeof(int64_t[2 * MAX_RANK]));
    return (!low.count || low.count == spatial) && (!high.count || high.count == spatial) &&
           constant_dims(low, pads) && constant_dims(high, pads + spatial);
}

static bool fits_convolution(const Node *node)
{
    int spatial = rank_of(node->operands[0]) - 2;
    int strides = attr_ints(node, "strides").count, dilations = attr_ints(node, "dilations").count;
    int64_t pads[2 * MAX_RANK];
    return spatial <= 3 && attr_is(node, "padding", "explicit") && (!strides || strides == spatial) &&
           (!dilations || dilations == spatial) && constant_pads(node, pads);
}

static bool fits_conv_transpose(const Node *node)
{
    int64_t extra[MAX_RANK];
    Dims output_padding = attr_dims(node, "output_padding");
    Ints strides = attr_ints(node, "strides");
    bool fits = fits_convolution(node) && !attr_given(node, "sizes") &&
                constant_dims(output_padding, extra) &&
                (!output_padding.count || output_padding.count == strides.count);
    for (int i = 0; fits && i < output_padding.count; i++)
        fits = extra[i] < strides.items[i];
    return fits;
}

/* Opsets differ on the last window of ceil_mode, so that is always decomposed. */
static bool fits_pool(const Node *node)
{
    Ints window = attr_ints(node, "window");
    int64_t pads[2 * MAX_RANK];
    bool fits = fits_convolution(node) && !attr_bool(node, "ceil_mode") &&
                all_ones(attr_ints(node, "dilations")) && window.count == rank_of(node->operands[0]) - 2 &&
                constant_pads(node, pads);
    for (int i = 0; fits && i < window.count; i++)
        fits = MAX(pads[i], pads[window.count + i]) < window.items[i];
    return fits;
}

static void add_pads(Writer *writer, const Node *node, PendingNode *pending)
{
    int64_t *pads = NEW_ARRAY(writer->arena, int64_t, 2 * MAX_RANK);
    constant_pads(node, pads);
    add_attr(pending, (Attr)A_INTS("pads", ((Ints){pads, 2 * (rank_of(node->operands[0]) - 2)})));
}

/* Indexing and sampling. */

static bool has_wide_index(const Node *node)
{
    return !node->operands[1] || dtype_of(node->operands[1]) == I64;
}

static bool fits_triangle(const Node *node)
{
    return has_wide_index(node) && has_scalar_bounds(node);
}

static bool fits_grid_sample(const Node *node)
{
    return is_f32(node) && has_all_operands(node) && rank_of(node->operands[0]) == 4;
}

static void grid_sample(Writer *writer, const Node *node, PendingNode *pending)
{
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    (void)writer;
    add_attr(pending,
             (Attr)A_STRING("padding_mode",
                            paddings[attr_choice(node, "outside", CHOICES("zeros", "edge", "reflect"))]));
}

static bool fits_resize(const Node *node)
{
    Value scales = node->operands[1];
    bool has_one_size = scales ? !attr_given(node, "sizes") && dtype_of(scales) == F32 && rank_of(scales) == 1
                               : attr_given(node, "sizes");
    return has_one_size && is_f32(node) && !node->operands[2] && !attr_is(node, "coordinates", "crop") &&
           !attr_is(node, "rounding", "by_scale") && attr_float(node, "shift") == 0;
}

static void resize(Writer *writer, const Node *node, PendingNode *pending)
{
    static const char *const transforms[] = {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric",
                                             "align_corners", "asymmetric"};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
    int transform = attr_choice(
        node, "coordinates",
        CHOICES("half_pixel", "half_pixel_or_first", "half_pixel_symmetric", "align_corners", "asymmetric"));
    int rounding = attr_choice(node, "rounding", CHOICES("half_down", "half_up", "floor", "ceil"));
    add_attr(pending, (Attr)A_STRING("coordinate_transformation_mode", transforms[transform]));
    add_attr(pending, (Attr)A_STRING("nearest_mode", roundings[rounding]));
    pending->in[2] = pending->in[1];
    pending->in[1] = "";
    if (!node->operands[1])
        pending->in[3] = emit_dims(writer, attr_dims(node, "sizes"));
}

/* Quantisation. */

static bool is_byte(DType dtype)
{
    return dtype == I8 || dtype == U8;
}

static DType level_type(const Node *node)
{
    return dtype_of(dtype_is_float(dtype_of(node->results[0])) ? node->operands[0] : node->results[0]);
}

static bool fits_levels(const Node *node)
{
    Value scale = node->operands[1], zero_point = node->operands[2];
    bool quantises = strcmp(node->op->name, "quantize") == 0;
    DType levels = level_type(node), reals = dtype_of(quantises ? node->operands[0] : node->results[0]);
    return reals == F32 && dtype_of(scale) == F32 && rank_of(scale) <= 1 && !attr_int(node, "block") &&
           (is_byte(levels) || (levels == I32 && !quantises && !zero_point)) &&
           (!zero_point || type_same(zero_point->type, type_with(levels, shape_of(scale)))) &&
           (zero_point || !quantises || levels == U8 || rank_of(scale) == 0);
}

/* Before opset 21, only a zero point can ask for i8. */
static void add_zero_point(Writer *writer, const Node *node, PendingNode *pending)
{
    if (!node->operands[2] && level_type(node) == I8)
        pending->in[2] = emit_scalar(writer, I8, (Scalar){0});
}

static bool fits_integer_product(const Node *node)
{
    for (int i = 0; i < 2; i++) {
        Value zero_point = node->operands[i + 2];
        if (zero_point && (rank_of(zero_point) > 0 || dtype_of(zero_point) != dtype_of(node->operands[i])))
            return false;
    }
    return is_byte(dtype_of(node->operands[0])) && is_byte(dtype_of(node->operands[1]));
}

static bool fits_integer_convolution(const Node *node)
{
    int64_t pads[2 * MAX_RANK];
    return fits_integer_product(node) && dtype_of(node->operands[0]) == U8 &&
           dtype_of(node->operands[1]) == U8 && constant_pads(node, pads);
}

/* Those that are written on request. */

static bool fits_einsum(const Node *node)
{
    return is_f32(node) && node->operand_count <= MOST_INPUTS;
}

static bool is_f32_image(const Node *node)
{
    return is_f32(node) && rank_of(node->operands[0]) == 4;
}

static void block_order(Writer *writer, const Node *node, PendingNode *pending)
{
    (void)writer;
    add_attr(pending, (Attr)A_STRING("mode", attr_bool(node, "channels_outer") ? "CRD" : "DCR"));
}

static bool fits_space_to_depth(const Node *node)
{
    return is_f32_image(node) && !attr_bool(node, "channels_outer");
}

static bool fits_local_response_norm(const Node *node)
{
    return is_f32_image(node) && attr_int(node, "size") % 2;
}

static bool has_wide_integers(const Node *node)
{
    return dtype_of(node->operands[0]) == I32 || dtype_of(node->operands[0]) == I64;
}

static bool fits_running_sum(const Node *node)
{
    return is_f32(node) && attr_is(node, "reduction", "add");
}

static void axis_as_input(Writer *writer, const Node *node, PendingNode *pending)
{
    pending->in[1] = emit_scalar(writer, I64, (Scalar){.i = attr_int(node, "axis")});
}

static bool fits_border_pad(const Node *node)
{
    for (int axis = 0; axis < rank_of(node->operands[0]); axis++)
        if (!facts_prove(node->graph->facts, pred_at_least(dim_min(attr_dims(node, "low").items[axis],
                                                                   attr_dims(node, "high").items[axis]),
                                                           0)))
            return false;
    return is_f32(node);
}

static void amounts_as_input(Writer *writer, const Node *node, PendingNode *pending)
{
    pending->in[1] =
        emit_dims(writer, dims_join(node->graph, attr_dims(node, "low"), attr_dims(node, "high")));
}

#define SAME(name) name, name
#define STRIDING SAME("strides"), SAME("dilations")

static const Equivalent equivalents[] = {
    {"identity", "Identity", .any_type = true},
    {"shape", "Shape", .any_type = true},
    {"squeeze", "Squeeze", NULL, has_axes, squeeze, .any_type = true},
    {"unsqueeze", "Unsqueeze", NULL, has_axes, unsqueeze, .any_type = true},
    {"batch_norm", "BatchNormalization", CHOICES(SAME("epsilon")), fits_batch_norm, .complete = batch_norm},
    {"instance_norm", "InstanceNormalization", CHOICES(SAME("epsilon")), .fits = fits_channel_norm},
    {"group_norm", "GroupNormalization", CHOICES(SAME("epsilon"), "groups", "num_groups"), fits_group_norm,
     .opset = 21},
    {"layer_norm", "LayerNormalization", CHOICES(SAME("epsilon"), "begin_norm_axis", "axis"),
     .fits = fits_row_norm},
    {"rms_norm", "RMSNormalization", CHOICES(SAME("epsilon"), "begin_norm_axis", "axis"), fits_row_norm,
     .opset = 23},
    {"softmax", "Softmax", .attrs = CHOICES(SAME("axis"))},
    {"log_softmax", "LogSoftmax", .attrs = CHOICES(SAME("axis"))},
    {"hardmax", "Hardmax", .attrs = CHOICES(SAME("axis"))},
    {"gelu", "Gelu", .complete = gelu, .opset = 20},
    {"leaky_relu", "LeakyRelu", .attrs = CHOICES(SAME("alpha"))},
    {"elu", "Elu", .attrs = CHOICES(SAME("alpha"))},
    {"celu", "Celu", CHOICES(SAME("alpha")), .fits = is_f32},
    {"selu", "Selu", .attrs = CHOICES(SAME("alpha"), SAME("gamma"))},
    {"hard_sigmoid", "HardSigmoid", .attrs = CHOICES(SAME("alpha"), SAME("beta"))},
    {"thresholded_relu", "ThresholdedRelu", .attrs = CHOICES("threshold", "alpha")},
    {"shrink", "Shrink", .attrs = CHOICES("threshold", "lambd", SAME("bias"))},
    {"is_inf", "IsInf", CHOICES("positive", "detect_positive", "negative", "detect_negative"),
     .fits = is_f32},
    {"clip", "Clip", .fits = has_scalar_bounds},
    {"relu", .op = "Relu"},
    {"prelu", .op = "PRelu"},
    {"hard_swish", .op = "HardSwish"},
    {"softplus", .op = "Softplus"},
    {"softsign", .op = "Softsign"},
    {"mish", .op = "Mish"},
    {"ceil", .op = "Ceil"},
    {"sign", .op = "Sign"},
    {"reciprocal", .op = "Reciprocal"},
    {"is_nan", .op = "IsNaN"},
    {"tan", .op = "Tan"},
    {"asin", .op = "Asin"},
    {"acos", .op = "Acos"},
    {"atan", .op = "Atan"},
    {"sinh", .op = "Sinh"},
    {"cosh", .op = "Cosh"},
    {"asinh", .op = "Asinh"},
    {"acosh", .op = "Acosh"},
    {"atanh", .op = "Atanh"},
    {"determinant", .op = "Det"},
    {"convolution", "Conv", CHOICES(STRIDING, "groups", "group"), fits_convolution, .complete = add_pads},
    {"conv_transpose", "ConvTranspose", CHOICES(STRIDING, "groups", "group", SAME("output_padding")),
     fits_conv_transpose, .complete = add_pads},
    {"max_pool", "MaxPool", CHOICES(SAME("strides"), "window", "kernel_shape"), fits_pool,
     .complete = add_pads},
    {"avg_pool", "AveragePool",
     CHOICES(SAME("strides"), "window", "kernel_shape", "count_padding", "count_include_pad"), fits_pool,
     .complete = add_pads},
    {"gather_elements", "GatherElements", CHOICES(SAME("axis")), has_wide_index, .any_type = true},
    {"scatter_elements", "ScatterElements", CHOICES(SAME("axis"), SAME("reduction")), .fits = has_wide_index},
    {"triangle", "Trilu", CHOICES(SAME("upper")), .fits = fits_triangle},
    {"grid_sample", "GridSample", CHOICES(SAME("mode"), SAME("align_corners")), fits_grid_sample, grid_sample,
     .opset = 20},
    {"resize", "Resize",
     CHOICES(SAME("axes"), SAME("mode"), SAME("antialias"), SAME("exclude_outside"), "cubic_a",
             "cubic_coeff_a"),
     fits_resize, resize, .opset = 19},
    {"quantize", "QuantizeLinear", CHOICES(SAME("axis")), fits_levels, .complete = add_zero_point},
    {"dequantize", "DequantizeLinear", CHOICES(SAME("axis")), fits_levels, .any_type = true},
    {"integer_matmul", "MatMulInteger", .fits = fits_integer_product, .any_type = true, .on_request = true},
    {"integer_convolution", "ConvInteger", CHOICES(STRIDING, "groups", "group"), fits_integer_convolution,
     add_pads, .any_type = true, .on_request = true},
    {"einsum", "Einsum", CHOICES(SAME("equation")), fits_einsum, .on_request = true},
    {"depth_to_space", "DepthToSpace", CHOICES("block", "blocksize"), is_f32_image, block_order,
     .on_request = true},
    {"space_to_depth", "SpaceToDepth", CHOICES("block", "blocksize"), fits_space_to_depth,
     .on_request = true},
    {"local_response_norm", "LRN", CHOICES(SAME("size"), SAME("alpha"), SAME("beta"), SAME("bias")),
     fits_local_response_norm, .on_request = true},
    {"mod", "Mod", .fits = has_wide_integers, .any_type = true, .on_request = true},
    {"cumulate", "CumSum", CHOICES(SAME("exclusive"), SAME("reverse")), fits_running_sum, axis_as_input,
     .on_request = true},
    {"border_pad", "Pad", CHOICES(SAME("mode")), fits_border_pad, amounts_as_input, .opset = 19,
     .on_request = true},
};

static const Equivalent *equivalent_of(const Node *node)
{
    for (int i = 0; i < COUNT(equivalents); i++)
        if (strcmp(equivalents[i].core, node->op->name) == 0)
            return &equivalents[i];
    return NULL;
}

bool onnx_has_composite(const Node *node, bool is_requested)
{
    const Equivalent *equivalent = equivalent_of(node);
    if (!equivalent || node->defines.count || (equivalent->on_request && !is_requested))
        return false;
    DType dtype = dtype_of(node->operands[0]);
    return (equivalent->any_type || dtype == F32 || dtype == F16) &&
           (!equivalent->fits || equivalent->fits(node));
}

const char *emit_composite(Writer *writer, const Node *node)
{
    const Equivalent *equivalent = equivalent_of(node);
    PendingNode pending = {.attr_count = 0};
    for (int i = 0; i < MOST_INPUTS; i++)
        pending.in[i] = i < node->operand_count ? operand_name(writer, node, i) : "";
    for (const char *const *pair = equivalent->attrs; pair && pair[0]; pair += 2) {
        Attr attr = *node_attr(node, pair[0]);
        if (attr.kind == ATTR_DIM || attr.kind == ATTR_DIMS)
            attr = attr_convert(writer->arena, node->graph->pool, &attr,
                                attr.kind == ATTR_DIM ? ATTR_INT : ATTR_INTS);
        attr.name = attr.kind == ATTR_INTS && !attr.ints.count ? NULL : pair[1];
        add_attr(&pending, attr);
    }
    if (equivalent->complete)
        equivalent->complete(writer, node, &pending);
    int count = MOST_INPUTS;
    while (!*pending.in[count - 1])
        count--;
    need_opset(writer, equivalent->opset);
    return emit(writer, equivalent->op, (OnnxNames){pending.in, count},
                (Attrs){pending.attrs, pending.attr_count});
}
