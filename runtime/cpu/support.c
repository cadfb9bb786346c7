#include "runtime/cpu/support.h"

#include "ir/build/builder.h"
#include "runtime/cpu/contract/contract.h"
#include "runtime/cpu/loop/translate.h"
#include "runtime/cpu/plain_matmul.h"
#include "runtime/kernel/blocks.h"

enum {
    FEW_CHANNELS = 4, /* a conv reads so many well enough in any order */
    MOST_PLANES = 7,  /* more channels fill a vector */
};

/* A cast to 8 bits is stored at once. The value is narrowest there, and a contraction can read it as it
 * is. A scalar, such as a zero point, is not worth the end of a group. */
static Support pointwise_support(const Node *node)
{
    Primitive primitive = node->op->primitive;
    DType from = dtype_of(node->operands[node->operand_count - 1]), to = dtype_of(node->results[0]);
    if (!loop_has(primitive, from, to))
        return SUPPORT_DENSE;
    bool narrows = primitive == PRIM_CAST && dtype_is_float(from) && (to == I8 || to == U8);
    return narrows && rank_of(node->results[0]) > 0 ? SUPPORT_STORED : SUPPORT_FUSED;
}

static bool has_modest_window(const Node *node)
{
    Ints window = attr_ints(node, "window");
    double taps = 1;
    for (int i = 0; i < window.count; i++)
        taps *= (double)window.items[i];
    return taps <= MAX_WINDOW_TAPS;
}

Support cpu_support(const Target *target, const Node *node)
{
    (void)target;
    Primitive primitive = node->op->primitive;
    if (primitive_is_pointwise(primitive))
        return pointwise_support(node);
    DType dtype = dtype_of(node->operand_count ? node->operands[0] : node->results[0]);
    Support on_floats = dtype_widened(dtype) == F32 ? SUPPORT_FUSED : SUPPORT_DENSE;
    switch (primitive) {
    case PRIM_MATMUL: return plain_matmuls_portable.by_type[dtype] ? SUPPORT_STORED : on_floats;
    case PRIM_WINDOW_MAX:
        return has_modest_window(node) && fits_f32(dtype) && dtype != BOOL ? SUPPORT_FUSED : SUPPORT_DENSE;
    case PRIM_WINDOW_SUM: return has_modest_window(node) ? on_floats : SUPPORT_DENSE;
    case PRIM_CONV: return on_floats;
    default: return primitive_is_reduction(primitive) ? SUPPORT_FUSED : SUPPORT_STORED;
    }
}

/* Whether each channel is on its own, and they are too few to fill a vector. */
static bool suits_planes(const Node *node)
{
    int64_t channels;
    if (!dim_as_int(dim_of(node->operands[0], 1), &channels) || channels > MOST_PLANES)
        return false;
    if (node->op->primitive != PRIM_CONV)
        return true;
    Ints dilations = attr_ints(node, "input_dilations");
    for (int i = 0; i < dilations.count; i++)
        if (dilations.items[i] != 1)
            return false;
    return attr_int(node, "groups") == channels && dim_is(dim_of(node->operands[1], 0), channels);
}

/* Whether x is worth copying to channels last. Where each channel is on its own, vectors run along the
 * channels. Elsewhere, many channels that lie far apart evict each other from the cache. */
static bool wants_channels_last(const Node *node)
{
    int64_t channels; /* of one group */
    if (node->op->primitive != PRIM_CONV)
        return true;
    return dim_as_int(dim_of(node->operands[1], 1), &channels) &&
           (channels > FEW_CHANNELS ||
            (attr_int(node, "groups") > 1 && (channels == 1 || channels == FEW_CHANNELS)));
}

/* Whether a conv has few positions in many images, and weights that change. The gradient of a conv's weights
 * is one: its images are the channels of the forward x, and its window is as large as the forward result. */
static bool has_few_positions(const Node *node)
{
    enum { FEWEST_IMAGES = 3 };
    Value y = node->results[0];
    int64_t positions, images;
    if (node->op->primitive != PRIM_CONV)
        return false;
    int64_t window = INT64_MAX, length = 0;
    dim_as_int(dim_of(node->operands[1], -1), &window);
    bool is_long = dim_as_int(dim_of(y, -1), &length) && window > length;
    return attr_int(node, "groups") == 1 && dtype_is_float(dtype_of(y)) &&
           dim_as_int(dim_product(y->graph->pool, dims_between(y, 2, rank_of(y))), &positions) &&
           dim_as_int(dim_of(y, 0), &images) && images >= FEWEST_IMAGES && positions <= FEW_POSITIONS &&
           is_long && !node->operands[1]->known.bytes;
}

/* Whether the last axis is surely too short for vectors to run along it. */
static bool has_short_lines(const Node *node)
{
    int64_t length;
    return dim_as_int(dim_of(node->results[0], -1), &length) && length < LINE_FLOATS;
}

/* Whether a window is best taken over a row-major x as it lies. Vectors along the lines are unaligned, and
 * only strides of 1 and 2 have quick loads. So where windows overlap much, or move further, two
 * transpositions cost less, if the channels are known to fill a vector. */
static bool suits_lines(const Node *node)
{
    enum { MOST_READS = 4 }; /* of one element */
    Ints window = attr_ints(node, "window"), strides = attr_ints(node, "strides");
    double reads = 1;
    for (int i = 0; i < window.count; i++)
        reads *= (double)window.items[i] / (double)(i < strides.count ? strides.items[i] : 1);
    bool is_quick = reads <= MOST_READS && (!strides.count || strides.items[strides.count - 1] <= 2);
    int64_t channels = 0;
    dim_as_int(dim_of(node->operands[0], 1), &channels);
    return !has_short_lines(node) && (is_quick || channels < LINE_FLOATS);
}

/* Whether a conv has a window and more than a few channels. Its weights, unless they are constant, are packed
 * a tap at a time, and would then be read element by element, once for each tap. */
static bool has_strided_taps(const Node *node)
{
    if (node->op->primitive != PRIM_CONV || attr_int(node, "groups") != 1 || !wants_channels_last(node) ||
        !dtype_is_float(dtype_of(node->results[0])))
        return false;
    Value weights = node->operands[1];
    return !dim_is(dim_product(weights->graph->pool, dims_between(weights, 2, rank_of(weights))), 1);
}

ContractionFormat cpu_format(const Target *target, const Node *contraction)
{
    (void)target;
    DType dtype = dtype_of(contraction->results[0]);
    bool narrow = dtype_widened(dtype) == F32 || dtype == I32;
    dtype = fits_f32(dtype) ? F32 : dtype;
    if (contraction->op->primitive == PRIM_MATMUL)
        return (ContractionFormat){.dtype = dtype,
                                   .dense = dtype != F32,
                                   .narrow_weights = narrow && rank_of(contraction->operands[1]) > 1};
    if (has_few_positions(contraction))
        return (ContractionFormat){dtype, .channels_last = true, .reorders_x = true, .images_last = true,
                                   .filters_last = true};
    bool planar = dtype == F32 && suits_planes(contraction);
    return (ContractionFormat){.dtype = dtype,
                               .channels_last = !planar,
                               .reorders_x = planar || wants_channels_last(contraction),
                               .follows_x =
                                   contraction->op->primitive != PRIM_CONV && suits_lines(contraction),
                               .turns_filters = !planar && has_strided_taps(contraction),
                               .narrow_weights = narrow && !planar};
}
