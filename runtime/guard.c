#include "runtime/guard.h"

enum { STACK_SLOTS = 512 };

typedef struct Refusal {
    enum { ACCEPTED, WRONG_TYPE, WRONG_SIZE, UNSOLVABLE, TOO_LARGE } why;
    int input, axis;
} Refusal;

static bool evaluate(const Procedure *procedure, int begin, int end, int64_t *slots)
{
    return evaluator_run(procedure->evaluator, begin, end, slots + procedure->first_slot);
}

static Refusal match_types(const Signature *signature, const Tensor *inputs)
{
    for (int i = 0; i < signature->input_count; i++) {
        Type type = signature->inputs[i].type;
        if (inputs[i].dtype != type.dtype || inputs[i].rank != type.rank)
            return (Refusal){WRONG_TYPE, i, 0};
        for (int axis = 0; axis < type.rank; axis++)
            if (inputs[i].shape[axis] < 0)
                return (Refusal){UNSOLVABLE, i, axis};
    }
    return (Refusal){ACCEPTED, 0, 0};
}

/* symbol = (size - rest) / coefficient, which must be a whole number from 0 up. */
static Refusal solve_symbols(const Procedure *procedure, const Tensor *inputs, int64_t *slots)
{
    int position = 0;
    for (int i = 0; i < procedure->signature.binding_count; i++) {
        const SymbolSource *symbol = &procedure->input_symbols[i];
        const Binding *binding = symbol->binding;
        int64_t multiple;
        if (symbol->code_end > position && !evaluate(procedure, position, symbol->code_end, slots))
            return (Refusal){TOO_LARGE, 0, 0};
        position = symbol->code_end;
        if (__builtin_sub_overflow(inputs[binding->input].shape[binding->axis], slots[symbol->rest],
                                   &multiple))
            return (Refusal){TOO_LARGE, 0, 0};
        int64_t value = binding->coefficient == 1 ? multiple : multiple / binding->coefficient;
        if (value < 0 || value * binding->coefficient != multiple)
            return (Refusal){UNSOLVABLE, binding->input, binding->axis};
        slots[symbol->slot] = value;
    }
    bool fits = evaluate(procedure, position, procedure->stages[0].check_code.begin, slots);
    return (Refusal){fits ? ACCEPTED : TOO_LARGE, 0, 0};
}

static Refusal match_inputs(const Procedure *procedure, const Tensor *inputs, int64_t *slots)
{
    Refusal refusal = match_types(&procedure->signature, inputs);
    if (refusal.why == ACCEPTED)
        refusal = solve_symbols(procedure, inputs, slots);
    for (int i = 0; refusal.why == ACCEPTED && i < procedure->signature.input_count; i++)
        for (int axis = 0; axis < inputs[i].rank; axis++)
            if (inputs[i].shape[axis] != slots[procedure->input_shapes[i][axis]])
                return (Refusal){WRONG_SIZE, i, axis};
    return refusal;
}

static const Check *first_broken(const Stage *stage, const int64_t *slots)
{
    for (int i = 0; i < stage->checks.count; i++)
        if (!slots[stage->checks.items[i].slot])
            return &stage->checks.items[i];
    return NULL;
}

static bool accepts(const Procedure *procedure, const Tensor *inputs, int64_t *slots)
{
    const Stage *stage = procedure->stages;
    return match_inputs(procedure, inputs, slots).why == ACCEPTED &&
           evaluate(procedure, stage->check_code.begin, stage->check_code.end, slots) &&
           !first_broken(stage, slots);
}

bool plan_accepts(const Plan *plan, const Tensor *inputs)
{
    const Procedure *procedure = plan->entry;
    if (procedure->guard_slots <= STACK_SLOTS) {
        int64_t slots[STACK_SLOTS];
        return accepts(procedure, inputs, slots);
    }
    /* Any thread may ask, so this goes past the Env to its allocator. */
    const Allocator *allocator = &plan->arena.env->allocator;
    size_t size = (size_t)procedure->guard_slots * sizeof(int64_t);
    int64_t *slots = allocator->allocate(allocator->user, size);
    bool accepted = slots && accepts(procedure, inputs, slots);
    if (slots)
        allocator->release(allocator->user, slots, size);
    return accepted;
}

static const char *input_word(const Procedure *procedure)
{
    return procedure->number ? "parameter" : "input";
}

static void note_symbol(Env *env, const Procedure *procedure, const SymbolSource *symbol,
                        const int64_t *slots)
{
    long long value = slots[symbol->slot];
    const Binding *binding = symbol->binding;
    if (binding)
        error_note(&env->error, "note", "%s = %lld comes from axis %d of %s '%s'", symbol->name, value,
                   binding->axis, input_word(procedure), procedure->signature.inputs[binding->input].name);
    else
        error_note(&env->error, "note", "%s = %lld comes from the data, through %s", symbol->name, value,
                   symbol->site.op ? symbol->site.op : "an op");
}

static void note_input_symbols(Env *env, const Procedure *procedure, Dims symbols, const int64_t *slots)
{
    for (int i = 0; i < symbols.count; i++)
        for (int k = 0; k < procedure->signature.binding_count; k++)
            if (procedure->input_symbols[k].binding->symbol == symbols.items[i])
                note_symbol(env, procedure, &procedure->input_symbols[k], slots);
}

_Noreturn static void fail_too_large(Env *env)
{
    fail(env, "at these sizes, a size overflows the limit of 64 bits");
}

void check_inputs(Env *env, const Procedure *procedure, const Tensor *inputs, int64_t *slots)
{
    Refusal refusal = match_inputs(procedure, inputs, slots);
    if (refusal.why == ACCEPTED)
        return;
    if (refusal.why == TOO_LARGE)
        fail_too_large(env);
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    const Port *port = &procedure->signature.inputs[refusal.input];
    const Tensor *given = &inputs[refusal.input];
    const char *problem =
        arena_format(arena, "%s '%s' is %s, but must be %s", input_word(procedure), port->name,
                     tensor_type_string(arena, given), type_string(arena, port->type));
    if (refusal.why == WRONG_TYPE)
        fail(env, "%s", problem);
    Dim dim = port->type.dims[refusal.axis];
    long long size = given->shape[refusal.axis];
    if (refusal.why == UNSOLVABLE)
        fail(env, "%s: %s cannot be %lld, the size of axis %d", problem, dim_string(arena, dim), size,
             refusal.axis);
    fail_begin(env, STATUS_INVALID, "%s: axis %d has size %lld, not %lld", problem, refusal.axis, size,
               (long long)slots[procedure->input_shapes[refusal.input][refusal.axis]]);
    note_input_symbols(env, procedure, dim_symbols(dim), slots);
    fail_raise(env);
}

_Noreturn static void fail_check(Env *env, const Procedure *procedure, const Check *check,
                                 const int64_t *slots)
{
    Scratch scratch;
    Text text = {.arena = scratch_begin(env, &scratch)};
    const Fact *fact = &check->fact;
    text_format(&text, "the %s constraint ", fact_kind_name(fact->kind));
    pred_print(&text, fact->pred);
    if (fact->origin.op)
        text_format(&text, " of %s", fact->origin.op);
    text_add(&text, " does not hold");
    for (int i = 0; i < check->symbols.count; i++) {
        const SymbolSource *symbol = check->symbols.items[i];
        text_format(&text, "%s%s = %lld", i ? ", " : " for ", symbol->name, (long long)slots[symbol->slot]);
    }
    if (fact->reason)
        text_format(&text, ": %s", fact->reason);
    env->site = fact->origin;
    fail_begin(env, STATUS_INVALID, "%s", text_string(&text));
    for (int i = 0; i < check->symbols.count; i++)
        note_symbol(env, procedure, check->symbols.items[i], slots);
    fail_raise(env);
}

void check_stage(Env *env, const Procedure *procedure, const Stage *stage, int64_t *slots)
{
    if (!evaluate(procedure, stage->check_code.begin, stage->check_code.end, slots))
        fail_too_large(env);
    const Check *broken = first_broken(stage, slots);
    if (broken)
        fail_check(env, procedure, broken, slots);
    if (!evaluate(procedure, stage->size_code.begin, stage->size_code.end, slots))
        fail_too_large(env);
}
