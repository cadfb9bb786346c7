/* Learning from a predicate: aliases, ranges, remainders and definitions of symbols, and bounds on sums. */
#include "symshape/prover/knowledge.h"

#include <limits.h>
#include <string.h>

enum { MAX_LESSON_DEPTH = 16 };

Memo *memo_for(Facts *facts, Map *cache, const void *key)
{
    Memo *memo = map_get(cache, key);
    if (!memo) {
        memo = NEW(&facts->arena, Memo);
        map_put(&facts->arena, cache, key, memo);
    }
    return memo;
}

void note_refuted(Facts *facts, Memo *memo)
{
    CHECKPOINT_SAVE(facts, memo->refuted);
    memo->refuted = true;
}

static Variable *new_variable(Facts *facts, Dim symbol)
{
    const Symbol *declared = facts_find_symbol(facts, symbol->name);
    Variable *variable = NEW(&facts->arena, Variable);
    variable->symbol =
        (Symbol){symbol, symbol->name, declared ? declared->index : INT_MAX, declared && declared->from_data};
    variable->domain = ANY_SIZE;
    map_put(&facts->arena, &facts->variables, symbol, variable);
    return variable;
}

/* The caller may change it, so each checkpoint logs it at its first use. */
Variable *variable_of(Facts *facts, Dim symbol)
{
    Variable *variable = map_get(&facts->variables, symbol);
    if (!variable)
        variable = new_variable(facts, symbol);
    if (facts->checkpoint && variable->saved_at != facts->checkpoints_begun) {
        CHECKPOINT_SAVE(facts, *variable);
        variable->saved_at = facts->checkpoints_begun;
    }
    return variable;
}

Dim representative(Facts *facts, Dim symbol)
{
    Dim root = symbol;
    for (const Variable *at = variable_of(facts, root); at->alias; at = variable_of(facts, root))
        root = at->alias;
    while (symbol != root) {
        Variable *at = variable_of(facts, symbol);
        symbol = at->alias;
        at->alias = root;
    }
    return root;
}

static Dim substitute_representative(void *facts, Dim symbol)
{
    return representative(facts, symbol);
}

Pred with_representatives(Facts *facts, Pred pred)
{
    for (int i = 0; i < pred->symbols.count; i++)
        if (variable_of(facts, pred->symbols.items[i])->alias)
            return pred_substitute(pred, substitute_representative, facts);
    return pred;
}

static bool is_from_data(const Facts *facts, Dim symbol)
{
    const Symbol *declared = facts_find_symbol(facts, symbol->name);
    return declared && declared->from_data;
}

int count_data_symbols(const Facts *facts, Dims symbols)
{
    int count = 0;
    for (int i = 0; i < symbols.count; i++)
        count += is_from_data(facts, symbols.items[i]);
    return count;
}

bool relation_applies(const Facts *facts, const Relation *relation, Dims question)
{
    Dims symbols = relation->pred->symbols;
    for (int i = 0; i < symbols.count && relation->waits_for_data; i++)
        if (symbols_find(question, symbols.items[i]) < 0 && is_from_data(facts, symbols.items[i]))
            return false;
    return !relation->superseded;
}

Preds recent_conditions(const Variable *variable)
{
    int skipped = MAX(variable->conditions.count - RECENT, 0);
    return (Preds){skipped ? variable->conditions.items + skipped : variable->conditions.items,
                   variable->conditions.count - skipped};
}

static Range range_of_part(void *facts, Dim dim)
{
    return known_range(facts, dim);
}

Range known_range(Facts *facts, Dim dim)
{
    if (!dim->term_count)
        return dim->range;
    if (dim->kind == NODE_SYMBOL)
        return variable_of(facts, representative(facts, dim))->domain.range;
    Memo *memo = memo_for(facts, &facts->ranges, dim);
    if (memo->version == facts->version)
        return memo->range;
    Range range = range_meet(dim->range, range_from_parts(dim, range_of_part, facts));
    Num scale;
    const Range *bound = facts->bounds.count ? map_get(&facts->bounds, poly_form(dim, &scale)) : NULL;
    if (bound)
        range =
            range_meet(range, range_add(range_mul(*bound, range_of_num(scale)), range_of_num(dim->constant)));
    *memo = (Memo){facts->version, .range = range};
    return range;
}

static void learn_bound(Facts *facts, Pred comparison)
{
    Dim form;
    Range range = pred_bound(comparison, &form);
    if (!form)
        return;
    Range *bound = map_get(&facts->bounds, form);
    if (!bound) {
        bound = NEW(&facts->arena, Range);
        *bound = ANY_VALUE;
        map_put(&facts->arena, &facts->bounds, form, bound);
    }
    CHECKPOINT_SAVE(facts, *bound);
    *bound = range_meet(*bound, range);
}

/* Learns again those relations of a symbol that have become simpler. An equation or an inequality would
 * simplify to true by means of itself, so it is taken up only when one of its symbols has gone. */
static void revisit(Facts *facts, Variable *variable)
{
    bool gone = variable->alias || variable->domain.range.low == variable->domain.range.high;
    int count = variable->relations.count;
    for (int i = MAX(count - RECENT, 0); i < count && !(variable->alias && variable->symbol.from_data); i++) {
        Relation *relation = variable->relations.items[i];
        if (relation->superseded || (!gone && relation->pred->kind != PRED_OR))
            continue;
        CHECKPOINT_SAVE(facts, relation->superseded);
        relation->superseded = true;
        facts->version += gone;
        Pred simpler = rewrite_pred(facts, relation->pred, MODE_QUICK);
        if (simpler == relation->pred ||
            count_data_symbols(facts, simpler->symbols) != count_data_symbols(facts, relation->pred->symbols))
            relation->superseded = false;
        else
            learn(facts, simpler, relation->given);
    }
}

static void learn_condition(Facts *facts, Pred pred)
{
    Dim symbol = pred->symbols.items[0];
    Variable *variable = variable_of(facts, symbol);
    Dim form;
    Range range = pred_bound(pred, &form);
    if (form == symbol)
        variable->domain = domain_within(variable->domain, range);
    else
        learn_bound(facts, pred);
    if (form != symbol || pred->dim->constant.big)
        PUSH(&facts->arena, &variable->conditions, pred);
    Window window;
    if (variable->conditions.count &&
        window_open(&window, symbol, variable->domain, recent_conditions(variable)))
        variable->domain = window_hull(&window);
    facts->has_expansions |= variable->domain.modulus > 1;
    facts->contradictory |= domain_is_empty(variable->domain);
    facts->version++;
    revisit(facts, variable);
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

static bool learn_alias(Facts *facts, Pred pred)
{
    if (!ties_two_symbols(pred))
        return false;
    Variable *a = variable_of(facts, pred->symbols.items[0]);
    Variable *b = variable_of(facts, pred->symbols.items[1]);
    if (!comes_after(a, b) && !comes_after(b, a))
        return false;
    Variable *later = comes_after(a, b) ? a : b;
    later->alias = later == a ? b->symbol.dim : a->symbol.dim;
    facts->version++;
    if (later->symbol.from_data)
        return true;
    Range range = later->domain.range;
    learn(facts, pred_ge(later->alias, dim_wide(facts->pool, range.low)), false);
    if (range.high < UNBOUNDED)
        learn(facts, pred_le(later->alias, dim_wide(facts->pool, range.high)), false);
    Preds conditions = recent_conditions(later);
    for (int i = 0; i < conditions.count; i++)
        learn(facts, conditions.items[i], false);
    revisit(facts, later);
    return true;
}

/* x - b * (x // b) == 0 */
static bool learn_divisibility(Facts *facts, Dim dim)
{
    Dims factors = dim->terms[0].monomial->factors;
    for (int i = 0; i < factors.count; i++) {
        Dim atom = factors.items[i];
        if (atom->kind != NODE_DIV || atom->operands.items[0]->kind != NODE_SYMBOL)
            continue;
        Variable *variable = variable_of(facts, atom->operands.items[0]);
        Dim multiple = dim_mul(atom, atom->operands.items[1]);
        if (variable->definition || variable->quotient || dim != dim_sub(multiple, variable->symbol.dim) ||
            count_data_symbols(facts, dim->symbols) != variable->symbol.from_data)
            continue;
        variable->quotient = atom;
        return true;
    }
    return false;
}

/* Solves the equation for its latest symbol that stands alone with the coefficient 1 or -1. */
static bool learn_definition(Facts *facts, Dim equation)
{
    enum { LONGEST_DEFINITION = 32 };
    Dim dim = rewrite_dim(facts, equation, MODE_EXPANDED);
    Variable *best = NULL;
    Dim definition = NULL;
    for (int i = 0; i < dim->symbols.count && dim->size <= LONGEST_DEFINITION; i++) {
        Variable *variable = variable_of(facts, dim->symbols.items[i]);
        int64_t coefficient;
        Dim rest;
        if (variable->definition || variable->quotient || (best && !comes_after(variable, best)) ||
            !dim_linear_in(dim, variable->symbol.dim, &coefficient, &rest) ||
            (coefficient != 1 && coefficient != -1) ||
            count_data_symbols(facts, equation->symbols) != variable->symbol.from_data)
            continue;
        best = variable;
        definition = dim_mul_int(rest, -coefficient);
    }
    if (best)
        best->definition = definition;
    return best != NULL;
}

static void learn_relation(Facts *facts, Pred pred, bool given)
{
    if (pred->kind == PRED_EQ) {
        if (learn_alias(facts, pred))
            return;
        facts->has_expansions |= learn_divisibility(facts, pred->dim) || learn_definition(facts, pred->dim);
    }
    learn_bound(facts, pred);
    Relation *relation = NEW(&facts->arena, Relation);
    bool has_data = count_data_symbols(facts, pred->symbols) > 0;
    *relation = (Relation){pred, given, has_data && !given, false};
    for (int i = 0; i < pred->symbols.count; i++) {
        Variable *variable = variable_of(facts, pred->symbols.items[i]);
        if (variable->symbol.from_data == has_data)
            PUSH(&facts->arena, &variable->relations, relation);
    }
    facts->version++;
    Dim form;
    if (pred_bound(pred, &form).low > 0 && form->kind == NODE_PRODUCT && !has_data)
        for (int i = 0; i < form->factors.count; i++)
            learn(facts, pred_compare(PRED_NE, form->factors.items[i]), given);
}

static void learn_conjunct(Facts *facts, Pred pred, bool given)
{
    if (pred_is_false(pred)) {
        facts->contradictory = true;
        facts->version++;
    } else if (pred->symbols.count == 1) {
        learn_condition(facts, pred);
    } else {
        learn_relation(facts, pred, given);
    }
}

/* Each part is rewritten under the parts before it. */
static void learn_parts(Facts *facts, Pred pred, bool given, int data_symbols)
{
    if (facts->nesting > MAX_LESSON_DEPTH || facts->contradictory)
        return;
    facts->nesting++;
    pred = rewrite_pred(facts, pred, MODE_QUICK);
    if (pred->kind == PRED_AND) {
        for (int i = 0; i < pred->parts.count; i++)
            learn_parts(facts, pred->parts.items[i], given, data_symbols);
    } else if (pred_is_false(pred) || count_data_symbols(facts, pred->symbols) == data_symbols) {
        learn_conjunct(facts, pred, given);
    }
    facts->nesting--;
}

/* A part that has lost a data-dependent symbol is left out: it would count before anything has checked it. */
void learn(Facts *facts, Pred pred, bool given)
{
    learn_parts(facts, pred, given, count_data_symbols(facts, pred->symbols));
}
