/* The prover. Every question is put as "can this hold?", and goes through the tiers until one answers:
 * the cache; rewriting and ranges; trying values; and isl with the facts that are connected to it. */
#include "symshape/prover/knowledge.h"

enum { MAX_PROBLEM_SYMBOLS = 32, MAX_PROBLEM_PREDS = 64, MAX_VISITED_RELATIONS = 192, MAX_CHOICE_SPLITS = 3 };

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
static bool gather(Facts *facts, Pred question, Gathered *gathered)
{
    Problem *problem = &gathered->problem;
    *problem = (Problem){{gathered->symbols, 0}, gathered->domains, {gathered->preds, 0}};
    gather_pred(gathered, question);
    int visits = MAX_VISITED_RELATIONS;
    for (int i = 0; i < problem->symbols.count && problem->preds.count < MAX_PROBLEM_PREDS; i++) {
        const Variable *variable = variable_of(facts, gathered->symbols[i]);
        Preds conditions = recent_conditions(variable);
        for (int j = 0; j < conditions.count && counts_for(variable, question); j++)
            gather_pred(gathered, conditions.items[j]);
        int recent = MIN(variable->relations.count, MIN(RECENT, visits));
        visits -= recent;
        for (int j = variable->relations.count - recent; j < variable->relations.count; j++) {
            const Relation *relation = variable->relations.items[j];
            if (relation->pred->symbols.count <= MAX_PROBLEM_SYMBOLS &&
                relation_applies(facts, relation, question->symbols))
                gather_pred(gathered, with_representatives(facts, relation->pred));
        }
    }
    dims_sort(gathered->symbols, problem->symbols.count);
    for (int i = 0; i < problem->symbols.count; i++) {
        const Variable *variable = variable_of(facts, gathered->symbols[i]);
        gathered->domains[i] = counts_for(variable, question) ? variable->domain : ANY_SIZE;
    }
    return problem->preds.count > 0;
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

static Pred reduce_comparison(void *facts, Pred comparison)
{
    Dim reduced = reduce_by_equations(facts, comparison->dim);
    return reduced == comparison->dim ? comparison : pred_compare(comparison->kind, reduced);
}

static Pred settle_by_weight(void *facts, Pred comparison)
{
    Dim dim = comparison->dim;
    bool refuted = comparison->kind == PRED_GE && dim->terms[0].monomial->kind == NODE_PRODUCT &&
                   outweighs(facts, dim_sub(dim_like(dim, -1), dim));
    return refuted ? pred_bool(dim->pool, false) : comparison;
}

/* The ways through products that isl does not have. */
static bool refutes_by_algebra(Facts *facts, Pred pred)
{
    if (pred_is_false(rewrite_pred(facts, pred, MODE_EXPANDED)))
        return true;
    pred = pred_map(pred->pool, pred, reduce_comparison, facts);
    return refutes_quickly(facts, pred_map(pred->pool, pred, settle_by_weight, facts));
}

static bool refutes_by_search(Facts *facts, Pred pred)
{
    Gathered gathered;
    Wide values[MAX_PROBLEM_SYMBOLS];
    if (!gather(facts, pred, &gathered))
        return false;
    Outcome outcome = problem_solve(&gathered.problem, (Budget){.guesses = QUESTION_BUDGET.guesses}, values);
    if (outcome != OUTCOME_UNKNOWN)
        return outcome == OUTCOME_NONE;
    if (refutes_by_algebra(facts, pred))
        return true;

    int splits = MAX_CHOICE_SPLITS;
    gathered.preds[0] = pred_map(pred->pool, pred, split_product_choices, &splits);
    return problem_branch(&gathered.problem, QUESTION_BUDGET, values) == OUTCOME_NONE;
}

static bool refutes_rewritten(Facts *facts, Pred pred)
{
    if (pred->kind != PRED_OR || pred->symbols.count == 1)
        return !pred_is_true(pred) && refutes_by_search(facts, pred);
    for (int i = 0; i < pred->parts.count; i++)
        if (!refutes(facts, pred->parts.items[i]))
            return false;
    return true;
}

/* Facts only grow, so what is refuted once stays refuted, unless a checkpoint takes both back. */
bool refutes(Facts *facts, Pred pred)
{
    if (!pred->symbols.count || facts->contradictory)
        return pred_is_false(pred) || facts->contradictory;
    Memo *memo = memo_for(facts, &facts->refuted, pred);
    if (memo->refuted || memo->version == facts->version)
        return memo->refuted;
    memo->version = facts->version; /* so a question that passes a limit is not tried again */
    Pred rewritten = rewrite_pred(facts, pred, MODE_QUICK);
    if (rewritten == pred ? refutes_rewritten(facts, pred) : refutes(facts, rewritten))
        note_refuted(facts, memo);
    return memo->refuted;
}

bool within_limits(Facts *facts, void (*body)(void *argument), void *argument)
{
    Env *env = facts->arena.env;
    int nesting = facts->nesting;
    facts->pool->spent = MAX(facts->pool->spent - ALLOWANCE_PER_REQUEST, 0);
    if (protect(env, body, argument))
        return true;
    facts->nesting = nesting;
    facts->version++;
    if (env->error.status != STATUS_INVALID)
        fail_raise(env);
    return false;
}

typedef struct Question {
    Facts *facts;
    Pred pred;
    bool may_be_false;
    Truth truth;
} Question;

static void answer(void *argument)
{
    Question *question = argument;
    if (refutes(question->facts, pred_not(question->pred)))
        question->truth = TRUTH_TRUE;
    else if (question->may_be_false && refutes(question->facts, question->pred))
        question->truth = TRUTH_FALSE;
}

static Truth ask(Facts *facts, Pred pred, bool may_be_false)
{
    if (!pred->symbols.count)
        return pred_is_true(pred) ? TRUTH_TRUE : TRUTH_FALSE;
    Question question = {facts, pred, may_be_false, TRUTH_UNKNOWN};
    within_limits(facts, answer, &question);
    return question.truth;
}

Truth facts_decide(Facts *facts, Pred pred)
{
    return ask(facts, pred, true);
}

bool facts_prove(Facts *facts, Pred pred)
{
    return ask(facts, pred, false) == TRUTH_TRUE;
}
