#include "symshape/prover/knowledge.h"

#include "symshape/prover/rewrite.h"
#include "symshape/prover/search/periodic.h"

#include <limits.h>
#include <string.h>

enum { MAX_LEARNING_DEPTH = 16 };

static SymbolState *new_symbol_state(Prover *prover, Dim symbol)
{
    const Symbol *declared = prover_find_symbol(prover, symbol->name);
    SymbolState *state = NEW(&prover->arena, SymbolState);
    state->symbol =
        (Symbol){symbol, symbol->name, declared ? declared->index : INT_MAX, declared && declared->from_data};
    state->domain = ANY_SIZE;
    map_put(&prover->arena, &prover->states, symbol, state);
    return state;
}

/* The caller may change it, so it is saved at its first use in each generation of the undo log. */
SymbolState *symbol_state(Prover *prover, Dim symbol)
{
    SymbolState *state = map_get(&prover->states, symbol);
    if (!state)
        state = new_symbol_state(prover, symbol);
    if (prover->undo.arena && state->saved_at != prover->undo.generation) {
        UNDO_SAVE(&prover->undo, *state);
        state->saved_at = prover->undo.generation;
    }
    return state;
}

Dim representative(Prover *prover, Dim symbol)
{
    Dim root = symbol;
    for (const SymbolState *at = symbol_state(prover, root); at->alias; at = symbol_state(prover, root))
        root = at->alias;
    while (symbol != root) {
        SymbolState *at = symbol_state(prover, symbol);
        symbol = at->alias;
        at->alias = root;
    }
    return root;
}

static Dim substitute_representative(void *prover, Dim symbol)
{
    return representative(prover, symbol);
}

Pred with_representatives(Prover *prover, Pred pred)
{
    for (int i = 0; i < pred->symbols.count; i++)
        if (symbol_state(prover, pred->symbols.items[i])->alias)
            return pred_substitute(pred, substitute_representative, prover);
    return pred;
}

static bool is_from_data(const Prover *prover, Dim symbol)
{
    const Symbol *declared = prover_find_symbol(prover, symbol->name);
    return declared && declared->from_data;
}

int count_data_symbols(const Prover *prover, Dims symbols)
{
    int count = 0;
    for (int i = 0; i < symbols.count; i++)
        count += is_from_data(prover, symbols.items[i]);
    return count;
}

bool relation_applies(const Prover *prover, const Relation *relation, Dims question)
{
    Dims symbols = relation->pred->symbols;
    for (int i = 0; i < symbols.count && relation->waits_for_data; i++)
        if (symbols_find(question, symbols.items[i]) < 0 && is_from_data(prover, symbols.items[i]))
            return false;
    return !relation->superseded;
}

Preds recent_conditions(const SymbolState *state)
{
    int skipped = MAX(state->conditions.count - RECENT, 0);
    return (Preds){skipped ? state->conditions.items + skipped : state->conditions.items,
                   state->conditions.count - skipped};
}

static Interval interval_of_part(void *prover, Dim dim)
{
    return known_interval(prover, dim);
}

Interval known_interval(Prover *prover, Dim dim)
{
    if (!dim->term_count)
        return dim->interval;
    if (dim->kind == NODE_SYMBOL)
        return symbol_state(prover, representative(prover, dim))->domain.interval;
    Memo *memo = memo_for(prover, &prover->intervals, dim);
    if (memo->version == prover->version)
        return memo->interval;
    Interval interval = interval_intersect(dim->interval, interval_from_parts(dim, interval_of_part, prover));
    Num scale;
    const Interval *bound =
        prover->bounds.count ? map_get(&prover->bounds, poly_normalised_sum(dim, &scale)) : NULL;
    if (bound)
        interval = interval_intersect(interval, interval_add(interval_mul(*bound, interval_of_num(scale)),
                                                             interval_of_num(dim->constant)));
    *memo = (Memo){prover->version, .interval = interval};
    return interval;
}

static void learn_bound(Prover *prover, Pred comparison)
{
    Dim bounded;
    Interval interval = pred_bound(comparison, &bounded);
    if (!bounded)
        return;
    Interval *bound = map_get(&prover->bounds, bounded);
    if (!bound) {
        bound = NEW(&prover->arena, Interval);
        *bound = ANY_VALUE;
        map_put(&prover->arena, &prover->bounds, bounded, bound);
    }
    UNDO_SAVE(&prover->undo, *bound);
    *bound = interval_intersect(*bound, interval);
}

/* Propagates news about a symbol: its relations are rewritten, and learnt again if they have become simpler.
 * So n >= 1 turns `n == 0 or h % 2 == 0` into h % 2 == 0. An equation or an inequality would simplify to true
 * by means of itself, so it is rewritten only if the symbol is eliminated, by an alias or a single value. */
static void propagate(Prover *prover, SymbolState *state)
{
    bool eliminated = state->alias || state->domain.interval.low == state->domain.interval.high;
    int count = state->relations.count;
    for (int i = MAX(count - RECENT, 0); i < count && !(state->alias && state->symbol.from_data); i++) {
        Relation *relation = state->relations.items[i];
        if (relation->superseded || (!eliminated && relation->pred->kind != PRED_OR))
            continue;
        UNDO_SAVE(&prover->undo, relation->superseded);
        relation->superseded = true;
        prover->version += eliminated;
        Pred simpler = rewrite_pred(prover, relation->pred, REWRITE_QUICK);
        if (simpler == relation->pred || count_data_symbols(prover, simpler->symbols) !=
                                             count_data_symbols(prover, relation->pred->symbols))
            relation->superseded = false;
        else
            learn(prover, simpler, relation->given);
    }
}

static void learn_condition(Prover *prover, Pred pred)
{
    Dim symbol = pred->symbols.items[0];
    SymbolState *state = symbol_state(prover, symbol);
    Dim bounded;
    Interval interval = pred_bound(pred, &bounded);
    if (bounded == symbol)
        state->domain = domain_within(state->domain, interval);
    else
        learn_bound(prover, pred);
    if (bounded != symbol || pred->dim->constant.big)
        PUSH(&prover->arena, &state->conditions, pred);
    PeriodicPrefix prefix;
    if (state->conditions.count && prefix_find(&prefix, symbol, state->domain, recent_conditions(state)))
        state->domain = prefix_hull(&prefix);
    prover->has_expansions |= state->domain.modulus > 1;
    prover->contradictory |= domain_is_empty(state->domain);
    prover->version++;
    propagate(prover, state);
}

/* Whether `a` may be expressed through `b`: inputs come before data, and then the order is that of
 * declaration. Two data-dependent symbols are never ordered, since a constraint between them counts only
 * for a question that mentions both. */
static bool comes_after(const SymbolState *a, const SymbolState *b)
{
    if (a->symbol.from_data || b->symbol.from_data)
        return !b->symbol.from_data;
    return a->symbol.index != b->symbol.index ? a->symbol.index > b->symbol.index
                                              : strcmp(a->symbol.name, b->symbol.name) > 0;
}

static bool learn_alias(Prover *prover, Pred pred)
{
    if (!equates_two_symbols(pred))
        return false;
    SymbolState *a = symbol_state(prover, pred->symbols.items[0]);
    SymbolState *b = symbol_state(prover, pred->symbols.items[1]);
    if (!comes_after(a, b) && !comes_after(b, a))
        return false;
    SymbolState *later = comes_after(a, b) ? a : b;
    later->alias = later == a ? b->symbol.dim : a->symbol.dim;
    prover->version++;
    if (later->symbol.from_data)
        return true;
    Interval interval = later->domain.interval;
    learn(prover, pred_ge(later->alias, dim_wide(prover->pool, interval.low)), false);
    if (interval.high < UNBOUNDED)
        learn(prover, pred_le(later->alias, dim_wide(prover->pool, interval.high)), false);
    Preds conditions = recent_conditions(later);
    for (int i = 0; i < conditions.count; i++)
        learn(prover, conditions.items[i], false);
    propagate(prover, later);
    return true;
}

/* Recognises x % b == 0 for a symbolic b. Its normal form is b*(x // b) - x == 0. */
static bool learn_divisibility(Prover *prover, Dim dim)
{
    Dims factors = dim->terms[0].monomial->factors;
    for (int i = 0; i < factors.count; i++) {
        Dim atom = factors.items[i];
        if (atom->kind != NODE_DIV || atom->operands.items[0]->kind != NODE_SYMBOL)
            continue;
        SymbolState *state = symbol_state(prover, atom->operands.items[0]);
        Dim multiple = dim_mul(atom, atom->operands.items[1]);
        if (state->definition || state->quotient || dim != dim_sub(multiple, state->symbol.dim) ||
            count_data_symbols(prover, dim->symbols) != state->symbol.from_data)
            continue;
        state->quotient = atom;
        return true;
    }
    return false;
}

/* Solves the equation for its latest symbol that stands alone with the coefficient 1 or -1. */
static bool learn_definition(Prover *prover, Dim equation)
{
    enum { LONGEST_DEFINITION = 32 };
    Dim dim = rewrite_dim(prover, equation, REWRITE_EXPANDED);
    SymbolState *best = NULL;
    Dim definition = NULL;
    for (int i = 0; i < dim->symbols.count && dim->size <= LONGEST_DEFINITION; i++) {
        SymbolState *state = symbol_state(prover, dim->symbols.items[i]);
        int64_t coefficient;
        Dim rest;
        if (state->definition || state->quotient || (best && !comes_after(state, best)) ||
            !dim_linear_in(dim, state->symbol.dim, &coefficient, &rest) ||
            (coefficient != 1 && coefficient != -1) ||
            count_data_symbols(prover, equation->symbols) != state->symbol.from_data)
            continue;
        best = state;
        definition = dim_mul_int(rest, -coefficient);
    }
    if (best)
        best->definition = definition;
    return best != NULL;
}

static void learn_relation(Prover *prover, Pred pred, bool given)
{
    if (pred->kind == PRED_EQ) {
        if (learn_alias(prover, pred))
            return;
        prover->has_expansions |=
            learn_divisibility(prover, pred->dim) || learn_definition(prover, pred->dim);
    }
    learn_bound(prover, pred);
    Relation *relation = NEW(&prover->arena, Relation);
    bool has_data = count_data_symbols(prover, pred->symbols) > 0;
    *relation = (Relation){pred, given, has_data && !given, false};
    for (int i = 0; i < pred->symbols.count; i++) {
        SymbolState *state = symbol_state(prover, pred->symbols.items[i]);
        if (state->symbol.from_data == has_data)
            PUSH(&prover->arena, &state->relations, relation);
    }
    prover->version++;
    Dim bounded;
    if (pred_bound(pred, &bounded).low > 0 && bounded->kind == NODE_PRODUCT && !has_data)
        for (int i = 0; i < bounded->factors.count; i++)
            learn(prover, pred_compare(PRED_NE, bounded->factors.items[i]), given);
}

static void learn_conjunct(Prover *prover, Pred pred, bool given)
{
    if (pred_is_false(pred)) {
        prover->contradictory = true;
        prover->version++;
    } else if (pred->symbols.count == 1) {
        learn_condition(prover, pred);
    } else {
        learn_relation(prover, pred, given);
    }
}

/* Each part is rewritten under the parts before it. */
static void learn_parts(Prover *prover, Pred pred, bool given, int data_symbols)
{
    if (prover->nesting > MAX_LEARNING_DEPTH || prover->contradictory)
        return;
    prover->nesting++;
    pred = rewrite_pred(prover, pred, REWRITE_QUICK);
    if (pred->kind == PRED_AND) {
        for (int i = 0; i < pred->parts.count; i++)
            learn_parts(prover, pred->parts.items[i], given, data_symbols);
    } else if (pred_is_false(pred) || count_data_symbols(prover, pred->symbols) == data_symbols) {
        learn_conjunct(prover, pred, given);
    }
    prover->nesting--;
}

/* A part that has lost a data-dependent symbol through rewriting is left out. Otherwise it would count for
 * questions about the inputs, before the run has checked it. */
void learn(Prover *prover, Pred pred, bool given)
{
    learn_parts(prover, pred, given, count_data_symbols(prover, pred->symbols));
}
