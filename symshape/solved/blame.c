#include "symshape/solved/blame.h"

#include "symshape/expr/point.h"
#include "symshape/facts/components.h"
#include "symshape/prover/knowledge.h"
#include "symshape/solved/accepts.h"

enum { MOST_RAISED_SYMBOLS = 16 };

/* A map from each symbol but `except` to its size, both in the pool of the copy. */
static Map size_map(IsolatedFacts *isolated, SymbolSizes sizes, Dim except)
{
    Map map = {0};
    DimPool *pool = isolated->facts->prover.pool;
    for (int i = 0; i < sizes.count; i++)
        if (sizes.items[i].symbol != except)
            map_put(isolated->arena, &map, dim_import(pool, sizes.items[i].symbol),
                    dim_int(pool, sizes.items[i].value));
    return map;
}

static Dim look_up(void *map, Dim symbol)
{
    return map_get(map, symbol);
}

static Pred at_sizes(IsolatedFacts *isolated, Pred pred, Map *sizes)
{
    return pred_substitute(pred_import(isolated->facts->prover.pool, pred), look_up, sizes);
}

const Fact *facts_first_broken(const Facts *facts, Arena *arena, SymbolSizes sizes)
{
    IsolatedFacts isolated;
    isolated_facts_begin(&isolated, facts, arena->env);
    Map values = size_map(&isolated, sizes, NULL);
    const Fact *broken = NULL;
    for (int i = 0; i < facts->record.count && !broken; i++) {
        const Fact *fact = facts->record.items[i];
        if (fact->kind != FACT_GIVEN && pred_is_false(at_sizes(&isolated, fact->pred, &values)))
            broken = fact;
    }
    /* With symbols left open, a constraint may fail only together with others. Those that the sizes do not
     * touch come first, so that the blame falls on one that they do. */
    for (int touched = 0; touched < 2; touched++)
        for (int i = 0; i < facts->record.count && !broken; i++) {
            const Fact *fact = facts->record.items[i];
            Pred pred = constrains_inputs(facts, fact) ? at_sizes(&isolated, fact->pred, &values) : NULL;
            if (!pred || (pred != pred_import(pred->pool, fact->pred)) != touched)
                continue;
            if (touched && facts_decide(isolated.facts, pred) == TRUTH_FALSE)
                broken = fact;
            facts_suppose(isolated.facts, pred);
        }
    isolated_facts_end(&isolated);
    return broken;
}

/* The accepted value in `interval` that is least (direction -1) or greatest (1), or -1. */
static int64_t nearest_in(Components *components, Dim symbol, Interval interval, int direction)
{
    const Component *component = components_find(components, symbol);
    Problem problem = component->problem;
    int at = symbols_find(problem.symbols, symbol);
    problem.domains = COPY_ARRAY(components->arena, Domain, problem.domains, problem.symbols.count);
    problem.domains[at] = domain_within(problem.domains[at], interval);
    IslReserve *reserve = components->facts->prover.reserve;
    if (problem_solve(&problem, thorough_budget(reserve), component->values) != OUTCOME_FOUND)
        return -1;
    problem_optimise(&problem, quick_budget(reserve), at, direction, component->values);
    return (int64_t)component->values[at];
}

/* An empty batch would excuse any width. */
static void raise_open_symbols(IsolatedFacts *isolated, Dim symbol)
{
    Facts *facts = isolated->facts;
    Components components = components_of(facts, isolated->arena);
    Dim own = representative(&facts->prover, symbol);
    Dims others = components.impossible ? NO_DIMS : components_find(&components, own)->problem.symbols;
    for (int i = 0; i < others.count && others.count <= MOST_RAISED_SYMBOLS; i++)
        if (others.items[i] != own && facts_decide(facts, pred_at_least(others.items[i], 1)) == TRUTH_UNKNOWN)
            facts_suppose(facts, pred_at_least(others.items[i], 1));
}

Neighbours facts_nearest(const Facts *facts, Arena *arena, SymbolSizes sizes, Dim symbol)
{
    IsolatedFacts isolated;
    isolated_facts_begin(&isolated, facts, arena->env);
    Map values = size_map(&isolated, sizes, symbol);
    for (int i = 0; i < facts->record.count; i++) {
        const Fact *fact = facts->record.items[i];
        Pred pred = constrains_inputs(facts, fact) ? at_sizes(&isolated, fact->pred, &values) : NULL;
        /* No value of this symbol mends a constraint that only the other sizes break. */
        if (pred && (pred->symbols.count || symbols_find(fact->pred->symbols, symbol) >= 0))
            facts_suppose(isolated.facts, pred);
    }
    raise_open_symbols(&isolated, dim_import(isolated.facts->prover.pool, symbol));
    Wide value = 0;
    for (int i = 0; i < sizes.count; i++)
        value = sizes.items[i].symbol == symbol ? sizes.items[i].value : value;
    Components components = components_of(isolated.facts, isolated.arena);
    Dim own = representative(&isolated.facts->prover, dim_import(isolated.facts->prover.pool, symbol));
    Neighbours nearest = {-1, -1};
    if (!components.impossible) {
        nearest.below = nearest_in(&components, own, (Interval){0, value - 1}, 1);
        nearest.above = nearest_in(&components, own, (Interval){value + 1, INT64_MAX}, -1);
    }
    isolated_facts_end(&isolated);
    return nearest;
}

static Blame blame_symbols(const Facts *solved, Arena *arena, SymbolSizes sizes, Pred pred)
{
    Blame all = {.pred = pred}, mending = all;
    for (int i = 0; i < sizes.count && all.count < MOST_CULPRITS; i++) {
        Dim symbol = sizes.items[i].symbol;
        if (symbols_find(pred->symbols, symbol) < 0)
            continue;
        Neighbours nearest = facts_nearest(solved, arena, sizes, symbol);
        nearest.below = nearest.below ? nearest.below : -1;
        all.culprits[all.count] = symbol;
        all.nearest[all.count++] = nearest;
        if (MAX(nearest.below, nearest.above) > 0) {
            mending.culprits[mending.count] = symbol;
            mending.nearest[mending.count++] = nearest;
        }
    }
    return mending.count ? mending : all;
}

static bool is_subset(Dims symbols, Dims all)
{
    for (int i = 0; i < symbols.count; i++)
        if (symbols_find(all, symbols.items[i]) < 0)
            return false;
    return true;
}

Blame facts_blame(Facts *facts, Arena *arena, SymbolSizes sizes, const Fact *broken)
{
    Dims symbols = broken->pred->symbols;
    if (symbols.count < 2)
        return blame_symbols(facts, arena, sizes, broken->pred);
    Preds accepts = facts_accepts(facts, arena);
    ScratchFacts scratch;
    Facts *solved = scratch_facts_begin(&scratch, facts);
    for (int i = 0; i < accepts.count; i++)
        facts_suppose(solved, accepts.items[i]);
    const Fact *plain = facts_first_broken(solved, arena, sizes);
    bool is_plainer = plain && is_subset(plain->pred->symbols, symbols) &&
                      (plain->pred->symbols.count < symbols.count || plain->pred->size < broken->pred->size);
    Blame blame = blame_symbols(solved, arena, sizes, is_plainer ? plain->pred : broken->pred);
    scratch_facts_end(&scratch);
    return blame;
}

typedef struct Witnesses {
    Components components;
    DimPool *pool;
} Witnesses;

static Wide witness_value(const void *user, Dim symbol)
{
    Witnesses *witnesses = (Witnesses *)user;
    Dim own = representative(&witnesses->components.facts->prover, dim_import(witnesses->pool, symbol));
    const Component *component = components_find(&witnesses->components, own);
    return component->values[symbols_find(component->problem.symbols, own)];
}

static bool shares_a_symbol(Dims a, Dims b)
{
    for (int i = 0; i < a.count; i++)
        if (symbols_find(b, a.items[i]) >= 0)
            return true;
    return false;
}

/* Without `alone`, the sizes may break other predicates too, and then only a constraint counts that has no
 * further symbols. */
static const Fact *refusal_of(const Facts *facts, Arena *arena, Preds accepts, int index, bool alone)
{
    IsolatedFacts isolated;
    isolated_facts_begin(&isolated, facts, arena->env);
    for (int i = 0; alone && i < accepts.count; i++)
        if (i != index)
            isolated_facts_add(&isolated, accepts.items[i]);
    isolated_facts_add(&isolated, pred_not(accepts.items[index]));
    Witnesses witnesses = {components_of(isolated.facts, isolated.arena), isolated.facts->prover.pool};
    bool found = !witnesses.components.impossible;
    for (int i = 0; found && i < witnesses.components.all.count; i++) {
        const Component *component = witnesses.components.all.items[i];
        found = problem_solve(&component->problem, quick_budget(isolated.facts->prover.reserve),
                              component->values) == OUTCOME_FOUND;
    }
    const Fact *reason = NULL;
    Dims symbols = accepts.items[index]->symbols;
    for (int i = 0; found && !reason && i < facts->record.count; i++) {
        const Fact *fact = facts->record.items[i];
        Point point = {witness_value, &witnesses, false};
        bool counts =
            alone ? shares_a_symbol(symbols, fact->pred->symbols) : is_subset(fact->pred->symbols, symbols);
        if (counts && constrains_inputs(facts, fact) && !pred_value(&point, fact->pred) && !point.overflowed)
            reason = fact;
    }
    isolated_facts_end(&isolated);
    return reason;
}

const Fact *facts_reason_for(const Facts *facts, Arena *arena, Preds accepts, int index)
{
    for (int i = 0; i < facts->record.count; i++)
        if (facts->record.items[i]->pred == accepts.items[index] &&
            facts->record.items[i]->kind != FACT_GIVEN)
            return facts->record.items[i];
    const Fact *reason = refusal_of(facts, arena, accepts, index, true);
    return reason ? reason : refusal_of(facts, arena, accepts, index, false);
}
