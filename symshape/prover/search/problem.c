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
        if (domain_is_empty(domain_within(problem->domains[i], (Interval){values[i], values[i]})))
            return false;
    Assignment assignment = {problem->symbols, values};
    Point point = point_of(&assignment);
    return all_hold(&point, problem->preds) && !point.overflowed;
}

static Outcome try_prefix(const Problem *problem, Wide *values)
{
    PeriodicPrefix prefix;
    if (problem->symbols.count != 1 ||
        !prefix_find(&prefix, problem->symbols.items[0], problem->domains[0], problem->preds))
        return OUTCOME_UNKNOWN;
    bool overflowed = false;
    for (int i = 0; i < prefix.count && !overflowed; i++) {
        values[0] = prefix_value(&prefix, i);
        if (prefix_holds(&prefix, i, &overflowed) && !overflowed)
            return OUTCOME_FOUND;
    }
    return overflowed ? OUTCOME_UNKNOWN : OUTCOME_NONE;
}

static bool ends_within(Domain domain, Wide strides)
{
    return domain.interval.high < UNBOUNDED &&
           domain.interval.low + (strides * domain.modulus) >= domain.interval.high;
}

/* The number of points where each symbol has at most `strides` + 1 values, or more than `limit`. */
static Wide box_size(const Problem *problem, int strides, int limit)
{
    Wide points = 1;
    for (int i = 0; i < problem->symbols.count && points <= limit; i++) {
        Domain domain = problem->domains[i];
        points *=
            1 + (ends_within(domain, strides) ? (domain.interval.high - domain.interval.low) / domain.modulus
                                              : strides);
    }
    return points;
}

/* Enumerates the box that the domains span, if it has at most `limit` points. Otherwise, with `in_part`, it
 * enumerates that many points in the lowest corner, which may find a witness but refutes nothing. */
static Outcome try_box(const Problem *problem, int limit, bool in_part, Wide *values)
{
    limit = MIN(limit, MOST_EVALUATED / largest_size(problem->preds));
    int strides = limit;
    while (in_part && strides > 0 && box_size(problem, strides, limit) > limit)
        strides = strides * 7 / 8;
    Wide points = box_size(problem, strides, limit);
    bool whole = true;
    for (int i = 0; i < problem->symbols.count; i++) {
        values[i] = problem->domains[i].interval.low;
        whole &= ends_within(problem->domains[i], strides);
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
            if (values[i] <= MIN(domain.interval.high, domain.interval.low + (strides * domain.modulus)))
                break;
            values[i] = domain.interval.low;
        }
    }
    return whole && !point.overflowed ? OUTCOME_NONE : OUTCOME_UNKNOWN;
}

static bool have_a_product(Preds preds)
{
    for (int i = 0; i < preds.count; i++) {
        Pred pred = preds.items[i];
        if (pred->dim ? pred->dim->terms[0].monomial->kind == NODE_PRODUCT : have_a_product(pred->parts))
            return true;
    }
    return false;
}

/* A weaker problem: only the predicates that are periodic in every symbol, with the domains cut to one
 * period. If that has no witness, the whole problem has none. */
static Problem one_period(const Problem *problem, Arena *arena)
{
    PredVec preds = {0};
    SymbolUnion mentioned = {0};
    int period = 1;
    for (int i = 0; i < problem->preds.count; i++) {
        Pred pred = problem->preds.items[i];
        int shared = common_period(period, pred_residue_period(pred));
        if (!shared)
            continue;
        period = shared;
        PUSH(arena, &preds, pred);
        symbols_add(arena, &mentioned, pred->symbols);
    }
    Dims symbols = symbols_finish(arena, &mentioned);
    Domain *domains = NEW_ARRAY(arena, Domain, symbols.count);
    for (int i = 0; i < symbols.count; i++) {
        Domain domain = problem->domains[symbols_find(problem->symbols, symbols.items[i])];
        Wide strides = period / wide_gcd(period, domain.modulus);
        domains[i] =
            domain_within(domain, (Interval){0, domain.interval.low + ((strides - 1) * domain.modulus)});
    }
    return (Problem){symbols, domains, {preds.items, preds.count}};
}

/* This is needed only for products of several symbols: isl decides linear remainders, and a periodic prefix
 * those of one symbol. */
static bool residues_refute(const Problem *problem, int limit, Wide *values)
{
    if (problem->symbols.count < 2 || !have_a_product(problem->preds))
        return false;
    Scratch scratch;
    Problem periodic =
        one_period(problem, scratch_begin(problem->symbols.items[0]->pool->arena->env, &scratch));
    bool refuted = try_box(&periodic, limit, false, values) == OUTCOME_NONE;
    scratch_end(&scratch);
    return refuted;
}

/* The first attempts give all symbols the same size: a corner case, or a number with many divisors. Later
 * ones are pseudo-random, at several scales. Each is moved to the next value of the domain. */
static Wide sample_value(Domain domain, int attempt, int symbol)
{
    static const int alike[] = {0, 1, 2, 3, 7, 64, 20160};
    static const int scales[] = {2, 3, 4, 8, 16, 64, 256, 8192};
    uint64_t noise = frozen_mix(frozen_mix(0, (uint64_t)attempt), (uint64_t)symbol);
    Wide target =
        attempt < COUNT(alike)
            ? alike[attempt]
            : domain.interval.low + (Wide)((noise >> 8) % scales[noise % COUNT(scales)] * domain.modulus);
    return target >= domain.interval.high ? domain.interval.high
                                          : domain_within(domain, (Interval){target, UNBOUNDED}).interval.low;
}

static bool try_samples(const Problem *problem, int samples, Wide *values)
{
    Assignment assignment = {problem->symbols, values};
    for (int attempt = 0; attempt < samples; attempt++) {
        for (int i = 0; i < problem->symbols.count; i++)
            values[i] = sample_value(problem->domains[i], attempt, i);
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
    if (try_samples(problem, budget.samples, values))
        return OUTCOME_FOUND;
    Outcome outcome = try_prefix(problem, values);
    if (outcome == OUTCOME_UNKNOWN)
        outcome = try_box(problem, SMALL_BOX, false, values);
    for (int first_case = 0; first_case < REPAIRS && outcome == OUTCOME_UNKNOWN; first_case++)
        if (problem_repair(problem, first_case, values))
            outcome = OUTCOME_FOUND;
    if (outcome == OUTCOME_UNKNOWN &&
        residues_refute(problem, budget.thorough ? LARGE_BOX : SMALL_BOX, values))
        outcome = OUTCOME_NONE;
    if (outcome == OUTCOME_UNKNOWN)
        outcome = problem_branch(problem, budget, values);
    return outcome == OUTCOME_UNKNOWN && budget.thorough ? try_box(problem, LARGE_BOX, true, values)
                                                         : outcome;
}

/* An exponential search from the end of the domain, which turns into a bisection near the best witness so
 * far. */
void problem_optimise(const Problem *problem, Budget budget, int symbol, int direction, Wide *values)
{
    Scratch scratch;
    Arena *arena = scratch_begin(problem->symbols.items[0]->pool->arena->env, &scratch);
    int count = problem->symbols.count;
    Problem narrowed = {problem->symbols, COPY_ARRAY(arena, Domain, problem->domains, count), problem->preds};
    Wide *trial = NEW_ARRAY(arena, Wide, count);
    Domain whole = problem->domains[symbol];
    Wide edge = direction < 0 ? whole.interval.low : whole.interval.high; /* no witness was found beyond it */
    for (Wide reach = 0; edge != values[symbol]; reach = MIN((2 * reach) + 1, UNBOUNDED)) {
        Wide stretch = MIN(reach, (direction * (edge - values[symbol]) - 1) / 2);
        Interval interval =
            direction < 0 ? (Interval){edge, edge + stretch} : (Interval){edge - stretch, edge};
        narrowed.domains[symbol] = domain_within(whole, interval);
        if (problem_solve(&narrowed, budget, trial) == OUTCOME_FOUND)
            memcpy(values, trial, (size_t)count * sizeof *values);
        else
            edge -= direction * (stretch + 1);
    }
    scratch_end(&scratch);
}
