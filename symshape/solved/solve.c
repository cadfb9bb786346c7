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

Truth facts_search_example(const Facts *facts, Arena *arena, SymbolSizes fixed, SymbolSizes *example)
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
    Outcome outcome = components_solve(&components, true);
    bool fits = outcome == OUTCOME_FOUND &&
                components_read_sizes(&components, (Dims){inputs.items, inputs.count}, 1, arena, example);
    isolated_facts_end(&isolated);
    return fits ? TRUTH_TRUE : outcome == OUTCOME_UNKNOWN ? TRUTH_UNKNOWN : TRUTH_FALSE;
}

bool facts_example(const Facts *facts, Arena *arena, SymbolSizes fixed, SymbolSizes *example)
{
    return facts_search_example(facts, arena, fixed, example) == TRUTH_TRUE;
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
