/* What is known about the symbols of one function, and the prover that works from it.
 *
 * A constraint on a data-dependent symbol is checked only once that symbol is known. So it counts
 * only for questions that hold all of its data-dependent symbols. */
#ifndef DIMC_SYMSHAPE_FACTS_H
#define DIMC_SYMSHAPE_FACTS_H

#include "symshape/expr/pred.h"

typedef struct Facts Facts;

typedef enum Truth { TRUTH_UNKNOWN, TRUTH_TRUE, TRUTH_FALSE } Truth;

typedef enum FactKind {
    FACT_DECLARED,
    FACT_REQUIRED,
    FACT_ASSUMED,
    FACT_GIVEN, /* no constraint: it holds by construction, as the bound on a count of nonzeros does */
} FactKind;

typedef struct Fact {
    Pred pred;
    FactKind kind;
    const char *reason; /* in words; may be NULL for a declared one */
    Site origin;
} Fact;

typedef struct Symbol {
    Dim dim;
    const char *name;
    int index; /* in order of declaration */
    bool from_data;
} Symbol;

/* Counted references: the graphs that passes make of one function share its facts. */
Facts *facts_new(DimPool *pool);
Facts *facts_clone(const Facts *facts);
Facts *facts_retain(Facts *facts);
void facts_release(Facts *facts);
void release_facts(void *facts); /* the same, for `defer` */

/* Returns the symbol of that name, declared now if it is new. A symbol that was never declared counts as an
 * input's. */
Dim facts_declare(Facts *facts, const char *name, bool from_data);
Dim facts_declare_fresh(Facts *facts, bool from_data);                 /* the first free of d0, d1, ... */
const Symbol *facts_find_symbol(const Facts *facts, const char *name); /* or NULL */
int facts_symbol_count(const Facts *facts);
const Symbol *facts_symbol(const Facts *facts, int index);

/* Records each conjunct of `pred`, simplified under the earlier facts, with the Env's site as its origin. The
 * reason is copied. Nothing is recorded if it is proved already. If it is refuted, this fails with the
 * reason, and with a minimal set of the facts that it contradicts as notes. */
void facts_add(Facts *facts, Pred pred, FactKind kind, const char *reason);
/* Gives a recent constraint that is exactly `pred` this reason, and the op and the value of the Env's site.
 */
void facts_relabel(Facts *facts, Pred pred, FactKind kind, const char *reason);
int facts_count(const Facts *facts);
const Fact *facts_get(const Facts *facts, int index);
const char *fact_kind_name(FactKind kind);

/* True or false at every size that meets the facts; unknown if it depends on the size, or at a budget. */
Truth facts_decide(Facts *facts, Pred pred);

bool facts_prove(Facts *facts, Pred pred); /* whether that gives true, at half the cost */

static inline bool facts_equal(Facts *facts, Dim a, Dim b)
{
    return a == b || facts_prove(facts, pred_eq(a, b));
}

/* The simplest form found that is equal wherever the facts hold. It settles min, max and broadcast,
 * cancels divisions, and prefers earlier symbols to later ones. */
Dim facts_simplify(Facts *facts, Dim dim);

#endif
