#include "runtime/reference/products.h"

#include "runtime/reference/arithmetic.h"

#include <string.h>

/* The elements start + i * step of a tensor. */
typedef struct StridedVector {
    const Tensor *tensor;
    int64_t start, step;
} StridedVector;

static double f32_at(StridedVector run, int64_t i)
{
    float element;
    memcpy(&element, (const char *)run.tensor->data + (run.start + i * run.step) * 4, sizeof element);
    return element;
}

static Scalar add_products(Scalar total, StridedVector a, StridedVector b, int64_t count)
{
    DType dtype = a.tensor->dtype;
    if (dtype == F32) {
        for (int64_t i = 0; i < count; i++)
            total.f += f32_at(a, i) * f32_at(b, i);
        return total;
    }
    for (int64_t i = 0; i < count; i++) {
        Scalar x = scalar_load(dtype, a.tensor->data, a.start + i * a.step);
        Scalar y = scalar_load(dtype, b.tensor->data, b.start + i * b.step);
        if (dtype_is_float(dtype))
            total.f += x.f * y.f;
        else
            total.u += x.u * y.u;
    }
    return total;
}

bool reference_matmul(const DecodedOp *op, ReferenceCall *call)
{
    (void)op;
    const Tensor *a = call->operands, *b = a + 1, *result = call->result;
    int64_t depth = a->shape[a->rank - 1];
    int64_t rows = a->rank > 1 ? a->shape[a->rank - 2] : 1, columns = b->rank > 1 ? b->shape[b->rank - 1] : 1;
    Odometer batch = odometer_over(result->shape, MAX(MAX(a->rank, b->rank) - 2, 0));
    odometer_broadcast(&batch, 0, a, MAX(a->rank - 2, 0));
    odometer_broadcast(&batch, 1, b, MAX(b->rank - 2, 0));
    int64_t at = 0;
    do
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = 0; column < columns; column++) {
                StridedVector left = {a, batch.offsets[0] + row * depth, 1},
                              right = {b, batch.offsets[1] + column, columns};
                scalar_store(a->dtype, result->data, at++, add_products((Scalar){0}, left, right, depth));
            }
    while (odometer_next(&batch));
    return true;
}

/* Along one spatial axis, tap k of output position o reads place o * stride + k * dilation - low of the
 * dilated input, whose element i is at place i * input_dilation. */
typedef struct SlideAxis {
    int64_t size, window, stride, dilation, input_dilation, low;
} SlideAxis;

/* The taps that meet an element: tap + i * tap_step reads element + i * element_step. */
typedef struct MetTaps {
    int64_t count, tap, tap_step, element, element_step;
} MetTaps;

static MetTaps taps_at(SlideAxis slide, int64_t position)
{
    WideInt start = (WideInt)position * slide.stride - slide.low;
    WideInt extent = (WideInt)(slide.size - 1) * slide.input_dilation + 1;
    IndexSpan span = span_inside(start, slide.dilation, slide.window, extent);
    if (slide.input_dilation == 1 && span.count > 1)
        return (MetTaps){span.count, span.first, 1, (int64_t)(start + (WideInt)span.first * slide.dilation),
                         slide.dilation};
    MetTaps taps = {0};
    for (int64_t tap = span.first; tap < span.first + span.count; tap++) {
        WideInt place = start + (WideInt)tap * slide.dilation;
        if (place % slide.input_dilation != 0)
            continue;
        int64_t element = (int64_t)(place / slide.input_dilation);
        if (taps.count == 0)
            taps = (MetTaps){.tap = tap, .element = element};
        else if (taps.count == 1)
            taps = (MetTaps){1, taps.tap, tap - taps.tap, taps.element, element - taps.element};
        taps.count++;
    }
    return taps;
}

enum { IN_X, IN_W };

/* The taps of one output position that meet an element, with their offsets in a channel of x and of w. */
static Odometer box_at(const ReferenceCall *call, const Tensor *w, const int64_t *position)
{
    const Tensor *x = call->operands;
    int spatial = x->rank - 2;
    Odometer box = {.rank = spatial};
    if (tensor_count(x) == 0)
        return box;
    for (int axis = 0; axis < spatial; axis++) {
        const int64_t *given = call->parameters + axis;
        ptrdiff_t list = spatial;
        SlideAxis slide = {.size = x->shape[axis + 2],
                           .window = w ? w->shape[axis + 2] : given[SLIDE_WINDOW * list],
                           .stride = given[SLIDE_STRIDES * list],
                           .dilation = given[SLIDE_DILATIONS * list],
                           .input_dilation = w ? given[SLIDE_INPUT_DILATIONS * list] : 1,
                           .low = given[SLIDE_LOW * list]};
        MetTaps taps = taps_at(slide, position[axis]);
        int64_t x_stride = count_between(x, axis + 3, x->rank);
        int64_t w_stride = w ? count_between(w, axis + 3, w->rank) : 0;
        box.shape[axis] = taps.count;
        box.offsets[IN_X] += taps.element * x_stride;
        box.offsets[IN_W] += taps.tap * w_stride;
        box.strides[IN_X][axis] = taps.element_step * x_stride;
        box.strides[IN_W][axis] = taps.tap_step * w_stride;
    }
    return box;
}

static Scalar conv_element(const DecodedOp *op, const ReferenceCall *call, int64_t plane, Odometer *box)
{
    const Tensor *x = call->operands, *w = x + 1;
    int64_t filters = w->shape[0], channels = w->shape[1], filter = plane % filters;
    int64_t first = plane / filters * x->shape[1] + filter / (filters / op->groups) * channels;
    int64_t area = count_between(x, 2, x->rank), taps = count_between(w, 2, w->rank);
    Scalar total = {0};
    if (odometer_is_empty(box))
        return total;
    do
        total =
            add_products(total, (StridedVector){x, first * area + box->offsets[IN_X], area},
                         (StridedVector){w, filter * channels * taps + box->offsets[IN_W], taps}, channels);
    while (odometer_next(box));
    return total;
}

static Scalar window_element(const DecodedOp *op, const Tensor *x, int64_t plane, Odometer *box)
{
    Primitive combine = op->primitive == PRIM_WINDOW_MAX ? PRIM_MAXIMUM : PRIM_ADD;
    return combine_box(combine, x, plane * count_between(x, 2, x->rank), box);
}

bool reference_slide(const DecodedOp *op, ReferenceCall *call)
{
    const Tensor *result = call->result, *w = op->primitive == PRIM_CONV ? &call->operands[1] : NULL;
    int64_t planes = count_between(result, 0, 2), area = count_between(result, 2, result->rank);
    Odometer positions = odometer_over(result->shape + 2, result->rank - 2);
    for (int64_t at = 0; at < area; at++, odometer_next(&positions)) {
        Odometer box = box_at(call, w, positions.index);
        for (int64_t plane = 0; plane < planes; plane++)
            scalar_store(result->dtype, result->data, plane * area + at,
                         w ? conv_element(op, call, plane, &box)
                           : window_element(op, call->operands, plane, &box));
    }
    return true;
}
