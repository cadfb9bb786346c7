#include "symshape/expr/point.h"

/* Values stay within 126 bits, so that a sum of two, or a negation, cannot overflow. */
static Wide checked(Wide value, bool *overflowed)
{
    if (value > -((Wide)1 << 126) && value < (Wide)1 << 126)
        return value;
    *overflowed = true;
    return 0;
}

Wide apply_operation(NodeKind kind, Wide so_far, Wide next, bool *overflowed)
{
    __int128 product;
    switch (kind) {
    case NODE_SUM: return checked(so_far + next, overflowed);
    case NODE_DIV: return wide_floordiv(so_far, next);
    case NODE_MIN: return MIN(so_far, next);
    case NODE_MAX: return MAX(so_far, next);
    case NODE_BROADCAST: return so_far == 1 ? next : so_far;
    default:
        *overflowed |= __builtin_mul_overflow(so_far, next, &product);
        return checked(product, overflowed);
    }
}

static Wide num_value(Point *point, Num num)
{
    Wide value = num.small;
    if (num.big && !num_to_wide(num, &value))
        point->overflowed = true;
    return value;
}

Wide dim_value(Point *point, Dim dim)
{
    bool *overflowed = &point->overflowed;
    if (dim->kind == NODE_SYMBOL)
        return point->value_of(point->user, dim);
    if (dim->condition)
        return dim_value(point, dim->operands.items[!pred_value(point, dim->condition)]);
    if (dim->kind != NODE_SUM) {
        Wide value = dim_value(point, dim->operands.items[0]);
        for (int i = 1; i < dim->operands.count; i++)
            value = apply_operation(dim->kind, value, dim_value(point, dim->operands.items[i]), overflowed);
        return value;
    }
    Wide total = num_value(point, dim->constant);
    for (int i = 0; i < dim->term_count; i++) {
        Wide monomial = dim_value(point, dim->terms[i].monomial);
        Wide term =
            apply_operation(NODE_PRODUCT, num_value(point, dim->terms[i].coefficient), monomial, overflowed);
        total = checked(total + term, overflowed);
    }
    return total;
}

bool comparison_holds(PredKind kind, Wide value)
{
    return kind == PRED_GE ? value >= 0 : (value == 0) == (kind == PRED_EQ);
}

bool pred_value(Point *point, Pred pred)
{
    if (pred->dim)
        return comparison_holds(pred->kind, dim_value(point, pred->dim));
    bool decisive = pred->kind == PRED_OR;
    for (int i = 0; i < pred->parts.count; i++)
        if (pred_value(point, pred->parts.items[i]) == decisive)
            return decisive;
    return !decisive;
}

bool all_hold(Point *point, Preds preds)
{
    for (int i = 0; i < preds.count; i++)
        if (!pred_value(point, preds.items[i]))
            return false;
    return true;
}

int largest_size(Preds preds)
{
    int size = 1;
    for (int i = 0; i < preds.count; i++)
        size = MAX(size, preds.items[i]->size);
    return size;
}

static Wide assigned_value(const void *user, Dim symbol)
{
    const Assignment *assignment = user;
    int at = symbols_find(assignment->symbols, symbol);
    return at < 0 ? 0 : assignment->values[at];
}

Point point_of(const Assignment *assignment)
{
    return (Point){assigned_value, assignment, false};
}

static Wide same_value(const void *size, Dim symbol)
{
    (void)symbol;
    return *(const int64_t *)size;
}

bool dim_fits_at(Dim dim, int64_t size, int64_t least, int64_t most)
{
    Point point = {same_value, &size, false};
    return interval_contains((Interval){least, most}, dim_value(&point, dim)) && !point.overflowed;
}
