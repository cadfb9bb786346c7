#include "symshape/solved/solve.h"

#include "symshape/facts/components.h"
#include "symshape/facts/explain.h"
#include "symshape/prover/knowledge.h"

typedef struct Claim {
    Facts *facts;
    Arena *arena;
    Pred pred;
    SymbolSizes *counterexample;
    Truth truth;
} Claim;

static void look_for_counterexample(void *argument)
{
    Claim *claim = argument;
    Facts *facts = claim->facts;
    IsolatedFacts isolated;
    isolated_facts_begin(&isolated, facts, facts->prover.arena.env);
    SymbolUnion symbols = {0};
    symbols_add(isolated.arena, &symbols, claim->pred->symbols);
    for (int i = 0; i < facts->declared.count; i++)
        symbols_add(isolated.arena, &symbols, facts_symbol(facts, i)->dim->symbols);
    for (int i = 0; i < facts->record.count; i++) {
        isolated_facts_add(&isolated, facts->record.items[i]->pred);
        symbols_add(isolated.arena, &symbols, facts->record.items[i]->pred->symbols);
    }
    Pred defined = pred_divisors_nonzero(claim->pred);
    isolated_facts_add(&isolated, defined);
    isolated_facts_add(&isolated, pred_not(claim->pred));
    Components components = components_of(isolated.facts, isolated.arena);
    Outcome outcome = components_solve(&components, false);
    if (outcome == OUTCOME_NONE && facts_prove(facts, defined))
        claim->truth = TRUTH_TRUE;
    else if (outcome == OUTCOME_FOUND &&
             components_read_sizes(&components, symbols_finish(isolated.arena, &symbols), 0, claim->arena,
                                   claim->counterexample))
        claim->truth = TRUTH_FALSE;
    isolated_facts_end(&isolated);
}

Truth facts_check_claim(Facts *facts, Arena *arena, Pred claim, SymbolSizes *counterexample)
{
    *counterexample = (SymbolSizes){0};
    if (facts_prove(facts, claim))
        return TRUTH_TRUE;
    Claim search = {facts, arena, claim, counterexample, TRUTH_UNKNOWN};
    within_limits(&facts->prover, look_for_counterexample, &search);
    return search.truth;
}

bool facts_example(const Facts *facts, Arena *arena, SymbolSizes fixed, SymbolSizes *example)
{
    IsolatedFacts isolated;
    isolated_facts_begin(&isolated, facts, arena->env);
    for (int i = 0; i < fixed.count; i++)
        facts_suppose(isolated.facts, pred_is(dim_import(isolated.facts->prover.pool, fixed.items[i].symbol),
                                              fixed.items[i].value));
    for (int i = 0; i < facts->record.count; i++)
        if (constrains_inputs(facts, facts->record.items[i]))
            isolated_facts_add(&isolated, facts->record.items[i]->pred);
    DimVec inputs = {0};
    for (int i = 0; i < facts->declared.count; i++)
        if (!facts_symbol(facts, i)->from_data)
            PUSH(isolated.arena, &inputs, facts_symbol(facts, i)->dim);
    Components components = components_of(isolated.facts, isolated.arena);
    bool found = components_solve(&components, true) == OUTCOME_FOUND &&
                 components_read_sizes(&components, (Dims){inputs.items, inputs.count}, 1, arena, example);
    isolated_facts_end(&isolated);
    return found;
}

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
    /* With symbols left open, a constraint may fail only together with earlier ones. */
    for (int i = 0; i < facts->record.count && !broken; i++) {
        const Fact *fact = facts->record.items[i];
        if (!constrains_inputs(facts, fact))
            continue;
        Pred pred = at_sizes(&isolated, fact->pred, &values);
        if (facts_decide(isolated.facts, pred) == TRUTH_FALSE)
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

Neighbours facts_nearest(const Facts *facts, Arena *arena, SymbolSizes sizes, Dim symbol)
{
    IsolatedFacts isolated;
    isolated_facts_begin(&isolated, facts, arena->env);
    Map values = size_map(&isolated, sizes, symbol);
    for (int i = 0; i < facts->record.count; i++) {
        const Fact *fact = facts->record.items[i];
        Pred pred = constrains_inputs(facts, fact) ? at_sizes(&isolated, fact->pred, &values) : NULL;
        /* A constraint that only the other sizes break is left out, since no value of this symbol mends it.
         */
        if (pred && (pred->symbols.count || symbols_find(fact->pred->symbols, symbol) >= 0))
            facts_suppose(isolated.facts, pred);
    }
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

FactList facts_behind(Facts *facts, Arena *arena, Pred claim)
{
    return facts_prove(facts, claim) ? minimal_facts(facts, arena, claim->symbols, facts_prove, claim)
                                     : (FactList){0};
}

FactList facts_about(Facts *facts, Arena *arena, Dim symbol)
{
    return facts_connected(facts, arena, DIMS(symbol), equates_two_symbols);
}
