#include "runtime/plan/lower.h"

#include <string.h>

typedef struct GroupLowering {
    Planner *planner;
    PendingKernel *pending;
    FusionGroup *group;
    Leaves space;
    uint32_t reduced, columns; /* masks of the space */
    int first_access;          /* of the formula, among the kernel's */
    Instruction *instructions;
    int count;
    VEC(Lookup) lookups;
    VEC(Dim) lookup_parameters;
} GroupLowering;

/* Drops the stores that nothing reads, and marks the operations that the others need. */
static void find_live_operations(FusionGroup *group)
{
    int count = 0;
    for (int i = 0; i < group->stores.count; i++) {
        Store store = group->stores.items[i];
        if (store.to.layout.buffer->live) {
            store.operation->live = true;
            group->stores.items[count++] = store;
        }
    }
    group->stores.count = count;
    for (int i = group->operations.count - 1; i >= 0; i--) {
        const Operation *operation = group->operations.items[i];
        for (int k = 0; operation->live && k < operation->operand_count; k++)
            operation->operands[k]->live = true;
    }
}

/* The source ops behind the live operations, each once, as in "group_norm, silu". */
static const char *list_sources(Planner *planner, const FusionGroup *group)
{
    Text text = {.arena = planner->arena};
    const char *seen[16];
    int count = 0;
    for (int i = 0; i < group->operations.count && count < COUNT(seen); i++) {
        const Operation *operation = group->operations.items[i];
        const char *source = operation->node->site.op;
        bool is_new = source && (operation->live || operation->opcode == OP_CONTRACTION);
        for (int k = 0; k < count && is_new; k++)
            is_new = strcmp(seen[k], source) != 0;
        if (is_new) {
            text_add(&text, count ? ", " : "");
            text_add(&text, seen[count++] = source);
        }
    }
    return text_string(&text);
}

static int add_instruction(GroupLowering *lowering, Instruction instruction)
{
    lowering->instructions[lowering->count] = instruction;
    return lowering->count++;
}

/* The access with a stride for each leaf of the space. It has no shape until `merge_axes`. */
static Layout layout_in_space(const GroupLowering *lowering, const GroupAccess *access)
{
    int rank = lowering->space.count;
    Dim *strides = NEW_ARRAY(lowering->planner->arena, Dim, rank + 1);
    leaf_strides(lowering->planner, access, &lowering->space, strides);
    return (Layout){access->layout.buffer, {NULL, rank}, strides, access->layout.offset, row_major()};
}

static bool same_memory(const Layout *a, const Layout *b)
{
    return a->buffer == b->buffer && a->offset == b->offset &&
           memcmp(a->strides, b->strides, (size_t)a->shape.count * sizeof(Dim)) == 0;
}

static bool is_spread(const GroupLowering *lowering, const Layout *layout)
{
    for (int i = 0; i < lowering->space.count; i++)
        if (has_axis(lowering->reduced, i) && layout->strides[i] != lowering->planner->zero)
            return true;
    return false;
}

static int add_memory_instruction(GroupLowering *lowering, Instruction instruction, const Layout *layout)
{
    instruction.spread |= is_spread(lowering, layout);
    instruction.dtype = layout->buffer->dtype;
    instruction.access = lowering->pending->accesses.count;
    add_access(lowering->planner, lowering->pending, layout, instruction.opcode == OP_STORE);
    return add_instruction(lowering, instruction);
}

/* Loads of the same elements share one instruction. */
static int lower_load(GroupLowering *lowering, const Operation *load)
{
    Layout layout = layout_in_space(lowering, load->source);
    for (int i = 0; i < lowering->count; i++) {
        const Instruction *other = &lowering->instructions[i];
        if (other->opcode == load->opcode &&
            same_memory(&lowering->pending->accesses.items[other->access].layout, &layout))
            return i;
    }
    return add_memory_instruction(lowering, (Instruction){.opcode = load->opcode}, &layout);
}

static int lower_gather(GroupLowering *lowering, const GroupGather *gather)
{
    Planner *planner = lowering->planner;
    Layout table = layout_in_space(lowering, &gather->table);
    int position = add_memory_instruction(lowering,
                                          (Instruction){OP_GATHER, .first_lookup = lowering->lookups.count,
                                                        .lookup_count = gather->lookup_count},
                                          &table);
    for (const GroupLookup *lookup = gather->lookups; lookup < gather->lookups + gather->lookup_count;
         lookup++) {
        Layout index = layout_in_space(lowering, &lookup->index);
        lowering->instructions[position].spread |= is_spread(lowering, &index);
        add_access(planner, lowering->pending, &index, false);
        PUSH(&planner->plan->arena, &lowering->lookups, lookup->lookup);
        PUSH(planner->arena, &lowering->lookup_parameters, lookup->size);
        PUSH(planner->arena, &lowering->lookup_parameters, lookup->stride);
    }
    lowering->pending->parameters =
        (Dims){lowering->lookup_parameters.items, lowering->lookup_parameters.count};
    return position;
}

static int lower_arithmetic(GroupLowering *lowering, const Operation *operation)
{
    Instruction instruction = {operation->opcode, operation->primitive, operation->dtype,
                               .operand_count = operation->operand_count};
    for (int i = 0; i < operation->operand_count; i++) {
        instruction.operands[i] = operation->operands[i]->instruction;
        instruction.spread |=
            operation->opcode == OP_POINTWISE && lowering->instructions[instruction.operands[i]].spread;
    }
    return add_instruction(lowering, instruction);
}

static void lower_store(GroupLowering *lowering, const Store *store)
{
    Layout layout = layout_in_space(lowering, &store->to);
    int value = store->operation->instruction;
    bool spread = lowering->instructions[value].spread;
    if (store->operation->dtype != layout.buffer->dtype)
        value = add_instruction(
            lowering,
            (Instruction){OP_POINTWISE, PRIM_CAST, layout.buffer->dtype, 1, {value}, .spread = spread});
    for (int i = 0; i < store->to.layout.shape.count; i++)
        spread |= (leaves_mask(&lowering->space, store->to.axes[i]) & lowering->reduced) != 0;
    Instruction instruction = {OP_STORE, .operand_count = 1, .operands = {value}, .spread = spread};
    add_memory_instruction(lowering, instruction, &layout);
}

/* The host may give an input of the entry any strides. */
static bool may_be_strided(const GroupLowering *lowering, const PendingBuffer *buffer)
{
    const Planner *planner = lowering->planner;
    return planner->target->views_inputs && planner->procedure->number == 0 && buffer->kind == BUFFER_INPUT &&
           !lowering->group->contraction;
}

/* Whether the leaf and the one before it are of one kind, and one loop can walk both in every access. */
static bool continues_previous(const GroupLowering *lowering, int leaf)
{
    const PendingKernel *pending = lowering->pending;
    uint32_t kinds = lowering->reduced | lowering->columns; /* a group has only one of the two */
    if (leaf == 0 || has_axis(kinds, leaf - 1) != has_axis(kinds, leaf))
        return false;
    for (int i = lowering->first_access; i < pending->accesses.count; i++) {
        const Layout *layout = &pending->accesses.items[i].layout;
        const Dim *strides = layout->strides;
        if (may_be_strided(lowering, layout->buffer) && strides[leaf] != lowering->planner->zero)
            return false;
        if (strides[leaf - 1] !=
            try_product(lowering->planner, strides[leaf], lowering->space.items[leaf]->size))
            return false;
    }
    return true;
}

/* Makes one axis of each run of such leaves, as of H and W in a batch norm. Merging only saves work, so a run
 * also ends where its extent would pass a limit on dims. Returns the mask of the leaves that end a run. */
static uint32_t merge_axes(GroupLowering *lowering)
{
    PendingKernel *pending = lowering->pending;
    Dim *extents = NEW_ARRAY(lowering->planner->arena, Dim, lowering->space.count + 1);
    uint32_t ends = 0;
    int rank = 0;
    for (int leaf = 0; leaf < lowering->space.count; leaf++) {
        Dim size = lowering->space.items[leaf]->size;
        Dim merged = continues_previous(lowering, leaf)
                         ? try_product(lowering->planner, extents[rank - 1], size)
                         : NULL;
        ends |= 1U << leaf;
        if (merged) {
            extents[rank - 1] = merged;
            ends &= ~(1U << leaf >> 1);
        } else {
            extents[rank++] = size;
        }
    }
    pending->extents = (Dims){extents, rank};
    for (int i = lowering->first_access; i < pending->accesses.count; i++) {
        Layout *layout = &pending->accesses.items[i].layout;
        Dim *strides = (Dim *)layout->strides; /* made by `layout_in_space` for this access alone */
        for (int leaf = 0, axis = 0; leaf < lowering->space.count; leaf++)
            if (has_axis(ends, leaf))
                strides[axis++] = strides[leaf];
        layout->shape = pending->extents;
    }
    return ends;
}

/* Turns a mask of leaves into a mask of the merged axes. */
static uint32_t merged_mask(uint32_t leaves, uint32_t ends)
{
    uint32_t mask = 0;
    for (int leaf = 0, axis = 0; leaf < MAX_RANK; leaf++)
        if (has_axis(ends, leaf))
            mask |= (uint32_t)has_axis(leaves, leaf) << axis++;
    return mask;
}

static void lower_formula(GroupLowering *lowering)
{
    const FusionGroup *group = lowering->group;
    int most = group->operations.count + 2 * group->stores.count; /* a store may need a cast */
    lowering->instructions = NEW_ARRAY(lowering->planner->arena, Instruction, most);
    lowering->first_access = lowering->pending->accesses.count;
    for (int i = 0; i < group->operations.count; i++) {
        Operation *operation = group->operations.items[i];
        if (operation->live && operation->gather)
            operation->instruction = lower_gather(lowering, operation->gather);
        else if (operation->live)
            operation->instruction = (operation->source ? lower_load : lower_arithmetic)(lowering, operation);
    }
    for (int i = 0; i < group->stores.count; i++)
        lower_store(lowering, &group->stores.items[i]);
    uint32_t ends = merge_axes(lowering);
    int count = lowering->count;
    lowering->pending->kernel.formula =
        (Formula){COPY_ARRAY(&lowering->planner->plan->arena, Instruction, lowering->instructions, count),
                  count,
                  lowering->pending->extents.count,
                  NULL,
                  merged_mask(lowering->reduced, ends),
                  lowering->lookups.items};
    if (group->contraction)
        group->contraction->contraction.column_axes = merged_mask(lowering->columns, ends);
}

/* Finds a store whose buffer has the type and the order of the contraction's result. It takes that of the
 * earliest operation, which a target is most likely to compute within the contraction. */
static Store *store_like_result(const GroupLowering *lowering)
{
    const FusionGroup *group = lowering->group;
    for (int i = 0; i < group->operations.count; i++) {
        for (Store *store = group->stores.items; store < group->stores.items + group->stores.count; store++) {
            const Layout *to = &store->to.layout;
            if (store->operation != group->operations.items[i] || !store->owns_buffer ||
                to->buffer->dtype != group->contraction->result.buffer->dtype)
                continue;
            Leaves order = leaves_in_order(store->to.axes, to->shape.count, to->order);
            if (leaves_equal(&order, &lowering->space))
                return store;
        }
    }
    return NULL;
}

/* A result that only the epilogue reads needs no buffer of its own: it goes to the buffer of such a store.
 * That store overwrites the result, so it must come last. If it stores the result itself, it is dropped. */
static void work_in_place(GroupLowering *lowering)
{
    FusionGroup *group = lowering->group;
    PendingContraction *contraction = group->contraction;
    Store *chosen = store_like_result(lowering), *last = &group->stores.items[group->stores.count - 1];
    if (!chosen)
        return;
    GroupAccess *moved = COPY_ARRAY(lowering->planner->arena, GroupAccess, contraction->operation->source, 1);
    moved->layout.buffer = contraction->result.buffer = chosen->to.layout.buffer;
    contraction->operation->source = moved;
    Store store = *chosen;
    *chosen = *last;
    *last = store;
    if (store.operation == contraction->operation) {
        group->stores.count--;
        contraction->contraction.result_is_kept = true;
    }
}

static int add_table(GroupLowering *lowering, const Layout *table)
{
    if (!table->buffer)
        return 0;
    add_access(lowering->planner, lowering->pending, table, false);
    return lowering->pending->accesses.count - 1;
}

static Quantization lower_quantization(GroupLowering *lowering, const NarrowOperand *operand)
{
    int zero = add_table(lowering, &operand->zero);
    return (Quantization){zero, add_table(lowering, &operand->scale), operand->block};
}

static void lower_contraction(GroupLowering *lowering)
{
    Planner *planner = lowering->planner;
    PendingKernel *pending = lowering->pending;
    PendingContraction *contraction = lowering->group->contraction;
    contraction->contraction.result_is_kept = contraction->result.buffer->live;
    if (!contraction->contraction.result_is_kept)
        work_in_place(lowering);
    pending->kernel.kind = KERNEL_CONTRACTION;
    pending->kernel.name = contraction->name;
    pending->parameters = contraction->low;
    add_access(planner, pending, &contraction->result, true);
    add_access(planner, pending, &contraction->x, false);
    if (contraction_has_weights(&contraction->contraction))
        add_access(planner, pending, &contraction->weights, false);
    contraction->contraction.of_x = lower_quantization(lowering, &contraction->narrow_x);
    contraction->contraction.of_weights = lower_quantization(lowering, &contraction->narrow_weights);
    lowering->columns = leaves_mask(&lowering->space, contraction->columns);
    if (lowering->group->stores.count)
        lower_formula(lowering);
    pending->kernel.contraction =
        COPY_ARRAY(&planner->plan->arena, Contraction, &contraction->contraction, 1);
}

/* Scripts read these names in a profile. */
static const char *formula_name(const FusionGroup *group)
{
    const Operation *stored = group->stores.items[0].operation;
    return group->reduced                                                 ? "reduce"
           : stored->gather                                               ? stored->node->op->name
           : stored->opcode == OP_LOAD && dtype_is_integer(stored->dtype) ? "copy"
                                                                          : "loop";
}

void lower_group(Planner *planner, PendingKernel *pending)
{
    FusionGroup *group = pending->group;
    find_live_operations(group);
    if (!group->stores.count && !(group->contraction && group->contraction->result.buffer->live))
        return;
    planner->lowered_group = group;
    GroupLowering lowering = {planner, pending, group, .space = leaves_of(group->space)};
    lowering.reduced = leaves_mask(&lowering.space, group->reduced);
    pending->kernel.sources = list_sources(planner, group);
    if (group->contraction) {
        lower_contraction(&lowering);
    } else {
        pending->kernel.name = formula_name(group);
        lower_formula(&lowering);
    }
    planner->lowered_group = NULL;
}
