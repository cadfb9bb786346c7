/* Convolutions with a bias and with padding by name, their transpose, and the inverse of cutting an image
 * into patches. All of them put the channels on axis 1. */
#include "decomp/window.h"

static Value with_bias(Value y, Value bias)
{
    if (!bias)
        return y;
    require_shape(bias, DIMS(dim_of(y, 1)), "the bias");
    return Add(y, Along(bias, rank_of(y), 1));
}

static Value convolution(Node *node)
{
    return with_bias(window_conv(node, node->operands[0], node->operands[1]), node->operands[2]);
}

/* Crops the full result to `wanted` elements, evenly. What is missing is added at the end. */
static void crop_to(Graph *graph, SlidingWindow *window, int axis, Dim full, Dim wanted)
{
    Dim total = dim_sub(full, wanted), cut = dim_max(total, dim_const(graph, 0));
    Dim low = dim_floordiv_int(dim_add_int(cut, window->padding != PADDING_SAME_UPPER), 2);
    window->low = dims_replace(graph, window->low, axis, low);
    window->high = dims_replace(graph, window->high, axis, dim_sub(total, low));
}

/* A convolution over x with stride - 1 zeros between its elements, and span - 1 around them. */
static Value conv_transpose(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0], w = node->operands[1];
    Dims image = spatial_dims(x);
    require_rank(w, rank_of(x), rank_of(x), "w");
    SlidingWindow window = window_as_written(node, spatial_dims(w));
    Dims extra = per_axis_attr(node, "output_padding", window.rank, 0);
    Dims sizes = per_axis_attr(node, "sizes", window.rank, 0);
    bool sized = attr_given(node, "sizes");
    Dim low[MAX_RANK], high[MAX_RANK];
    for (int i = 0; i < window.rank; i++) {
        require(graph, pred_at_least(image.items[i], 1),
                "a transposed convolution needs an image that is not empty");
        require(graph, pred_at_least(extra.items[i], 0), "output_padding cannot be negative");
        Dim reach = dim_add_int(window_span(&window, i), -1), stride = window.strides.items[i];
        Dim stretched = dim_mul(image.items[i], stride);
        Dim full = dim_add(dim_add_int(dim_sub(stretched, stride), 1), dim_add(reach, extra.items[i]));
        if (sized || window.padding != PADDING_EXPLICIT)
            crop_to(graph, &window, i, full, sized ? sizes.items[i] : stretched);
        low[i] = dim_sub(reach, window.low.items[i]);
        high[i] = dim_add(dim_sub(reach, window.high.items[i]), extra.items[i]);
    }
    int64_t groups = int_attr_from(node, "groups", 1);
    Value y = Op("conv", VALUES(x, mirrored_weights(w, dim_const(graph, groups))),
                 ATTRS(A_INT("groups", groups), A_DIMS("input_dilations", window.strides),
                       A_DIMS("dilations", window.dilations), A_DIMS("low", ((Dims){low, window.rank})),
                       A_DIMS("high", ((Dims){high, window.rank}))));
    return with_bias(y, node->operands[2]);
}

/* Adds each element to the pixel that it was cut from. Padding goes to one more pixel, which is dropped. */
static Value col2im(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    require_rank(x, 3, 3, "x");
    Dims image = attr_dims(node, "sizes");
    Value pixels = Numbered(graph, dims_join(graph, dims_filled(graph, FIRST_SPATIAL, 1), image));
    SlidingWindow window = window_over(node, attr_dims(node, "window"), spatial_dims(pixels));
    Dim area = element_count(pixels), batch = dim_of(x, 0);
    Value places = RemoveAxis(window_columns(&window, pixels, DimScalar(graph, area)), 0);
    require_equal(graph, dim_of(x, 2), dim_of(places, 1), "x must have one column for each window position");
    Dim taps = dim_of(places, 0);
    Dim channels = exact_quotient(graph, dim_of(x, 1), taps, "x must have one row for each channel and tap");
    Value updates = Transpose(ReshapeAxes(x, 1, 2, DIMS(channels, taps)), INTS(2, 3, 0, 1));
    Value zeros = Full(graph, dtype_of(x), DIMS(dim_add_int(area, 1), batch, channels), 0);
    Value sums = Take(ScatterNd(zeros, InsertAxis(places, -1), updates, "add"), 0, dim_const(graph, 0), area);
    return Reshape(MoveAxis(sums, 0, 2), dims_join(graph, DIMS(batch, channels), image));
}

const OpDef convolution_ops[] = {
    {"convolution", "x, w, bias?",
     .summary =
         "Correlates x[N, C, ...] with w[M, C / groups, ...] and adds bias[M]. `padding` is \"explicit\" "
         "(by low and high), or \"same_upper\" or \"same_lower\", which give ceil(size / stride) "
         "positions and put an odd element at the end or at the start. Each list has one item a spatial "
         "axis. "
         "Left out, strides and dilations are 1, and low and high are 0.",
     .attrs = SPECS(WINDOW_SPECS, DEFAULT(A_INT("groups", 1))), .decompose = convolution},
    {"conv_transpose", "x, w, bias?",
     .summary =
         "The transpose of a convolution, with w[C, M / groups, ...]. low and high crop the result, and "
         "output_padding extends it. `sizes` crops it evenly instead, as \"same\" padding does to "
         "size * stride.",
     .attrs = SPECS(WINDOW_SPECS, DEFAULT(A_INT("groups", 1)), OPTIONAL("output_padding", ATTR_DIMS),
                    OPTIONAL("sizes", ATTR_DIMS)),
     .decompose = conv_transpose},
    {"col2im", "x", .summary = "Sums the patches x[N, C * taps, positions] into an image [N, C, sizes...].",
     .attrs = SPECS(REQUIRED("sizes", ATTR_DIMS), REQUIRED("window", ATTR_DIMS), WINDOW_SPECS),
     .decompose = col2im},
    {.name = NULL},
};
