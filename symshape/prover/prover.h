/* The prover: it learns predicates, and refutes others from them. To prove a claim is to refute its negation.
 *
 * A question goes through these methods, the cheapest first, until one of them answers:
 *
 *     1. the cache of earlier answers;
 *     2. rewriting with the equal symbols and the intervals that were learnt (knowledge.h, rewrite.h);
 *     3. sampling and enumeration, which mostly find a witness and so show that there is no proof (search/);
 *     4. algebra on products (rewrite.h, dominance.h);
 *     5. for a conditional, the same question in each of its two cases (supposition.h);
 *     6. a linear relaxation that isl solves, refined by case splits (search/branch.h).
 *
 * Suppose that it has learnt a <= b, b + 2 <= c and c <= 9.
 *
 *     c <= 12   Its negation is c >= 13, but the interval of c is [0, 9]. Rewriting proves it.
 *     a < b     Its negation has witnesses, such as a = 0, b = 0, c = 2. There is no proof.
 *     a < c     No sample meets its negation a >= c. Then isl finds that no integer point meets
 *               a >= c, a <= b and b + 2 <= c together, which proves it.
 *
 * The prover is sound and incomplete: "not refuted" says nothing. It keeps no list of what it was told, nor
 * where that came from, which is the job of symshape/facts/. */
#ifndef DIMC_SYMSHAPE_PROVER_H
#define DIMC_SYMSHAPE_PROVER_H

#include "symshape/expr/node.h"
#include "symshape/prover/search/budget.h"
#include "symshape/prover/undo.h"

/* Which of the learnt facts a rewrite uses. */
typedef enum RewriteMode {
    REWRITE_QUICK,    /* equal symbols, intervals, and the conditions on single symbols */
    REWRITE_EXPANDED, /* those, and it expands definitions, and writes x as m*(x // m) + r where x % m == r */
    REWRITE_THOROUGH, /* as REWRITE_QUICK, but the whole prover decides the side conditions of a rule */
    REWRITE_MODE_COUNT
} RewriteMode;

typedef struct Prover {
    DimPool *pool;
    Arena arena;
    const struct Prover *parent; /* if it is not NULL, it has the declarations */
    Map declared;                /* name -> Symbol */

    /* What was learnt: see knowledge.h. */
    Map states; /* symbol -> SymbolState */
    Map bounds; /* normalised sum, as from `poly_normalised_sum` -> Interval */
    bool contradictory;
    bool has_expansions; /* some symbol has a definition, a known divisor or a congruence */
    UndoLog undo;        /* whatever changes what was learnt saves the old state here first */

    /* Caches, from a dim or a predicate to a Memo. */
    int64_t version; /* changes whenever something is learnt */
    Map intervals, rewritten[REWRITE_MODE_COUNT], simplified, refuted;

    int nesting; /* the depth of recursion in `learn`, or in the expansion of definitions */
    int open_suppositions;
    int64_t suppositions; /* how many have begun */

    IslReserve own_reserve;
    IslReserve *reserve; /* its own, unless it works for another prover and draws on that one's */
} Prover;

/* It starts without facts, and must not be moved. Freeing its arena frees it. */
void prover_init(Prover *prover, DimPool *pool, const Prover *parent);
const Symbol *prover_find_symbol(const Prover *prover, const char *name); /* NULL unless it is declared */

/* Learns `pred`. It is `given` if it holds by construction, so that no check has to come first. */
void prover_assume(Prover *prover, Pred pred, bool given);

/* Whether it is shown that `pred` is false at every size that meets the facts. Its work may fail at a limit
 * on expressions, so it must run inside `within_limits`. */
bool refutes(Prover *prover, Pred pred);
/* The same by intervals alone, or for a predicate in one symbol, by enumerating the values of that symbol. */
bool refutes_quickly(Prover *prover, Pred pred);

/* Runs `body` as one request to the prover. If an intermediate expression grows past a limit, that is no
 * fault of the model: the request is abandoned and this returns false. Other failures are passed on. */
bool within_limits(Prover *prover, void (*body)(void *argument), void *argument);

/* A cached result, and the version of the prover that it is valid for. */
typedef struct Memo {
    int64_t version;
    union {
        Dim dim;
        Interval interval;
        bool refuted;
    };
} Memo;

Memo *memo_for(Prover *prover, Map *cache, const void *key); /* with version 0 if it is new */

#endif
