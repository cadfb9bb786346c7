#include "symshape/solved/accepts.h"

#include "symshape/expr/logic.h"
#include "symshape/facts/record.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/simplify.h"
#include "symshape/solved/describe.h"
#include "symshape/solved/solve.h"

#include <stdlib.h>

enum { ROUNDS = 3, FEW_CONSTRAINTS = 32, FEW_SYMBOLS = 16 };

typedef struct Solver {
    Facts *facts;
    Arena *arena;
    PredVec list;
} Solver;

typedef struct Ranked {
    Pred pred;
    int rank[4];
} Ranked;

static int compare_ranked(const void *a, const void *b)
{
    const int *left = ((const Ranked *)a)->rank;
    const int *right = ((const Ranked *)b)->rank;
    for (int i = 0; i < 4; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

/* Fewer symbols first, then by size or by the latest symbol. What has a divisor that may be 0 goes last and
 * keeps its order, so it stays behind its guards. */
static void sort_list(Solver *solver, bool by_symbol)
{
    PredVec *list = &solver->list;
    Ranked *ranked = NEW_ARRAY(solver->arena, Ranked, list->count);
    for (int i = 0; i < list->count; i++) {
        Pred pred = list->items[i];
        int latest = 0;
        for (int j = 0; j < pred->symbols.count; j++)
            latest = MAX(latest, variable_of(&solver->facts->prover, pred->symbols.items[j])->symbol.index);
        ranked[i] = (Ranked){pred, {0, pred->symbols.count, by_symbol ? latest : pred->size, i}};
        if (pred->divisor_depth)
            ranked[i] = (Ranked){pred, {1, 0, 0, i}};
    }
    qsort(ranked, (size_t)list->count, sizeof *ranked, compare_ranked);
    for (int i = 0; i < list->count; i++)
        list->items[i] = ranked[i].pred;
}

static void add_conjuncts(Arena *arena, PredVec *list, Pred pred)
{
    Preds parts = pred_conjuncts(&pred);
    for (int i = 0; i < parts.count; i++)
        PUSH(arena, list, parts.items[i]);
}

/* Returns whether anything changed. */
static bool simplify_in_turn(Solver *solver)
{
    sort_list(solver, false);
    Draft draft;
    Facts *earlier = draft_begin(&draft, solver->facts);
    PredVec result = {0};
    bool changed = false;
    for (int i = 0; i < solver->list.count; i++) {
        Pred simpler = prover_simplify_pred(&earlier->prover, solver->list.items[i]);
        changed |= simpler != solver->list.items[i];
        add_conjuncts(solver->arena, &result, simpler);
        facts_suppose(earlier, simpler);
    }
    draft_end(&draft);
    solver->list = result;
    return changed;
}

/* Predicates of the form `guard or condition`, where the condition is about one symbol. */
typedef struct Bundle {
    Pred guard;
    Dim symbol;
    PredVec conditions;
    PredVec originals;
} Bundle;

/* The parts of an OR that are about its last part's symbol are the condition. False if there is none. */
static bool split_guard(Pred pred, Pred *guard, Pred *condition)
{
    *guard = pred_bool(pred->pool, false);
    *condition = pred;
    if (pred->symbols.count <= 1 || pred->kind != PRED_OR)
        return pred->symbols.count == 1 && !pred->divisor_depth;
    Dims symbols = pred->parts.items[pred->parts.count - 1]->symbols;
    *condition = *guard;
    for (int i = 0; i < pred->parts.count && symbols.count == 1; i++) {
        Pred part = pred->parts.items[i];
        Pred *side =
            part->symbols.count == 1 && part->symbols.items[0] == symbols.items[0] ? condition : guard;
        *side = pred_or(*side, part);
    }
    return (*condition)->symbols.count == 1 && !pred->divisor_depth;
}

static void describe_bundle(Solver *solver, const Bundle *bundle, PredVec *result)
{
    Preds conditions = {bundle->conditions.items, bundle->conditions.count};
    Pred described = describe_values(solver->arena, bundle->symbol, conditions);
    if (described)
        add_conjuncts(solver->arena, result, pred_or(bundle->guard, described));
    for (int i = 0; i < bundle->originals.count && !described; i++)
        PUSH(solver->arena, result, bundle->originals.items[i]);
}

static void describe_symbols(Solver *solver)
{
    Arena *arena = solver->arena;
    Map by_guard = {0};
    VEC(Bundle *) bundles = {0};
    PredVec result = {0};
    for (int i = 0; i < solver->list.count; i++) {
        Pred pred = solver->list.items[i];
        Pred guard;
        Pred condition;
        if (!split_guard(pred, &guard, &condition)) {
            PUSH(arena, &result, pred);
            continue;
        }
        Dim symbol = condition->symbols.items[0];
        Pred key = intern_junction(pred->pool, PRED_OR, PREDS(guard, intern_comparison(PRED_GE, symbol)));
        Bundle *bundle = map_get(&by_guard, key);
        if (!bundle) {
            bundle = COPY_ARRAY(arena, Bundle, (&(Bundle){.guard = guard, .symbol = symbol}), 1);
            map_put(arena, &by_guard, key, bundle);
            PUSH(arena, &bundles, bundle);
        }
        add_conjuncts(arena, &bundle->conditions, condition);
        PUSH(arena, &bundle->originals, pred);
    }
    for (int i = 0; i < bundles.count; i++)
        describe_bundle(solver, bundles.items[i], &result);
    solver->list = result;
}

/* Simplifies each predicate under all the others, the largest first. */
static void simplify_by_the_rest(Solver *solver)
{
    sort_list(solver, false);
    PredVec *list = &solver->list;
    for (int i = list->count - 1; i >= 0 && list->count <= FEW_CONSTRAINTS; i--) {
        Pred pred = list->items[i];
        Draft draft;
        Facts *rest = draft_begin(&draft, solver->facts);
        for (int j = 0; j < list->count; j++)
            if (j < i || (j > i && !list->items[j]->divisor_depth))
                facts_suppose(rest, list->items[j]);
        Pred simpler = prover_simplify_pred(&rest->prover, pred);
        draft_end(&draft);
        if (pred_is_true(simpler) || (simpler->size < pred->size && pred->symbols.count > 1))
            list->items[i] = simpler;
    }
    PredVec result = {0};
    for (int i = 0; i < list->count; i++)
        add_conjuncts(solver->arena, &result, list->items[i]);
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
    return pred->symbols.count < 2 || ties_two_symbols(pred);
}

/* States outright what relations only imply: that a symbol has one value, as in a*b == 1, or that two are
 * equal. The relations then often follow from these, and drop out. */
static void add_implied_equations(Solver *solver)
{
    PredVec *list = &solver->list;
    bool all_plain = true;
    for (int i = 0; i < list->count; i++)
        all_plain &= is_plain(list->items[i]);
    SymbolSizes example;
    if (all_plain || list->count > FEW_CONSTRAINTS ||
        !facts_example(solver->facts, solver->arena, (SymbolSizes){0}, &example) ||
        example.count > FEW_SYMBOLS)
        return;
    Draft draft;
    Facts *all = draft_begin(&draft, solver->facts);
    for (int i = 0; i < list->count; i++)
        facts_suppose(all, list->items[i]);
    for (int i = 0; i < example.count; i++)
        add_conjuncts(solver->arena, list, implied_equation(all, example.items, i));
    draft_end(&draft);
}

/* An AND merges comparisons of the same terms: a >= b and a != b is a > b. */
static void merge_comparisons(Solver *solver)
{
    if (solver->list.count > FEW_CONSTRAINTS)
        return;
    Pred all =
        pred_join(solver->facts->prover.pool, PRED_AND, (Preds){solver->list.items, solver->list.count});
    solver->list.count = 0;
    add_conjuncts(solver->arena, &solver->list, all);
}

static void solve(void *argument)
{
    Solver *solver = argument;
    add_implied_equations(solver);
    bool changed = true;
    for (int round = 0; round < ROUNDS && changed; round++) {
        changed = simplify_in_turn(solver);
        describe_symbols(solver);
    }
    merge_comparisons(solver);
    simplify_by_the_rest(solver);
    describe_symbols(solver);
}

Preds facts_accepts(Facts *facts, Arena *arena)
{
    Solver solver = {facts, arena, {0}};
    for (int i = 0; i < facts->record.count; i++)
        if (constrains_inputs(facts, facts->record.items[i]))
            PUSH(arena, &solver.list, facts->record.items[i]->pred);
    within_limits(&facts->prover, solve, &solver); /* the list is exact after every step */
    sort_list(&solver, true);
    return (Preds){solver.list.items, solver.list.count};
}
