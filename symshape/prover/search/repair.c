#include "symshape/prover/search/repair.h"

#include "symshape/expr/point.h"

enum { SWEEPS = 6 };

typedef struct LocalSearch {
    const Problem *problem;
    Wide *values;
    Point point;
    int first_case; /* which case of a disjunction is tried first */
} LocalSearch;

static bool raise_by(LocalSearch *search, Dim symbol, Wide amount)
{
    int at = symbols_find(search->problem->symbols, symbol);
    Wide least = search->values[at] + amount;
    if (least >= UNBOUNDED / 2)
        return false;
    Domain left = domain_within(search->problem->domains[at], (Interval){least, UNBOUNDED});
    if (!domain_is_empty(left))
        search->values[at] = left.interval.low;
    return !domain_is_empty(left);
}

static bool repair(LocalSearch *search, Pred pred)
{
    if (pred_value(&search->point, pred))
        return true;
    for (int i = 0; i < pred->parts.count; i++)
        if (repair(search, pred->parts.items[(i + search->first_case) % pred->parts.count]) ==
            (pred->kind == PRED_OR))
            return pred->kind == PRED_OR;
    if (!pred->dim)
        return pred->kind == PRED_AND;
    Wide value = dim_value(&search->point, pred->dim);
    for (int i = 0; i < pred->dim->term_count; i++) {
        Term term = pred->dim->terms[i];
        if (term.monomial->kind != NODE_SYMBOL || term.coefficient.big)
            continue;
        Wide amount = value == 0 ? 1 : -wide_floordiv(value, term.coefficient.small);
        if (amount > 0 && raise_by(search, term.monomial, amount))
            return true;
    }
    return false;
}

bool problem_repair(const Problem *problem, int first_case, Wide *values)
{
    Assignment assignment = {problem->symbols, values};
    LocalSearch search = {problem, values, point_of(&assignment), first_case};
    for (int i = 0; i < problem->symbols.count; i++)
        values[i] = problem->domains[i].interval.low;
    int count = problem->preds.count;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int i = 0; i < count; i++)
            if (!repair(&search, problem->preds.items[sweep % 2 ? count - 1 - i : i]))
                return false;
        if (problem_holds(problem, values))
            return true;
    }
    return false;
}
