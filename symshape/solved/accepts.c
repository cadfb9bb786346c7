#include "symshape/solved/accepts.h"

#include "symshape/expr/logic.h"
#include "symshape/facts/record.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/simplify.h"
#include "symshape/solved/describe.h"
#include "symshape/solved/products.h"
#include "symshape/solved/solve.h"

#include <stdlib.h>

enum { ROUNDS = 3, FEW_CONSTRAINTS = 32, FEW_SYMBOLS = 16 };

typedef struct SolvedForm {
    Facts *facts;
    Arena *arena;
    PredVec list;
} SolvedForm;

typedef struct SortedPred {
    Pred pred;
    int key[4];
} SortedPred;

static int compare_keys(const void *a, const void *b)
{
    const int *left = ((const SortedPred *)a)->key;
    const int *right = ((const SortedPred *)b)->key;
    for (int i = 0; i < 4; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

/* Fewer symbols first, then by size or by the latest symbol. Predicates with a divisor that may be 0 go last
 * and keep their order, so that each stays after those that rule out a divisor of 0. */
static void sort_list(SolvedForm *form, bool by_symbol)
{
    PredVec *list = &form->list;
    SortedPred *sorted = NEW_ARRAY(form->arena, SortedPred, list->count);
    for (int i = 0; i < list->count; i++) {
        Pred pred = list->items[i];
        int latest = 0;
        for (int j = 0; j < pred->symbols.count; j++)
            latest = MAX(latest, symbol_state(&form->facts->prover, pred->symbols.items[j])->symbol.index);
        sorted[i] = (SortedPred){pred, {0, pred->symbols.count, by_symbol ? latest : pred->size, i}};
        if (pred->divisor_depth)
            sorted[i] = (SortedPred){pred, {1, 0, 0, i}};
    }
    qsort(sorted, (size_t)list->count, sizeof *sorted, compare_keys);
    for (int i = 0; i < list->count; i++)
        list->items[i] = sorted[i].pred;
}

static void add_conjuncts(Arena *arena, PredVec *list, Pred pred)
{
    Preds parts = pred_conjuncts(&pred);
    for (int i = 0; i < parts.count; i++)
        PUSH(arena, list, parts.items[i]);
}

/* Simplifies each predicate under the simpler ones. Returns whether anything changed. */
static bool simplify_in_turn(SolvedForm *form)
{
    sort_list(form, false);
    ScratchFacts scratch;
    Facts *earlier = scratch_facts_begin(&scratch, form->facts);
    PredVec result = {0};
    bool changed = false;
    for (int i = 0; i < form->list.count; i++) {
        Pred simpler = prover_simplify_pred(&earlier->prover, form->list.items[i]);
        PredVec clauses = {0};
        split_products(earlier, form->arena, simpler, &clauses);
        for (int k = 0; k < clauses.count; k++) {
            changed |= clauses.items[k] != form->list.items[i];
            add_conjuncts(form->arena, &result, clauses.items[k]);
            facts_suppose(earlier, clauses.items[k]);
        }
    }
    scratch_facts_end(&scratch);
    form->list = result;
    return changed;
}

/* The predicates `exemption or condition` that have the same exemption, and whose conditions are about the
 * same single symbol. `n == 0 or h >= 4` and `n == 0 or h % 2 == 0` are one family, whose conditions are
 * described together. A plain condition has the exemption "false". */
typedef struct ClauseFamily {
    Pred exemption;
    Dim symbol;
    PredVec conditions;
    PredVec originals;
} ClauseFamily;

/* The condition of an OR consists of the parts that are about the symbol of its last part, and the exemption
 * of the other parts. Returns false if there is no such condition. */
static bool split_exemption(Pred pred, Pred *exemption, Pred *condition)
{
    *exemption = pred_bool(pred->pool, false);
    *condition = pred;
    if (pred->symbols.count <= 1 || pred->kind != PRED_OR)
        return pred->symbols.count == 1 && !pred->divisor_depth;
    Dims symbols = pred->parts.items[pred->parts.count - 1]->symbols;
    *condition = *exemption;
    for (int i = 0; i < pred->parts.count && symbols.count == 1; i++) {
        Pred part = pred->parts.items[i];
        Pred *side =
            part->symbols.count == 1 && part->symbols.items[0] == symbols.items[0] ? condition : exemption;
        *side = pred_or(*side, part);
    }
    return (*condition)->symbols.count == 1 && !pred->divisor_depth;
}

static void describe_family(SolvedForm *form, const ClauseFamily *family, PredVec *result)
{
    Preds conditions = {family->conditions.items, family->conditions.count};
    Pred described = describe_values(form->arena, family->symbol, conditions);
    if (described)
        add_conjuncts(form->arena, result, pred_or(family->exemption, described));
    for (int i = 0; i < family->originals.count && !described; i++)
        PUSH(form->arena, result, family->originals.items[i]);
}

static void describe_symbols(SolvedForm *form)
{
    Arena *arena = form->arena;
    Map by_exemption = {0};
    VEC(ClauseFamily *) families = {0};
    PredVec result = {0};
    for (int i = 0; i < form->list.count; i++) {
        Pred pred = form->list.items[i];
        Pred exemption;
        Pred condition;
        if (!split_exemption(pred, &exemption, &condition)) {
            PUSH(arena, &result, pred);
            continue;
        }
        Dim symbol = condition->symbols.items[0];
        Pred key = intern_junction(pred->pool, PRED_OR, PREDS(exemption, intern_comparison(PRED_GE, symbol)));
        ClauseFamily *family = map_get(&by_exemption, key);
        if (!family) {
            family = COPY_ARRAY(arena, ClauseFamily,
                                (&(ClauseFamily){.exemption = exemption, .symbol = symbol}), 1);
            map_put(arena, &by_exemption, key, family);
            PUSH(arena, &families, family);
        }
        add_conjuncts(arena, &family->conditions, condition);
        PUSH(arena, &family->originals, pred);
    }
    for (int i = 0; i < families.count; i++)
        describe_family(form, families.items[i], &result);
    form->list = result;
}

static bool has_product(Pred pred)
{
    for (int i = 0; i < pred->parts.count; i++)
        if (has_product(pred->parts.items[i]))
            return true;
    return pred->dim && pred->symbols.count > 1 && pred->dim->terms[0].monomial->kind == NODE_PRODUCT;
}

/* A reader would not see that (h // 16)*(w // 16) == 49 says h >= 16, so that bound stays. */
static bool may_simplify(Pred other, Pred pred)
{
    return pred->symbols.count > 1 || pred->kind == PRED_OR || !has_product(other);
}

/* A comparison in one symbol keeps the form that `describe_values` gave it, but an OR may lose parts. */
static bool is_improvement(Pred simpler, Pred pred)
{
    return pred_is_true(simpler) ||
           (simpler->size < pred->size &&
            (pred->symbols.count > 1 || (pred->kind == PRED_OR && simpler->parts.count < pred->parts.count)));
}

/* Simplifies each predicate under all the others, the largest first. */
static void simplify_by_the_rest(SolvedForm *form)
{
    sort_list(form, false);
    PredVec *list = &form->list;
    for (int i = list->count - 1; i >= 0 && list->count <= FEW_CONSTRAINTS; i--) {
        Pred pred = list->items[i];
        ScratchFacts scratch;
        Facts *rest = scratch_facts_begin(&scratch, form->facts);
        for (int j = 0; j < list->count; j++)
            if ((j < i || (j > i && !list->items[j]->divisor_depth)) && may_simplify(list->items[j], pred))
                facts_suppose(rest, list->items[j]);
        Pred simpler = prover_simplify_pred(&rest->prover, pred);
        scratch_facts_end(&scratch);
        if (is_improvement(simpler, pred))
            list->items[i] = simpler;
    }
    PredVec result = {0};
    for (int i = 0; i < list->count; i++)
        add_conjuncts(form->arena, &result, list->items[i]);
    *list = result;
}

/* The equation of a symbol with its value in an example, or else with an earlier symbol, if the facts prove
 * one. Else true. */
static Pred implied_equation(Facts *facts, const SymbolSize *example, int index)
{
    SymbolSize size = example[index];
    if (facts_prove(facts, pred_is(size.symbol, size.value)))
        return pred_is(size.symbol, size.value);
    for (int i = 0; i < index; i++)
        if (example[i].value == size.value && facts_equal(facts, example[i].symbol, size.symbol))
            return pred_eq(example[i].symbol, size.symbol);
    return pred_bool(facts->prover.pool, true);
}

static bool is_plain(Pred pred)
{
    return pred->symbols.count < 2 || equates_two_symbols(pred);
}

/* States outright what relations only imply: that a symbol has one value, as in a*b == 1, or that two are
 * equal. The relations then often follow from these, and drop out. */
static void add_implied_equations(SolvedForm *form)
{
    PredVec *list = &form->list;
    bool all_plain = true;
    for (int i = 0; i < list->count; i++)
        all_plain &= is_plain(list->items[i]);
    SymbolSizes example;
    if (all_plain || list->count > FEW_CONSTRAINTS ||
        !facts_example(form->facts, form->arena, (SymbolSizes){0}, &example) || example.count > FEW_SYMBOLS)
        return;
    ScratchFacts scratch;
    Facts *all = scratch_facts_begin(&scratch, form->facts);
    for (int i = 0; i < list->count; i++)
        facts_suppose(all, list->items[i]);
    for (int i = 0; i < example.count; i++)
        add_conjuncts(form->arena, list, implied_equation(all, example.items, i));
    scratch_facts_end(&scratch);
}

/* An AND merges comparisons of the same terms: a >= b and a != b is a > b. */
static void merge_comparisons(SolvedForm *form)
{
    if (form->list.count > FEW_CONSTRAINTS)
        return;
    Pred all = pred_join(form->facts->prover.pool, PRED_AND, (Preds){form->list.items, form->list.count});
    form->list.count = 0;
    add_conjuncts(form->arena, &form->list, all);
}

static void solve(void *argument)
{
    SolvedForm *form = argument;
    add_implied_equations(form);
    bool changed = true;
    for (int round = 0; round < ROUNDS && changed; round++) {
        changed = simplify_in_turn(form);
        describe_symbols(form);
    }
    merge_comparisons(form);
    simplify_by_the_rest(form);
    describe_symbols(form);
}

Preds facts_accepts(Facts *facts, Arena *arena)
{
    SolvedForm form = {facts, arena, {0}};
    for (int i = 0; i < facts->record.count; i++)
        if (constrains_inputs(facts, facts->record.items[i]))
            PUSH(arena, &form.list, facts->record.items[i]->pred);
    within_limits(&facts->prover, solve, &form); /* the list is exact wherever this stops */
    sort_list(&form, true);
    return (Preds){form.list.items, form.list.count};
}

Pred pred_without_case(Pred pred, Pred unwanted)
{
    bool has_it = false;
    for (int i = 0; pred->kind == PRED_OR && i < pred->parts.count; i++)
        has_it |= pred->parts.items[i] == unwanted;
    Pred rest = has_it ? pred_bool(pred->pool, false) : pred;
    for (int i = 0; has_it && i < pred->parts.count; i++)
        rest = pred->parts.items[i] == unwanted ? rest : pred_or(rest, pred->parts.items[i]);
    return rest;
}
