/* What the prover learns from a predicate, in forms that answer questions quickly. For example:
 *
 *     from            it learns
 *     b == a          b is an alias of a, which represents both from then on
 *     h >= 5          the domain of h is 5, 6, 7, ...
 *     h % 4 == 0      a condition on h, which narrows its domain to 8, 12, 16, ...
 *     t == p + s      a relation, and a definition of the latest of these symbols by the others
 *     p + s <= 64     a relation, and an interval for the sum p + s
 *
 * All of this follows from the predicates, but may be weaker than they are. */
#ifndef DIMC_SYMSHAPE_KNOWLEDGE_H
#define DIMC_SYMSHAPE_KNOWLEDGE_H

#include "symshape/prover/prover.h"
#include "symshape/prover/search/domain.h"

/* A predicate in several symbols. It is listed with each of its data-dependent symbols, or if it has none,
 * with each of its symbols. */
typedef struct Relation {
    Pred pred;
    bool given;          /* it holds by construction */
    bool waits_for_data; /* it is a constraint that mentions a data-dependent symbol */
    bool superseded;     /* a simpler form of it was learnt later */
} Relation;

typedef struct SymbolState {
    Symbol symbol;  /* the index is INT_MAX until it is declared */
    Dim alias;      /* an earlier symbol that it equals: its parent in a union-find forest */
    Dim definition; /* an expression in other symbols that it equals */
    Dim quotient;   /* the atom `symbol // b`, for a symbolic b that is known to divide it */
    Domain domain;
    PredVec conditions; /* the predicates in this symbol alone, other than plain bounds */
    VEC(Relation *) relations;
    uint64_t saved_at; /* the generation of the undo log in which it was last saved */
} SymbolState;

/* A question looks only at this many of a symbol's conditions or relations, the latest ones. That keeps the
 * time from growing with the square of the number of facts. */
enum { RECENT = 48 };

SymbolState *symbol_state(Prover *prover, Dim symbol); /* made on first use */
Preds recent_conditions(const SymbolState *state);

/* The earliest of the symbols that are known to equal `symbol`. */
Dim representative(Prover *prover, Dim symbol);
Pred with_representatives(Prover *prover, Pred pred);

int count_data_symbols(const Prover *prover, Dims symbols);
/* Whether a question that mentions the symbols `question` may use the relation. */
bool relation_applies(const Prover *prover, const Relation *relation, Dims question);

/* An interval that contains the value of `dim` wherever the facts hold. */
Interval known_interval(Prover *prover, Dim dim);

void learn(Prover *prover, Pred pred, bool given);

#endif
