#include "symshape/facts/record.h"

#include "symshape/expr/logic.h"
#include "symshape/prover/knowledge.h"

#include <string.h>

void facts_record(Facts *facts, const Fact *fact)
{
    UNDO_SAVE(&facts->prover.undo, facts->record);
    PUSH(&facts->prover.arena, &facts->record, fact);
    prover_assume(&facts->prover, fact->pred, fact->kind == FACT_GIVEN);
}

const Fact *fact_copy(Facts *facts, Fact fact)
{
    if (fact.reason)
        fact.reason = arena_string(&facts->prover.arena, fact.reason, strlen(fact.reason));
    return COPY_ARRAY(&facts->prover.arena, Fact, &fact, 1);
}

void facts_suppose(Facts *facts, Pred pred)
{
    facts_record(facts, fact_copy(facts, (Fact){.pred = pred}));
}

static void free_arena(void *arena)
{
    arena_free(arena);
}

static Facts *begin_in_pool(ScratchFacts *scratch, const Facts *parent, DimPool *pool)
{
    scratch->facts = (Facts){.references = 1};
    prover_init(&scratch->facts.prover, pool, &parent->prover);
    defer(pool->arena->env, &scratch->cleanup, free_arena, &scratch->facts.prover.arena);
    return &scratch->facts;
}

Facts *scratch_facts_begin(ScratchFacts *scratch, Facts *parent)
{
    Facts *facts = begin_in_pool(scratch, parent, parent->prover.pool);
    facts->prover.reserve = parent->prover.reserve;
    return facts;
}

void scratch_facts_end(ScratchFacts *scratch)
{
    defer_run(scratch->facts.prover.arena.env, &scratch->cleanup);
}

void isolated_facts_begin(IsolatedFacts *isolated, const Facts *parent, Env *env)
{
    isolated->arena = scratch_begin(env, &isolated->memory);
    isolated->facts = begin_in_pool(&isolated->scratch, parent, dim_pool_in(isolated->arena));
}

void isolated_facts_add(IsolatedFacts *isolated, Pred pred)
{
    facts_suppose(isolated->facts, pred_import(isolated->facts->prover.pool, pred));
}

void isolated_facts_end(IsolatedFacts *isolated)
{
    scratch_facts_end(&isolated->scratch);
    scratch_end(&isolated->memory);
}

bool constrains_inputs(const Facts *facts, const Fact *fact)
{
    return fact->kind != FACT_GIVEN && count_data_symbols(&facts->prover, fact->pred->symbols) == 0;
}
