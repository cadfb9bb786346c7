#include "symshape/expr/turns.h"

#include "symshape/expr/logic.h"

enum { LONGEST_PERIOD = 16, MOST_PIECES = 64 };

typedef struct TurnSearch {
    Arena *arena;
    Dim k;
    DimVec turns;
    int pieces_left;
} TurnSearch;

static void add_turn(TurnSearch *search, Dim original, Dim value)
{
    Dim turn = dim_at(original, search->k, value);
    if (dims_find((Dims){search->turns.items, search->turns.count}, turn) < 0)
        PUSH(search->arena, &search->turns, turn);
}

/* `slope*k + rest != 0` fails at the root. `==` fails after it, and so does `>=` if the slope is negative. */
static void add_linear_turn(TurnSearch *search, Dim original, PredKind kind, int64_t slope, Dim rest)
{
    Dim root = dim_floordiv_int(dim_neg(rest), slope);
    if (kind != PRED_GE || slope < 0)
        add_turn(search, original, dim_add_int(root, kind != PRED_NE));
}

static bool search_comparisons(TurnSearch *search, Pred pred, Dim original)
{
    if (symbols_find(pred->symbols, search->k) < 0)
        return true;
    if (!pred->dim) {
        bool found_all = true;
        for (int i = 0; i < pred->parts.count; i++)
            found_all &= search_comparisons(search, pred->parts.items[i], original);
        return found_all;
    }
    if (search->pieces_left-- <= 0)
        return false;
    int64_t slope;
    Dim rest, atom = poly_atom_around(pred->dim, search->k);
    if (dim_linear_in(pred->dim, search->k, &slope, &rest)) {
        add_linear_turn(search, original, pred->kind, slope, rest);
        return true;
    }
    return atom && (is_choice(atom) || atom->condition) &&
           search_comparisons(search, pred_split_choice(pred, atom), original);
}

static int64_t period_of_pred(Pred pred, Dim k);

int64_t dim_period_in(Dim dim, Dim k)
{
    int64_t period = 0, slope;
    for (int i = 0; !period && i < dim->term_count; i++) {
        Dim rest, atom = dim->terms[i].monomial;
        if (!dim_mentions(atom, k))
            continue;
        if (is_constant_division(atom) && dim_linear_in(atom->operands.items[0], k, &slope, &rest))
            return dim_as_int(atom->operands.items[1], &period) ? period : 0;
        period = atom->condition ? period_of_pred(atom->condition, k) : 0;
        for (int j = 0; !period && j < atom->operands.count; j++)
            period = dim_period_in(atom->operands.items[j], k);
    }
    return period;
}

static int64_t period_of_pred(Pred pred, Dim k)
{
    int64_t period = pred->dim ? dim_period_in(pred->dim, k) : 0;
    for (int i = 0; !period && i < pred->parts.count; i++)
        period = period_of_pred(pred->parts.items[i], k);
    return period;
}

/* With d*k + r in place of k, a division of k by d becomes linear. So each remainder r is a search of its
 * own, in which `original` gives the caller's k. */
static bool search_remainders(TurnSearch *search, Pred pred, Dim original)
{
    Dim k = search->k;
    int64_t period = period_of_pred(pred, k);
    if (!period)
        return search_comparisons(search, pred, original);
    if (period > MIN(search->pieces_left, LONGEST_PERIOD))
        return false;
    search->pieces_left -= (int)period;
    bool found_all = true;
    for (int64_t remainder = 0; remainder < period; remainder++) {
        Dim value = dim_add_int(dim_mul_int(k, period), remainder);
        add_turn(search, original, dim_like(k, remainder));
        found_all &= search_remainders(search, pred_at(pred, k, value), dim_at(original, k, value));
    }
    return found_all;
}

bool pred_find_turns(Arena *arena, Pred pred, Dim k, Dims *turns)
{
    TurnSearch search = {arena, k, .pieces_left = MOST_PIECES};
    bool found_all = search_remainders(&search, pred, k);
    *turns = (Dims){search.turns.items, search.turns.count};
    return found_all;
}
