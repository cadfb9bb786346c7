/* The geometry of a sliding window. */
#include "decomp/window.h"

Dims spatial_dims(Value x)
{
    require_rank(x, FIRST_SPATIAL + 1, MAX_RANK, "an operand with spatial axes");
    return dims_between(x, FIRST_SPATIAL, rank_of(x));
}

SlidingWindow window_as_written(const Node *node, Dims taps)
{
    int rank = taps.count;
    SlidingWindow window = {
        .rank = rank,
        .padding = (Padding)attr_choice(node, "padding", CHOICES("explicit", "same_upper", "same_lower")),
        .taps = taps,
    };
    if (window.padding != PADDING_EXPLICIT && (attr_given(node, "low") || attr_given(node, "high")))
        fail(node->graph->env, "low and high need the padding \"explicit\"");
    window.strides = per_axis_attr(node, "strides", rank, 1);
    window.dilations = per_axis_attr(node, "dilations", rank, 1);
    window.low = per_axis_attr(node, "low", rank, 0);
    window.high = per_axis_attr(node, "high", rank, 0);
    for (int i = 0; i < rank; i++) {
        require(node->graph, pred_at_least(taps.items[i], 1), "a window must not be empty");
        require(node->graph, pred_at_least(window.strides.items[i], 1), "a stride must be at least 1");
        require(node->graph, pred_at_least(window.dilations.items[i], 1), "a dilation must be at least 1");
    }
    return window;
}

Dim window_span(const SlidingWindow *window, int axis)
{
    return dim_add_int(dim_mul(dim_add_int(window->taps.items[axis], -1), window->dilations.items[axis]), 1);
}

/* Pads so that there are ceil(size / stride) positions. Where the stride is longer than the window, the total
 * may be negative; it then comes off the end, which no window reaches. */
static void pad_to_same(Graph *graph, SlidingWindow *window, int axis, Dim size)
{
    Dim stride = window->strides.items[axis], span = window_span(window, axis);
    Dim total = same_padding(size, span, stride);
    Dim added =
        facts_prove(graph->facts, pred_ge(span, stride)) ? total : dim_max(total, dim_const(graph, 0));
    Dim low = dim_floordiv_int(dim_add_int(added, window->padding == PADDING_SAME_LOWER), 2);
    window->low = dims_replace(graph, window->low, axis, low);
    window->high = dims_replace(graph, window->high, axis, dim_sub(total, low));
}

SlidingWindow window_over(const Node *node, Dims taps, Dims image)
{
    if (taps.count != image.count)
        fail(node->graph->env, "the window has %d axes, but the image has %d", taps.count, image.count);
    SlidingWindow window = window_as_written(node, taps);
    if (window.padding != PADDING_EXPLICIT)
        for (int i = 0; i < window.rank; i++)
            pad_to_same(node->graph, &window, i, image.items[i]);
    return window;
}

static Dim padded_size(const SlidingWindow *window, int axis, Dim size)
{
    return dim_add(size, dim_add(window->low.items[axis], window->high.items[axis]));
}

static Dim window_count(const SlidingWindow *window, int axis, Dim size)
{
    Dim slack = dim_sub(padded_size(window, axis, size), window_span(window, axis));
    return dim_add_int(dim_floordiv(slack, window->strides.items[axis]), 1);
}

Dims window_counts(Graph *graph, const SlidingWindow *window, Dims image)
{
    for (int i = 0; i < window->rank; i++)
        image = dims_replace(graph, image, i, window_count(window, i, image.items[i]));
    return image;
}

Value window_patches(const SlidingWindow *window, Value x, Value fill)
{
    Graph *graph = x->graph;
    for (int i = window->rank - 1; i >= 0; i--) {
        int axis = FIRST_SPATIAL + i;
        Dim count = window_count(window, i, dim_of(x, axis));
        require(graph, pred_at_least(count, 1), "the window must fit in the padded image");
        Value starts = Mul(Iota(graph, count), DimScalar(graph, window->strides.items[i]));
        Value taps = Mul(Iota(graph, window->taps.items[i]), DimScalar(graph, window->dilations.items[i]));
        x = PadAxis(x, fill, axis, window->low.items[i], window->high.items[i]);
        x = Gather(x, Add(InsertAxis(starts, 1), taps), axis);
    }
    return x;
}

Ints patch_axes(Graph *graph, const SlidingWindow *window, int first)
{
    int64_t *axes = NEW_ARRAY(builder_arena(graph), int64_t, window->rank);
    for (int i = 0; i < window->rank; i++)
        axes[i] = first + 2 * i;
    return (Ints){axes, window->rank};
}

Value window_columns(const SlidingWindow *window, Value x, Value fill)
{
    Value patches = window_patches(window, x, fill);
    for (int i = 0; i < window->rank; i++)
        patches = MoveAxis(patches, FIRST_SPATIAL + 2 * i + 1, FIRST_SPATIAL + i);
    return MergeAxes(MergeAxes(patches, 1, FIRST_SPATIAL + window->rank), 2, 2 + window->rank);
}

Value mirrored_weights(Value w, Dim groups)
{
    w = MergeAxes(MoveAxis(SplitAxis(w, 0, groups), 2, 1), 0, 2);
    for (int axis = FIRST_SPATIAL; axis < rank_of(w); axis++)
        w = Flip(w, axis);
    return w;
}

Value window_conv(const Node *node, Value x, Value w)
{
    Dims image = spatial_dims(x);
    SlidingWindow window = window_over(node, spatial_dims(w), image);
    return Op("conv", VALUES(x, w),
              ATTRS(A_INT("groups", attr_int(node, "groups")), A_DIMS("strides", window.strides),
                    A_DIMS("dilations", window.dilations), A_DIMS("low", window.low),
                    A_DIMS("high", window.high)));
}
