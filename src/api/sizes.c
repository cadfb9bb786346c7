/* Testing sizes against the constraints of a graph. A refusal names the constraint with its numbers, the op
 * that needs it, the input axis behind each symbol, and the nearest accepted sizes. */
#include "api/sizes.h"

#include "api/dlpack.h"
#include "symshape/solve.h"

#include <inttypes.h>

enum { MOST_EXPLAINED_SYMBOLS = 6 };

/* The input symbols that have a size so far. */
typedef struct Sizes {
    Arena *arena;
    const Graph *graph;
    VEC(SymbolSize) list;
    Map constants;     /* symbol -> its size as a dim */
    Map places;        /* symbol -> the input axis that gave it, in words */
    VEC(Dim) involved; /* in the constraint that fails */
} Sizes;

static SymbolSizes listed(const Sizes *sizes)
{
    return (SymbolSizes){sizes->list.items, sizes->list.count};
}

static Dim size_of(void *user, Dim symbol)
{
    const Sizes *sizes = user;
    return map_get(&sizes->constants, symbol);
}

static void set_size(Sizes *sizes, Dim symbol, int64_t value)
{
    PUSH(sizes->arena, &sizes->list, (SymbolSize){symbol, value});
    map_put(sizes->arena, &sizes->constants, symbol, dim_like(symbol, value));
}

static void set_place(Sizes *sizes, Dim symbol, Value input, int axis)
{
    Dim dim = input->type.dims[axis];
    const char *place = arena_format(sizes->arena, "axis %d of the input '%s'", axis, input->name);
    if (dim != symbol)
        place = arena_format(sizes->arena, "%s, which is %s", place, dim_string(sizes->arena, dim));
    map_put(sizes->arena, &sizes->places, symbol, place);
}

static void note_involved(void *user, Dim symbol)
{
    Sizes *sizes = user;
    if (size_of(sizes, symbol) && sizes->involved.count < MOST_EXPLAINED_SYMBOLS)
        PUSH(sizes->arena, &sizes->involved, symbol);
}

static void note_reason(Error *error, const Fact *fact)
{
    const char *op = fact->origin.op ? fact->origin.op : "the model";
    const char *colon = fact->reason ? ": " : "", *reason = fact->reason ? fact->reason : "";
    if (fact->kind == FACT_DECLARED)
        error_note(error, "note", "this constraint is declared%s%s", colon, reason);
    else
        error_note(error, "note", "%s by %s%s%s", fact_kind_name(fact->kind), op, colon, reason);
}

static void note_nearest(Error *error, const char *name, Neighbours nearest)
{
    if (nearest.below >= 0 && nearest.above >= 0)
        error_note(error, "help", "the nearest accepted sizes are %s = %" PRId64 " and %s = %" PRId64, name,
                   nearest.below, name, nearest.above);
    else if (nearest.below >= 0 || nearest.above >= 0)
        error_note(error, "help", "the nearest accepted size is %s = %" PRId64, name,
                   MAX(nearest.below, nearest.above));
}

static const char *involved_sizes(Sizes *sizes)
{
    Text text = {.arena = sizes->arena};
    for (int i = 0; i < sizes->involved.count; i++) {
        text_format(&text, "%s%s = ", i ? ", " : "", dim_symbol_name(sizes->involved.items[i]));
        dim_print(&text, size_of(sizes, sizes->involved.items[i]));
    }
    return text_string(&text);
}

static _Noreturn void refuse(Sizes *sizes, const Fact *broken)
{
    Env *env = sizes->graph->env;
    pred_visit_symbols(broken->pred, note_involved, sizes);
    Neighbours nearest[MOST_EXPLAINED_SYMBOLS];
    int64_t least_helpful = 0; /* an empty tensor is suggested only where nothing else helps */
    for (int i = 0; i < sizes->involved.count; i++) {
        nearest[i] =
            facts_nearest(sizes->graph->facts, sizes->arena, listed(sizes), sizes->involved.items[i]);
        if (MAX(nearest[i].below, nearest[i].above) > 0)
            least_helpful = 1;
    }
    Text numbers = {.arena = sizes->arena};
    pred_print_at(&numbers, broken->pred, listed(sizes));

    env->site = broken->origin;
    fail_begin(env, STATUS_INVALID, "%s breaks the constraint %s: %s is false", involved_sizes(sizes),
               pred_string(sizes->arena, broken->pred), text_string(&numbers));
    note_reason(&env->error, broken);
    for (int i = 0; i < sizes->involved.count; i++) {
        const char *place = map_get(&sizes->places, sizes->involved.items[i]);
        if (place)
            error_note(&env->error, "note", "%s comes from %s", dim_symbol_name(sizes->involved.items[i]),
                       place);
    }
    for (int i = 0; i < sizes->involved.count; i++)
        if (MAX(nearest[i].below, nearest[i].above) >= least_helpful)
            note_nearest(&env->error, dim_symbol_name(sizes->involved.items[i]), nearest[i]);
    fail_raise(env);
}

static void check(Sizes *sizes)
{
    const Fact *broken = facts_first_broken(sizes->graph->facts, sizes->arena, listed(sizes));
    if (broken)
        refuse(sizes, broken);
}

int need_sizes(Env *env, const dimc_size *sizes, size_t count)
{
    int length = need_list(env, sizes, count, "sizes");
    for (int i = 0; i < length; i++) {
        need(env, sizes[i].symbol, "the symbol of a size");
        if (sizes[i].size < 0)
            fail(env, "%s cannot be %" PRId64 ": a size is 0 or more", sizes[i].symbol, sizes[i].size);
    }
    return length;
}

void check_sizes(Arena *arena, const Graph *graph, const dimc_size *sizes, size_t count)
{
    Sizes known = {.arena = arena, .graph = graph};
    for (int i = 0, length = need_sizes(graph->env, sizes, count); i < length; i++) {
        const Symbol *symbol = facts_find_symbol(graph->facts, sizes[i].symbol);
        if (symbol && !symbol->from_data && !size_of(&known, symbol->dim))
            set_size(&known, symbol->dim, sizes[i].size);
    }
    Binding *bindings;
    for (int i = 0, length = graph_bindings(graph, arena, &bindings); i < length; i++)
        if (size_of(&known, bindings[i].symbol))
            set_place(&known, bindings[i].symbol, graph->inputs.items[bindings[i].input], bindings[i].axis);
    check(&known);
}

/* ---- From the shapes of inputs ---- */

static _Noreturn void refuse_input(Sizes *sizes, Value input, const Tensor *given, int axis)
{
    Env *env = sizes->graph->env;
    Text shape = {.arena = sizes->arena};
    for (int i = 0; i < given->rank; i++)
        text_format(&shape, "%s%" PRId64, i ? ", " : "", given->shape[i]);
    const char *dim = axis < 0 ? NULL : dim_string(sizes->arena, input->type.dims[axis]);
    if (dim)
        pred_visit_symbols(pred_is(input->type.dims[axis], given->shape[axis]), note_involved, sizes);
    fail_begin(env, STATUS_INVALID, "the input '%s' is %s, but it was given %s[%s]", input->name,
               type_string(sizes->arena, input->type), dtype_name(given->dtype), text_string(&shape));
    if (dim)
        error_note(&env->error, "note", "axis %d is %" PRId64 ", which cannot be %s", axis,
                   given->shape[axis], dim);
    for (int i = 0; i < sizes->involved.count; i++) {
        Dim symbol = sizes->involved.items[i];
        error_note(&env->error, "note", "%s = %s comes from %s", dim_symbol_name(symbol),
                   dim_string(sizes->arena, size_of(sizes, symbol)),
                   (const char *)map_get(&sizes->places, symbol));
    }
    fail_raise(env);
}

static void remember_symbol(void *user, Dim symbol)
{
    *(Dim *)user = symbol;
}

/* Checks one axis, or takes from it the size of its only open symbol. Returns whether it took one. */
static bool read_axis(Sizes *sizes, Value input, const Tensor *given, int axis)
{
    Dim excess = dim_add_int(dim_substitute(input->type.dims[axis], size_of, sizes), -given->shape[axis]);
    Dim symbol = NULL, rest;
    int64_t coefficient, value;
    dim_visit_symbols(excess, remember_symbol, (void *)&symbol);
    if (!symbol && !dim_is(excess, 0))
        refuse_input(sizes, input, given, axis);
    if (!symbol || !dim_linear_in(excess, symbol, &coefficient, &rest) || !dim_is_constant(rest))
        return false;
    Dim solution = dim_floordiv_int(dim_neg(rest), coefficient);
    if (dim_mul_int(solution, coefficient) != dim_neg(rest) || !dim_as_int(solution, &value) || value < 0)
        refuse_input(sizes, input, given, axis);
    set_size(sizes, symbol, value);
    set_place(sizes, symbol, input, axis);
    return true;
}

static bool read_input(Sizes *sizes, Value input, const DLTensor *tensor)
{
    Tensor given;
    dlpack_check(sizes->graph->env, tensor, input->name, &given);
    if (given.dtype != dtype_of(input) || given.rank != rank_of(input))
        refuse_input(sizes, input, &given, -1);
    bool progress = false;
    for (int axis = 0; axis < given.rank; axis++)
        progress |= read_axis(sizes, input, &given, axis);
    return progress;
}

static void release_facts(void *facts)
{
    facts_release(facts);
}

/* Gives the open symbols sizes at which no input has a negative dim, and each given one has its shape. */
static void choose_example(Sizes *sizes, const DLTensor *inputs)
{
    const Graph *graph = sizes->graph;
    Cleanup cleanup;
    Facts *facts = facts_clone(graph->facts);
    defer(graph->env, &cleanup, release_facts, facts);
    for (int i = 0; i < graph->inputs.count; i++) {
        Dims shape = shape_of(graph->inputs.items[i]);
        for (int axis = 0; axis < shape.count; axis++) {
            Dim dim = dim_substitute(shape.items[axis], size_of, sizes);
            facts_add(facts, inputs[i].ndim < 0 ? pred_at_least(dim, 0) : pred_is(dim, inputs[i].shape[axis]),
                      FACT_DECLARED, "the shapes of the inputs must fit their types");
        }
    }
    SymbolSizes example;
    if (!facts_example(facts, sizes->arena, listed(sizes), &example))
        fail(graph->env, "found no accepted sizes for the inputs that were not given");
    defer_run(graph->env, &cleanup);
    for (int i = 0; i < example.count; i++)
        if (!size_of(sizes, example.items[i].symbol))
            set_size(sizes, example.items[i].symbol, example.items[i].value);
}

static DLTensor example_input(Sizes *sizes, Value input)
{
    Env *env = sizes->graph->env;
    Tensor *tensor = NEW(&input->graph->arena, Tensor);
    *tensor = (Tensor){.dtype = dtype_of(input), .rank = rank_of(input)};
    for (int axis = 0; axis < tensor->rank; axis++)
        if (!dim_as_int(dim_substitute(input->type.dims[axis], size_of, sizes), &tensor->shape[axis]))
            fail(env, "axis %d of the input '%s' passes the limit of 64 bits", axis, input->name);
    tensor_checked_bytes(env, tensor);
    return dlpack_view(tensor);
}

void dimc_graph_fit_inputs(dimc_graph *graph, DLTensor *inputs, size_t count)
{
    ENTER(context_of(graph), NOTHING);
    if (need_list(call.env, inputs, count, "inputs") != graph->inputs.count)
        fail_as(call.env, STATUS_USAGE, "the graph has %d inputs, not %zu", graph->inputs.count, count);
    Sizes sizes = {.arena = call.arena, .graph = graph};
    bool all_given = true;
    for (bool progress = true; progress;) {
        progress = false;
        for (size_t i = 0; i < count; i++) {
            all_given &= inputs[i].ndim >= 0;
            progress |= inputs[i].ndim >= 0 && read_input(&sizes, graph->inputs.items[i], &inputs[i]);
        }
    }
    check(&sizes);
    if (all_given)
        return;
    choose_example(&sizes, inputs);
    for (size_t i = 0; i < count; i++)
        if (inputs[i].ndim < 0)
            inputs[i] = example_input(&sizes, graph->inputs.items[i]);
}
