#include "frontend/dynamic/padding.h"

#include "ir/build/idioms.h"

enum { FIRST_SPATIAL_AXIS = 2 };

static Dim amount_at(Value x, Dims amounts, int axis)
{
    int at = axis - (rank_of(x) - amounts.count);
    return at >= 0 ? amounts.items[at] : dim_const(x->graph, 0);
}

static int64_t step_at(Ints steps, int spatial_axis)
{
    return spatial_axis < steps.count ? steps.items[spatial_axis] : 1;
}

/* The "same" padding of an axis. Its start gets half of that, rounded down. */
static Dim same_total(Value x, FrozenWindow window, int axis)
{
    int at = axis - FIRST_SPATIAL_AXIS;
    Dim stride = dim_const(x->graph, step_at(window.strides, at));
    Dim total = same_padding(dim_of(x, axis), window.taps.items[at], stride);
    return facts_simplify(x->graph->facts, dim_max(total, dim_const(x->graph, 0)));
}

static bool reads_as_same(Thaw *thaw, Value x, FrozenWindow window, Dims low, Dims high)
{
    bool varies = false, is_uneven = false;
    if (window.taps.count != rank_of(x) - FIRST_SPATIAL_AXIS)
        return false;
    for (int axis = 0; axis < rank_of(x); axis++) {
        int at = axis - FIRST_SPATIAL_AXIS;
        if (at >= 0 && (step_at(window.strides, at) < 1 || step_at(window.dilations, at) != 1))
            return false;
        int64_t total = at < 0 ? 0 : frozen_size(&thaw->frozen, same_total(x, window, axis));
        if (!dim_is(amount_at(x, low, axis), total / 2) ||
            !dim_is(amount_at(x, high, axis), total - total / 2))
            return false;
        varies |= at >= 0 && is_freed(&thaw->frozen, same_total(x, window, axis));
        is_uneven |= total % 2 != 0;
    }
    if (!varies)
        return false;
    thaw->pads_same |= is_uneven;
    if (thaw->pads_same)
        thaw_note(
            thaw, NULL,
            "its padding is TensorFlow's \"same\" at the frozen size, and now follows the size; if it was "
            "meant to be fixed, use only sizes with the same remainder by the stride");
    else if (!thaw->kept_padding)
        thaw_note(
            thaw, NULL,
            "keeps its even padding, as later ops do; if that was TensorFlow's \"same\", export the model at "
            "a size that the strides divide");
    thaw->kept_padding |= !thaw->pads_same;
    return thaw->pads_same;
}

static bool pads_nothing(Dims low, Dims high)
{
    bool is_zero = true;
    for (int i = 0; i < low.count + high.count; i++)
        is_zero &= dim_is(i < low.count ? low.items[i] : high.items[i - low.count], 0);
    return is_zero;
}

static bool pads_ends_only(const Node *node)
{
    if (node->op->primitive != PRIM_PAD)
        return false;
    Ints interior = attr_ints(node, "interior");
    for (int i = 0; i < interior.count; i++)
        if (interior.items[i])
            return false;
    return true;
}

static void take_back_warning(Thaw *thaw, Value padded)
{
    const char *warning = map_get(&thaw->padding_notes, padded);
    Provenance *provenance = &thaw->graph->provenance;
    int kept = 0;
    for (int i = 0; i < provenance->notes.count; i++)
        if (provenance->notes.items[i] != warning)
            provenance->notes.items[kept++] = provenance->notes.items[i];
    provenance->notes.count = kept;
}

static Value padded_same(Thaw *thaw, const Node *pad, FrozenWindow window)
{
    Value x = pad->operands[0];
    Dim low[MAX_RANK], high[MAX_RANK];
    for (int axis = 0; axis < rank_of(x); axis++) {
        Dim total = axis < FIRST_SPATIAL_AXIS ? dim_const(x->graph, 0) : same_total(x, window, axis);
        low[axis] = dim_floordiv_int(total, 2);
        high[axis] = dim_sub(total, low[axis]);
    }
    take_back_warning(thaw, x);
    return Op("pad", VALUES(x, pad->operands[1]),
              ATTRS(A_DIMS("low", ((Dims){low, rank_of(x)})), A_DIMS("high", ((Dims){high, rank_of(x)}))));
}

bool thaw_window(Thaw *thaw, Value *x, FrozenWindow window)
{
    const Node *before = (*x)->node;
    if (pads_nothing(window.low, window.high) && pads_ends_only(before)) {
        if (reads_as_same(thaw, before->operands[0], window, attr_dims(before, "low"),
                          attr_dims(before, "high")))
            *x = padded_same(thaw, before, window);
        return false;
    }
    /* A window without any padding is "valid" far more often than "same". */
    if (!pads_nothing(window.low, window.high) && reads_as_same(thaw, *x, window, window.low, window.high))
        return true;
    thaw_warn_of_padding(thaw, *x, window.low, window.high);
    return false;
}

void thaw_warn_of_padding(Thaw *thaw, Value x, Dims low, Dims high)
{
    const Provenance *provenance = &thaw->graph->provenance;
    int first = provenance->notes.count;
    for (int axis = 0; axis < rank_of(x); axis++) {
        Dim start = amount_at(x, low, axis), end = amount_at(x, high, axis);
        if (start != end && dim_is_constant(start) && dim_is_constant(end) &&
            is_freed(&thaw->frozen, dim_of(x, axis)))
            thaw_note(thaw, NULL,
                      "keeps its uneven padding; if that was computed from the size, other sizes get other "
                      "results");
    }
    if (provenance->notes.count > first)
        map_put(thaw->arena, &thaw->padding_notes, x, provenance->notes.items[first]);
}

bool thaw_has_missed_padding(const Thaw *thaw)
{
    return thaw->kept_padding && thaw->pads_same;
}
