/* The inside of Facts, and temporary sets of facts for trying things out. Only symshape/ includes this. */
#ifndef DIMC_SYMSHAPE_RECORD_H
#define DIMC_SYMSHAPE_RECORD_H

#include "symshape/facts/facts.h"
#include "symshape/prover/prover.h"

struct Facts {
    Prover prover;            /* has learnt each fact of the record; its arena holds all that is here */
    VEC(const Fact *) record; /* the facts as they were stated */
    VEC(const Symbol *) declared;
    int next_fresh; /* the number in the next of d0, d1, ... */
    int references;
};

/* Appends a fact as it stands, without simplifying or checking it. It must live as long as `facts`. */
void facts_record(Facts *facts, const Fact *fact);
/* The same for a bare predicate. */
void facts_suppose(Facts *facts, Pred pred);
/* A copy that lives as long as `facts`, with a copy of the reason. */
const Fact *fact_copy(Facts *facts, Fact fact);

/* Whether it is a constraint that can be checked before a run. */
bool constrains_inputs(const Facts *facts, const Fact *fact);

/* An empty set of facts with the symbols, the pool and the isl reserve of `parent`. Ending it or a failure
 * frees it. */
typedef struct ScratchFacts {
    Facts facts;
    Cleanup cleanup;
} ScratchFacts;

Facts *scratch_facts_begin(ScratchFacts *scratch, Facts *parent);
void scratch_facts_end(ScratchFacts *scratch);

/* The same with a pool and a reserve of its own, in memory of `env`. It only reads `parent`, so any thread
 * may make one. */
typedef struct IsolatedFacts {
    Scratch memory;
    ScratchFacts scratch;
    Arena *arena;
    Facts *facts;
} IsolatedFacts;

void isolated_facts_begin(IsolatedFacts *isolated, const Facts *parent, Env *env);
void isolated_facts_add(IsolatedFacts *isolated, Pred pred); /* imports the predicate from its own pool */
void isolated_facts_end(IsolatedFacts *isolated);

#endif
