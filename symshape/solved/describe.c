/* The conditions are evaluated on a periodic prefix of the domain. Its last period gives a pattern of
 * remainders. That pattern is followed back as far as it holds, and the values before that are listed as
 * arithmetic progressions, here called runs. */
#include "symshape/solved/describe.h"

#include "symshape/prover/search/periodic.h"

#include <string.h>

enum { MAX_RUNS = 8 };

typedef struct TruthTable {
    PeriodicPrefix prefix;
    bool *holds;
} TruthTable;

static Dim value_at(const TruthTable *table, int index)
{
    return dim_wide(table->prefix.symbol->pool, prefix_value(&table->prefix, index));
}

static Pred between(Dim dim, Dim low, Dim high)
{
    return pred_and(pred_ge(dim, low), pred_le(dim, high));
}

/* The remainders at which it holds, among the `period` values from `start`. NULL for too many runs. */
static Pred describe_remainders(const TruthTable *table, int start, int period)
{
    Dim x = table->prefix.symbol;
    Dim modulus = dim_like(x, period);
    const bool *holds = table->holds + start;
    Pred result = pred_bool(x->pool, holds[0]);
    for (int i = 0, runs = 0; i < period; i++) {
        if (!holds[i] || holds[(i + period - 1) % period])
            continue;
        int length = 1;
        while (holds[(i + length) % period])
            length++;
        Dim low = dim_mod(value_at(table, start + i), modulus);
        Dim high = dim_add_int(low, length - 1);
        Pred run = between(dim_mod(x, modulus), low, high);
        if (length == period - 1 && length > 1)
            run = pred_ne(dim_mod(x, modulus), dim_mod(dim_add_int(high, 1), modulus));
        else if (high->interval.low >= period)
            run = pred_or(run, pred_le(dim_mod(x, modulus), dim_sub(high, modulus)));
        result = runs++ ? pred_or(result, run) : run;
        if (runs > MAX_RUNS)
            return NULL;
    }
    return result;
}

/* The values before `end`, as runs. NULL for too many. With `open_below`, the first has no lower bound. */
static Pred describe_runs(const TruthTable *table, int end, bool open_below)
{
    Dim x = table->prefix.symbol;
    Pred result = pred_bool(x->pool, false);
    int runs = 0;
    for (int first = 0; first < end; first++) {
        if (!table->holds[first])
            continue;
        int last = first;
        int stride = 0;
        for (int i = first + 1; i < end; i++) {
            if (!table->holds[i])
                continue;
            if (stride && i - last != stride)
                break;
            stride = i - last;
            last = i;
        }
        if (last - first < (stride > 1 ? 4 : open_below && !runs ? 1 : 2) * stride)
            last = first;
        Dim low = open_below && !runs && last > first ? dim_like(x, 0) : value_at(table, first);
        Pred run = between(x, low, value_at(table, last));
        if (last > first)
            run = pred_and(run, pred_is(dim_mod(dim_sub(x, value_at(table, first)), dim_like(x, stride)), 0));
        result = pred_or(result, run);
        first = last;
        if (++runs > MAX_RUNS)
            return NULL;
    }
    return result;
}

static bool repeats_after(const bool *holds, int count, int period)
{
    return count % period == 0 && memcmp(holds, holds + period, (size_t)(count - period)) == 0;
}

/* Whether the pattern that begins at `start` would add no value between the least one and there. */
static bool pattern_fits_before(const TruthTable *table, int least, int start, int period)
{
    for (int i = least; i < start; i++)
        if (!table->holds[i] && table->holds[start + (int)wide_mod(i - start, period)])
            return false;
    return true;
}

/* The least value bounds the whole: `x >= 1 and (x <= 4 or x % 32 == 0)`. */
static Pred describe_prefix(const TruthTable *table)
{
    const PeriodicPrefix *prefix = &table->prefix;
    const bool *holds = table->holds;
    int start = prefix->count - prefix->period;
    if (!memchr(holds + start, true, (size_t)prefix->period))
        return describe_runs(table, prefix->count, false);
    int period = 1;
    while (!repeats_after(holds + start, prefix->period, period))
        period++;
    while (start > 0 && holds[start - 1] == holds[start - 1 + period])
        start--;
    Pred pattern = describe_remainders(table, start, period);
    Pred before = describe_runs(table, start, true);
    if (!pattern || !before)
        return NULL;
    int least = 0, first = start;
    while (!holds[least])
        least++;
    while (!holds[first])
        first++;
    Dim x = prefix->symbol;
    if (!pattern_fits_before(table, least, start, period))
        pattern = pred_and(pattern, pred_ge(x, value_at(table, first)));
    if (prefix->domain.interval.high < UNBOUNDED) {
        Wide last = prefix->domain.interval.high;
        while (!holds[start + (int)wide_mod(last - prefix_value(prefix, start), period)])
            last--;
        pattern = pred_and(pattern, pred_le(x, dim_wide(x->pool, last)));
    }
    Pred any = pred_or(before, pattern);
    return start > 0 || prefix->domain.interval.low > 0 ? pred_and(any, pred_ge(x, value_at(table, least)))
                                                        : any;
}

static size_t printed_length(Arena *arena, Preds preds)
{
    size_t length = 0;
    for (int i = 0; i < preds.count; i++)
        length += strlen(pred_string(arena, preds.items[i]));
    return length;
}

Pred describe_values(Arena *arena, Dim symbol, Preds conditions)
{
    enum { SLACK = 4 }; /* characters that the plainer form may be longer */
    Domain domain = ANY_SIZE;
    PredVec others = {0};
    for (int i = 0; i < conditions.count; i++) {
        Dim bounded;
        Pred pred = conditions.items[i];
        Interval interval = pred_bound(pred, &bounded);
        if (bounded == symbol && !pred->dim->constant.big)
            domain = domain_within(domain, interval);
        else
            PUSH(arena, &others, pred);
    }
    TruthTable table;
    if (!prefix_find(&table.prefix, symbol, domain, (Preds){others.items, others.count}))
        return NULL;
    bool overflowed = false;
    table.holds = NEW_ARRAY(arena, bool, table.prefix.count);
    for (int i = 0; i < table.prefix.count; i++)
        table.holds[i] = prefix_holds(&table.prefix, i, &overflowed);
    Pred described = overflowed ? NULL : describe_prefix(&table);
    if (!described ||
        printed_length(arena, pred_conjuncts(&described)) > printed_length(arena, conditions) + SLACK)
        return NULL;
    return described;
}
