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

/* An empty set of facts with the symbols and the pool of `parent`. Ending it or a failure frees it. */
typedef struct Draft {
    Facts facts;
    Cleanup cleanup;
} Draft;

Facts *draft_begin(Draft *draft, Facts *parent);
void draft_end(Draft *draft);

/* The same with a pool of its own, in memory of `env`. It only reads `parent`, so any thread may make one. */
typedef struct Workspace {
    Scratch scratch;
    Draft draft;
    Arena *arena;
    Facts *facts;
} Workspace;

void workspace_begin(Workspace *space, const Facts *parent, Env *env);
void workspace_add(Workspace *space, Pred pred); /* imports the predicate from its own pool */
void workspace_end(Workspace *space);

#endif
