/* Finds the input axis that gives each input symbol its value. */
#include "ir/bindings.h"

typedef struct InputAxis {
    int input, axis;
    Dim dim;
    int unbound; /* how many of its symbols */
} InputAxis;

typedef struct SymbolUses {
    VEC(InputAxis *) axes;
    bool bound;
} SymbolUses;

typedef struct Binder {
    Arena *arena;
    Map uses; /* by symbol */
    VEC(InputAxis *) axes;
    VEC(InputAxis *) ready; /* those that have had exactly one unbound symbol */
    VEC(Binding) bindings;
} Binder;

static void add_axis(Binder *binder, int input, int position, Dim dim)
{
    Dims symbols = dim_symbols(dim);
    InputAxis *axis = NEW(binder->arena, InputAxis);
    *axis = (InputAxis){.input = input, .axis = position, .dim = dim, .unbound = symbols.count};
    PUSH(binder->arena, &binder->axes, axis);
    for (int i = 0; i < symbols.count; i++) {
        SymbolUses *uses = map_get(&binder->uses, symbols.items[i]);
        if (!uses) {
            uses = NEW(binder->arena, SymbolUses);
            map_put(binder->arena, &binder->uses, symbols.items[i], uses);
        }
        PUSH(binder->arena, &uses->axes, axis);
    }
}

static Dim first_unbound(const Binder *binder, const InputAxis *axis)
{
    Dims symbols = dim_symbols(axis->dim);
    for (int i = 0; i < symbols.count; i++)
        if (!((SymbolUses *)map_get(&binder->uses, symbols.items[i]))->bound)
            return symbols.items[i];
    return NULL;
}

static void try_axis(Binder *binder, const InputAxis *axis)
{
    Binding binding = {.symbol = first_unbound(binder, axis), .input = axis->input, .axis = axis->axis};
    if (axis->unbound != 1 || !dim_linear_in(axis->dim, binding.symbol, &binding.coefficient, &binding.rest))
        return;
    PUSH(binder->arena, &binder->bindings, binding);
    SymbolUses *uses = map_get(&binder->uses, binding.symbol);
    uses->bound = true;
    for (int i = 0; i < uses->axes.count; i++)
        if (--uses->axes.items[i]->unbound == 1)
            PUSH(binder->arena, &binder->ready, uses->axes.items[i]);
}

static _Noreturn void fail_unbound(const Graph *graph, const Binder *binder, const InputAxis *axis)
{
    Value input = graph->inputs.items[axis->input];
    graph->env->site = input->node->site;
    fail_begin(graph->env, STATUS_INVALID, "no input size gives the symbol '%.200s' in axis %d of '%.200s'",
               dim_symbol_name(first_unbound(binder, axis)), axis->axis, input->name);
    error_note(&graph->env->error, "help",
               "a symbol must stand alone in some input dim, or be the only "
               "unbound symbol of one that is linear in it");
    fail_raise(graph->env);
}

int graph_bindings(const Graph *graph, Arena *arena, Binding **bindings)
{
    Scratch scratch;
    Binder binder = {.arena = scratch_begin(graph->env, &scratch)};
    for (int i = 0; i < graph->inputs.count; i++) {
        Type type = graph->inputs.items[i]->type;
        for (int j = 0; j < type.rank; j++)
            add_axis(&binder, i, j, type.dims[j]);
    }
    /* An axis that is a bare symbol binds it first. Each binding may leave other axes with one unbound
     * symbol. */
    for (int i = 0; i < binder.axes.count; i++)
        if (dim_symbol_name(binder.axes.items[i]->dim))
            try_axis(&binder, binder.axes.items[i]);
    for (int i = 0; i < binder.axes.count; i++)
        try_axis(&binder, binder.axes.items[i]);
    for (int i = 0; i < binder.ready.count; i++)
        try_axis(&binder, binder.ready.items[i]);
    for (int i = 0; i < binder.axes.count; i++)
        if (binder.axes.items[i]->unbound)
            fail_unbound(graph, &binder, binder.axes.items[i]);
    *bindings = COPY_ARRAY(arena, Binding, binder.bindings.items, binder.bindings.count);
    scratch_end(&scratch);
    return binder.bindings.count;
}
