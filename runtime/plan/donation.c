#include "runtime/plan/donation.h"

#include "runtime/plan/group.h"
#include "runtime/plan/location.h"

#include <limits.h>

typedef struct PendingDonation {
    Donation *donation;
    Value input, result;
    Layout input_layout, result_layout; /* the second only with spare rows */
} PendingDonation;

/* Whether the result may hold elements of that operand at the places where they were. */
static bool keeps_operand(const Node *node, int operand)
{
    Primitive primitive = node->op->primitive;
    return primitive == PRIM_CONCAT ||
           (operand == 0 &&
            (primitive == PRIM_SCATTER_ND || primitive == PRIM_SLICE || primitive == PRIM_RESHAPE));
}

static void follow_donations(const Planner *planner, Nodes nodes)
{
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        for (int k = node->operand_count - 1; k >= 0; k--)
            if (keeps_operand(node, k) && location_of(planner, node->operands[k])->donation)
                location_of(planner, node->results[0])->donation =
                    location_of(planner, node->operands[k])->donation;
    }
}

/* The input's update, or else the first output that a concat or a scatter makes of it. */
static void pair_with_output(const Planner *planner, PendingDonation *pending)
{
    const Graph *graph = planner->graph;
    for (int i = 0; i < graph->updates.count && !pending->result; i++) {
        pending->donation->output = graph->outputs.count + i;
        pending->result =
            graph->updates.items[i].input == pending->input ? graph->updates.items[i].value : NULL;
    }
    for (int i = 0; i < graph->outputs.count && !pending->result; i++) {
        Value value = graph->outputs.items[i].value;
        const Node *maker = value->node;
        while (maker->op->primitive == PRIM_RESHAPE)
            maker = maker->operands[0]->node;
        bool is_written = maker->op->primitive == PRIM_CONCAT || maker->op->primitive == PRIM_SCATTER_ND;
        pending->donation->output = i;
        pending->result = is_written && location_of(planner, value)->donation == pending ? value : NULL;
    }
    if (!pending->result)
        pending->donation->output = -1;
}

/* Dense but for `spare` unused rows after the last one along the axis. */
static Layout with_spare_rows(Planner *planner, Value value, int axis, Dim spare)
{
    Dim *sizes = COPY_ARRAY(planner->arena, Dim, value->type.dims, rank_of(value));
    sizes[axis] = dim_add(sizes[axis], spare);
    Layout layout = layout_new(planner, dtype_of(value), (Dims){sizes, rank_of(value)}, row_major());
    layout.strides = layout_strides(planner, &layout);
    layout.shape = shape_of(value);
    return layout;
}

/* A name that no symbol of a model has. */
static Dim spare_symbol(const Planner *planner, const char *side, int input)
{
    return dim_symbol(planner->graph->pool, arena_format(planner->arena, "spare.%s%d", side, input));
}

static void leave_room_to_grow(Planner *planner, PendingDonation *pending)
{
    const Node *node = pending->result->node;
    if (node->op->primitive != PRIM_CONCAT || node->operands[0] != pending->input ||
        dtype_is_packed(dtype_of(pending->input)) || attr_int(node, "axis") == 0)
        return;
    begin_node(planner, node);
    Donation *donation = pending->donation;
    donation->axis = (int)attr_int(node, "axis");
    donation->input_spare.symbol = spare_symbol(planner, "in", donation->input);
    donation->output_spare.symbol = spare_symbol(planner, "out", donation->input);
    PendingBuffer *buffer = pending->input_layout.buffer;
    pending->input_layout =
        with_spare_rows(planner, pending->input, donation->axis, donation->input_spare.symbol);
    pending->input_layout.buffer = buffer;
    set_layout(planner, pending->input, pending->input_layout);
    pending->result_layout =
        with_spare_rows(planner, pending->result, donation->axis, donation->output_spare.symbol);
}

void pair_donations(Planner *planner, Nodes nodes, Ints inputs)
{
    Procedure *procedure = planner->procedure;
    procedure->donation_count = inputs.count;
    if (!inputs.count)
        return;
    procedure->donations = NEW_ARRAY(&planner->plan->arena, Donation, inputs.count);
    planner->donations = NEW_ARRAY(planner->arena, PendingDonation, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        Value input = planner->graph->inputs.items[inputs.items[i]];
        procedure->donations[i].input = (int)inputs.items[i];
        planner->donations[i] = (PendingDonation){&procedure->donations[i], input,
                                                  .input_layout = *location_of(planner, input)->layout};
        location_of(planner, input)->donation = &planner->donations[i];
    }
    follow_donations(planner, nodes);
    bool has_strides = true; /* the reference engine has none */
    for (int i = 0; i < nodes.count; i++)
        has_strides &= !planner->fallbacks[nodes.items[i]->id];
    for (int i = 0; i < inputs.count; i++) {
        pair_with_output(planner, &planner->donations[i]);
        if (has_strides && planner->donations[i].result)
            leave_room_to_grow(planner, &planner->donations[i]);
    }
}

/* A group that is still open would run later, and so after the write. */
static void close_readers(Planner *planner, const PendingBuffer *buffer)
{
    for (int id = 0; id < planner->graph->value_count; id++) {
        const FusedValue *fused = planner->locations[id].fused;
        FusionGroup *group = fused ? group_of(fused) : NULL;
        if (group && !group->closed && group_reads(group, buffer))
            group_close(planner, group);
    }
}

static bool lies_at(Planner *planner, const Layout *from, const Layout *to)
{
    const Dim *strides = layout_strides(planner, from);
    for (int axis = 0; axis < to->shape.count; axis++)
        if (to->shape.items[axis] != planner->one && !same_size(planner, strides[axis], to->strides[axis]))
            return false;
    return same_size(planner, from->offset, to->offset);
}

/* The new parts are computed first, since they may read what they replace. */
static void plan_carrying_concat(Planner *planner, const Node *node, const PendingDonation *pending)
{
    Value y = node->results[0];
    bool is_roomy = y == pending->result && pending->result_layout.buffer;
    Layout *parts = NEW_ARRAY(planner->arena, Layout, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        parts[i] = i == 0 && is_roomy ? pending->input_layout : layout_of(planner, node->operands[i]);
    Layout whole =
        is_roomy ? pending->result_layout : layout_new(planner, dtype_of(y), shape_of(y), row_major());
    Layout to = whole;
    to.strides = layout_strides(planner, &whole);
    int64_t axis = attr_int(node, "axis");
    for (int i = 0; i < node->operand_count; i++) {
        to.shape = parts[i].shape;
        bool is_carry = is_roomy ? i == 0
                                 : location_of(planner, node->operands[i])->donation == pending &&
                                       lies_at(planner, &parts[i], &to);
        bool keeps_all = is_carry && node->operands[i] == pending->input;
        whole.buffer->extends = keeps_all ? parts[i].buffer : whole.buffer->extends;
        if (is_carry && !keeps_all)
            close_readers(planner, parts[i].buffer);
        fused_store_into(planner, fused_load(planner, &parts[i]), &to);
        planner->kernels.items[planner->kernels.count - 1]->kernel.is_carry = is_carry;
        to.offset = advanced_offset(planner, to.offset, to.strides[axis], to.shape.items[axis]);
    }
    set_layout(planner, y, whole);
}

bool plan_donated(Planner *planner, const Node *node)
{
    const PendingDonation *pending =
        node->result_count ? location_of(planner, node->results[0])->donation : NULL;
    if (!pending || !pending->result || planner->fallbacks[node->id] ||
        dtype_is_packed(dtype_of(pending->input)))
        return false;
    if (node->op->primitive == PRIM_SCATTER_ND)
        close_readers(planner, layout_of(planner, node->operands[0]).buffer);
    if (node->op->primitive != PRIM_CONCAT)
        return false;
    plan_carrying_concat(planner, node, pending);
    return true;
}

const Layout *roomy_result(const Planner *planner, int output)
{
    for (int i = 0; i < planner->procedure->donation_count; i++) {
        const PendingDonation *pending = &planner->donations[i];
        if (pending->donation->output != output || !pending->result_layout.buffer)
            continue;
        Layout *layout = COPY_ARRAY(planner->arena, Layout, &pending->result_layout, 1);
        layout->strides = NULL; /* a run that does not put it in the host's memory has no spare rows */
        return layout;
    }
    return NULL;
}

static bool same_count(const Planner *planner, Dims a, Dims b)
{
    Dim counts[] = {planner->one, planner->one};
    for (int i = 0; i < a.count && counts[0]; i++)
        counts[0] = try_product(planner, counts[0], a.items[i]);
    for (int i = 0; i < b.count && counts[1]; i++)
        counts[1] = try_product(planner, counts[1], b.items[i]);
    return counts[0] && counts[1] && same_size(planner, counts[0], counts[1]);
}

/* The access through which the kernel takes over the old elements of `buffer`, or NULL. */
static const PendingAccess *carried_into(const Planner *planner, const PendingKernel *kernel,
                                         const PendingBuffer *buffer)
{
    const PendingAccess *accesses = kernel->accesses.items;
    if (kernel->live && kernel->kernel.is_carry && accesses[1].layout.buffer == buffer)
        return &accesses[0];
    bool scatters = kernel->live && kernel->node->op->primitive == PRIM_SCATTER_ND && !kernel->group &&
                    kernel->accesses.count > 1 && accesses[0].written && accesses[0].layout.buffer == buffer;
    return scatters && accesses[1].layout.offset == planner->zero ? &accesses[1] : NULL;
}

static PendingBuffer *predecessor(const Planner *planner, const PendingBuffer *buffer)
{
    for (int i = 0; i < planner->kernels.count; i++) {
        const PendingAccess *source = carried_into(planner, planner->kernels.items[i], buffer);
        if (source)
            return source->layout.buffer;
    }
    return NULL;
}

/* Whether `later` can lie where `earlier` does: no kernel uses the old elements from the first write on. */
static bool can_overwrite(const Planner *planner, const PendingBuffer *earlier, const PendingBuffer *later)
{
    if (later->extends == earlier)
        return true;
    int first_write = INT_MAX, last_use = -1;
    for (int i = 0; i < planner->kernels.count; i++) {
        const PendingKernel *kernel = planner->kernels.items[i];
        const PendingAccess *source = carried_into(planner, kernel, later);
        if (source && source->layout.buffer != earlier)
            source = NULL;
        for (int k = 0; kernel->live && !(source && kernel->kernel.is_carry) && k < kernel->accesses.count;
             k++) {
            const PendingAccess *access = &kernel->accesses.items[k];
            if (access->written && access->layout.buffer == later)
                first_write = MIN(first_write, i);
            if (access != source && access->layout.buffer == earlier)
                last_use = i;
        }
    }
    return last_use < first_write;
}

enum { LONGEST_CHAIN = 16 };

/* Walks back from the output to the input, over the temporaries that carry it. */
static void settle_donation(Planner *planner, const PendingDonation *pending, const PendingBuffer *output)
{
    const PendingBuffer *input = pending->input_layout.buffer, *chain[LONGEST_CHAIN + 1] = {output};
    int count = 1;
    for (const PendingBuffer *source = predecessor(planner, output);
         source && source->kind == BUFFER_TEMPORARY && count < LONGEST_CHAIN &&
         same_count(planner, source->shape, output->shape);
         source = predecessor(planner, source))
        chain[count++] = source;
    chain[count] = input;
    Donation *donation = pending->donation;
    donation->is_in_place = output->dtype == input->dtype;
    for (int later = 0; later < count; later++)
        for (int earlier = later + 1; earlier <= count; earlier++)
            donation->is_in_place &= can_overwrite(planner, chain[earlier], chain[later]);
    for (int i = 1; i < count; i++)
        PUSH(&planner->plan->arena, &donation->temporaries, chain[i]->number - 1);
}

void settle_donations(Planner *planner, const Layout *results)
{
    Procedure *procedure = planner->procedure;
    for (int i = 0; procedure->number == 0 && i < procedure->signature.output_count; i++)
        procedure->results[i].fills_buffer =
            roomy_result(planner, i) || (results[i].offset == planner->zero &&
                                         same_count(planner, results[i].shape, results[i].buffer->shape));
    for (int i = 0; i < procedure->donation_count; i++) {
        int output = procedure->donations[i].output;
        if (output >= 0 && procedure->results[output].fills_buffer)
            settle_donation(planner, &planner->donations[i], results[output].buffer);
    }
}
