/* The conditions are tried over a window. Its end shows a pattern of remainders; that pattern is followed
 * back as far as it goes, and the values before it are listed in runs. */
#include "symshape/solved/describe.h"

#include "symshape/prover/search/periodic.h"

#include <string.h>

enum { MAX_RUNS = 8 };

typedef struct Values {
    Window window;
    bool *holds;
} Values;

static Dim value_at(const Values *values, int index)
{
    return dim_wide(values->window.symbol->pool, window_value(&values->window, index));
}

static Pred between(Dim dim, Dim low, Dim high)
{
    return pred_and(pred_ge(dim, low), pred_le(dim, high));
}

/* The remainders at which it holds, among the `period` values from `start`. NULL for too many runs. */
static Pred describe_remainders(const Values *values, int start, int period)
{
    Dim x = values->window.symbol;
    Dim modulus = dim_like(x, period);
    const bool *holds = values->holds + start;
    Pred result = pred_bool(x->pool, holds[0]);
    for (int i = 0, runs = 0; i < period; i++) {
        if (!holds[i] || holds[(i + period - 1) % period])
            continue;
        int length = 1;
        while (holds[(i + length) % period])
            length++;
        Dim low = dim_mod(value_at(values, start + i), modulus);
        Dim high = dim_add_int(low, length - 1);
        Pred run = between(dim_mod(x, modulus), low, high);
        if (length == period - 1 && length > 1)
            run = pred_ne(dim_mod(x, modulus), dim_mod(dim_add_int(high, 1), modulus));
        else if (high->range.low >= period)
            run = pred_or(run, pred_le(dim_mod(x, modulus), dim_sub(high, modulus)));
        result = runs++ ? pred_or(result, run) : run;
        if (runs > MAX_RUNS)
            return NULL;
    }
    return result;
}

/* The values before `end`, in runs of equal steps. NULL for too many. */
static Pred describe_runs(const Values *values, int end)
{
    Dim x = values->window.symbol;
    Pred result = pred_bool(x->pool, false);
    int runs = 0;
    for (int first = 0; first < end; first++) {
        if (!values->holds[first])
            continue;
        int last = first;
        int step = 0;
        for (int i = first + 1; i < end; i++) {
            if (!values->holds[i])
                continue;
            if (step && i - last != step)
                break;
            step = i - last;
            last = i;
        }
        if (last - first < (step == 1 ? 2 : 4) * step)
            last = first;
        Pred run = between(x, value_at(values, first), value_at(values, last));
        if (last > first)
            run = pred_and(run, pred_is(dim_mod(dim_sub(x, value_at(values, first)), dim_like(x, step)), 0));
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

static Pred describe_window(const Values *values)
{
    const Window *window = &values->window;
    const bool *holds = values->holds;
    int start = window->count - window->period;
    if (!memchr(holds + start, true, (size_t)window->period))
        return describe_runs(values, window->count);
    int period = 1;
    while (!repeats_after(holds + start, window->period, period))
        period++;
    while (start > 0 && holds[start - 1] == holds[start - 1 + period])
        start--;
    Pred pattern = describe_remainders(values, start, period);
    Pred before = describe_runs(values, start);
    if (!pattern || !before)
        return NULL;
    int first = start;
    while (!holds[first])
        first++;
    Dim x = window->symbol;
    if (start > 0 || window->domain.range.low > 0)
        pattern = pred_and(pattern, pred_ge(x, value_at(values, first)));
    if (window->domain.range.high < UNBOUNDED) {
        Wide last = window->domain.range.high;
        while (!holds[start + (int)wide_mod(last - window_value(window, start), period)])
            last--;
        pattern = pred_and(pattern, pred_le(x, dim_wide(x->pool, last)));
    }
    return pred_or(before, pattern);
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
        Dim form;
        Pred pred = conditions.items[i];
        Range range = pred_bound(pred, &form);
        if (form == symbol && !pred->dim->constant.big)
            domain = domain_within(domain, range);
        else
            PUSH(arena, &others, pred);
    }
    Values values;
    if (!window_open(&values.window, symbol, domain, (Preds){others.items, others.count}))
        return NULL;
    bool overflowed = false;
    values.holds = NEW_ARRAY(arena, bool, values.window.count);
    for (int i = 0; i < values.window.count; i++)
        values.holds[i] = window_holds(&values.window, i, &overflowed);
    Pred described = overflowed ? NULL : describe_window(&values);
    if (!described ||
        printed_length(arena, pred_conjuncts(&described)) > printed_length(arena, conditions) + SLACK)
        return NULL;
    return described;
}
