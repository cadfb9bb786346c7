#include "symshape/prover/prover.h"

#include "symshape/expr/conditional.h"
#include "symshape/prover/dominance.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/rewrite.h"
#include "symshape/prover/search/branch.h"
#include "symshape/prover/supposition.h"

#include <limits.h>

enum { MAX_PROBLEM_SYMBOLS = 32, MAX_PROBLEM_PREDS = 64, MAX_VISITED_RELATIONS = 192, MAX_CHOICE_SPLITS = 3 };

void prover_init(Prover *prover, DimPool *pool, const Prover *parent)
{
    *prover = (Prover){.pool = pool, .arena = {.env = pool->arena->env}, .version = 1};
    prover->reserve = &prover->own_reserve;
    prover->parent = parent && parent->parent ? parent->parent : parent;
}

const Symbol *prover_find_symbol(const Prover *prover, const char *name)
{
    const Symbol *symbol =
        map_get_string(prover->parent ? &prover->parent->declared : &prover->declared, name);
    return symbol && symbol->index != INT_MAX ? symbol : NULL; /* its declaration may have been undone */
}

Memo *memo_for(Prover *prover, Map *cache, const void *key)
{
    Memo *memo = map_get(cache, key);
    if (!memo) {
        memo = NEW(&prover->arena, Memo);
        map_put(&prover->arena, cache, key, memo);
    }
    return memo;
}

static void note_refuted(Prover *prover, Memo *memo)
{
    UNDO_SAVE(&prover->undo, memo->refuted);
    memo->refuted = true;
}

/* A problem, with room for its parts. */
typedef struct ProblemStorage {
    Dim symbols[MAX_PROBLEM_SYMBOLS];
    Domain domains[MAX_PROBLEM_SYMBOLS];
    Pred preds[MAX_PROBLEM_PREDS];
    Problem problem;
} ProblemStorage;

static void gather_pred(ProblemStorage *storage, Pred pred)
{
    Problem *problem = &storage->problem;
    int room = MAX_PROBLEM_SYMBOLS - problem->symbols.count;
    for (int i = 0; i < pred->symbols.count && room >= 0; i++)
        room -= dims_find(problem->symbols, pred->symbols.items[i]) < 0;
    if (room < 0 || problem->preds.count == MAX_PROBLEM_PREDS)
        return;
    for (int i = 0; i < problem->preds.count; i++)
        if (storage->preds[i] == pred)
            return;
    storage->preds[problem->preds.count++] = pred;
    for (int i = 0; i < pred->symbols.count; i++)
        if (dims_find(problem->symbols, pred->symbols.items[i]) < 0)
            storage->symbols[problem->symbols.count++] = pred->symbols.items[i];
}

/* The constraints on a data-dependent symbol count only for a question that mentions it. */
static bool counts_for(const SymbolState *state, Pred question)
{
    return !state->symbol.from_data || symbols_find(question->symbols, state->symbol.dim) >= 0;
}

/* Makes a problem of the question and the facts that share symbols with it, breadth first, until there is no
 * room. Leaving a fact out is safe for a refutation. Returns false if the question alone is too large. */
static bool gather(Prover *prover, Pred question, ProblemStorage *storage)
{
    Problem *problem = &storage->problem;
    *problem = (Problem){{storage->symbols, 0}, storage->domains, {storage->preds, 0}};
    gather_pred(storage, question);
    int visits = MAX_VISITED_RELATIONS;
    for (int i = 0; i < problem->symbols.count && problem->preds.count < MAX_PROBLEM_PREDS; i++) {
        const SymbolState *state = symbol_state(prover, storage->symbols[i]);
        Preds conditions = recent_conditions(state);
        for (int j = 0; j < conditions.count && counts_for(state, question); j++)
            gather_pred(storage, conditions.items[j]);
        int recent = MIN(state->relations.count, MIN(RECENT, visits));
        visits -= recent;
        for (int j = state->relations.count - recent; j < state->relations.count; j++) {
            const Relation *relation = state->relations.items[j];
            if (relation->pred->symbols.count <= MAX_PROBLEM_SYMBOLS &&
                relation_applies(prover, relation, question->symbols))
                gather_pred(storage, with_representatives(prover, relation->pred));
        }
    }
    dims_sort(storage->symbols, problem->symbols.count);
    for (int i = 0; i < problem->symbols.count; i++) {
        const SymbolState *state = symbol_state(prover, storage->symbols[i]);
        storage->domains[i] = counts_for(state, question) ? state->domain : ANY_SIZE;
    }
    return problem->preds.count > 0;
}

bool refutes_quickly(Prover *prover, Pred pred)
{
    pred = decide_by_intervals(prover, pred);
    if (pred->symbols.count != 1)
        return pred_is_false(pred);
    const SymbolState *state = symbol_state(prover, pred->symbols.items[0]);
    Preds conditions = recent_conditions(state);
    Pred all[RECENT + 1] = {pred};
    for (int i = 0; i < conditions.count; i++)
        all[i + 1] = conditions.items[i];
    Domain domain = state->domain;
    Wide value;
    Problem problem = {pred->symbols, &domain, {all, conditions.count + 1}};
    return problem_solve(&problem, (Budget){.samples = 8}, &value) == OUTCOME_NONE;
}

/* isl sees a product as one variable, so a min, max or broadcast inside one is taken apart first. */
static Pred split_product_choices(void *splits_left, Pred comparison)
{
    int *left = splits_left;
    if (*left == 0)
        return comparison;
    for (int i = 0; i < comparison->dim->term_count; i++) {
        Dims factors = comparison->dim->terms[i].monomial->factors;
        for (int j = 0; j < factors.count && factors.count > 1; j++) {
            if (is_choice(factors.items[j]) && factors.items[j]->operands.count <= MAX_CHOICE_SPLITS) {
                --*left;
                Pred cases = pred_split_choice(comparison, factors.items[j]);
                return pred_map(cases->pool, cases, split_product_choices, left);
            }
        }
    }
    return comparison;
}

static Dim reduce_dim(void *prover, Dim dim)
{
    return reduce_by_equations(prover, dim);
}

static Pred refute_by_dominance(void *prover, Pred comparison)
{
    Dim dim = comparison->dim;
    bool refuted = comparison->kind == PRED_GE && dim->terms[0].monomial->kind == NODE_PRODUCT &&
                   is_nonnegative_by_dominance(prover, dim_sub(dim_like(dim, -1), dim));
    return refuted ? pred_bool(dim->pool, false) : comparison;
}

/* Reasoning about products, which isl cannot do: expansion, division by known equations, and dominance. */
static bool refutes_by_algebra(Prover *prover, Pred pred)
{
    if (pred_is_false(rewrite_pred(prover, pred, REWRITE_EXPANDED)))
        return true;
    pred = pred_map_dims(pred->pool, pred, reduce_dim, prover);
    return refutes_quickly(prover, pred_map(pred->pool, pred, refute_by_dominance, prover));
}

static bool refutes_in_case(Prover *prover, Pred pred, Pred known)
{
    Supposition supposition;
    supposition_begin(&supposition, prover, known);
    bool refuted = refutes(prover, pred_in_case(pred, known));
    supposition_end(&supposition);
    return refuted;
}

/* Most questions that have no proof are ended by a sampled witness, and never reach the algebra or isl. */
static bool refutes_by_search(Prover *prover, Pred pred)
{
    ProblemStorage storage;
    Wide values[MAX_PROBLEM_SYMBOLS];
    if (!gather(prover, pred, &storage))
        return false;
    Budget budget = quick_budget(prover->reserve);
    Outcome outcome = problem_solve(&storage.problem, (Budget){.samples = budget.samples}, values);
    if (outcome != OUTCOME_UNKNOWN)
        return outcome == OUTCOME_NONE;
    if (refutes_by_algebra(prover, pred))
        return true;
    Pred condition = pred->has_conditional && may_suppose(prover) ? pred_first_condition(pred) : NULL;
    if (condition && refutes_in_case(prover, pred, condition) &&
        refutes_in_case(prover, pred, pred_not(condition)))
        return true;

    int splits = MAX_CHOICE_SPLITS;
    storage.preds[0] = pred_map(pred->pool, pred, split_product_choices, &splits);
    return problem_branch(&storage.problem, budget, values) == OUTCOME_NONE;
}

static bool refutes_rewritten(Prover *prover, Pred pred)
{
    if (pred->kind != PRED_OR || pred->symbols.count == 1)
        return !pred_is_true(pred) && refutes_by_search(prover, pred);
    for (int i = 0; i < pred->parts.count; i++)
        if (!refutes(prover, pred->parts.items[i]))
            return false;
    return true;
}

/* Facts only grow, so what is refuted once stays refuted, unless both are undone. */
bool refutes(Prover *prover, Pred pred)
{
    if (!pred->symbols.count || prover->contradictory)
        return pred_is_false(pred) || prover->contradictory;
    Memo *memo = memo_for(prover, &prover->refuted, pred);
    if (memo->refuted || memo->version == prover->version)
        return memo->refuted;
    memo->version = prover->version; /* so a question that passes a limit is not tried again */
    Pred rewritten = rewrite_pred(prover, pred, REWRITE_QUICK);
    if (rewritten == pred ? refutes_rewritten(prover, pred) : refutes(prover, rewritten))
        note_refuted(prover, memo);
    return memo->refuted;
}

bool within_limits(Prover *prover, void (*body)(void *argument), void *argument)
{
    Env *env = prover->arena.env;
    int nesting = prover->nesting;
    reserve_refill(prover->reserve);
    if (protect(env, body, argument))
        return true;
    prover->nesting = nesting;
    prover->version++;
    if (env->error.status != STATUS_INVALID)
        fail_raise(env);
    return false;
}

typedef struct Assumption {
    Prover *prover;
    Pred pred;
    bool given;
} Assumption;

static void learn_assumption(void *argument)
{
    const Assumption *assumption = argument;
    Prover *prover = assumption->prover;
    learn(prover, assumption->pred, assumption->given);
    note_refuted(prover, memo_for(prover, &prover->refuted, pred_not(assumption->pred)));
}

void prover_assume(Prover *prover, Pred pred, bool given)
{
    within_limits(prover, learn_assumption, &(Assumption){prover, pred, given});
}
