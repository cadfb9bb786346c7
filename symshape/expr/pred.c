/* The normal form of predicates.
 *
 * A comparison is divided by its common factor (2*n >= 5 is n >= 3), is multiplied through by a lone divisor
 * (h // 4 >= 2 is h >= 8), and is split where it is about a product (a*b == 0 is a == 0 or b == 0). An AND or
 * an OR is flat and sorted, and its comparisons of the same terms merge (n >= 2 and n != 2 is n >= 3). */
#include "symshape/expr/logic.h"

#include <stdlib.h>

enum { FEW_PARTS = 16 };

int pred_order(Pred a, Pred b)
{
    if (a == b)
        return 0;
    if (a->depth != b->depth)
        return a->depth - b->depth;
    if (a->dim && b->dim && a->dim->depth != b->dim->depth)
        return a->dim->depth - b->dim->depth;
    if (a->dim && b->dim)
        return a->dim == b->dim ? (int)a->kind - (int)b->kind : dim_compare(a->dim, b->dim);
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    for (int i = 0; i < a->parts.count && i < b->parts.count; i++)
        if (a->parts.items[i] != b->parts.items[i])
            return pred_order(a->parts.items[i], b->parts.items[i]);
    return a->parts.count - b->parts.count;
}

static bool preds_equal(const void *stored, const void *wanted)
{
    Pred a = stored;
    Pred b = wanted;
    if (a->kind != b->kind || a->dim != b->dim || a->parts.count != b->parts.count)
        return false;
    for (int i = 0; i < a->parts.count; i++)
        if (a->parts.items[i] != b->parts.items[i])
            return false;
    return true;
}

static Pred intern(struct PredNode key)
{
    Arena *arena = key.pool->arena;
    Pred found = map_get_hashed(&key.pool->preds, key.hash, &key, preds_equal);
    if (found)
        return found;
    SymbolUnion symbols = {0};
    int64_t size = 1;
    if (key.dim) {
        size += key.dim->size;
        key.divisor_depth = key.dim->divisor_depth;
        key.dim_depth = key.dim->depth;
        key.has_conditional = key.dim->has_conditional;
        symbols_add(arena, &symbols, key.dim->symbols);
    }
    for (int i = 0; i < key.parts.count; i++) {
        Pred part = key.parts.items[i];
        size += part->size;
        key.depth = MAX(key.depth, part->depth + 1);
        key.divisor_depth = MAX(key.divisor_depth, part->divisor_depth);
        key.dim_depth = MAX(key.dim_depth, part->dim_depth);
        key.has_conditional |= part->has_conditional;
        symbols_add(arena, &symbols, part->symbols);
    }
    check_expression_limits(arena->env, key.depth, size);
    key.size = (int)size;
    key.symbols = symbols_finish(arena, &symbols);
    key.parts.items = COPY_ARRAY(arena, Pred, (const void *)key.parts.items, key.parts.count);
    Pred node = COPY_ARRAY(arena, struct PredNode, &key, 1);
    map_put_hashed(arena, &key.pool->preds, key.hash, node, preds_equal, node);
    return node;
}

Pred intern_comparison(PredKind kind, Dim dim)
{
    return intern(
        (struct PredNode){.pool = dim->pool, .hash = hash_mix(kind, dim->hash), .kind = kind, .dim = dim});
}

Pred intern_junction(DimPool *pool, PredKind kind, Preds parts)
{
    uint64_t hash = hash_mix(0, kind);
    for (int i = 0; i < parts.count; i++)
        hash = hash_mix(hash, parts.items[i]->hash);
    return intern((struct PredNode){.pool = pool, .hash = hash, .kind = kind, .parts = parts});
}

DimPool *pred_pool_of(Pred pred)
{
    return pred->pool;
}

Pred pred_bool(DimPool *pool, bool value)
{
    return intern_junction(pool, value ? PRED_AND : PRED_OR, (Preds){0});
}

/* a // c + r >= 0 is a + c*r >= 0, and r - a // c >= 0 is c*r + c - 1 - a >= 0. */
static Pred clear_division(Dim dim, int at)
{
    Dim a = dim->terms[at].monomial->operands.items[0];
    Dim c = dim->terms[at].monomial->operands.items[1];
    Dim rest = dim_mul(c, poly_without_term(dim, at));
    if (num_is(dim->terms[at].coefficient, 1))
        return pred_compare(PRED_GE, dim_add(a, rest));
    return pred_compare(PRED_GE, dim_sub(dim_add(rest, dim_add_int(c, -1)), a));
}

/* For f >= 0: f*g >= 0 is f == 0 or g >= 0, and f*g >= 1 is f >= 1 and g >= 1. NULL unless dim + bound
 * is such a product. */
static Pred split_signed_product(Dim dim, int bound)
{
    Dim product = dim_add_int(dim, bound);
    Dim factor = poly_find_factor(product);
    Dim other = factor && factor->interval.low >= 0 ? poly_divide_exactly(product, factor) : NULL;
    if (!other)
        return NULL;
    if (bound == 0)
        return pred_or(pred_is(factor, 0), pred_at_least(other, 0));
    return pred_and(pred_at_least(factor, 1), pred_at_least(other, 1));
}

static Pred compare_equal(PredKind kind, Dim dim);

static Pred compare_at_least(Dim dim)
{
    if (dim->interval.low >= 0 || dim->interval.high < 0)
        return pred_bool(dim->pool, dim->interval.low >= 0);
    Num content = poly_content(dim);
    if (!num_is(content, 1))
        return compare_at_least(poly_divide_terms(dim, content));
    int at = poly_lone_division(dim);
    if (at >= 0)
        return clear_division(dim, at);
    if (dim->interval.high == 0)
        return compare_equal(PRED_EQ, dim);
    Pred split = NULL;
    for (int bound = 0; bound < 2 && !split && dim->terms[0].monomial->kind == NODE_PRODUCT; bound++)
        split = split_signed_product(dim, bound);
    return split ? split : intern_comparison(PRED_GE, dim);
}

static Pred compare_equal(PredKind kind, Dim dim)
{
    bool equal = kind == PRED_EQ;
    if (!interval_contains(dim->interval, 0) || dim->interval.low == dim->interval.high)
        return pred_bool(dim->pool, interval_contains(dim->interval, 0) == equal);
    Num content = poly_content(dim);
    if (!num_divides(content, dim->constant))
        return pred_bool(dim->pool, !equal);
    if (poly_leads_negative(dim))
        content = num_neg(dim->pool->arena, content);
    if (!num_is(content, 1))
        return compare_equal(kind, poly_divide_terms(dim, content));
    if (dim->term_count == 1 && poly_lone_division(dim) == 0) {
        Pred between = pred_and(clear_division(dim, 0), clear_division(dim_neg(dim), 0));
        return equal ? between : pred_not(between);
    }
    Dim factor = poly_find_factor(dim);
    Dim other = factor ? poly_divide_exactly(dim, factor) : NULL;
    if (other)
        return pred_join(dim->pool, equal ? PRED_OR : PRED_AND,
                         PREDS(compare_equal(kind, factor), compare_equal(kind, other)));
    if (!equal && dim->interval.low == 0)
        return compare_at_least(dim_add_int(dim, -1));
    if (!equal && dim->interval.high == 0)
        return compare_at_least(dim_add_int(dim_neg(dim), -1));
    return intern_comparison(kind, dim);
}

Pred pred_compare(PredKind kind, Dim dim)
{
    return kind == PRED_GE ? compare_at_least(dim) : compare_equal(kind, dim);
}

/* The values of its terms at which a comparison holds: those in an interval, or those outside it. For
 * a + b - 3 != 0, the terms are a + b, and the values are those outside [3, 3]. */
typedef struct ValueSet {
    Interval interval;
    bool outside;
} ValueSet;

/* The values at which `pred` holds, or with `negated` does not, as values of the terms of `like`. Returns
 * false unless the two have the same terms, up to their sign. */
static bool value_set_of(Pred pred, Pred like, bool negated, ValueSet *set)
{
    if (!pred->dim || !like->dim || pred->dim->constant.big)
        return false;
    bool same = poly_same_terms(pred->dim, like->dim, 1);
    if (!same && !poly_same_terms(pred->dim, like->dim, -1))
        return false;
    Wide edge = -(Wide)pred->dim->constant.small;
    if (pred->kind == PRED_GE)
        *set = (ValueSet){negated ? (Interval){-UNBOUNDED, edge - 1} : (Interval){edge, UNBOUNDED}, false};
    else
        *set = (ValueSet){{edge, edge}, (pred->kind == PRED_NE) != negated};
    if (!same)
        set->interval = interval_neg(set->interval);
    return true;
}

static bool are_disjoint(ValueSet a, ValueSet b)
{
    if (a.outside || b.outside)
        return a.outside != b.outside && a.interval.low == b.interval.low &&
               a.interval.high == b.interval.high;
    return a.interval.high < b.interval.low || b.interval.high < a.interval.low;
}

/* x >= k and x != k is x >= k + 1. NULL unless the hole is at the edge of such a half line. */
static Pred without_edge(Pred like, ValueSet line, ValueSet hole, bool negated)
{
    Wide edge = hole.interval.low;
    if (line.interval.low != edge && line.interval.high != edge)
        return NULL;
    Dim beyond = dim_sub(poly_without_constant(like->dim), dim_wide(like->pool, edge));
    Pred rest = pred_at_least(line.interval.low == edge ? beyond : dim_neg(beyond), 1);
    return negated ? pred_not(rest) : rest;
}

/* One predicate for `a and b`, or with `negated` for `a or b`, if there is one. */
static Pred merge_pair(Pred a, Pred b, bool negated)
{
    ValueSet left;
    ValueSet right;
    ValueSet not_left;
    ValueSet not_right;
    if (a == b)
        return a;
    if (!value_set_of(b, a, negated, &right) || !value_set_of(a, a, negated, &left) ||
        !value_set_of(b, a, !negated, &not_right) || !value_set_of(a, a, !negated, &not_left))
        return NULL;
    if (are_disjoint(left, right))
        return pred_bool(a->pool, negated);
    if (are_disjoint(left, not_right) || are_disjoint(right, not_left))
        return are_disjoint(left, not_right) ? a : b;
    if (left.outside != right.outside)
        return without_edge(a, left.outside ? right : left, left.outside ? left : right, negated);
    Interval both = interval_intersect(left.interval, right.interval);
    if (a->kind != PRED_GE || b->kind != PRED_GE || both.low != both.high)
        return NULL;
    return compare_equal(negated ? PRED_NE : PRED_EQ,
                         dim_sub(poly_without_constant(a->dim), dim_wide(a->pool, both.low)));
}

/* Returns false if `pred` decides the whole AND or OR. */
static bool add_part(PredVec *parts, PredKind kind, Pred pred)
{
    if (pred->kind == kind) {
        for (int i = 0; i < pred->parts.count; i++)
            if (!add_part(parts, kind, pred->parts.items[i]))
                return false;
        return true;
    }
    if (!pred->dim && !pred->parts.count)
        return false;
    for (int i = 0; i < parts->count && parts->count <= FEW_PARTS; i++) {
        Pred merged = merge_pair(parts->items[i], pred, kind == PRED_OR);
        if (merged == parts->items[i])
            return true;
        if (merged && !merged->divisor_depth) {
            for (parts->count--; i < parts->count; i++)
                parts->items[i] = parts->items[i + 1];
            return add_part(parts, kind, merged);
        }
    }
    PUSH(pred->pool->arena, parts, pred);
    return true;
}

static int compare_entries(const void *a, const void *b)
{
    return pred_order(*(const Pred *)a, *(const Pred *)b);
}

/* Parts with a divisor that may be 0 go last and keep their order. Python evaluates a printed predicate from
 * left to right, and must not divide by 0 in `n == 0 or a % n == 0`. */
static void order_parts(PredVec *parts)
{
    int plain = 0;
    for (int i = 0; i < parts->count; i++) {
        Pred part = parts->items[i];
        if (part->divisor_depth)
            continue;
        for (int j = i; j > plain; j--)
            parts->items[j] = parts->items[j - 1];
        parts->items[plain++] = part;
    }
    qsort((void *)parts->items, (size_t)plain, sizeof(Pred), compare_entries);
}

Pred pred_join(DimPool *pool, PredKind kind, Preds parts)
{
    Pred buffer[FEW_PARTS];
    PredVec flat = {buffer, 0, FEW_PARTS};
    for (int i = 0; i < parts.count; i++)
        if (!add_part(&flat, kind, parts.items[i]))
            return pred_bool(pool, kind == PRED_OR);
    order_parts(&flat);
    int count = 0;
    for (int i = 0; i < flat.count; i++)
        if (!count || flat.items[i] != flat.items[count - 1])
            flat.items[count++] = flat.items[i];
    return count == 1 ? flat.items[0] : intern_junction(pool, kind, (Preds){flat.items, count});
}

Pred pred_eq(Dim a, Dim b)
{
    return compare_equal(PRED_EQ, dim_sub(a, b));
}

Pred pred_ne(Dim a, Dim b)
{
    return compare_equal(PRED_NE, dim_sub(a, b));
}

Pred pred_ge(Dim a, Dim b)
{
    return compare_at_least(dim_sub(a, b));
}

Pred pred_gt(Dim a, Dim b)
{
    return pred_ge(a, dim_add_int(b, 1));
}

Pred pred_le(Dim a, Dim b)
{
    return pred_at_least(dim_sub(b, a), 0);
}

Pred pred_lt(Dim a, Dim b)
{
    return pred_at_least(dim_sub(b, a), 1);
}

Pred pred_and(Pred a, Pred b)
{
    return pred_join(a->pool, PRED_AND, PREDS(a, b));
}

Pred pred_or(Pred a, Pred b)
{
    return pred_join(a->pool, PRED_OR, PREDS(a, b));
}

Pred pred_not(Pred a)
{
    if (a->kind == PRED_GE)
        return compare_at_least(dim_sub(dim_like(a->dim, -1), a->dim));
    if (a->dim)
        return compare_equal(a->kind == PRED_EQ ? PRED_NE : PRED_EQ, a->dim);
    Pred buffer[FEW_PARTS];
    PredVec parts = {buffer, 0, FEW_PARTS};
    for (int i = 0; i < a->parts.count; i++)
        PUSH(a->pool->arena, &parts, pred_not(a->parts.items[i]));
    return pred_join(a->pool, a->kind == PRED_AND ? PRED_OR : PRED_AND, (Preds){parts.items, parts.count});
}

Pred pred_map(DimPool *pool, Pred pred, ComparisonMap map, void *user)
{
    if (pred->dim)
        return map(user, pred);
    Pred buffer[FEW_PARTS];
    PredVec parts = {buffer, 0, FEW_PARTS};
    bool changed = pool != pred->pool;
    for (int i = 0; i < pred->parts.count; i++) {
        PUSH(pool->arena, &parts, pred_map(pool, pred->parts.items[i], map, user));
        changed |= parts.items[i] != pred->parts.items[i];
    }
    return changed ? pred_join(pool, pred->kind, (Preds){parts.items, parts.count}) : pred;
}
