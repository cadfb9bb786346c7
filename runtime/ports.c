#include "runtime/ports.h"

#include <stdlib.h>

enum { DEVICE_ALIGNMENT = 16 }; /* a device stores vectors of so many bytes */

/* The addresses from a tensor's lowest byte up to, and without, `end`. */
typedef struct Span {
    uintptr_t begin, end;
    HostTensor *output; /* NULL for an input */
} Span;

Ports ports_new(Arena *arena, const Signature *signature)
{
    size_t count = (size_t)signature->input_count + (size_t)signature->output_count;
    HostTensor *tensors = NEW_ARRAY(arena, HostTensor, count);
    return (Ports){tensors, tensors + signature->input_count, NEW_ARRAY(arena, Span, count)};
}

static bool is_reachable(const Runner *runner, const HostTensor *host)
{
    return host->is_given && host->place.on_device != runner->executor->functions->in_host_memory &&
           (uintptr_t)host->tensor.data % dtype_size(host->tensor.dtype) == 0;
}

/* The unused rows after the last one along the axis, if the tensor is dense but for them; else -1. */
static int64_t spare_rows(const HostTensor *host, int axis)
{
    const Tensor *tensor = &host->tensor;
    const int64_t *strides = host->place.strides;
    if (!strides)
        return 0;
    int64_t dense = 1, row = 1, spare = -1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        row = i == axis ? dense : row;
        if (i < axis && spare < 0 && tensor->shape[i] > 1) {
            if (strides[i] < dense || strides[i] % row)
                return -1;
            spare = (strides[i] - dense) / row;
            dense = strides[i];
        }
        if ((tensor->shape[i] > 1 && strides[i] != dense) ||
            __builtin_mul_overflow(dense, tensor->shape[i], &dense))
            return -1;
    }
    return spare;
}

static bool size_is_known_early(const PlanResult *result)
{
    for (int axis = 0; axis < result->access.rank; axis++)
        if (result->stages[axis] > 0)
            return false;
    return true;
}

static bool can_receive(const Runner *runner, const HostTensor *output, const PlanResult *result)
{
    return is_reachable(runner, output) && result->fills_buffer && size_is_known_early(result) &&
           (!output->place.on_device || (uintptr_t)output->tensor.data % DEVICE_ALIGNMENT == 0) &&
           tensor_count(&output->tensor) > 0;
}

static int64_t stride_of(const HostTensor *host, int axis)
{
    int64_t dense = 1;
    for (int i = axis + 1; i < host->tensor.rank; i++)
        dense *= host->tensor.shape[i];
    return host->place.strides ? host->place.strides[axis] : dense;
}

/* Whether the input's elements already lie where a carry would put them. */
static bool is_donated(const Ports *ports, const Donation *donation)
{
    if (!donation->is_in_place)
        return false;
    const HostTensor *input = &ports->inputs[donation->input], *output = &ports->outputs[donation->output];
    bool is_same = input->is_in_place && output->is_in_place && input->tensor.data == output->tensor.data &&
                   tensor_count(&input->tensor) <= tensor_count(&output->tensor);
    for (int axis = 0; is_same && axis < donation->axis; axis++)
        is_same = input->tensor.rank == output->tensor.rank && axis < input->tensor.rank &&
                  (input->tensor.shape[axis] == 1 || stride_of(input, axis) == stride_of(output, axis));
    return is_same;
}

static Span span_of(const HostTensor *host)
{
    const Tensor *tensor = &host->tensor;
    uintptr_t start = (uintptr_t)tensor->data, size = dtype_size(tensor->dtype);
    if (!host->place.strides)
        return (Span){start, start + dtype_bytes(tensor->dtype, tensor_count(tensor)), NULL};
    Span span = {start, start + size, NULL};
    for (int axis = 0; axis < tensor->rank; axis++) {
        uintptr_t reach = (uintptr_t)(tensor->shape[axis] - 1) * (uintptr_t)host->place.strides[axis] * size;
        *(host->place.strides[axis] < 0 ? &span.begin : &span.end) += reach;
    }
    return span;
}

static int by_beginning(const void *a, const void *b)
{
    uintptr_t first = ((const Span *)a)->begin, second = ((const Span *)b)->begin;
    return (first > second) - (first < second);
}

/* A donated input has no span, since that of its output covers it. */
static size_t list_spans(const Ports *ports, const Procedure *entry)
{
    const Signature *signature = &entry->signature;
    Span *spans = ports->spans;
    for (int i = 0; i < signature->input_count; i++)
        spans[i] = tensor_count(&ports->inputs[i].tensor) ? span_of(&ports->inputs[i]) : (Span){0};
    for (int i = 0; i < entry->donation_count; i++)
        if (is_donated(ports, &entry->donations[i]))
            spans[entry->donations[i].input] = (Span){0};
    size_t count = (size_t)signature->input_count;
    for (HostTensor *output = ports->outputs; output < ports->outputs + signature->output_count; output++) {
        if (!output->is_given || !tensor_count(&output->tensor))
            continue;
        spans[count] = span_of(output);
        spans[count++].output = output;
    }
    return count;
}

static void withdraw_overlapping(const Ports *ports, const Procedure *entry)
{
    Span *spans = ports->spans;
    size_t count = list_spans(ports, entry);
    qsort(spans, count, sizeof *spans, by_beginning);
    uintptr_t reached = 0;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].output &&
            (spans[i].begin < reached || (i + 1 < count && spans[i + 1].begin < spans[i].end)))
            spans[i].output->is_in_place = false;
        reached = MAX(reached, spans[i].end);
    }
}

static void set_spare_rows(Runner *runner, SpareRows spare, const HostTensor *host, int axis)
{
    int64_t rows = host->is_in_place ? spare_rows(host, axis) : 0;
    runner->procedures->checked &= runner->frame.slots[spare.slot] == rows;
    runner->frame.slots[spare.slot] = rows;
}

static void aim_donation(const Ports *ports, Runner *runner, const Donation *donation)
{
    if (donation->output < 0)
        return;
    const HostTensor *output = &ports->outputs[donation->output];
    for (int i = 0; i < donation->temporaries.count; i++)
        runner->destinations[donation->temporaries.items[i]] =
            (Address){is_donated(ports, donation) ? output->tensor.data : NULL, 0};
    if (donation->axis) {
        set_spare_rows(runner, donation->input_spare, &ports->inputs[donation->input], donation->axis);
        set_spare_rows(runner, donation->output_spare, output, donation->axis);
    }
}

/* Outputs that are equal share a buffer, which goes to the first of them. */
static void aim_outputs(const Ports *ports, Runner *runner)
{
    const Procedure *entry = runner->plan->entry;
    for (int i = 0; i < entry->signature.output_count; i++)
        runner->destinations[entry->results[i].access.buffer].block = NULL;
    for (int i = 0; i < entry->signature.output_count; i++) {
        Address *destination = &runner->destinations[entry->results[i].access.buffer];
        ports->outputs[i].is_in_place &= !destination->block;
        if (ports->outputs[i].is_in_place)
            destination->block = ports->outputs[i].tensor.data;
    }
}

static void allow_spare_rows(const Ports *ports, const Runner *runner, const Donation *donation)
{
    if (!donation->axis)
        return;
    HostTensor *input = &ports->inputs[donation->input], *output = &ports->outputs[donation->output];
    input->is_in_place = is_reachable(runner, input) && spare_rows(input, donation->axis) >= 0;
    output->is_in_place = can_receive(runner, output, &runner->plan->entry->results[donation->output]) &&
                          spare_rows(output, donation->axis) >= 0;
}

void ports_place(const Ports *ports, Runner *runner)
{
    const Procedure *entry = runner->plan->entry;
    for (HostTensor *input = ports->inputs; input < ports->outputs; input++)
        input->is_in_place = is_reachable(runner, input) && !input->place.strides;
    bool has_outputs = false;
    for (int i = 0; i < entry->signature.output_count; i++) {
        HostTensor *output = &ports->outputs[i];
        output->is_in_place = can_receive(runner, output, &entry->results[i]) && !output->place.strides;
        has_outputs |= output->is_given;
    }
    for (int i = 0; i < entry->donation_count; i++)
        allow_spare_rows(ports, runner, &entry->donations[i]);
    if (has_outputs)
        withdraw_overlapping(ports, entry);
    aim_outputs(ports, runner);
    for (int i = 0; i < entry->donation_count; i++)
        aim_donation(ports, runner, &entry->donations[i]);
}
