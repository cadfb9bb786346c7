/* Paddle's convolutions and poolings. */
#include "frontend/paddle/image.h"

typedef struct PaddleWindow {
    Dims taps, strides, dilations, low, high;
} PaddleWindow;

/* Explicit paddings come as one amount an axis, or two. With "SAME", Paddle drops the dilation. */
static PaddleWindow window_of(const PaddleNode *node, Value x, Dims taps)
{
    Graph *graph = node->graph;
    PaddleWindow window = {.taps = paddle_per_axis(node, taps, x, "the kernel")};
    int count = taps.count;
    Dims paddings = dims_from_ints(graph, paddle_ints(node, "paddings"));
    bool same = paddle_string_is(node, "padding_algorithm", "SAME"),
         valid = paddle_string_is(node, "padding_algorithm", "VALID");
    window.strides = paddle_per_axis(node, dims_from_ints(graph, paddle_ints(node, "strides")), x, "strides");
    window.dilations = same ? NO_DIMS : dims_from_ints(graph, paddle_ints(node, "dilations"));
    if (!same && !valid && paddings.count != 2 * count)
        paddle_per_axis(node, paddings, x, "paddings");
    Dim *low = NEW_ARRAY(node->arena, Dim, count), *high = NEW_ARRAY(node->arena, Dim, count);
    for (int i = 0; i < count; i++) {
        require(graph, pred_at_least(window.strides.items[i], 1), "a stride must be at least 1");
        if (same || valid) {
            Dim total = dim_const(graph, 0), size = dim_of(x, FIRST_SPATIAL + i);
            if (same)
                total = facts_simplify(
                    graph->facts, dim_max(same_padding(size, taps.items[i], window.strides.items[i]), total));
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

static Value filter_operand(const PaddleNode *node, Value x)
{
    require_rank(paddle_input(node, 1), rank_of(x), rank_of(x), "the kernel");
    return paddle_input(node, 1);
}

static Value map_conv(PaddleNode *node)
{
    Value x = paddle_image(node), w = filter_operand(node, x);
    PaddleWindow window = window_of(node, x, spatial_sizes_of(w));
    return paddle_in_layout(node,
                            Op("convolution", VALUES(x, w),
                               ATTRS(WINDOW_ATTRS(window), A_INT("groups", paddle_int(node, "groups", 1)))));
}

/* What `sizes` has beyond (size - 1) * stride + dilation * (taps - 1) + 1 - low - high. */
static Dims padding_to_reach(const PaddleNode *node, Value x, const PaddleWindow *window, Dims sizes)
{
    Dim *extra = NEW_ARRAY(node->arena, Dim, sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        Dim reach = dim_add_int(window->taps.items[i], -1), stride = window->strides.items[i];
        reach = i < window->dilations.count ? dim_mul(reach, window->dilations.items[i]) : reach;
        Dim whole =
            dim_add_int(dim_add(dim_mul(dim_add_int(dim_of(x, FIRST_SPATIAL + i), -1), stride), reach), 1);
        extra[i] =
            dim_sub(sizes.items[i], dim_sub(whole, dim_add(window->low.items[i], window->high.items[i])));
        require(node->graph, pred_and(pred_at_least(extra[i], 0), pred_lt(extra[i], stride)),
                "output_size must lie within one stride above the natural size");
    }
    return (Dims){extra, sizes.count};
}

static Value map_conv_transpose(PaddleNode *node)
{
    Value x = paddle_image(node), w = filter_operand(node, x);
    PaddleWindow window = window_of(node, x, spatial_sizes_of(w));
    Dims sizes = paddle_sizes(node, 2, "output_size"),
         extra = dims_from_ints(node->graph, paddle_ints(node, "output_padding"));
    if (sizes.count)
        extra = padding_to_reach(node, x, &window, paddle_per_axis(node, sizes, x, "output_size"));
    return paddle_in_layout(node,
                            Op("conv_transpose", VALUES(x, w),
                               ATTRS(WINDOW_ATTRS(window), A_INT("groups", paddle_int(node, "groups", 1)),
                                     A_DIMS(extra.count ? "output_padding" : NULL, extra))));
}

/* Paddle keeps a last window that starts past the image, and fills it with a meaningless value. */
static void assume_no_empty_window(Graph *graph, Value x, const PaddleWindow *window)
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

/* An average that counts padding counts only as much at the end of an axis as at its start. So that much is
 * added to the image, and the window keeps the rest. */
static Value with_counted_padding(const PaddleNode *node, Value x, PaddleWindow *window)
{
    Graph *graph = node->graph;
    Dims unpadded = dims_from_ints(graph, INTS(0, 0)), counted = window->high, before = window->low;
    for (int i = 0; i < counted.count; i++) {
        counted = dims_replace(graph, counted, i, dim_min(window->low.items[i], window->high.items[i]));
        window->high = dims_replace(graph, window->high, i, dim_sub(window->high.items[i], counted.items[i]));
        window->low = dims_replace(graph, window->low, i, dim_const(graph, 0));
    }
    return Pad(x, Like(x, 0), dims_join(graph, unpadded, before), dims_join(graph, unpadded, counted));
}

static Value pooled(const PaddleNode *node, Value x, bool maximum)
{
    Dims taps = paddle_sizes(node, 1, "kernel_size");
    bool global = paddle_bool(node, "global_pooling", false),
         ceil_mode = paddle_bool(node, "ceil_mode", false);
    if (global || paddle_bool(node, "adaptive", false))
        return Op(maximum ? "adaptive_max_pool" : "adaptive_avg_pool", VALUES(x),
                  ATTRS(A_DIMS(global ? NULL : "sizes", taps)));
    PaddleWindow window = window_of(node, x, taps);
    if (ceil_mode)
        assume_no_empty_window(node->graph, x, &window);
    if (!maximum && !paddle_bool(node, "exclusive", true))
        x = with_counted_padding(node, x, &window);
    return Op(maximum ? "max_pool" : "avg_pool", VALUES(x),
              ATTRS(A_DIMS("window", taps), WINDOW_ATTRS(window), A_BOOL("ceil_mode", ceil_mode)));
}

static Value map_pool(PaddleNode *node)
{
    bool maximum = paddle_string_is(node, "pooling_type", "max");
    if (!maximum && !paddle_string_is(node, "pooling_type", "avg"))
        fail_unsupported(node->env, "with a pooling_type other than max and avg");
    return paddle_in_layout(node, pooled(node, paddle_image(node), maximum));
}

/* This is how adaptive max pooling is saved, whether or not its indices are used. */
static Value map_max_pool_with_index(PaddleNode *node)
{
    return pooled(node, paddle_image(node), true);
}

#define CONV_ATTRIBUTES "strides paddings padding_algorithm dilations groups data_format"
#define TRANSPOSED_ATTRIBUTES                                                                                \
    "strides paddings output_padding padding_algorithm groups dilations data_format output_size"
#define POOL_ATTRIBUTES                                                                                      \
    "strides paddings ceil_mode exclusive data_format pooling_type global_pooling adaptive "                 \
    "padding_algorithm kernel_size"

const PaddleOp paddle_window_ops[] = {
    {"conv2d", .map = map_conv, .attributes = CONV_ATTRIBUTES},
    {"conv2d_transpose", .map = map_conv_transpose, .attributes = TRANSPOSED_ATTRIBUTES},
    {"conv3d", .map = map_conv, .attributes = CONV_ATTRIBUTES},
    {"conv3d_transpose", .map = map_conv_transpose, .attributes = TRANSPOSED_ATTRIBUTES},
    {"depthwise_conv2d", .map = map_conv, .attributes = CONV_ATTRIBUTES},
    {"depthwise_conv2d_transpose", .map = map_conv_transpose, .attributes = TRANSPOSED_ATTRIBUTES},
    {"max_pool2d_with_index", .map = map_max_pool_with_index,
     .attributes = "kernel_size strides paddings global_pooling adaptive ceil_mode dilations"},
    {"pool2d", .map = map_pool, .attributes = POOL_ATTRIBUTES},
    {"pool3d", .map = map_pool, .attributes = POOL_ATTRIBUTES},
    {.name = NULL},
};
