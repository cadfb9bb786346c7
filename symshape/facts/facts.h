/* The symbols of one function and the facts about them. Shape rules state their requirements here, and ask
 * their questions here.
 *
 * The facts are a list of predicates, each with its reason and the op that it came from. Every fact is also
 * handed to a prover (symshape/prover/prover.h), which answers the questions. For example:
 *
 *     facts_add       h % 8 == 0          is recorded
 *     facts_add       h % 2 == 0          follows already, so nothing is recorded
 *     facts_add       h == 12             fails, and the error names h % 8 == 0
 *     facts_decide    h % 4 == 1          TRUTH_FALSE
 *     facts_decide    h >= 8              TRUTH_UNKNOWN, since h may be 0
 *     facts_simplify  2*((h + 3) // 4)    h // 2
 *
 * A constraint on a data-dependent symbol is checked only once that symbol is known, in the middle of a run,
 * and what runs before must not rely on it. So it counts only for questions that mention all of its
 * data-dependent symbols: for such a symbol k, the constraints k <= n and k >= 3 do not prove n >= 3. */
#ifndef DIMC_SYMSHAPE_FACTS_H
#define DIMC_SYMSHAPE_FACTS_H

#include "symshape/expr/pred.h"

typedef struct Facts Facts;

typedef enum Truth { TRUTH_UNKNOWN, TRUTH_TRUE, TRUTH_FALSE } Truth;

typedef enum FactKind {
    FACT_DECLARED, /* the author wrote it */
    FACT_REQUIRED, /* an op fails without it */
    FACT_ASSUMED,  /* without it, an op would have another rank or meaning */
    FACT_GIVEN,    /* no constraint: it holds by construction, as the bound on a count of nonzeros does */
} FactKind;

typedef struct Fact {
    Pred pred;
    FactKind kind;
    const char *reason; /* in words; may be NULL for a declared one */
    Site origin;
} Fact;

/* Some of the facts, in the order in which they were recorded. */
typedef struct FactList {
    const Fact *const *items;
    int count;
} FactList;

/* Facts are reference-counted, since all the graphs that passes make of one function share them. */
Facts *facts_new(DimPool *pool);
Facts *facts_clone(const Facts *facts);
Facts *facts_retain(Facts *facts);
bool facts_are_shared(const Facts *facts);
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
bool facts_have(Facts *facts, Pred pred); /* whether `facts_add` would find nothing to record */
/* If one of the latest facts has exactly this predicate and kind, it takes `reason` as its reason, and the op
 * and the value of the Env's site as its origin. */
void facts_relabel(Facts *facts, Pred pred, FactKind kind, const char *reason);
int facts_count(const Facts *facts);
const Fact *facts_get(const Facts *facts, int index);
const char *fact_kind_name(FactKind kind);

/* Fails if no sizes meet the facts, with a minimal set of them as notes. `facts_add` finds most
 * contradictions; this looks at all facts together, with a larger budget. */
void facts_check_consistent(Facts *facts);

/* Whether `pred` is true at every size that meets the facts, or false at every one. The answer is unknown if
 * it depends on the size, or if the prover runs out of its budget. */
Truth facts_decide(Facts *facts, Pred pred);

/* Whether `facts_decide` would give TRUTH_TRUE. It does not try to show the opposite, so it costs half. */
bool facts_prove(Facts *facts, Pred pred);

static inline bool facts_equal(Facts *facts, Dim a, Dim b)
{
    return a == b || facts_prove(facts, pred_eq(a, b));
}

/* The simplest form found that is equal wherever the facts hold. It resolves min, max and broadcast,
 * cancels divisions, and prefers earlier symbols to later ones. */
Dim facts_simplify(Facts *facts, Dim dim);
/* The same for a predicate: min(max(n - 5, 0), 1) != 0 becomes n >= 6. */
Pred facts_simplify_pred(Facts *facts, Pred pred);

#endif
