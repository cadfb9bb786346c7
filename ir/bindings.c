/* Finds the input axis that gives each input symbol its value. */
#include "ir/graph.h"

typedef struct Axis {
    int input, axis;
    Dim dim;
    VEC(Dim) symbols;
    int unbound;
} Axis;

typedef struct Uses {
    VEC(Axis *) axes;
    bool bound;
} Uses;

typedef struct Solver {
    Arena *arena;
    Map uses; /* by symbol */
    VEC(Axis *) axes;
    VEC(Axis *) ready; /* those that have had exactly one unbound symbol */
    VEC(Binding) bindings;
} Solver;

static void note_use(void *user, Dim symbol)
{
    Solver *solver = user;
    Axis *axis = solver->axes.items[solver->axes.count - 1];
    Uses *uses = map_get(&solver->uses, symbol);
    if (!uses) {
        uses = NEW(solver->arena, Uses);
        map_put(solver->arena, &solver->uses, symbol, uses);
    }
    PUSH(solver->arena, &uses->axes, axis);
    PUSH(solver->arena, &axis->symbols, symbol);
    axis->unbound++;
}

static Dim first_unbound(const Solver *solver, const Axis *axis)
{
    for (int i = 0; i < axis->symbols.count; i++)
        if (!((Uses *)map_get(&solver->uses, axis->symbols.items[i]))->bound)
            return axis->symbols.items[i];
    return NULL;
}

static void try_axis(Solver *solver, const Axis *axis)
{
    Binding binding = {.symbol = first_unbound(solver, axis), .input = axis->input, .axis = axis->axis};
    if (axis->unbound != 1 || !dim_linear_in(axis->dim, binding.symbol, &binding.coefficient, &binding.rest))
        return;
    PUSH(solver->arena, &solver->bindings, binding);
    Uses *uses = map_get(&solver->uses, binding.symbol);
    uses->bound = true;
    for (int i = 0; i < uses->axes.count; i++)
        if (--uses->axes.items[i]->unbound == 1)
            PUSH(solver->arena, &solver->ready, uses->axes.items[i]);
}

static _Noreturn void fail_unbound(const Graph *graph, const Solver *solver, const Axis *axis)
{
    Value input = graph->inputs.items[axis->input];
    graph->env->site = input->node->site;
    fail_begin(graph->env, STATUS_INVALID, "no input size gives the symbol '%.200s' in axis %d of '%.200s'",
               dim_symbol_name(first_unbound(solver, axis)), axis->axis, input->name);
    error_note(&graph->env->error, "help",
               "a symbol must stand alone in some input dim, or be the only "
               "unbound symbol of one that is linear in it");
    fail_raise(graph->env);
}

int graph_bindings(const Graph *graph, Arena *arena, Binding **bindings)
{
    Scratch scratch;
    Solver solver = {.arena = scratch_begin(graph->env, &scratch)};
    for (int i = 0; i < graph->inputs.count; i++) {
        Type type = graph->inputs.items[i]->type;
        for (int j = 0; j < type.rank; j++) {
            Axis *axis = NEW(solver.arena, Axis);
            *axis = (Axis){.input = i, .axis = j, .dim = type.dims[j]};
            PUSH(solver.arena, &solver.axes, axis);
            dim_visit_symbols(axis->dim, note_use, &solver);
        }
    }
    for (int i = 0; i < solver.axes.count; i++)
        if (dim_symbol_name(solver.axes.items[i]->dim))
            try_axis(&solver, solver.axes.items[i]);
    for (int i = 0; i < solver.axes.count; i++)
        try_axis(&solver, solver.axes.items[i]);
    for (int i = 0; i < solver.ready.count; i++)
        try_axis(&solver, solver.ready.items[i]);
    for (int i = 0; i < solver.axes.count; i++)
        if (solver.axes.items[i]->unbound)
            fail_unbound(graph, &solver, solver.axes.items[i]);
    *bindings = COPY_ARRAY(arena, Binding, solver.bindings.items, solver.bindings.count);
    scratch_end(&scratch);
    return solver.bindings.count;
}
