/* The evaluator's code is added in the order in which it can run: the guard's first, then stage by stage. */
#include "runtime/plan/schedule.h"

#include "runtime/plan/lower.h"

typedef struct Scheduler {
    Planner *planner;
    Plan *plan;
    Arena *arena; /* the plan's */
    Map symbols;  /* from a dim to its SymbolSource */
} Scheduler;

/* A kernel is live if a live one reads what it writes, so this goes backwards. */
static void find_live_kernels(Planner *planner)
{
    for (int i = planner->kernels.count - 1; i >= 0; i--) {
        PendingKernel *kernel = planner->kernels.items[i];
        begin_node(planner, kernel->node);
        if (kernel->group)
            lower_group(planner, kernel);
        kernel->live = kernel->defines != NULL;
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
    Slot slot = evaluator_add_dim(plan->evaluator, dim);
    while (plan->sizes.count <= slot)
        PUSH(scheduler->arena, &plan->sizes, NULL);
    plan->sizes.items[slot] = dim;
    return slot;
}

static Slot *slots_of(const Scheduler *scheduler, Dims dims)
{
    Slot *slots = NEW_ARRAY(scheduler->arena, Slot, dims.count + 1);
    for (int i = 0; i < dims.count; i++)
        slots[i] = slot_of(scheduler, dims.items[i]);
    return slots;
}

static void declare_symbol(Scheduler *scheduler, Dim symbol, SymbolSource *source)
{
    source->name = dim_symbol_name(symbol);
    map_put(scheduler->planner->arena, &scheduler->symbols, symbol, source);
}

static void add_inputs(Scheduler *scheduler)
{
    Plan *plan = scheduler->plan;
    const Signature *signature = &plan->signature;
    plan->input_symbols = NEW_ARRAY(scheduler->arena, SymbolSource, signature->binding_count);
    for (int i = 0; i < signature->binding_count; i++) {
        SymbolSource *source = &plan->input_symbols[i];
        source->binding = &signature->bindings[i];
        source->rest = slot_of(scheduler, source->binding->rest);
        source->code_end = evaluator_position(plan->evaluator);
        source->slot = slot_of(scheduler, source->binding->symbol);
        declare_symbol(scheduler, source->binding->symbol, source);
    }
    plan->input_shapes = NEW_ARRAY(scheduler->arena, const Slot *, signature->input_count);
    for (int i = 0; i < signature->input_count; i++)
        plan->input_shapes[i] =
            slots_of(scheduler, (Dims){signature->inputs[i].type.dims, signature->inputs[i].type.rank});
}

static void add_stages(Scheduler *scheduler)
{
    const Planner *planner = scheduler->planner;
    Plan *plan = scheduler->plan;
    plan->stage_count = 1;
    for (int i = 0; i < planner->kernels.count; i++) {
        const PendingKernel *kernel = planner->kernels.items[i];
        if (!kernel->defines)
            continue;
        SymbolSource *source = NEW(scheduler->arena, SymbolSource);
        *source = (SymbolSource){.slot = slot_of(scheduler, kernel->defines),
                                 .stage = plan->stage_count++,
                                 .site = kernel->kernel.site};
        declare_symbol(scheduler, kernel->defines, source);
    }
    plan->stages = NEW_ARRAY(scheduler->arena, Stage, plan->stage_count);
}

/* What a dim or a predicate waits for, collected from its symbols. */
typedef struct Dependence {
    const Scheduler *scheduler;
    Check *check; /* gets the symbols, unless it is NULL */
    int stage;    /* the first that knows them all */
    bool unknown; /* a symbol never gets a value */
} Dependence;

static void depend_on(void *user, Dim symbol)
{
    Dependence *dependence = user;
    const SymbolSource *source = map_get(&dependence->scheduler->symbols, symbol);
    dependence->unknown |= !source;
    if (!source)
        return;
    dependence->stage = MAX(dependence->stage, source->stage);
    if (dependence->check)
        PUSH(dependence->scheduler->arena, &dependence->check->symbols, source);
}

static void add_checks(Scheduler *scheduler)
{
    const Facts *facts = scheduler->planner->graph->facts;
    for (int i = 0; i < facts_count(facts); i++) {
        Check check = {.fact = *facts_get(facts, i)};
        if (check.fact.kind == FACT_GIVEN)
            continue;
        Dependence dependence = {.scheduler = scheduler, .check = &check};
        pred_visit_symbols(check.fact.pred, depend_on, &dependence);
        if (dependence.unknown)
            continue;
        if (check.fact.reason)
            check.fact.reason = arena_format(scheduler->arena, "%s", check.fact.reason);
        PUSH(scheduler->arena, &scheduler->plan->stages[dependence.stage].checks, check);
    }
}

static void begin_stage(Scheduler *scheduler, Stage *stage)
{
    Plan *plan = scheduler->plan;
    stage->check_code.begin = evaluator_position(plan->evaluator);
    for (int i = 0; i < stage->checks.count; i++)
        stage->checks.items[i].slot = evaluator_add_pred(plan->evaluator, stage->checks.items[i].fact.pred);
    stage->check_code.end = stage->size_code.begin = evaluator_position(plan->evaluator);
    stage->steps.begin = plan->steps.count;
    stage->buffers.begin = plan->buffers.count;
}

static void end_stage(const Scheduler *scheduler, Stage *stage)
{
    const Plan *plan = scheduler->plan;
    stage->size_code.end = evaluator_position(plan->evaluator);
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
        } else {
            buffer.rank = pending->shape.count;
            buffer.shape = slots_of(scheduler, pending->shape);
        }
        PUSH(scheduler->arena, &plan->buffers, buffer);
        pending->number = plan->buffers.count;
    }
    plan->buffers.items[pending->number - 1].last_step = plan->steps.count;
    return pending->number - 1;
}

static Access access_of(Scheduler *scheduler, const Layout *layout)
{
    Access access = {.buffer = buffer_of(scheduler, layout->buffer),
                     .dtype = layout->buffer->dtype,
                     .rank = layout->shape.count};
    access.offset = slot_of(scheduler, layout->offset);
    access.shape = slots_of(scheduler, layout->shape);
    access.strides = layout->strides ? slots_of(scheduler, (Dims){layout->strides, access.rank}) : NULL;
    return access;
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
    Slot *parameters = slots_of(scheduler, pending->parameters);
    kernel.parameters = parameters;
    kernel.parameter_count = pending->parameters.count;
    if (pending->defines)
        parameters[kernel.parameter_count++] = slot_of(scheduler, pending->defines);
    if (kernel.formula.count)
        kernel.formula.extents = accesses[kernel.access_count - 1].shape;
    kernel.sources = arena_format(scheduler->arena, "%s", kernel.sources ? kernel.sources : "");
    const char *fallback = pending->fallback ? arena_format(scheduler->arena, "%s", pending->fallback) : NULL;
    PUSH(scheduler->arena, &scheduler->plan->steps, (Step){kernel, fallback, NULL});
}

/* The sizes of outputs that depend on no data are part of the first stage, whichever stage computes them. */
static void add_early_sizes(Scheduler *scheduler, const Layout *layout, PlanResult *result)
{
    int *stages = NEW_ARRAY(scheduler->arena, int, layout->shape.count);
    for (int i = 0; i < layout->shape.count; i++) {
        Dependence dependence = {.scheduler = scheduler};
        dim_visit_symbols(layout->shape.items[i], depend_on, &dependence);
        stages[i] = dependence.stage;
        if (stages[i] == 0)
            slot_of(scheduler, layout->shape.items[i]);
    }
    result->stages = stages;
}

static void find_deaths(Scheduler *scheduler, Stage *stage, bool *dead)
{
    const Plan *plan = scheduler->plan;
    for (int i = stage->steps.begin; i < stage->steps.end; i++) {
        const Kernel *kernel = &plan->steps.items[i].kernel;
        for (int k = 0; k < kernel->access_count; k++) {
            int number = kernel->accesses[k].buffer;
            const Buffer *buffer = &plan->buffers.items[number];
            if (buffer->kind == BUFFER_TEMPORARY && buffer->last_step == i &&
                number >= stage->buffers.begin && !dead[number]) {
                dead[number] = true;
                PUSH(scheduler->arena, &stage->deaths, number);
            }
        }
    }
}

void schedule(Planner *planner, const Layout *results)
{
    Plan *plan = planner->plan;
    Scheduler scheduler = {.planner = planner, .plan = plan, .arena = &plan->arena};
    int result_count = plan->signature.output_count;
    find_live_kernels(planner);
    plan->evaluator = evaluator_new(scheduler.arena);
    add_inputs(&scheduler);
    add_stages(&scheduler);
    add_checks(&scheduler);

    Stage *stage = plan->stages;
    begin_stage(&scheduler, stage);
    plan->guard_slots = evaluator_slot_count(plan->evaluator);
    plan->results = NEW_ARRAY(scheduler.arena, PlanResult, result_count);
    for (int i = 0; i < result_count; i++)
        add_early_sizes(&scheduler, &results[i], &plan->results[i]);
    for (int i = 0; i < planner->kernels.count; i++) {
        const PendingKernel *kernel = planner->kernels.items[i];
        if (kernel->live)
            add_step(&scheduler, kernel);
        if (kernel->defines) {
            end_stage(&scheduler, stage);
            begin_stage(&scheduler, ++stage);
        }
    }
    for (int i = 0; i < result_count; i++)
        plan->results[i].access = access_of(&scheduler, &results[i]);
    end_stage(&scheduler, stage);

    bool *dead = NEW_ARRAY(planner->arena, bool, plan->buffers.count);
    for (int i = 0; i < plan->stage_count; i++)
        find_deaths(&scheduler, &plan->stages[i], dead);
}
