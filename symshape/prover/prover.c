#include "symshape/prover/prover.h"

#include "symshape/prover/dominance.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/rewrite.h"
#include "symshape/prover/search/branch.h"

#include <limits.h>

enum { MAX_PROBLEM_SYMBOLS = 32, MAX_PROBLEM_PREDS = 64, MAX_VISITED_RELATIONS = 192, MAX_CHOICE_SPLITS = 3 };

void prover_init(Prover *prover, DimPool *pool, const Prover *parent)
{
    *prover = (Prover){.pool = pool, .arena = {.env = pool->arena->env}, .version = 1};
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
typedef struct Gathered {
    Dim symbols[MAX_PROBLEM_SYMBOLS];
    Domain domains[MAX_PROBLEM_SYMBOLS];
    Pred preds[MAX_PROBLEM_PREDS];
    Problem problem;
} Gathered;

static void gather_pred(Gathered *gathered, Pred pred)
{
    Problem *problem = &gathered->problem;
    int room = MAX_PROBLEM_SYMBOLS - problem->symbols.count;
    for (int i = 0; i < pred->symbols.count && room >= 0; i++)
        room -= dims_find(problem->symbols, pred->symbols.items[i]) < 0;
    if (room < 0 || problem->preds.count == MAX_PROBLEM_PREDS)
        return;
    for (int i = 0; i < problem->preds.count; i++)
        if (gathered->preds[i] == pred)
            return;
    gathered->preds[problem->preds.count++] = pred;
    for (int i = 0; i < pred->symbols.count; i++)
        if (dims_find(problem->symbols, pred->symbols.items[i]) < 0)
            gathered->symbols[problem->symbols.count++] = pred->symbols.items[i];
}

/* Whether the constraints on a symbol count for the question. */
static bool counts_for(const Variable *variable, Pred question)
{
    return !variable->symbol.from_data || symbols_find(question->symbols, variable->symbol.dim) >= 0;
}

/* The question, and the nearest facts that are connected to it. False if the question alone is too large. */
static bool gather(Prover *prover, Pred question, Gathered *gathered)
{
    Problem *problem = &gathered->problem;
    *problem = (Problem){{gathered->symbols, 0}, gathered->domains, {gathered->preds, 0}};
    gather_pred(gathered, question);
    int visits = MAX_VISITED_RELATIONS;
    for (int i = 0; i < problem->symbols.count && problem->preds.count < MAX_PROBLEM_PREDS; i++) {
        const Variable *variable = variable_of(prover, gathered->symbols[i]);
        Preds conditions = recent_conditions(variable);
        for (int j = 0; j < conditions.count && counts_for(variable, question); j++)
            gather_pred(gathered, conditions.items[j]);
        int recent = MIN(variable->relations.count, MIN(RECENT, visits));
        visits -= recent;
        for (int j = variable->relations.count - recent; j < variable->relations.count; j++) {
            const Relation *relation = variable->relations.items[j];
            if (relation->pred->symbols.count <= MAX_PROBLEM_SYMBOLS &&
                relation_applies(prover, relation, question->symbols))
                gather_pred(gathered, with_representatives(prover, relation->pred));
        }
    }
    dims_sort(gathered->symbols, problem->symbols.count);
    for (int i = 0; i < problem->symbols.count; i++) {
        const Variable *variable = variable_of(prover, gathered->symbols[i]);
        gathered->domains[i] = counts_for(variable, question) ? variable->domain : ANY_SIZE;
    }
    return problem->preds.count > 0;
}

bool refutes_quickly(Prover *prover, Pred pred)
{
    pred = decide_by_intervals(prover, pred);
    if (pred->symbols.count != 1)
        return pred_is_false(pred);
    const Variable *variable = variable_of(prover, pred->symbols.items[0]);
    Preds conditions = recent_conditions(variable);
    Pred all[RECENT + 1] = {pred};
    for (int i = 0; i < conditions.count; i++)
        all[i + 1] = conditions.items[i];
    Domain domain = variable->domain;
    Wide value;
    Problem problem = {pred->symbols, &domain, {all, conditions.count + 1}};
    return problem_solve(&problem, (Budget){.guesses = 8}, &value) == OUTCOME_NONE;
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

static Pred reduce_comparison(void *prover, Pred comparison)
{
    Dim reduced = reduce_by_equations(prover, comparison->dim);
    return reduced == comparison->dim ? comparison : pred_compare(comparison->kind, reduced);
}

static Pred settle_by_weight(void *prover, Pred comparison)
{
    Dim dim = comparison->dim;
    bool refuted = comparison->kind == PRED_GE && dim->terms[0].monomial->kind == NODE_PRODUCT &&
                   outweighs(prover, dim_sub(dim_like(dim, -1), dim));
    return refuted ? pred_bool(dim->pool, false) : comparison;
}

/* The ways through products that isl does not have. */
static bool refutes_by_algebra(Prover *prover, Pred pred)
{
    if (pred_is_false(rewrite_pred(prover, pred, MODE_EXPANDED)))
        return true;
    pred = pred_map(pred->pool, pred, reduce_comparison, prover);
    return refutes_quickly(prover, pred_map(pred->pool, pred, settle_by_weight, prover));
}

static bool refutes_by_search(Prover *prover, Pred pred)
{
    Gathered gathered;
    Wide values[MAX_PROBLEM_SYMBOLS];
    if (!gather(prover, pred, &gathered))
        return false;
    Outcome outcome = problem_solve(&gathered.problem, (Budget){.guesses = QUESTION_BUDGET.guesses}, values);
    if (outcome != OUTCOME_UNKNOWN)
        return outcome == OUTCOME_NONE;
    if (refutes_by_algebra(prover, pred))
        return true;

    int splits = MAX_CHOICE_SPLITS;
    gathered.preds[0] = pred_map(pred->pool, pred, split_product_choices, &splits);
    return problem_branch(&gathered.problem, QUESTION_BUDGET, values) == OUTCOME_NONE;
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
    Pred rewritten = rewrite_pred(prover, pred, MODE_QUICK);
    if (rewritten == pred ? refutes_rewritten(prover, pred) : refutes(prover, rewritten))
        note_refuted(prover, memo);
    return memo->refuted;
}

bool within_limits(Prover *prover, void (*body)(void *argument), void *argument)
{
    Env *env = prover->arena.env;
    int nesting = prover->nesting;
    prover->pool->spent = MAX(prover->pool->spent - ALLOWANCE_PER_REQUEST, 0);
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
