#include "frontend/onnx/ops/windows.h"

#include "frontend/onnx/ops/activations.h"

static Attr ints_if_present(const char *name, Ints ints)
{
    return (Attr)A_INTS(ints.count ? name : NULL, ints);
}

static Attrs joined(const OnnxNode *node, Attrs first, Attrs second)
{
    int count = first.count + second.count;
    Attr *attrs = NEW_ARRAY(node->arena, Attr, count);
    for (int i = 0; i < count; i++)
        attrs[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    return (Attrs){attrs, count};
}

/* Builds `op` with the node's strides, dilations and padding, and with the attributes `more`. */
static Value windowed(const OnnxNode *node, const char *op, Values operands, Attrs more)
{
    static const char *const paddings[] = {NULL, NULL, NULL, "same_upper", "same_lower"};
    enum { NOT_SET, EMPTY };
    int auto_pad = onnx_choice(node, "auto_pad", CHOICES("NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"));
    Ints pads = onnx_ints(node, "pads");
    if (pads.count % 2)
        fail(node->env, "'pads' needs a start and an end for each axis, and has %d entries", pads.count);
    int half = auto_pad <= EMPTY ? pads.count / 2 : 0;
    const Attr shared[] = {
        ints_if_present("strides", onnx_ints(node, "strides")),
        ints_if_present("dilations", onnx_ints(node, "dilations")),
        ints_if_present("low", (Ints){pads.items, half}),
        ints_if_present("high", (Ints){half ? pads.items + half : NULL, half}),
        A_STRING(paddings[auto_pad] ? "padding" : NULL, paddings[auto_pad]),
    };
    return Op(op, operands, joined(node, (Attrs){shared, COUNT(shared)}, more));
}

Value onnx_convolved(const OnnxNode *node, const char *op, Values operands, Attrs more)
{
    Value w = operands.count > 1 ? operands.items[1] : NULL;
    Ints taps = onnx_ints(node, "kernel_shape");
    if (w && taps.count) {
        require_rank(w, taps.count + 2, taps.count + 2, "the weight");
        require_shape(w, dims_join(node->graph, dims_between(w, 0, 2), dims_from_ints(node->graph, taps)),
                      "by kernel_shape, the weight");
    }
    return windowed(node, op, operands,
                    joined(node, ATTRS(A_INT("groups", onnx_int(node, "group", 1))), more));
}

static Value map_conv(OnnxNode *node)
{
    return onnx_convolved(node, "convolution", onnx_inputs(node), NO_ATTRS);
}

/* The weights have their channels last too. */
static Value map_channels_last_conv(OnnxNode *node)
{
    Value x = MoveAxis(onnx_input(node, 0), -1, 1), w = MoveAxis(onnx_input(node, 1), -1, 1);
    return MoveAxis(onnx_convolved(node, "convolution", VALUES(x, w, onnx_optional(node, 2)), NO_ATTRS), 1,
                    -1);
}

/* activation(Conv(x, w, bias) + z) */
static Value map_fused_conv(OnnxNode *node)
{
    Value x = onnx_input(node, 0), w = onnx_input(node, 1), z = onnx_optional(node, 3);
    Value y = onnx_convolved(node, "convolution", VALUES(x, w, onnx_optional(node, 2)), NO_ATTRS);
    if (z)
        require_shape(z, shape_of(y), "Z");
    return onnx_activated(node, z ? Add(y, z) : y, onnx_floats(node, "activation_params"));
}

static Value map_conv_transpose(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    Ints sizes = onnx_ints(node, "output_shape");
    if (sizes.count == rank_of(x) && sizes.count > 2) /* some exporters list the batch and the channels too */
        sizes = (Ints){sizes.items + 2, sizes.count - 2};
    return onnx_convolved(node, "conv_transpose", VALUES(x, onnx_input(node, 1), onnx_optional(node, 2)),
                          ATTRS(ints_if_present("sizes", sizes),
                                ints_if_present("output_padding", onnx_ints(node, "output_padding"))));
}

/* A depthwise convolution over the past samples and the new ones. The last of them are the next past. A
 * convolution needs one whole window, so where there is no new sample, a spare one stands in. */
static void map_causal_conv(OnnxNode *node)
{
    Value x = onnx_input(node, 0), w = onnx_input(node, 1), past = onnx_optional(node, 3);
    int64_t channels, dilation = onnx_int(node, "dilation", 1);
    if (!dim_as_int(dim_of(w, 0), &channels))
        fail_unsupported(node->env, "with a dynamic number of channels");
    Dims kept = DIMS(dim_of(x, 0), dim_of(x, 1), dim_mul_int(dim_add_int(dim_of(w, 2), -1), dilation));
    if (past)
        require_shape(past, kept, "the past state");
    Graph *graph = node->graph;
    Dim length = dim_of(x, 2), zero = dim_const(graph, 0);
    Dim spare = facts_simplify(graph->facts, dim_max(dim_sub(dim_const(graph, 1), length), zero));
    Value parts[] = {past ? past : Full(graph, dtype_of(x), kept, 0), x,
                     Full(graph, dtype_of(x), dims_replace(graph, kept, 2, spare), 0)};
    Value samples = Concat((Values){parts, spare == zero ? 2 : 3}, 2);
    Value y = Op("convolution", VALUES(samples, w, onnx_optional(node, 2)),
                 ATTRS(A_INT("groups", channels), A_INTS("dilations", INTS(dilation))));
    y = spare == zero ? y : Slice(y, 2, zero, length, 1);
    bool activated = onnx_choice(node, "activation", CHOICES("none", "silu", "swish"));
    onnx_set_output(node, 0, activated ? Op("silu", VALUES(y), NO_ATTRS) : y);
    onnx_set_output(node, 1, Slice(samples, 2, length, dim_add(length, kept.items[2]), 1));
}

static Value map_deform_conv(OnnxNode *node)
{
    return onnx_convolved(node, "deform_conv", onnx_inputs(node),
                          ATTRS(A_INT("offset_groups", onnx_int(node, "offset_group", 1))));
}

static Value map_col2im(OnnxNode *node)
{
    Dims sizes = onnx_sizes(node, onnx_input(node, 1)), window = onnx_sizes(node, onnx_input(node, 2));
    return windowed(node, "col2im", VALUES(onnx_input(node, 0)),
                    ATTRS(A_DIMS("sizes", sizes), A_DIMS("window", window)));
}

static Value pool(const OnnxNode *node, const char *op, Value x, Attr extra)
{
    return windowed(node, op, VALUES(x),
                    ATTRS(A_INTS("window", onnx_ints(node, "kernel_shape")),
                          A_BOOL("ceil_mode", onnx_int(node, "ceil_mode", 0)), extra));
}

Value onnx_average_pooled(const OnnxNode *node, Value x)
{
    return pool(node, "avg_pool", x, (Attr)A_BOOL("count_padding", onnx_int(node, "count_include_pad", 0)));
}

static Value map_average_pool(OnnxNode *node)
{
    return onnx_average_pooled(node, onnx_input(node, 0));
}

static Value map_channels_last_max_pool(OnnxNode *node)
{
    return MoveAxis(pool(node, "max_pool", MoveAxis(onnx_input(node, 0), -1, 1), (Attr){.name = NULL}), 1,
                    -1);
}

static Value map_lp_pool(OnnxNode *node)
{
    return pool(node, "lp_pool", onnx_input(node, 0), (Attr)A_INT("p", onnx_int(node, "p", 2)));
}

/* The same flat positions in x, but with the first spatial axis as the fastest. */
static Value column_major(Value index, Value x)
{
    Value within = Like(index, 0);
    for (int axis = rank_of(x) - 1; axis >= 2; axis--) {
        Value size = DimLike(index, dim_of(x, axis));
        within = Add(Mul(within, size), Rem(index, size));
        index = Div(index, size);
    }
    return Add(Mul(index, DimLike(index, dim_product(x->graph->pool, dims_between(x, 2, rank_of(x))))),
               within);
}

static void map_max_pool(OnnxNode *node)
{
    Attr none = {.name = NULL};
    onnx_set_output(node, 0, pool(node, "max_pool", onnx_input(node, 0), none));
    if (onnx_wants(node, 1)) {
        Value index = pool(node, "max_pool_indices", onnx_input(node, 0), none);
        onnx_set_output(
            node, 1, onnx_int(node, "storage_order", 0) ? column_major(index, onnx_input(node, 0)) : index);
    }
}

static int64_t entry_or(Ints list, int at, int64_t fallback)
{
    return at < list.count ? list.items[at] : fallback;
}

static Value map_max_unpool(OnnxNode *node)
{
    Value x = onnx_input(node, 0), shape = onnx_optional(node, 2);
    Ints window = onnx_ints(node, "kernel_shape"), strides = onnx_ints(node, "strides"),
         pads = onnx_ints(node, "pads");
    require_rank(x, window.count + 2, window.count + 2, "x");
    Dims sizes = shape ? onnx_sizes(node, shape) : shape_of(x);
    if (sizes.count != rank_of(x))
        fail(node->env, "the output shape needs %d entries, and has %d", rank_of(x), sizes.count);
    for (int i = 0; i < window.count && !shape; i++) {
        Dim reach = dim_add_int(dim_mul_int(dim_add_int(dim_of(x, 2 + i), -1), entry_or(strides, i, 1)),
                                window.items[i]);
        Dim padding = dim_add_int(dim_like(reach, entry_or(pads, i, 0)), entry_or(pads, window.count + i, 0));
        sizes = dims_replace(node->graph, sizes, 2 + i, dim_sub(reach, padding));
    }
    return Op("max_unpool", VALUES(x, onnx_input(node, 1)),
              ATTRS(A_DIMS("sizes", ((Dims){sizes.items + 2, window.count}))));
}

static Ints spatial_axes(const OnnxNode *node)
{
    require_rank(onnx_input(node, 0), 2, MAX_RANK, "x");
    return ints_range(node->graph, 2, rank_of(onnx_input(node, 0)));
}

static Value map_global_pool(OnnxNode *node)
{
    return Reduce((Primitive)node->op->variant, onnx_input(node, 0), spatial_axes(node), true);
}

static Value map_global_lp_pool(OnnxNode *node)
{
    return Op("lp_norm", VALUES(onnx_input(node, 0)),
              ATTRS(A_INTS("axes", spatial_axes(node)), A_BOOL("keepdim", true),
                    A_INT("p", onnx_int(node, "p", 2))));
}

const OnnxOp onnx_window_ops[] = {
    {"Conv", .map = map_conv},
    {"ConvTranspose", .map = map_conv_transpose},
    {"CausalConvWithState", .map_many = map_causal_conv},
    {"DeformConv", .map = map_deform_conv},
    {"Col2Im", .map = map_col2im},
    {"AveragePool", .map = map_average_pool},
    {"LpPool", .map = map_lp_pool, .since = 2},
    {"MaxPool", .map_many = map_max_pool, .ignored = "storage_order"},
    {"MaxUnpool", .map = map_max_unpool},
    {"GlobalAveragePool", map_global_pool, .variant = PRIM_MEAN},
    {"GlobalMaxPool", map_global_pool, .variant = PRIM_REDUCE_MAX},
    {"GlobalLpPool", .map = map_global_lp_pool, .since = 2},
    {"com.microsoft.FusedConv", .map = map_fused_conv},
    {"com.microsoft.NhwcConv", .map = map_channels_last_conv},
    {"com.microsoft.NhwcMaxPool", .map = map_channels_last_max_pool},
    {"com.microsoft.CausalConvWithState", .map_many = map_causal_conv, .ignored = "ndim"},
    {.name = NULL},
};
