#include "symshape/facts/components.h"

#include "symshape/prover/knowledge.h"

enum { MAX_MINIMISED_SYMBOLS = 12 };

static Component *component_of(Components *components, Dim symbol)
{
    Component *component = map_get(&components->of_symbol, symbol);
    if (!component) {
        component = NEW(components->arena, Component);
        PUSH(components->arena, &component->symbols, symbol);
        PUSH(components->arena, &components->all, component);
        map_put(components->arena, &components->of_symbol, symbol, component);
    }
    while (component->merged_into)
        component = component->merged_into;
    return component;
}

static Component *merge(Arena *arena, Component *a, Component *b)
{
    if (a == b)
        return a;
    if (a->symbols.count < b->symbols.count)
        return merge(arena, b, a);
    for (int i = 0; i < b->symbols.count; i++)
        PUSH(arena, &a->symbols, b->symbols.items[i]);
    for (int i = 0; i < b->preds.count; i++)
        PUSH(arena, &a->preds, b->preds.items[i]);
    b->merged_into = a;
    return a;
}

static void add_to_components(Components *components, Pred pred)
{
    pred = with_representatives(&components->facts->prover, pred);
    components->impossible |= pred_is_false(pred);
    Preds parts = pred_conjuncts(&pred);
    for (int i = 0; i < parts.count && !components->impossible; i++) {
        Dims symbols = parts.items[i]->symbols;
        Component *component = component_of(components, symbols.items[0]);
        for (int j = 1; j < symbols.count; j++)
            component = merge(components->arena, component, component_of(components, symbols.items[j]));
        PUSH(components->arena, &component->preds, parts.items[i]);
    }
}

static void pose_problem(Components *components, Component *component)
{
    int count = component->symbols.count;
    dims_sort(component->symbols.items, count);
    Domain *domains = NEW_ARRAY(components->arena, Domain, count);
    for (int i = 0; i < count; i++)
        domains[i] = symbol_state(&components->facts->prover, component->symbols.items[i])->domain;
    component->problem = (Problem){
        {component->symbols.items, count}, domains, {component->preds.items, component->preds.count}};
    component->values = NEW_ARRAY(components->arena, Wide, count);
}

Components components_of(Facts *facts, Arena *arena)
{
    Components components = {.facts = facts, .arena = arena, .impossible = facts->prover.contradictory};
    for (int i = facts->record.count - 1; i >= 0; i--)
        add_to_components(&components, facts->record.items[i]->pred);
    int kept = 0;
    for (int i = 0; i < components.all.count; i++) {
        if (components.all.items[i]->merged_into)
            continue;
        pose_problem(&components, components.all.items[i]);
        components.all.items[kept++] = components.all.items[i];
    }
    components.all.count = kept;
    return components;
}

const Component *components_find(Components *components, Dim symbol)
{
    Component *component = component_of(components, symbol);
    if (!component->values)
        pose_problem(components, component);
    return component;
}

/* Raises the least value of the symbols from `begin` to `end` to 1, if a witness remains. */
static bool try_positive(const Components *components, Component *component, int begin, int end)
{
    Problem problem = component->problem;
    problem.domains = COPY_ARRAY(components->arena, Domain, problem.domains, problem.symbols.count);
    Wide *values = NEW_ARRAY(components->arena, Wide, problem.symbols.count);
    for (int i = begin; i < end; i++)
        problem.domains[i] = domain_within(problem.domains[i], (Interval){1, UNBOUNDED});
    if (problem_solve(&problem, thorough_budget(components->facts->prover.reserve), values) != OUTCOME_FOUND)
        return false;
    component->problem = problem;
    component->values = values;
    return true;
}

static Outcome solve_component(const Components *components, Component *component, bool positive)
{
    int count = component->symbols.count;
    if (!positive || !try_positive(components, component, 0, count)) {
        Outcome outcome = problem_solve(
            &component->problem, thorough_budget(components->facts->prover.reserve), component->values);
        if (outcome != OUTCOME_FOUND)
            return outcome;
        for (int i = 0; positive && i < count && count <= MAX_MINIMISED_SYMBOLS; i++)
            try_positive(components, component, i, i + 1);
    }
    return OUTCOME_FOUND;
}

/* Minimises one symbol after another. The others are capped at their current values, so no size grows. */
static void minimise(Component *component, Budget budget)
{
    Problem *problem = &component->problem;
    for (int i = 0; i < problem->symbols.count && problem->symbols.count <= MAX_MINIMISED_SYMBOLS; i++) {
        for (int j = 0; j < problem->symbols.count; j++)
            problem->domains[j] = domain_within(problem->domains[j], (Interval){0, component->values[j]});
        problem_optimise(problem, budget, i, -1, component->values);
    }
}

Outcome components_solve(Components *components, bool positive)
{
    Outcome result = components->impossible ? OUTCOME_NONE : OUTCOME_FOUND;
    for (int i = 0; i < components->all.count && result != OUTCOME_NONE; i++) {
        Outcome outcome = solve_component(components, components->all.items[i], positive);
        result = outcome == OUTCOME_FOUND ? result : outcome;
    }
    return result;
}

bool components_read_sizes(Components *components, Dims symbols, int unconstrained, Arena *arena,
                           SymbolSizes *sizes)
{
    for (int i = 0; i < components->all.count; i++)
        minimise(components->all.items[i], quick_budget(components->facts->prover.reserve));
    SymbolSize *items = NEW_ARRAY(arena, SymbolSize, symbols.count);
    for (int i = 0; i < symbols.count; i++) {
        Dim symbol = representative(&components->facts->prover,
                                    dim_import(components->facts->prover.pool, symbols.items[i]));
        Wide value = unconstrained;
        if (map_get(&components->of_symbol, symbol)) {
            const Component *component = component_of(components, symbol);
            value = component->values[symbols_find(component->problem.symbols, symbol)];
        }
        if (value > INT64_MAX)
            return false;
        items[i] = (SymbolSize){symbols.items[i], (int64_t)value};
    }
    *sizes = (SymbolSizes){items, symbols.count};
    return true;
}
