/* Makes the program from the drafts: the live steps, the stages, the buffers' lives, and a slot for each dim.
 * The evaluator's code is added in the order in which it can run: the guard first, then stage by stage. */
#include "runtime/plan/group.h"

typedef struct Scheduler {
    Planner *planner;
    Program *program;
    Arena *arena; /* the program's */
    Map symbols;  /* from a dim to its SymbolSource */
} Scheduler;

/* A draft is live if a live one reads what it writes, so this goes backwards. */
static void find_live_drafts(Planner *planner)
{
    for (int i = planner->drafts.count - 1; i >= 0; i--) {
        Draft *draft = planner->drafts.items[i];
        planner->env->site = draft->site;
        if (draft->group)
            lower_group(planner, draft);
        draft->live = draft->defines != NULL;
        for (int k = 0; k < draft->uses.count; k++)
            draft->live |= draft->uses.items[k].written && draft->uses.items[k].layout.storage->live;
        for (int k = 0; draft->live && k < draft->uses.count; k++) {
            Storage *storage = draft->uses.items[k].layout.storage;
            storage->live = true;
            storage->needs_alignment |= !draft->kind->any_alignment;
        }
    }
}

static int slot_of(const Scheduler *scheduler, Dim dim)
{
    return evaluator_add_dim(scheduler->program->evaluator, dim);
}

static int *slots_of(const Scheduler *scheduler, Dims dims)
{
    int *slots = NEW_ARRAY(scheduler->arena, int, dims.count + 1);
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
    Program *program = scheduler->program;
    const Signature *signature = &program->signature;
    program->input_symbols = NEW_ARRAY(scheduler->arena, SymbolSource, signature->binding_count);
    for (int i = 0; i < signature->binding_count; i++) {
        SymbolSource *source = &program->input_symbols[i];
        source->binding = &signature->bindings[i];
        source->rest = slot_of(scheduler, source->binding->rest);
        source->code_end = evaluator_position(program->evaluator);
        source->slot = slot_of(scheduler, source->binding->symbol);
        declare_symbol(scheduler, source->binding->symbol, source);
    }
    program->input_shapes = NEW_ARRAY(scheduler->arena, const int *, signature->input_count);
    for (int i = 0; i < signature->input_count; i++)
        program->input_shapes[i] =
            slots_of(scheduler, (Dims){signature->inputs[i].type.dims, signature->inputs[i].type.rank});
}

static void add_stages(Scheduler *scheduler)
{
    const Planner *planner = scheduler->planner;
    Program *program = scheduler->program;
    program->stage_count = 1;
    for (int i = 0; i < planner->drafts.count; i++) {
        const Draft *draft = planner->drafts.items[i];
        if (!draft->defines)
            continue;
        SymbolSource *source = NEW(scheduler->arena, SymbolSource);
        *source = (SymbolSource){
            .slot = slot_of(scheduler, draft->defines), .stage = program->stage_count++, .site = draft->site};
        declare_symbol(scheduler, draft->defines, source);
    }
    program->stages = NEW_ARRAY(scheduler->arena, Stage, program->stage_count);
}

typedef struct Dependence {
    const Scheduler *scheduler;
    Check *check; /* gets the symbols, unless it is NULL */
    int stage;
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
        PUSH(scheduler->arena, &scheduler->program->stages[dependence.stage].checks, check);
    }
}

static void begin_stage(Scheduler *scheduler, Stage *stage)
{
    Program *program = scheduler->program;
    stage->check_code.begin = evaluator_position(program->evaluator);
    for (int i = 0; i < stage->checks.count; i++)
        stage->checks.items[i].slot =
            evaluator_add_pred(program->evaluator, stage->checks.items[i].fact.pred);
    stage->check_code.end = stage->size_code.begin = evaluator_position(program->evaluator);
    stage->steps.begin = program->steps.count;
    stage->buffers.begin = program->buffers.count;
}

static void end_stage(const Scheduler *scheduler, Stage *stage)
{
    const Program *program = scheduler->program;
    stage->size_code.end = evaluator_position(program->evaluator);
    stage->steps.end = program->steps.count;
    stage->buffers.end = program->buffers.count;
}

/* Its buffer lives at least until the step that is being added. */
static int buffer_of(Scheduler *scheduler, Storage *storage)
{
    Program *program = scheduler->program;
    if (!storage->number) {
        Buffer buffer = {.kind = storage->kind,
                         .dtype = storage->dtype,
                         .first_step = program->steps.count,
                         .input = storage->input};
        if (storage->kind == BUFFER_CONSTANT) {
            buffer.data = keep_constant(scheduler->planner, storage);
        } else {
            buffer.rank = storage->shape.count;
            buffer.shape = slots_of(scheduler, storage->shape);
        }
        PUSH(scheduler->arena, &program->buffers, buffer);
        storage->number = program->buffers.count;
    }
    program->buffers.items[storage->number - 1].last_step = program->steps.count;
    return storage->number - 1;
}

static Access access_of(Scheduler *scheduler, const Layout *layout)
{
    Access access = {.buffer = buffer_of(scheduler, layout->storage),
                     .dtype = layout->storage->dtype,
                     .rank = layout->shape.count};
    access.offset = slot_of(scheduler, layout->offset);
    access.shape = slots_of(scheduler, layout->shape);
    access.strides = layout->strides ? slots_of(scheduler, (Dims){layout->strides, access.rank}) : NULL;
    return access;
}

static void add_step(Scheduler *scheduler, const Draft *draft)
{
    Access *accesses = NEW_ARRAY(scheduler->arena, Access, draft->uses.count);
    for (int i = 0; i < draft->uses.count; i++)
        accesses[i] = access_of(scheduler, &draft->uses.items[i].layout);
    int *parameters = slots_of(scheduler, draft->parameters), parameter_count = draft->parameters.count;
    if (draft->defines)
        parameters[parameter_count++] = slot_of(scheduler, draft->defines);
    const char *sources = arena_format(scheduler->arena, "%s", draft->sources ? draft->sources : "");
    Step step = {draft->kind, draft->name,       sources,         draft->site,  accesses,
                 parameters,  draft->uses.count, parameter_count, draft->detail};
    PUSH(scheduler->arena, &scheduler->program->steps, step);
}

/* The sizes of outputs that depend on no data are part of the first stage, whichever stage computes them. */
static void add_early_sizes(Scheduler *scheduler, const Layout *layout, Result *result)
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
    const Program *program = scheduler->program;
    for (int i = stage->steps.begin; i < stage->steps.end; i++) {
        const Step *step = &program->steps.items[i];
        for (int k = 0; k < step->access_count; k++) {
            int number = step->accesses[k].buffer;
            const Buffer *buffer = &program->buffers.items[number];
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
    Program *program = planner->program;
    Scheduler scheduler = {.planner = planner, .program = program, .arena = &program->arena};
    int result_count = program->signature.output_count;
    find_live_drafts(planner);
    program->evaluator = evaluator_new(scheduler.arena);
    add_inputs(&scheduler);
    add_stages(&scheduler);
    add_checks(&scheduler);

    Stage *stage = program->stages;
    begin_stage(&scheduler, stage);
    program->guard_slots = evaluator_slot_count(program->evaluator);
    program->results = NEW_ARRAY(scheduler.arena, Result, result_count);
    for (int i = 0; i < result_count; i++)
        add_early_sizes(&scheduler, &results[i], &program->results[i]);
    for (int i = 0; i < planner->drafts.count; i++) {
        const Draft *draft = planner->drafts.items[i];
        if (draft->live)
            add_step(&scheduler, draft);
        if (draft->defines) {
            end_stage(&scheduler, stage);
            begin_stage(&scheduler, ++stage);
        }
    }
    for (int i = 0; i < result_count; i++)
        program->results[i].access = access_of(&scheduler, &results[i]);
    end_stage(&scheduler, stage);

    bool *dead = NEW_ARRAY(planner->arena, bool, program->buffers.count);
    for (int i = 0; i < program->stage_count; i++)
        find_deaths(&scheduler, &program->stages[i], dead);
}
