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
    Workspace space;
    workspace_begin(&space, facts, facts->prover.arena.env);
    SymbolUnion symbols = {0};
    symbols_add(space.arena, &symbols, claim->pred->symbols);
    for (int i = 0; i < facts->declared.count; i++)
        symbols_add(space.arena, &symbols, facts_symbol(facts, i)->dim->symbols);
    for (int i = 0; i < facts->record.count; i++) {
        workspace_add(&space, facts->record.items[i]->pred);
        symbols_add(space.arena, &symbols, facts->record.items[i]->pred->symbols);
    }
    Pred defined = pred_divisors_nonzero(claim->pred);
    workspace_add(&space, defined);
    workspace_add(&space, pred_not(claim->pred));
    Groups groups = make_groups(space.facts, space.arena);
    Outcome outcome = solve_groups(&groups, false);
    if (outcome == OUTCOME_NONE && facts_prove(facts, defined))
        claim->truth = TRUTH_TRUE;
    else if (outcome == OUTCOME_FOUND && read_sizes(&groups, symbols_finish(space.arena, &symbols), 0,
                                                    claim->arena, claim->counterexample))
        claim->truth = TRUTH_FALSE;
    workspace_end(&space);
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
    Workspace space;
    workspace_begin(&space, facts, arena->env);
    for (int i = 0; i < fixed.count; i++)
        facts_suppose(space.facts, pred_is(dim_import(space.facts->prover.pool, fixed.items[i].symbol),
                                           fixed.items[i].value));
    for (int i = 0; i < facts->record.count; i++)
        if (constrains_inputs(facts, facts->record.items[i]))
            workspace_add(&space, facts->record.items[i]->pred);
    DimVec inputs = {0};
    for (int i = 0; i < facts->declared.count; i++)
        if (!facts_symbol(facts, i)->from_data)
            PUSH(space.arena, &inputs, facts_symbol(facts, i)->dim);
    Groups groups = make_groups(space.facts, space.arena);
    bool found = solve_groups(&groups, true) == OUTCOME_FOUND &&
                 read_sizes(&groups, (Dims){inputs.items, inputs.count}, 1, arena, example);
    workspace_end(&space);
    return found;
}

/* Sizes by the symbols of a workspace. */
static Map size_map(Workspace *space, SymbolSizes sizes, Dim except)
{
    Map map = {0};
    DimPool *pool = space->facts->prover.pool;
    for (int i = 0; i < sizes.count; i++)
        if (sizes.items[i].symbol != except)
            map_put(space->arena, &map, dim_import(pool, sizes.items[i].symbol),
                    dim_int(pool, sizes.items[i].value));
    return map;
}

static Dim look_up(void *map, Dim symbol)
{
    return map_get(map, symbol);
}

static Pred at_sizes(Workspace *space, Pred pred, Map *sizes)
{
    return pred_substitute(pred_import(space->facts->prover.pool, pred), look_up, sizes);
}

const Fact *facts_first_broken(const Facts *facts, Arena *arena, SymbolSizes sizes)
{
    Workspace space;
    workspace_begin(&space, facts, arena->env);
    Map values = size_map(&space, sizes, NULL);
    const Fact *broken = NULL;
    for (int i = 0; i < facts->record.count && !broken; i++) {
        const Fact *fact = facts->record.items[i];
        if (fact->kind != FACT_GIVEN && pred_is_false(at_sizes(&space, fact->pred, &values)))
            broken = fact;
    }
    /* With symbols left open, a constraint may fail only together with earlier ones. */
    for (int i = 0; i < facts->record.count && !broken; i++) {
        const Fact *fact = facts->record.items[i];
        if (!constrains_inputs(facts, fact))
            continue;
        Pred pred = at_sizes(&space, fact->pred, &values);
        if (facts_decide(space.facts, pred) == TRUTH_FALSE)
            broken = fact;
        facts_suppose(space.facts, pred);
    }
    workspace_end(&space);
    return broken;
}

/* The accepted value in `range` that is least (direction -1) or greatest (1), or -1. */
static int64_t nearest_in(Groups *groups, Dim symbol, Range range, int direction)
{
    const Group *group = components_find(groups, symbol);
    Problem problem = group->problem;
    int at = symbols_find(problem.symbols, symbol);
    problem.domains = COPY_ARRAY(groups->arena, Domain, problem.domains, problem.symbols.count);
    problem.domains[at] = domain_within(problem.domains[at], range);
    if (problem_solve(&problem, THOROUGH_BUDGET, group->values) != OUTCOME_FOUND)
        return -1;
    problem_push(&problem, at, direction, group->values);
    return (int64_t)group->values[at];
}

Neighbours facts_nearest(const Facts *facts, Arena *arena, SymbolSizes sizes, Dim symbol)
{
    Workspace space;
    workspace_begin(&space, facts, arena->env);
    Map values = size_map(&space, sizes, symbol);
    for (int i = 0; i < facts->record.count; i++) {
        const Fact *fact = facts->record.items[i];
        Pred pred = constrains_inputs(facts, fact) ? at_sizes(&space, fact->pred, &values) : NULL;
        /* What fails for the other sizes alone is no matter of this symbol. */
        if (pred && (pred->symbols.count || symbols_find(fact->pred->symbols, symbol) >= 0))
            facts_suppose(space.facts, pred);
    }
    Wide value = 0;
    for (int i = 0; i < sizes.count; i++)
        value = sizes.items[i].symbol == symbol ? sizes.items[i].value : value;
    Groups groups = make_groups(space.facts, space.arena);
    Dim own = representative(&space.facts->prover, dim_import(space.facts->prover.pool, symbol));
    Neighbours nearest = {-1, -1};
    if (!groups.impossible) {
        nearest.below = nearest_in(&groups, own, (Range){0, value - 1}, 1);
        nearest.above = nearest_in(&groups, own, (Range){value + 1, INT64_MAX}, -1);
    }
    workspace_end(&space);
    return nearest;
}

FactList facts_behind(Facts *facts, Arena *arena, Pred claim)
{
    return facts_prove(facts, claim) ? minimal_facts(facts, arena, claim->symbols, facts_prove, claim)
                                     : (FactList){0};
}

FactList facts_about(Facts *facts, Arena *arena, Dim symbol)
{
    return facts_connected(facts, arena, DIMS(symbol), ties_two_symbols);
}
