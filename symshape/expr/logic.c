/* Traversals of predicates: substitution, their divisors, and case splits. */
#include "symshape/expr/logic.h"

uint64_t pred_hash(Pred pred)
{
    return pred->hash;
}

Dims pred_symbols(Pred pred)
{
    return pred->symbols;
}

void pred_visit_symbols(Pred pred, SymbolVisitor visit, void *user)
{
    for (int i = 0; i < pred->symbols.count; i++)
        visit(user, pred->symbols.items[i]);
}

typedef struct DimMapping {
    DimMap map;
    void *user;
} DimMapping;

static Pred map_comparison(void *user, Pred comparison)
{
    const DimMapping *mapping = user;
    Dim dim = mapping->map(mapping->user, comparison->dim);
    return dim == comparison->dim ? comparison : pred_compare(comparison->kind, dim);
}

Pred pred_map_dims(DimPool *pool, Pred pred, DimMap map, void *user)
{
    return pred_map(pool, pred, map_comparison, &(DimMapping){map, user});
}

typedef struct PredSubstitution {
    Substitution substitution;
    void *user;
} PredSubstitution;

static Dim substitute_in_dim(void *user, Dim dim)
{
    const PredSubstitution *how = user;
    return dim_substitute(dim, how->substitution, how->user);
}

Pred pred_substitute(Pred pred, Substitution substitution, void *user)
{
    return pred_map_dims(pred->pool, pred, substitute_in_dim, &(PredSubstitution){substitution, user});
}

static Dim replace_in_dim(void *pair, Dim dim)
{
    const Dim *from_to = (const Dim *)pair;
    return dim_at(dim, from_to[0], from_to[1]);
}

Pred pred_at(Pred pred, Dim symbol, Dim value)
{
    return pred_map_dims(pred->pool, pred, replace_in_dim, (void *)(Dim[]){symbol, value});
}

static Dim import_dim(void *pool, Dim dim)
{
    return dim_import(pool, dim);
}

Pred pred_import(DimPool *pool, Pred pred)
{
    return pred_map_dims(pool, pred, import_dim, pool);
}

Interval pred_bound(Pred pred, Dim *bounded)
{
    *bounded = NULL;
    if (pred->kind != PRED_EQ && pred->kind != PRED_GE)
        return ANY_VALUE;
    Num scale; /* 1 or -1, as the comparison is in normal form */
    *bounded = poly_normalised_sum(pred->dim, &scale);
    Interval interval = interval_neg(interval_of_num(pred->dim->constant));
    if (pred->kind == PRED_GE)
        interval.high = UNBOUNDED;
    return num_sign(scale) < 0 ? interval_neg(interval) : interval;
}

/* rest - c*symbol >= 0 is symbol <= rest // c. The normal form writes -x >= 0 as x == 0 if x is never
 * negative. */
static Dim comparison_bound(Pred comparison, Dim symbol)
{
    Dim dim = comparison->dim;
    if (comparison->kind == PRED_EQ && dim->interval.low >= 0)
        dim = dim_neg(dim);
    else if (comparison->kind != PRED_GE)
        return NULL;
    int64_t coefficient;
    Dim rest;
    if (!dim_linear_in(dim, symbol, &coefficient, &rest) || coefficient > 0)
        return NULL;
    return dim_floordiv(rest, dim_neg(dim_like(rest, coefficient)));
}

bool pred_bounds_above(Pred pred, Dim symbol, Dim *most)
{
    Dim none = dim_like(symbol, -1);
    *most = pred->dim ? comparison_bound(pred, symbol) : pred_is_false(pred) ? none : NULL;
    Pred others = pred_bool(pred->pool, true);
    for (int i = 0; i < pred->parts.count; i++) {
        Pred part = pred->parts.items[i];
        Dim bound;
        if (pred->kind == PRED_AND && symbols_find(part->symbols, symbol) < 0)
            others = pred_and(others, part);
        else if (!pred_bounds_above(part, symbol, &bound))
            return false;
        else
            *most = !*most ? bound : pred->kind == PRED_AND ? dim_min(*most, bound) : dim_max(*most, bound);
    }
    if (*most)
        *most = dim_select(others, *most, none);
    return *most != NULL;
}

bool equates_two_symbols(Pred pred)
{
    return pred->kind == PRED_EQ && pred->symbols.count == 2 &&
           pred->dim == dim_sub(pred->symbols.items[0], pred->symbols.items[1]);
}

static Pred and_divisors_nonzero(Pred so_far, Dim dim)
{
    if (!dim->divisor_depth)
        return so_far;
    if (dim->condition) {
        Pred a = dim_divisors_nonzero(dim->operands.items[0]),
             b = dim_divisors_nonzero(dim->operands.items[1]);
        return pred_and(pred_and(so_far, pred_divisors_nonzero(dim->condition)),
                        pred_select(dim->condition, a, b));
    }
    for (int i = 0; dim->kind == NODE_SUM && i < dim->term_count; i++)
        so_far = and_divisors_nonzero(so_far, dim->terms[i].monomial);
    for (int i = 0; i < dim->operands.count; i++)
        so_far = and_divisors_nonzero(so_far, dim->operands.items[i]);
    return dim->kind == NODE_DIV ? pred_and(so_far, pred_compare(PRED_NE, dim->operands.items[1])) : so_far;
}

Pred dim_divisors_nonzero(Dim dim)
{
    return and_divisors_nonzero(pred_bool(dim->pool, true), dim);
}

Pred pred_divisors_nonzero(Pred pred)
{
    Pred all = pred_bool(pred->pool, true);
    for (int i = 0; i < pred->parts.count; i++)
        all = pred_and(all, pred_divisors_nonzero(pred->parts.items[i]));
    return pred->dim ? and_divisors_nonzero(all, pred->dim) : all;
}

Pred pred_choice_takes(Dim atom, int operand)
{
    if (atom->condition)
        return operand == 0 ? atom->condition : pred_not(atom->condition);
    Dim taken = atom->operands.items[operand];
    Pred condition = pred_bool(atom->pool, true);
    for (int i = 0; i < atom->operands.count; i++) {
        Dim other = atom->operands.items[i];
        if (atom->kind != NODE_BROADCAST)
            condition =
                pred_and(condition, atom->kind == NODE_MIN ? pred_le(taken, other) : pred_ge(taken, other));
        else if (i < operand)
            condition = pred_and(condition, pred_is(other, 1));
    }
    if (atom->kind == NODE_BROADCAST && operand < atom->operands.count - 1)
        condition = pred_and(condition, pred_not(pred_is(taken, 1)));
    return condition;
}

Pred pred_with_atom(Pred comparison, Dim atom, Dim value)
{
    return pred_compare(comparison->kind, poly_with_atom(comparison->dim, atom, value));
}

/* Where the sum is monotone in the atom, the cases need no conditions:
 * min(a, b) >= c is a >= c and b >= c. */
Pred pred_split_choice(Pred comparison, Dim atom)
{
    Dim cofactor = poly_cofactor(comparison->dim, atom);
    bool monotone = comparison->kind == PRED_GE && atom->kind != NODE_BROADCAST && !cofactor->term_count;
    bool all = monotone && (atom->kind == NODE_MIN) == (num_sign(cofactor->constant) > 0);
    Pred result = pred_bool(atom->pool, all);
    for (int i = 0; i < atom->operands.count; i++) {
        Pred taken = pred_with_atom(comparison, atom, atom->operands.items[i]);
        if (!monotone)
            taken = pred_and(taken, pred_choice_takes(atom, i));
        result = all ? pred_and(result, taken) : pred_or(result, taken);
    }
    return result;
}
