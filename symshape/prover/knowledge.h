/* The inside of Facts: the record of what was stated, and what has been learnt from it in the forms that
 * answer questions quickly. What is learnt follows from the record, and may be weaker than it. */
#ifndef DIMC_SYMSHAPE_KNOWLEDGE_H
#define DIMC_SYMSHAPE_KNOWLEDGE_H

#include "symshape/facts/checkpoint.h"
#include "symshape/prover/search/problem.h"
#include "symshape/solved/solve.h"

/* A predicate in several symbols. It is listed with its data-dependent symbols, or else with all. */
typedef struct Relation {
    Pred pred;
    bool given;
    bool waits_for_data; /* it is a constraint, and holds a data-dependent symbol */
    bool superseded;
} Relation;

typedef struct Variable {
    Symbol symbol;  /* the index is INT_MAX until it is declared */
    Dim alias;      /* an earlier symbol that it equals */
    Dim definition; /* an expression in other symbols that it equals */
    Dim quotient;   /* itself // b, for a symbolic b that divides it */
    Domain domain;
    PredVec conditions; /* in this symbol alone, beyond its range */
    VEC(Relation *) relations;
    uint64_t saved_at; /* the last checkpoint that logged it, by `checkpoints_begun` */
} Variable;

/* How a dim is rewritten. */
typedef enum Mode {
    MODE_QUICK,    /* by aliases, ranges and conditions */
    MODE_EXPANDED, /* also by definitions, and with x as m * (x // m) + r where its remainder is known */
    MODE_THOROUGH, /* as MODE_QUICK, asking the whole prover */
    MODE_COUNT
} Mode;

struct Facts {
    DimPool *pool;
    Arena arena;
    int references;
    const Facts *parent; /* has the declarations, if this is a draft */
    VEC(Variable *) declared;
    Map by_name, variables;
    int next_fresh;
    VEC(const Fact *) record;
    /* The innermost open one, or NULL. Whatever changes what is known logs the old state there first. */
    Checkpoint *checkpoint;
    uint64_t checkpoints_begun;

    int version; /* grows whenever something is learnt; the caches below are valid for one version */
    bool contradictory;
    bool has_expansions;

    int nesting; /* of lessons inside lessons, or definitions inside definitions */
    Map bounds;  /* Range of a sum without a constant or a common factor */
    Map ranges, rewritten[MODE_COUNT], simplified, refuted;
};

/* Only this many of a symbol's conditions or relations, the latest, are looked at for a question. */
enum { RECENT = 48 };

/* An empty set of facts about the same symbols, in `pool`, until `draft_end` or a failure. */
typedef struct Draft {
    Facts facts;
    Cleanup cleanup;
} Draft;

Facts *draft_begin(Draft *draft, const Facts *parent, DimPool *pool);
void draft_end(Draft *draft);

/* knowledge.c */
Variable *variable_of(Facts *facts, Dim symbol);
Dim representative(Facts *facts, Dim symbol);
Pred with_representatives(Facts *facts, Pred pred);
int count_data_symbols(const Facts *facts, Dims symbols);
bool relation_applies(const Facts *facts, const Relation *relation, Dims question);
Preds recent_conditions(const Variable *variable);
Range known_range(Facts *facts, Dim dim);
void learn(Facts *facts, Pred pred, bool given);

/* facts.c: adds to the record as it stands, and learns it. The fact must outlive `facts`. */
void facts_record(Facts *facts, const Fact *fact);
void facts_suppose(Facts *facts, Pred pred);

/* rewrite.c */
Dim rewrite_dim(Facts *facts, Dim dim, Mode mode);
Pred rewrite_pred(Facts *facts, Pred pred, Mode mode);
Dim reduce_by_equations(Facts *facts, Dim dim);

/* prover.c */
bool refutes(Facts *facts, Pred pred);
bool refutes_quickly(Facts *facts, Pred pred); /* by ranges, and by the conditions of a lone symbol */
/* Serves one request. Returns false if an expression grew past a limit; other failures
 * are passed on. */
bool within_limits(Facts *facts, void (*body)(void *argument), void *argument);

/* outweigh.c: whether it is shown that dim >= 0. */
bool outweighs(Facts *facts, Dim dim);

/* simplify.c: the simplest predicate found that is equivalent wherever the facts hold. */
Pred facts_simplify_pred(Facts *facts, Pred pred);

/* solve.c: whether it is a constraint that can be checked before a run. */
bool constrains_inputs(const Facts *facts, const Fact *fact);

/* explain.c */
typedef bool (*FactTest)(Facts *subset, Pred claim);
FactList minimal_facts(Facts *facts, Arena *arena, Dims symbols, FactTest suffices, Pred claim);
void note_facts(Env *env, Arena *arena, FactList list);

/* A cached result, and the version that it is valid for. */
typedef struct Memo {
    int version;
    union {
        Dim dim;
        Range range;
        bool refuted;
    };
} Memo;

Memo *memo_for(Facts *facts, Map *cache, const void *key); /* with version 0 if it is new */
void note_refuted(Facts *facts, Memo *memo);

#endif
