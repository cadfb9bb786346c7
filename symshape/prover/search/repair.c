#include "symshape/prover/search/repair.h"

#include "symshape/expr/point.h"

enum { SWEEPS = 6 };

typedef struct Mender {
    const Problem *problem;
    Wide *values;
    Point point;
    int turn; /* which case of a disjunction is tried first */
} Mender;

static bool raise_by(Mender *mender, Dim symbol, Wide amount)
{
    int at = symbols_find(mender->problem->symbols, symbol);
    Wide least = mender->values[at] + amount;
    if (least >= UNBOUNDED / 2)
        return false;
    Domain left = domain_within(mender->problem->domains[at], (Range){least, UNBOUNDED});
    if (!domain_is_empty(left))
        mender->values[at] = left.range.low;
    return !domain_is_empty(left);
}

static bool mend(Mender *mender, Pred pred)
{
    if (pred_value(&mender->point, pred))
        return true;
    for (int i = 0; i < pred->parts.count; i++)
        if (mend(mender, pred->parts.items[(i + mender->turn) % pred->parts.count]) ==
            (pred->kind == PRED_OR))
            return pred->kind == PRED_OR;
    if (!pred->dim)
        return pred->kind == PRED_AND;
    Wide value = dim_value(&mender->point, pred->dim);
    for (int i = 0; i < pred->dim->term_count; i++) {
        Term term = pred->dim->terms[i];
        if (term.monomial->kind != NODE_SYMBOL || term.coefficient.big)
            continue;
        Wide amount = value == 0 ? 1 : -wide_floordiv(value, term.coefficient.small);
        if (amount > 0 && raise_by(mender, term.monomial, amount))
            return true;
    }
    return false;
}

bool problem_repair(const Problem *problem, int turn, Wide *values)
{
    Assignment assignment = {problem->symbols, values};
    Mender mender = {problem, values, point_of(&assignment), turn};
    for (int i = 0; i < problem->symbols.count; i++)
        values[i] = problem->domains[i].range.low;
    int count = problem->preds.count;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int i = 0; i < count; i++)
            if (!mend(&mender, problem->preds.items[sweep % 2 ? count - 1 - i : i]))
                return false;
        if (problem_holds(problem, values))
            return true;
    }
    return false;
}
