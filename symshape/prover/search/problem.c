/* The cheap ways to solve a problem: try every value where there are few, and guess where there are many.
 * Most questions that the facts leave open are settled by a guess, and never reach isl. */
#include "symshape/prover/search/problem.h"

#include "symshape/expr/point.h"
#include "symshape/expr/residue.h"
#include "symshape/prover/search/branch.h"
#include "symshape/prover/search/periodic.h"
#include "symshape/prover/search/repair.h"

#include <string.h>

enum { SMALL_BOX = 512, LARGE_BOX = 20000, REPAIRS = 3 };

bool problem_holds(const Problem *problem, Wide *values)
{
    for (int i = 0; i < problem->symbols.count; i++)
        if (domain_is_empty(domain_within(problem->domains[i], (Range){values[i], values[i]})))
            return false;
    Assignment assignment = {problem->symbols, values};
    Point point = point_of(&assignment);
    return all_hold(&point, problem->preds) && !point.overflowed;
}

static Outcome try_window(const Problem *problem, Wide *values)
{
    Window window;
    if (problem->symbols.count != 1 ||
        !window_open(&window, problem->symbols.items[0], problem->domains[0], problem->preds))
        return OUTCOME_UNKNOWN;
    bool overflowed = false;
    for (int i = 0; i < window.count && !overflowed; i++) {
        values[0] = window_value(&window, i);
        if (window_holds(&window, i, &overflowed) && !overflowed)
            return OUTCOME_FOUND;
    }
    return overflowed ? OUTCOME_UNKNOWN : OUTCOME_NONE;
}

static bool is_within(Domain domain, Wide steps)
{
    return domain.range.high < UNBOUNDED && domain.range.low + (steps * domain.modulus) >= domain.range.high;
}

/* The number of points where each symbol has at most `steps` + 1 values, or more than `limit`. */
static Wide box_size(const Problem *problem, int steps, int limit)
{
    Wide points = 1;
    for (int i = 0; i < problem->symbols.count && points <= limit; i++) {
        Domain domain = problem->domains[i];
        points *=
            1 + (is_within(domain, steps) ? (domain.range.high - domain.range.low) / domain.modulus : steps);
    }
    return points;
}

/* Tries every point if there are at most `limit`. Else, if `in_part`, it tries a corner of that size. */
static Outcome try_box(const Problem *problem, int limit, bool in_part, Wide *values)
{
    limit = MIN(limit, MOST_EVALUATED / largest_size(problem->preds));
    int steps = limit;
    while (in_part && steps > 0 && box_size(problem, steps, limit) > limit)
        steps = steps * 7 / 8;
    Wide points = box_size(problem, steps, limit);
    bool whole = true;
    for (int i = 0; i < problem->symbols.count; i++) {
        values[i] = problem->domains[i].range.low;
        whole &= is_within(problem->domains[i], steps);
    }
    if (points > limit)
        return OUTCOME_UNKNOWN;
    Assignment assignment = {problem->symbols, values};
    Point point = point_of(&assignment);
    for (; points > 0 && !point.overflowed; points--) {
        if (all_hold(&point, problem->preds) && !point.overflowed)
            return OUTCOME_FOUND;
        for (int i = 0; i < problem->symbols.count; i++) {
            Domain domain = problem->domains[i];
            values[i] += domain.modulus;
            if (values[i] <= MIN(domain.range.high, domain.range.low + (steps * domain.modulus)))
                break;
            values[i] = domain.range.low;
        }
    }
    return whole && !point.overflowed ? OUTCOME_NONE : OUTCOME_UNKNOWN;
}

static bool hold_a_product(Preds preds)
{
    for (int i = 0; i < preds.count; i++) {
        Pred pred = preds.items[i];
        if (pred->dim ? pred->dim->terms[0].monomial->kind == NODE_PRODUCT : hold_a_product(pred->parts))
            return true;
    }
    return false;
}

/* The predicates that repeat in each symbol, by themselves, over one period. */
static Problem one_period(const Problem *problem, Arena *arena)
{
    PredVec preds = {0};
    SymbolUnion held = {0};
    int period = 1;
    for (int i = 0; i < problem->preds.count; i++) {
        Pred pred = problem->preds.items[i];
        int shared = common_period(period, pred_residue_period(pred));
        if (!shared)
            continue;
        period = shared;
        PUSH(arena, &preds, pred);
        symbols_add(arena, &held, pred->symbols);
    }
    Dims symbols = symbols_finish(arena, &held);
    Domain *domains = NEW_ARRAY(arena, Domain, symbols.count);
    for (int i = 0; i < symbols.count; i++) {
        Domain domain = problem->domains[symbols_find(problem->symbols, symbols.items[i])];
        Wide steps = period / wide_gcd(period, domain.modulus);
        domains[i] = domain_within(domain, (Range){0, domain.range.low + ((steps - 1) * domain.modulus)});
    }
    return (Problem){symbols, domains, {preds.items, preds.count}};
}

/* Only where there are products: isl decides other remainders, and a window those of one symbol. */
static bool residues_refute(const Problem *problem, int limit, Wide *values)
{
    if (problem->symbols.count < 2 || !hold_a_product(problem->preds))
        return false;
    Scratch scratch;
    Problem periodic =
        one_period(problem, scratch_begin(problem->symbols.items[0]->pool->arena->env, &scratch));
    bool refuted = try_box(&periodic, limit, false, values) == OUTCOME_NONE;
    scratch_end(&scratch);
    return refuted;
}

/* First all symbols alike, at sizes where things tend to change or to divide; then each by itself. */
static Wide guess(Domain domain, int attempt, int symbol)
{
    static const int alike[] = {0, 1, 2, 3, 7, 64, 20160};
    static const int scales[] = {2, 3, 4, 8, 16, 64, 256, 8192};
    uint64_t noise = frozen_mix(frozen_mix(0, (uint64_t)attempt), (uint64_t)symbol);
    Wide target =
        attempt < COUNT(alike)
            ? alike[attempt]
            : domain.range.low + (Wide)((noise >> 8) % scales[noise % COUNT(scales)] * domain.modulus);
    return target >= domain.range.high ? domain.range.high
                                       : domain_within(domain, (Range){target, UNBOUNDED}).range.low;
}

static bool try_guesses(const Problem *problem, int guesses, Wide *values)
{
    Assignment assignment = {problem->symbols, values};
    for (int attempt = 0; attempt < guesses; attempt++) {
        for (int i = 0; i < problem->symbols.count; i++)
            values[i] = guess(problem->domains[i], attempt, i);
        Point point = point_of(&assignment);
        if (all_hold(&point, problem->preds) && !point.overflowed)
            return true;
    }
    return false;
}

Outcome problem_solve(const Problem *problem, Budget budget, Wide *values)
{
    for (int i = 0; i < problem->symbols.count; i++)
        if (domain_is_empty(problem->domains[i]))
            return OUTCOME_NONE;
    if (try_guesses(problem, budget.guesses, values))
        return OUTCOME_FOUND;
    Outcome outcome = try_window(problem, values);
    if (outcome == OUTCOME_UNKNOWN)
        outcome = try_box(problem, SMALL_BOX, false, values);
    for (int turn = 0; turn < REPAIRS && outcome == OUTCOME_UNKNOWN; turn++)
        if (problem_repair(problem, turn, values))
            outcome = OUTCOME_FOUND;
    if (outcome == OUTCOME_UNKNOWN &&
        residues_refute(problem, budget.persists ? LARGE_BOX : SMALL_BOX, values))
        outcome = OUTCOME_NONE;
    if (outcome == OUTCOME_UNKNOWN)
        outcome = problem_branch(problem, budget, values);
    return outcome == OUTCOME_UNKNOWN && budget.persists ? try_box(problem, LARGE_BOX, true, values)
                                                         : outcome;
}

/* Looks in ever longer stretches from the end of the domain, and then halves the stretch that has a point. */
void problem_push(const Problem *problem, int symbol, int direction, Wide *values)
{
    Scratch scratch;
    Arena *arena = scratch_begin(problem->symbols.items[0]->pool->arena->env, &scratch);
    int count = problem->symbols.count;
    Problem narrowed = {problem->symbols, COPY_ARRAY(arena, Domain, problem->domains, count), problem->preds};
    Wide *trial = NEW_ARRAY(arena, Wide, count);
    Domain whole = problem->domains[symbol];
    Wide edge = direction < 0 ? whole.range.low : whole.range.high; /* nothing lies beyond it */
    for (Wide reach = 0; edge != values[symbol]; reach = MIN((2 * reach) + 1, UNBOUNDED)) {
        Wide stretch = MIN(reach, (direction * (edge - values[symbol]) - 1) / 2);
        Range range = direction < 0 ? (Range){edge, edge + stretch} : (Range){edge - stretch, edge};
        narrowed.domains[symbol] = domain_within(whole, range);
        if (problem_solve(&narrowed, QUESTION_BUDGET, trial) == OUTCOME_FOUND)
            memcpy(values, trial, (size_t)count * sizeof *values);
        else
            edge -= direction * (stretch + 1);
    }
    scratch_end(&scratch);
}
