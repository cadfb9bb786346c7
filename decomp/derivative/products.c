#include "decomp/derivative/products.h"

#include "decomp/derivative/movement.h"
#include "decomp/derivative/pointwise.h"
#include "decomp/window.h"

static Value transposed(Value matrix)
{
    return MoveAxis(matrix, rank_of(matrix) - 1, rank_of(matrix) - 2);
}

/* g b^T and a^T g. Where all batches share one b, one product over all their rows also does the sum. */
Value derive_matmul(const Backward *back)
{
    Value a = back->a, b = back->b, g = back->g;
    if (rank_of(b) == 1) {
        b = InsertAxis(b, -1);
        g = InsertAxis(g, -1);
    }
    if (rank_of(a) == 1) {
        a = InsertAxis(a, 0);
        g = InsertAxis(g, rank_of(g) - 1);
    }
    if (back->operand == 0)
        return sum_to_shape(MatMul(g, transposed(b)), shape_of(a));
    if (rank_of(b) == 2)
        return MatMul(transposed(MergeAxes(a, 0, rank_of(a) - 1)), MergeAxes(g, 0, rank_of(g) - 1));
    return sum_to_shape(MatMul(transposed(a), g), shape_of(b));
}

/* How a conv or a window reduction slides along one axis. The extents count the gaps of dilation. */
typedef struct SlidingAxis {
    Dim stride, dilation, input_dilation, low, high;
    Dim size, taps, positions;                      /* of x, of the window and of y */
    Dim size_extent, taps_extent, positions_extent; /* the same, counted in the dilated x */
} SlidingAxis;

static SlidingAxis slide_along(const Backward *back, int axis)
{
    int i = axis - FIRST_SPATIAL;
    bool is_conv = back->node->op->primitive == PRIM_CONV;
    SlidingAxis slide = {.size = dim_of(back->a, axis), .positions = dim_of(back->y, axis)};
    slide.stride = list_attr(back->node, "strides").items[i];
    slide.dilation = list_attr(back->node, "dilations").items[i];
    slide.low = list_attr(back->node, "low").items[i];
    slide.high = list_attr(back->node, "high").items[i];
    slide.input_dilation =
        is_conv ? list_attr(back->node, "input_dilations").items[i] : dim_const(back->graph, 1);
    slide.taps = is_conv ? dim_of(back->b, axis) : list_attr(back->node, "window").items[i];
    slide.size_extent = facts_simplify(back->graph->facts, spread_extent(slide.size, slide.input_dilation));
    slide.taps_extent = dim_add_int(dim_mul(dim_add_int(slide.taps, -1), slide.dilation), 1);
    slide.positions_extent = dim_add_int(dim_mul(dim_add_int(slide.positions, -1), slide.stride), 1);
    return slide;
}

/* Padding for each axis; 0 on the batch and the channels. */
typedef struct Margins {
    Dim low[MAX_RANK], high[MAX_RANK];
    int rank;
} Margins;

static Margins no_margins(Value x)
{
    Margins padding = {.rank = rank_of(x)};
    for (int axis = 0; axis < padding.rank; axis++)
        padding.low[axis] = padding.high[axis] = dim_const(x->graph, 0);
    return padding;
}

static Dims spatial_part(const Dim *dims, int rank)
{
    return (Dims){dims + FIRST_SPATIAL, rank - FIRST_SPATIAL};
}

/* The padding of g, spread by the strides, over which the flipped window takes one position for each element
 * of x. A window needs a position, so an axis that may be empty gets one too many, which `cropped` drops. */
static Margins backward_padding(const Backward *back)
{
    Margins padding = no_margins(back->a);
    for (int axis = FIRST_SPATIAL; axis < padding.rank; axis++) {
        SlidingAxis slide = slide_along(back, axis);
        bool never_empty = facts_prove(back->graph->facts, pred_at_least(slide.size, 1));
        Dim last = dim_mul(never_empty ? dim_add_int(slide.size, -1) : slide.size, slide.input_dilation);
        padding.low[axis] = dim_sub(dim_add_int(slide.taps_extent, -1), slide.low);
        padding.high[axis] = dim_sub(dim_add(dim_add_int(last, 1), slide.low), slide.positions_extent);
    }
    return padding;
}

static Value cropped(Value g, Value x)
{
    for (int axis = FIRST_SPATIAL; axis < rank_of(x); axis++)
        if (!facts_equal(x->graph->facts, dim_of(g, axis), dim_of(x, axis)))
            g = Slice(g, axis, dim_const(x->graph, 0), dim_of(x, axis), 1);
    return g;
}

/* A conv with the node's groups. The last three arguments name the node's attributes that become its strides,
 * its dilations and its input dilations. */
static Value conv_with_roles(const Backward *back, Values operands, const Margins *padding,
                             const char *strides, const char *dilations, const char *input_dilations)
{
    return Op("conv", operands,
              ATTRS(A_INT("groups", attr_int(back->node, "groups")),
                    A_DIMS("strides", list_attr(back->node, strides)),
                    A_DIMS("dilations", list_attr(back->node, dilations)),
                    A_DIMS("input_dilations", list_attr(back->node, input_dilations)),
                    A_DIMS("low", spatial_part(padding->low, padding->rank)),
                    A_DIMS("high", spatial_part(padding->high, padding->rank))));
}

/* g convolved with the weights that walk the other way. */
static Value derive_conv_input(const Backward *back, Dim groups)
{
    Value w = mirrored_weights(back->b, groups);
    Margins padding = backward_padding(back);
    return cropped(
        conv_with_roles(back, VALUES(back->g, w), &padding, "input_dilations", "dilations", "strides"),
        back->a);
}

/* x convolved with g as the filter. The batch takes the place of the channels that are summed over. */
static Value derive_conv_weights(const Backward *back, Dim groups)
{
    Dim batch = dim_of(back->a, 0), inputs = dim_of(back->b, 1);
    Value x = ReshapeAxes(back->a, 0, 2, DIMS(batch, groups, inputs));
    x = MergeAxes(MoveAxis(MoveAxis(x, 0, 2), 1, 0), 1, 3);
    Margins padding = no_margins(x);
    for (int axis = FIRST_SPATIAL; axis < padding.rank; axis++) {
        SlidingAxis slide = slide_along(back, axis);
        Dim covered = dim_add_int(dim_add(slide.positions_extent, slide.taps_extent), -1);
        padding.low[axis] = slide.low;
        padding.high[axis] = dim_sub(dim_sub(covered, slide.low), slide.size_extent);
    }
    Value filter = MoveAxis(back->g, 0, 1);
    return MoveAxis(
        conv_with_roles(back, VALUES(x, filter), &padding, "dilations", "strides", "input_dilations"), 0, 1);
}

Value derive_conv(const Backward *back)
{
    Dim groups = dim_const(back->graph, attr_int(back->node, "groups"));
    return back->operand == 0 ? derive_conv_input(back, groups) : derive_conv_weights(back, groups);
}

/* The same window, with stride 1, over g spread by the strides. */
Value derive_window_sum(const Backward *back)
{
    Margins padding = backward_padding(back);
    int rank = padding.rank;
    Dim gaps[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        gaps[axis] = axis < FIRST_SPATIAL ? dim_const(back->graph, 0)
                                          : dim_add_int(slide_along(back, axis).stride, -1);
    Value spread =
        pad_with_zeros(back->g, (Dims){padding.low, rank}, (Dims){padding.high, rank}, (Dims){gaps, rank});
    Value sums = Op("window_sum", VALUES(spread),
                    ATTRS(A_DIMS("window", list_attr(back->node, "window")),
                          A_DIMS("dilations", list_attr(back->node, "dilations"))));
    return cropped(sums, back->a);
}

/* [taps, positions]: where each tap of each window lies in the padded axis. */
static Value tap_indices(Graph *graph, const SlidingAxis *slide)
{
    Value taps = Mul(Iota(graph, slide->taps), DimScalar(graph, slide->dilation));
    return Add(InsertAxis(taps, -1), Mul(Iota(graph, slide->positions), DimScalar(graph, slide->stride)));
}

/* The windows along one axis. */
typedef struct AxisWindows {
    SlidingAxis slide;
    Value padded, indices, taps; /* taps: `padded` with [taps, positions] in place of the axis */
} AxisWindows;

static Value route_to_maxima(const AxisWindows *windows, int axis, Value g)
{
    Value wins = Equal(Positions(windows->taps, axis), InsertAxis(ArgMax(windows->taps, axis), axis));
    Value routed = scatter_gathered(OrZero(wins, InsertAxis(g, axis)), windows->indices, axis,
                                    shape_of(windows->padded));
    return PadAxis(routed, Like(g, 0), axis, dim_neg(windows->slide.low), dim_neg(windows->slide.high));
}

/* The maximum is taken again along one axis after another, from the last, and g goes back through these
 * maxima in reverse. It reaches the first of equal elements in row-major order. */
Value derive_window_max(const Backward *back)
{
    AxisWindows by_axis[MAX_RANK];
    Value x = back->a, g = back->g;
    int rank = rank_of(x);
    for (int axis = rank - 1; axis >= FIRST_SPATIAL; axis--) {
        AxisWindows *windows = &by_axis[axis];
        windows->slide = slide_along(back, axis);
        windows->padded =
            PadAxis(x, Lowest(back->graph, dtype_of(x)), axis, windows->slide.low, windows->slide.high);
        windows->indices = tap_indices(back->graph, &windows->slide);
        windows->taps = Gather(windows->padded, windows->indices, axis);
        x = Reduce(PRIM_REDUCE_MAX, windows->taps, INTS(axis), false);
    }
    for (int axis = FIRST_SPATIAL; axis < rank; axis++)
        g = route_to_maxima(&by_axis[axis], axis, g);
    return g;
}
