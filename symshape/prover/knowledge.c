#include "symshape/prover/knowledge.h"

#include "symshape/prover/rewrite.h"
#include "symshape/prover/search/periodic.h"

#include <limits.h>
#include <string.h>

enum { MAX_LESSON_DEPTH = 16 };

static Variable *new_variable(Prover *prover, Dim symbol)
{
    const Symbol *declared = prover_find_symbol(prover, symbol->name);
    Variable *variable = NEW(&prover->arena, Variable);
    variable->symbol =
        (Symbol){symbol, symbol->name, declared ? declared->index : INT_MAX, declared && declared->from_data};
    variable->domain = ANY_SIZE;
    map_put(&prover->arena, &prover->variables, symbol, variable);
    return variable;
}

/* The caller may change it, so it is saved at its first use in each generation of the undo log. */
Variable *variable_of(Prover *prover, Dim symbol)
{
    Variable *variable = map_get(&prover->variables, symbol);
    if (!variable)
        variable = new_variable(prover, symbol);
    if (prover->undo.arena && variable->saved_at != prover->undo.generation) {
        UNDO_SAVE(&prover->undo, *variable);
        variable->saved_at = prover->undo.generation;
    }
    return variable;
}

Dim representative(Prover *prover, Dim symbol)
{
    Dim root = symbol;
    for (const Variable *at = variable_of(prover, root); at->alias; at = variable_of(prover, root))
        root = at->alias;
    while (symbol != root) {
        Variable *at = variable_of(prover, symbol);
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
        if (variable_of(prover, pred->symbols.items[i])->alias)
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

Preds recent_conditions(const Variable *variable)
{
    int skipped = MAX(variable->conditions.count - RECENT, 0);
    return (Preds){skipped ? variable->conditions.items + skipped : variable->conditions.items,
                   variable->conditions.count - skipped};
}

static Range range_of_part(void *prover, Dim dim)
{
    return known_range(prover, dim);
}

Range known_range(Prover *prover, Dim dim)
{
    if (!dim->term_count)
        return dim->range;
    if (dim->kind == NODE_SYMBOL)
        return variable_of(prover, representative(prover, dim))->domain.range;
    Memo *memo = memo_for(prover, &prover->ranges, dim);
    if (memo->version == prover->version)
        return memo->range;
    Range range = range_meet(dim->range, range_from_parts(dim, range_of_part, prover));
    Num scale;
    const Range *bound = prover->bounds.count ? map_get(&prover->bounds, poly_form(dim, &scale)) : NULL;
    if (bound)
        range =
            range_meet(range, range_add(range_mul(*bound, range_of_num(scale)), range_of_num(dim->constant)));
    *memo = (Memo){prover->version, .range = range};
    return range;
}

static void learn_bound(Prover *prover, Pred comparison)
{
    Dim form;
    Range range = pred_bound(comparison, &form);
    if (!form)
        return;
    Range *bound = map_get(&prover->bounds, form);
    if (!bound) {
        bound = NEW(&prover->arena, Range);
        *bound = ANY_VALUE;
        map_put(&prover->arena, &prover->bounds, form, bound);
    }
    UNDO_SAVE(&prover->undo, *bound);
    *bound = range_meet(*bound, range);
}

/* Learns again those relations of a symbol that have become simpler. An equation or an inequality would
 * simplify to true by means of itself, so it is taken up only when one of its symbols has gone. */
static void revisit(Prover *prover, Variable *variable)
{
    bool gone = variable->alias || variable->domain.range.low == variable->domain.range.high;
    int count = variable->relations.count;
    for (int i = MAX(count - RECENT, 0); i < count && !(variable->alias && variable->symbol.from_data); i++) {
        Relation *relation = variable->relations.items[i];
        if (relation->superseded || (!gone && relation->pred->kind != PRED_OR))
            continue;
        UNDO_SAVE(&prover->undo, relation->superseded);
        relation->superseded = true;
        prover->version += gone;
        Pred simpler = rewrite_pred(prover, relation->pred, MODE_QUICK);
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
    Variable *variable = variable_of(prover, symbol);
    Dim form;
    Range range = pred_bound(pred, &form);
    if (form == symbol)
        variable->domain = domain_within(variable->domain, range);
    else
        learn_bound(prover, pred);
    if (form != symbol || pred->dim->constant.big)
        PUSH(&prover->arena, &variable->conditions, pred);
    Window window;
    if (variable->conditions.count &&
        window_open(&window, symbol, variable->domain, recent_conditions(variable)))
        variable->domain = window_hull(&window);
    prover->has_expansions |= variable->domain.modulus > 1;
    prover->contradictory |= domain_is_empty(variable->domain);
    prover->version++;
    revisit(prover, variable);
}

/* Whether `a` may be expressed through `b`: inputs come before data, and then the order is that of
 * declaration. Data-dependent symbols stay apart, as what ties them counts only where both are asked about.
 */
static bool comes_after(const Variable *a, const Variable *b)
{
    if (a->symbol.from_data || b->symbol.from_data)
        return !b->symbol.from_data;
    return a->symbol.index != b->symbol.index ? a->symbol.index > b->symbol.index
                                              : strcmp(a->symbol.name, b->symbol.name) > 0;
}

static bool learn_alias(Prover *prover, Pred pred)
{
    if (!ties_two_symbols(pred))
        return false;
    Variable *a = variable_of(prover, pred->symbols.items[0]);
    Variable *b = variable_of(prover, pred->symbols.items[1]);
    if (!comes_after(a, b) && !comes_after(b, a))
        return false;
    Variable *later = comes_after(a, b) ? a : b;
    later->alias = later == a ? b->symbol.dim : a->symbol.dim;
    prover->version++;
    if (later->symbol.from_data)
        return true;
    Range range = later->domain.range;
    learn(prover, pred_ge(later->alias, dim_wide(prover->pool, range.low)), false);
    if (range.high < UNBOUNDED)
        learn(prover, pred_le(later->alias, dim_wide(prover->pool, range.high)), false);
    Preds conditions = recent_conditions(later);
    for (int i = 0; i < conditions.count; i++)
        learn(prover, conditions.items[i], false);
    revisit(prover, later);
    return true;
}

/* x - b * (x // b) == 0 */
static bool learn_divisibility(Prover *prover, Dim dim)
{
    Dims factors = dim->terms[0].monomial->factors;
    for (int i = 0; i < factors.count; i++) {
        Dim atom = factors.items[i];
        if (atom->kind != NODE_DIV || atom->operands.items[0]->kind != NODE_SYMBOL)
            continue;
        Variable *variable = variable_of(prover, atom->operands.items[0]);
        Dim multiple = dim_mul(atom, atom->operands.items[1]);
        if (variable->definition || variable->quotient || dim != dim_sub(multiple, variable->symbol.dim) ||
            count_data_symbols(prover, dim->symbols) != variable->symbol.from_data)
            continue;
        variable->quotient = atom;
        return true;
    }
    return false;
}

/* Solves the equation for its latest symbol that stands alone with the coefficient 1 or -1. */
static bool learn_definition(Prover *prover, Dim equation)
{
    enum { LONGEST_DEFINITION = 32 };
    Dim dim = rewrite_dim(prover, equation, MODE_EXPANDED);
    Variable *best = NULL;
    Dim definition = NULL;
    for (int i = 0; i < dim->symbols.count && dim->size <= LONGEST_DEFINITION; i++) {
        Variable *variable = variable_of(prover, dim->symbols.items[i]);
        int64_t coefficient;
        Dim rest;
        if (variable->definition || variable->quotient || (best && !comes_after(variable, best)) ||
            !dim_linear_in(dim, variable->symbol.dim, &coefficient, &rest) ||
            (coefficient != 1 && coefficient != -1) ||
            count_data_symbols(prover, equation->symbols) != variable->symbol.from_data)
            continue;
        best = variable;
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
        Variable *variable = variable_of(prover, pred->symbols.items[i]);
        if (variable->symbol.from_data == has_data)
            PUSH(&prover->arena, &variable->relations, relation);
    }
    prover->version++;
    Dim form;
    if (pred_bound(pred, &form).low > 0 && form->kind == NODE_PRODUCT && !has_data)
        for (int i = 0; i < form->factors.count; i++)
            learn(prover, pred_compare(PRED_NE, form->factors.items[i]), given);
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
    if (prover->nesting > MAX_LESSON_DEPTH || prover->contradictory)
        return;
    prover->nesting++;
    pred = rewrite_pred(prover, pred, MODE_QUICK);
    if (pred->kind == PRED_AND) {
        for (int i = 0; i < pred->parts.count; i++)
            learn_parts(prover, pred->parts.items[i], given, data_symbols);
    } else if (pred_is_false(pred) || count_data_symbols(prover, pred->symbols) == data_symbols) {
        learn_conjunct(prover, pred, given);
    }
    prover->nesting--;
}

/* A part that has lost a data-dependent symbol is left out: it would count before anything has checked it. */
void learn(Prover *prover, Pred pred, bool given)
{
    learn_parts(prover, pred, given, count_data_symbols(prover, pred->symbols));
}
