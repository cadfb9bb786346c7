#include "frontend/dynamic/frozen_sizes.h"

static bool is_among(Dim symbol, Dims symbols)
{
    for (int i = 0; i < symbols.count; i++)
        if (symbols.items[i] == symbol)
            return true;
    return false;
}

bool mentions_symbol(Dim dim, Dim symbol)
{
    return is_among(symbol, dim_symbols(dim));
}

const FreedSymbol *freed_symbol(const FrozenSizes *frozen, Dim dim)
{
    return map_get(&frozen->freed_by_symbol, dim);
}

int count_freed(const FrozenSizes *frozen, Dim dim)
{
    Dims symbols = dim_symbols(dim);
    int count = 0;
    for (int i = 0; i < symbols.count; i++)
        count += freed_symbol(frozen, symbols.items[i]) != NULL;
    return count;
}

bool is_freed(const FrozenSizes *frozen, Dim dim)
{
    return count_freed(frozen, dim) > 0;
}

bool has_freed_dim(const FrozenSizes *frozen, Value x)
{
    for (int axis = 0; axis < x->type.rank; axis++)
        if (is_freed(frozen, x->type.dims[axis]))
            return true;
    return false;
}

bool mention_same_symbols(const FrozenSizes *frozen, Dim a, Dim b)
{
    Dims symbols = dim_symbols(a);
    for (int i = 0; i < symbols.count; i++)
        if (freed_symbol(frozen, symbols.items[i]) && !mentions_symbol(b, symbols.items[i]))
            return false;
    return count_freed(frozen, a) == count_freed(frozen, b);
}

static Dim known_size(void *frozen, Dim symbol)
{
    return map_get(&((FrozenSizes *)frozen)->sizes, symbol);
}

/* A dummy size is a multiple of 64, so that it meets the usual constraints of strides and windows. */
static Dim size_or_dummy(void *user, Dim symbol)
{
    FrozenSizes *frozen = user;
    if (!known_size(frozen, symbol))
        map_put(frozen->arena, &frozen->sizes, symbol, dim_like(symbol, 64 * (101 + 2 * frozen->dummies++)));
    return known_size(frozen, symbol);
}

int64_t frozen_size(FrozenSizes *frozen, Dim dim)
{
    int64_t size;
    return dim_as_int(dim_substitute(dim, size_or_dummy, frozen), &size) ? size : INT64_MAX;
}

/* dim = coefficient * symbol + rest gives the one symbol in it that has no size yet. */
static void solve(FrozenSizes *frozen, Dim dim, int64_t size, bool is_first_axis)
{
    Dim open = dim_substitute(dim, known_size, frozen), rest;
    Dim symbol = dim_symbols(open).count == 1 ? dim_symbols(open).items[0] : NULL;
    int64_t coefficient, offset;
    if (!symbol || !dim_linear_in(open, symbol, &coefficient, &rest) || !dim_as_int(rest, &offset) ||
        __builtin_sub_overflow(size, offset, &size) || coefficient <= 0 || size < 0)
        return;
    FreedSymbol freed = {symbol, size / coefficient, is_first_axis};
    PUSH(frozen->arena, &frozen->freed, freed);
    map_put(frozen->arena, &frozen->freed_by_symbol, symbol,
            COPY_ARRAY(frozen->arena, FreedSymbol, &freed, 1));
    map_put(frozen->arena, &frozen->sizes, symbol, dim_like(symbol, size / coefficient));
}

int learn_frozen_sizes(FrozenSizes *frozen, Type type, const int64_t *sizes)
{
    for (int axis = 0; axis < type.rank; axis++)
        if (sizes[axis] >= 0 && dim_symbol_name(type.dims[axis]))
            solve(frozen, type.dims[axis], sizes[axis], axis == 0);
    for (int axis = 0; axis < type.rank; axis++) {
        if (sizes[axis] < 0)
            continue;
        solve(frozen, type.dims[axis], sizes[axis], false);
        Dim size = dim_substitute(type.dims[axis], known_size, frozen);
        if (dim_is_constant(size) && !dim_is(size, sizes[axis]))
            return axis;
    }
    return -1;
}

/* The frozen sizes times `times / parts`, for one symbol or for all. */
typedef struct Scaling {
    FrozenSizes *frozen;
    int64_t times, parts;
    Dim only;
    int64_t more; /* and then so much more */
} Scaling;

static Dim scaled_size(void *user, Dim symbol)
{
    const Scaling *scaling = user;
    const FreedSymbol *freed = freed_symbol(scaling->frozen, symbol);
    if (!freed || (scaling->times == scaling->parts && !scaling->more) ||
        (scaling->only && symbol != scaling->only))
        return size_or_dummy(scaling->frozen, symbol);
    Dim size = dim_mul_int(dim_like(symbol, MAX(freed->size, 1)), scaling->times);
    return dim_add_int(dim_floordiv_int(size, scaling->parts), scaling->more);
}

static bool holds_at(Pred pred, Scaling scaling)
{
    return pred_substitute(pred, scaled_size, &scaling) == pred_bool(pred_pool_of(pred), true);
}

static bool pred_mentions(Pred pred, Dim symbol)
{
    return is_among(symbol, pred_symbols(pred));
}

/* An upper bound is no pin if half of the frozen size meets it. Halving to 1 proves nothing, since 1
 * broadcasts. */
static bool holds_at_half(FrozenSizes *frozen, Pred pred)
{
    Dims symbols = pred_symbols(pred);
    for (int i = 0; i < symbols.count; i++) {
        const FreedSymbol *freed = freed_symbol(frozen, symbols.items[i]);
        if (freed && freed->size >= 4 && holds_at(pred, (Scaling){frozen, 1, 2, freed->symbol, 0}))
            return true;
    }
    return false;
}

/* A pin holds at the frozen sizes, but at no multiple of them. Many multiples are tried, since a condition on
 * remainders modulo m may hold again only at m + 1 times the size. */
static bool is_pin(FrozenSizes *frozen, Pred pred)
{
    enum { MOST_TIMES = 257 };
    if (!holds_at(pred, (Scaling){frozen, 1, 1, NULL, 0}))
        return false; /* it is about dummy sizes */
    for (int64_t times = 2; times <= MOST_TIMES; times++)
        if (holds_at(pred, (Scaling){frozen, times, 1, NULL, 0}) ||
            (times == 2 && holds_at_half(frozen, pred)))
            return false;
    return true;
}

const Fact *find_pin(FrozenSizes *frozen, Facts *facts, int first)
{
    for (int i = first; frozen->freed.count && i < facts_count(facts); i++) {
        const Fact *fact = facts_get(facts, i);
        if (fact->kind != FACT_GIVEN && fact->kind != FACT_DECLARED && is_pin(frozen, fact->pred))
            return fact;
    }
    return NULL;
}

bool fails_near_frozen_sizes(FrozenSizes *frozen, Pred pred)
{
    enum { MOST_MORE = 64 };
    Dims symbols = pred_symbols(pred);
    if (!frozen->freed.count || !holds_at(pred, (Scaling){frozen, 1, 1, NULL, 0}))
        return false;
    for (int i = 0; i < symbols.count; i++) {
        Dim symbol = symbols.items[i];
        for (int64_t more = 1; more <= MOST_MORE && freed_symbol(frozen, symbol); more *= 2)
            if (!holds_at(pred, (Scaling){frozen, 1, 1, symbol, more}))
                return true;
    }
    return false;
}

const char *pinned_symbols(const FrozenSizes *frozen, Pred pin)
{
    Text text = {.arena = frozen->arena};
    for (int i = 0; i < frozen->freed.count; i++)
        if (pred_mentions(pin, frozen->freed.items[i].symbol))
            text_format(&text, "%s%s", text.size ? " and " : "",
                        dim_symbol_name(frozen->freed.items[i].symbol));
    return text_string(&text);
}
