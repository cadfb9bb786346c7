#include "runtime/reference/move.h"

#include "runtime/reference/odometer.h"

enum { FROM, TO };

/* Copies a box that is not empty. Trailing axes that are dense on both sides go in one piece. */
static void copy_box(const Tensor *to, const Tensor *from, Odometer *box)
{
    int64_t piece = 1;
    for (; box->rank > 0; box->rank--) {
        int last = box->rank - 1;
        if (box->shape[last] > 1 && (box->strides[FROM][last] != piece || box->strides[TO][last] != piece))
            break;
        piece *= box->shape[last];
    }
    do
        copy_elements(to, box->offsets[TO], from, box->offsets[FROM], piece);
    while (odometer_next(box));
}

static Odometer over_result(const ReferenceCall *call)
{
    Odometer box = odometer_over(call->result->shape, call->result->rank);
    tensor_strides(call->result, box.strides[TO]);
    return box;
}

bool reference_copy(const DecodedOp *op, ReferenceCall *call)
{
    (void)op;
    Tensor result = *call->result;
    if (call->operands->dtype == BOOL)
        result.dtype = BOOL; /* so that a bitcast of true gives 1 */
    copy_elements(&result, 0, call->operands, 0, tensor_count(&result));
    return true;
}

bool reference_transpose(const DecodedOp *op, ReferenceCall *call)
{
    int64_t strides[MAX_RANK];
    tensor_strides(call->operands, strides);
    Odometer box = over_result(call);
    for (int axis = 0; axis < box.rank; axis++)
        box.strides[FROM][axis] = strides[op->axes.items[axis]];
    copy_box(call->result, call->operands, &box);
    return true;
}

static void fill_by_broadcast(const ReferenceCall *call, const Tensor *from)
{
    Odometer box = over_result(call);
    odometer_broadcast(&box, FROM, from, from->rank);
    copy_box(call->result, from, &box);
}

bool reference_expand(const DecodedOp *op, ReferenceCall *call)
{
    (void)op;
    fill_by_broadcast(call, call->operands);
    return true;
}

bool reference_slice(const DecodedOp *op, ReferenceCall *call)
{
    (void)op;
    Odometer box = over_result(call);
    tensor_strides(call->operands, box.strides[FROM]);
    for (int axis = 0; axis < box.rank; axis++) {
        box.offsets[FROM] += box.strides[FROM][axis] * call->parameters[SLICE_STARTS * box.rank + axis];
        box.strides[FROM][axis] *= box.shape[axis] > 1 ? call->parameters[SLICE_STEPS * box.rank + axis] : 0;
    }
    copy_box(call->result, call->operands, &box);
    return true;
}

bool reference_concat(const DecodedOp *op, ReferenceCall *call)
{
    int64_t before = 0;
    for (const Tensor *part = call->operands; part < call->operands + op->operand_count; part++) {
        Odometer box = odometer_over(part->shape, part->rank);
        tensor_strides(part, box.strides[FROM]);
        tensor_strides(call->result, box.strides[TO]);
        box.offsets[TO] = before * box.strides[TO][op->axis];
        if (!odometer_is_empty(&box))
            copy_box(call->result, part, &box);
        before += part->shape[op->axis];
    }
    return true;
}

/* Element i of x goes to low + i * (interior + 1), if that is inside the result. */
bool reference_pad(const DecodedOp *op, ReferenceCall *call)
{
    (void)op;
    const Tensor *x = call->operands;
    fill_by_broadcast(call, &call->operands[1]);
    Odometer box = over_result(call);
    tensor_strides(x, box.strides[FROM]);
    for (int axis = 0; axis < box.rank; axis++) {
        WideInt low = call->parameters[PAD_LOW * box.rank + axis];
        WideInt step = (WideInt)call->parameters[PAD_INTERIOR * box.rank + axis] + 1;
        IndexSpan span = span_inside(low, step, x->shape[axis], box.shape[axis]);
        if (span.count == 0)
            return true;
        box.shape[axis] = span.count;
        box.offsets[FROM] += span.first * box.strides[FROM][axis];
        box.offsets[TO] += (int64_t)(low + span.first * step) * box.strides[TO][axis];
        box.strides[TO][axis] *= span.count > 1 ? (int64_t)step : 0;
    }
    copy_box(call->result, x, &box);
    return true;
}
