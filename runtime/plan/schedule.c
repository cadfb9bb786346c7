/* The evaluator's code is added in the order in which it can run: the guard's first, then stage by stage. */
#include "runtime/plan/schedule.h"

#include "runtime/plan/chain.h"
#include "runtime/plan/lower.h"

typedef struct Scheduler {
    Planner *planner;
    Plan *plan;
    Procedure *procedure;
    Stage *stage;        /* that is being filled */
    Map bound;           /* from a dim to the latest stage that has its slot among the `bound_slots` */
    Arena *arena;        /* the plan's */
    Map symbols;         /* from a dim to its SymbolSource */
    Map defined_offsets; /* the named ones that the evaluator has */
} Scheduler;

/* A kernel is live if a live one reads what it writes, so this goes backwards. */
static void find_live_kernels(Planner *planner)
{
    for (int i = planner->kernels.count - 1; i >= 0; i--) {
        PendingKernel *kernel = planner->kernels.items[i];
        begin_node(planner, kernel->node);
        if (kernel->group)
            lower_group(planner, kernel);
        kernel->live = kernel->defines.count > 0;
        for (int k = 0; kernel->control && k < kernel->control->result_count; k++)
            kernel->live |= kernel->results[k]->live;
        for (int k = 0; k < kernel->accesses.count; k++)
            kernel->live |=
                kernel->accesses.items[k].written && kernel->accesses.items[k].layout.buffer->live;
        for (int k = 0; kernel->live && k < kernel->accesses.count; k++)
            kernel->accesses.items[k].layout.buffer->live = true;
    }
}

static Slot slot_of(const Scheduler *scheduler, Dim dim)
{
    Plan *plan = scheduler->plan;
    Slot slot = scheduler->procedure->first_slot + evaluator_add_dim(scheduler->procedure->evaluator, dim);
    while (plan->sizes.count <= slot)
        PUSH(scheduler->arena, &plan->sizes, NULL);
    plan->sizes.items[slot] = dim;
    return slot;
}

static Slot *slots_of(const Scheduler *scheduler, Dims dims)
{
    Slot *slots = NEW_ARRAY(scheduler->arena, Slot, dims.count);
    for (int i = 0; i < dims.count; i++)
        slots[i] = slot_of(scheduler, dims.items[i]);
    return slots;
}

/* The same for sizes that a bind reads. */
static Slot *bound_slots_of(Scheduler *scheduler, Dims dims)
{
    Slot *slots = slots_of(scheduler, dims);
    for (int i = 0; i < dims.count; i++) {
        if (dim_is_constant(dims.items[i]) || map_get(&scheduler->bound, dims.items[i]) == scheduler->stage)
            continue;
        map_put(scheduler->planner->arena, &scheduler->bound, dims.items[i], scheduler->stage);
        PUSH(scheduler->arena, &scheduler->stage->bound_slots, slots[i]);
    }
    return slots;
}

static void declare_symbol(Scheduler *scheduler, Dim symbol, SymbolSource *source)
{
    source->name = dim_symbol_name(symbol);
    map_put(scheduler->planner->arena, &scheduler->symbols, symbol, source);
}

static void add_inputs(Scheduler *scheduler)
{
    Procedure *procedure = scheduler->procedure;
    const Signature *signature = &procedure->signature;
    procedure->input_symbols = NEW_ARRAY(scheduler->arena, SymbolSource, signature->binding_count);
    for (int i = 0; i < signature->binding_count; i++) {
        SymbolSource *source = &procedure->input_symbols[i];
        source->binding = &signature->bindings[i];
        source->rest = slot_of(scheduler, source->binding->rest);
        source->code_end = evaluator_position(procedure->evaluator);
        source->slot = slot_of(scheduler, source->binding->symbol);
        declare_symbol(scheduler, source->binding->symbol, source);
    }
    procedure->input_shapes = NEW_ARRAY(scheduler->arena, const Slot *, signature->input_count);
    for (int i = 0; i < signature->input_count; i++)
        procedure->input_shapes[i] =
            slots_of(scheduler, (Dims){signature->inputs[i].type.dims, signature->inputs[i].type.rank});
    for (Donation *donation = procedure->donations;
         donation && donation < procedure->donations + procedure->donation_count; donation++) {
        if (!donation->axis)
            continue;
        donation->input_spare.slot = slot_of(scheduler, donation->input_spare.symbol);
        donation->output_spare.slot = slot_of(scheduler, donation->output_spare.symbol);
    }
}

static void add_stages(Scheduler *scheduler)
{
    const Planner *planner = scheduler->planner;
    Procedure *procedure = scheduler->procedure;
    procedure->stage_count = 1;
    for (int i = 0; i < planner->kernels.count; i++) {
        const PendingKernel *kernel = planner->kernels.items[i];
        for (int k = 0; k < kernel->defines.count; k++) {
            SymbolSource *source = NEW(scheduler->arena, SymbolSource);
            *source = (SymbolSource){.slot = slot_of(scheduler, kernel->defines.items[k]),
                                     .stage = procedure->stage_count,
                                     .site = kernel->kernel.site};
            declare_symbol(scheduler, kernel->defines.items[k], source);
        }
        procedure->stage_count += kernel->defines.count > 0;
    }
    procedure->stages = NEW_ARRAY(scheduler->arena, Stage, procedure->stage_count);
}

/* The first stage that knows all the symbols. */
static int stage_knowing(const Scheduler *scheduler, Dims symbols)
{
    int stage = 0;
    for (int i = 0; i < symbols.count; i++) {
        const SymbolSource *source = map_get(&scheduler->symbols, symbols.items[i]);
        stage = source ? MAX(stage, source->stage) : stage;
    }
    return stage;
}

/* A constraint on a symbol that never gets a value is left out. */
static void add_checks(Scheduler *scheduler)
{
    const Facts *facts = scheduler->planner->graph->facts;
    for (int i = 0; i < facts_count(facts); i++) {
        Check check = {.fact = *facts_get(facts, i)};
        Dims symbols = pred_symbols(check.fact.pred);
        if (check.fact.kind == FACT_GIVEN || !dims_all_in(symbols, &scheduler->symbols))
            continue;
        for (int k = 0; k < symbols.count; k++)
            PUSH(scheduler->arena, &check.symbols, map_get(&scheduler->symbols, symbols.items[k]));
        if (check.fact.reason)
            check.fact.reason = arena_format(scheduler->arena, "%s", check.fact.reason);
        Stage *stage = &scheduler->procedure->stages[stage_knowing(scheduler, symbols)];
        PUSH(scheduler->arena, &stage->checks, check);
    }
}

static void begin_stage(Scheduler *scheduler, Stage *stage)
{
    const Plan *plan = scheduler->plan;
    const Procedure *procedure = scheduler->procedure;
    scheduler->stage = stage;
    stage->check_code.begin = evaluator_position(procedure->evaluator);
    for (int i = 0; i < stage->checks.count; i++)
        stage->checks.items[i].slot =
            procedure->first_slot +
            evaluator_add_pred(procedure->evaluator, stage->checks.items[i].fact.pred);
    stage->check_code.end = stage->size_code.begin = evaluator_position(procedure->evaluator);
    stage->steps.begin = plan->steps.count;
    stage->buffers.begin = plan->buffers.count;
}

static void end_stage(const Scheduler *scheduler, Stage *stage)
{
    const Plan *plan = scheduler->plan;
    stage->size_code.end = evaluator_position(scheduler->procedure->evaluator);
    stage->steps.end = plan->steps.count;
    stage->buffers.end = plan->buffers.count;
}

/* A single element is copied, so that it can be printed and built into code at any time. */
static ConstantBytes constant_bytes(const Scheduler *scheduler, const PendingBuffer *pending)
{
    ConstantBytes bytes = pending->bytes;
    if (bytes.size != dtype_size(pending->dtype))
        return bytes;
    return (ConstantBytes){arena_copy(scheduler->arena, bytes.data, 1, bytes.size), bytes.size, NULL};
}

/* The buffer lives at least until the step that is being added. */
static int buffer_of(Scheduler *scheduler, PendingBuffer *pending)
{
    Plan *plan = scheduler->plan;
    if (!pending->number) {
        Buffer buffer = {.kind = pending->kind,
                         .dtype = pending->dtype,
                         .name = pending->name,
                         .first_step = plan->steps.count,
                         .input = pending->input};
        if (pending->kind == BUFFER_CONSTANT) {
            buffer.bytes = constant_bytes(scheduler, pending);
        } else if (pending->kind != BUFFER_RESULT) {
            buffer.rank = pending->shape.count;
            buffer.shape = pending->kind == BUFFER_INPUT ? slots_of(scheduler, pending->shape)
                                                         : bound_slots_of(scheduler, pending->shape);
        }
        PUSH(scheduler->arena, &plan->buffers, buffer);
        pending->number = plan->buffers.count;
    }
    plan->buffers.items[pending->number - 1].last_step = plan->steps.count;
    return pending->number - 1;
}

/* The named offset that this one continues, unless the evaluator has it already; or NULL. */
static Dim undefined_offset_in(const Scheduler *scheduler, Dim offset)
{
    Dims symbols = dim_symbols(offset);
    for (int i = 0; i < symbols.count; i++)
        if (map_get(&scheduler->planner->named_offsets, symbols.items[i]) &&
            !map_get(&scheduler->defined_offsets, symbols.items[i]))
            return symbols.items[i];
    return NULL;
}

/* The named offsets that it continues are defined first, the earliest of them before all. */
static Slot offset_slot(Scheduler *scheduler, Dim offset)
{
    const Planner *planner = scheduler->planner;
    VEC(Dim) missing = {0};
    for (Dim name = undefined_offset_in(scheduler, offset); name;
         name = undefined_offset_in(scheduler, map_get(&planner->named_offsets, name)))
        PUSH(planner->arena, &missing, name);
    while (missing.count) {
        Dim name = missing.items[--missing.count];
        evaluator_define(scheduler->procedure->evaluator, name, map_get(&planner->named_offsets, name));
        map_put(planner->arena, &scheduler->defined_offsets, name, name);
    }
    return slot_of(scheduler, offset);
}

static Access access_of(Scheduler *scheduler, const Layout *layout)
{
    Access access = {.buffer = buffer_of(scheduler, layout->buffer),
                     .dtype = layout->buffer->dtype,
                     .rank = layout->shape.count};
    access.offset = offset_slot(scheduler, layout->offset);
    access.shape = bound_slots_of(scheduler, layout->shape);
    access.strides = layout->strides ? bound_slots_of(scheduler, (Dims){layout->strides, access.rank}) : NULL;
    return access;
}

/* The symbols that a kernel measures follow its parameters. */
static void add_parameters(Scheduler *scheduler, const PendingKernel *pending, Kernel *kernel)
{
    Dims own = pending->parameters;
    bool read_by_bind = kernel->kind != KERNEL_SIZES && kernel->kind != KERNEL_CONTROL;
    const Slot *slots = read_by_bind ? bound_slots_of(scheduler, own) : slots_of(scheduler, own);
    kernel->parameter_count = own.count + pending->defines.count;
    Slot *all = NEW_ARRAY(scheduler->arena, Slot, kernel->parameter_count);
    for (int i = 0; i < kernel->parameter_count; i++)
        all[i] = i < own.count ? slots[i] : slot_of(scheduler, pending->defines.items[i - own.count]);
    kernel->parameters = all;
}

static void add_step(Scheduler *scheduler, const PendingKernel *pending)
{
    Kernel kernel = pending->kernel;
    Access *accesses = NEW_ARRAY(scheduler->arena, Access, pending->accesses.count);
    for (int i = 0; i < pending->accesses.count; i++) {
        accesses[i] = access_of(scheduler, &pending->accesses.items[i].layout);
        accesses[i].written = pending->accesses.items[i].written;
    }
    kernel.accesses = accesses;
    kernel.access_count = pending->accesses.count;
    add_parameters(scheduler, pending, &kernel);
    for (int i = 0; pending->control && i < pending->control->result_count; i++)
        pending->control->results[i] =
            pending->results[i]->live ? buffer_of(scheduler, pending->results[i]) : NO_BUFFER;
    if (kernel.formula.count)
        kernel.formula.extents = accesses[kernel.formula.instructions[kernel.formula.count - 1].access].shape;
    kernel.sources = arena_format(scheduler->arena, "%s", kernel.sources ? kernel.sources : "");
    const char *fallback = pending->fallback ? arena_format(scheduler->arena, "%s", pending->fallback) : NULL;
    PUSH(scheduler->arena, &scheduler->plan->steps, (Step){kernel, fallback, NULL});
}

/* The sizes of outputs that depend on no data are part of the first stage, whichever stage computes them. */
static void add_early_sizes(Scheduler *scheduler, const Layout *layout, PlanResult *result)
{
    int *stages = NEW_ARRAY(scheduler->arena, int, layout->shape.count);
    for (int i = 0; i < layout->shape.count; i++) {
        stages[i] = stage_knowing(scheduler, dim_symbols(layout->shape.items[i]));
        if (stages[i] == 0)
            slot_of(scheduler, layout->shape.items[i]);
    }
    result->stages = stages;
}

static void find_deaths(Scheduler *scheduler, Stage *stage)
{
    const Plan *plan = scheduler->plan;
    int first = stage->buffers.begin;
    bool *dead = NEW_ARRAY(scheduler->planner->arena, bool, stage->buffers.end - first);
    for (int i = stage->steps.begin; i < stage->steps.end; i++) {
        const Kernel *kernel = &plan->steps.items[i].kernel;
        for (int k = 0; k < kernel->access_count; k++) {
            int number = kernel->accesses[k].buffer;
            const Buffer *buffer = &plan->buffers.items[number];
            if (buffer->kind == BUFFER_TEMPORARY && buffer->last_step == i && number >= first &&
                !dead[number - first]) {
                dead[number - first] = true;
                PUSH(scheduler->arena, &stage->deaths, number);
            }
        }
    }
}

void schedule(Planner *planner, const Layout *results)
{
    Plan *plan = planner->plan;
    Procedure *procedure = planner->procedure;
    Scheduler scheduler = {.planner = planner, .plan = plan, .procedure = procedure, .arena = &plan->arena};
    procedure->first_slot = plan->sizes.count;
    int result_count = procedure->signature.output_count;
    find_live_kernels(planner);
    form_chains(planner);
    procedure->evaluator = evaluator_new(scheduler.arena);
    add_inputs(&scheduler);
    add_stages(&scheduler);
    add_checks(&scheduler);

    Stage *stage = procedure->stages;
    begin_stage(&scheduler, stage);
    procedure->guard_slots = evaluator_slot_count(procedure->evaluator);
    procedure->results = NEW_ARRAY(scheduler.arena, PlanResult, result_count);
    for (int i = 0; i < result_count; i++)
        add_early_sizes(&scheduler, &results[i], &procedure->results[i]);
    for (int i = 0; i < planner->kernels.count; i++) {
        const PendingKernel *kernel = planner->kernels.items[i];
        if (kernel->live)
            add_step(&scheduler, kernel);
        if (kernel->defines.count) {
            end_stage(&scheduler, stage);
            begin_stage(&scheduler, ++stage);
        }
    }
    for (int i = 0; i < result_count; i++) {
        procedure->results[i].access = access_of(&scheduler, &results[i]);
        procedure->results[i].is_omitted = results[i].buffer->kind != BUFFER_OUTPUT;
    }
    end_stage(&scheduler, stage);
    while (plan->sizes.count < procedure->first_slot + evaluator_slot_count(procedure->evaluator))
        PUSH(scheduler.arena, &plan->sizes, NULL);

    for (int i = 0; i < procedure->stage_count; i++)
        find_deaths(&scheduler, &procedure->stages[i]);
}
