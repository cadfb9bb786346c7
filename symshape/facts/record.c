#include "symshape/facts/record.h"

#include "symshape/expr/logic.h"
#include "symshape/prover/knowledge.h"

#include <string.h>

void facts_record(Facts *facts, const Fact *fact)
{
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

static Facts *begin_in_pool(Draft *draft, const Facts *parent, DimPool *pool)
{
    draft->facts = (Facts){.references = 1};
    prover_init(&draft->facts.prover, pool, &parent->prover);
    defer(pool->arena->env, &draft->cleanup, free_arena, &draft->facts.prover.arena);
    return &draft->facts;
}

Facts *draft_begin(Draft *draft, Facts *parent)
{
    return begin_in_pool(draft, parent, parent->prover.pool);
}

void draft_end(Draft *draft)
{
    defer_run(draft->facts.prover.arena.env, &draft->cleanup);
}

void workspace_begin(Workspace *space, const Facts *parent, Env *env)
{
    space->arena = scratch_begin(env, &space->scratch);
    space->facts = begin_in_pool(&space->draft, parent, dim_pool_in(space->arena));
}

void workspace_add(Workspace *space, Pred pred)
{
    facts_suppose(space->facts, pred_import(space->facts->prover.pool, pred));
}

void workspace_end(Workspace *space)
{
    draft_end(&space->draft);
    scratch_end(&space->scratch);
}

bool constrains_inputs(const Facts *facts, const Fact *fact)
{
    return fact->kind != FACT_GIVEN && count_data_symbols(&facts->prover, fact->pred->symbols) == 0;
}
