#include "frontend/dynamic/bounds.h"

#include "frontend/dynamic/stretch.h"

enum { MOST_SHAPES_BACK = 4096 }; /* keeps the time linear in the size of the model */

static Dims noted(Thaw *thaw, const char *constant, Dims before, const Dim *after, const char *reading)
{
    Dims thawed = {after, before.count};
    return thaw_note_list(thaw, constant, before, thawed, reading) ? thawed : before;
}

static bool stands_for(Thaw *thaw, Dim number, Dim dim)
{
    return is_freed(&thaw->frozen, dim) && dim_is(number, frozen_size(&thaw->frozen, dim));
}

Dims thaw_expand(Thaw *thaw, Value *x, Dims sizes, const char *constant)
{
    Dim *entries = COPY_ARRAY(thaw->arena, Dim, sizes.items, sizes.count);
    for (int i = MAX(sizes.count - rank_of(*x), 0); i < sizes.count; i++) {
        int axis = i + rank_of(*x) - sizes.count;
        Value stretched = NULL;
        if (stands_for(thaw, entries[i], dim_of(*x, axis)))
            entries[i] = dim_of(*x, axis);
        else if (!dim_is(dim_of(*x, axis), 1) && is_frozen_at(thaw, *x, axis, entries[i]))
            stretched = thaw_stretch(thaw, *x, axis, entries[i]);
        *x = stretched ? stretched : *x;
    }
    return noted(thaw, constant, sizes, entries, NULL);
}

/* Fills the entries that are still NULL from `shape`, if it has those frozen sizes and one is freed. */
static bool take_sizes_from(Thaw *thaw, Dims shape, Ints axes, Dims sizes, Dim *entries)
{
    bool has_freed = false;
    for (int i = 0; i < sizes.count; i++) {
        Dim dim = shape.items[axes.items[i]];
        if (!entries[i] && !dim_is(sizes.items[i], frozen_size(&thaw->frozen, dim)))
            return false;
        has_freed |= !entries[i] && is_freed(&thaw->frozen, dim);
    }
    for (int i = 0; has_freed && i < sizes.count; i++)
        entries[i] = entries[i] ? entries[i] : shape.items[axes.items[i]];
    return has_freed;
}

static Dim multiple_of(Thaw *thaw, Dim dim, int64_t size)
{
    int64_t from = frozen_size(&thaw->frozen, dim);
    if (from < 1 || size < 1 || (size % from && from % size))
        return NULL;
    return size >= from ? dim_mul_int(dim, size / from) : dim_floordiv_int(dim, from / size);
}

Dims thaw_resize(Thaw *thaw, Value x, Ints axes, Dims sizes, const char *constant)
{
    Dim *entries = NEW_ARRAY(thaw->arena, Dim, sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        Dim dim = dim_of(x, axes.items[i]);
        if (!dim_is_constant(sizes.items[i]))
            entries[i] = sizes.items[i];
        else if (dim_is(sizes.items[i], frozen_size(&thaw->frozen, dim)) &&
                 (axes.items[i] < 2 || !dim_is(dim, 1)))
            entries[i] = dim;
    }
    for (int at = thaw->shapes.count - 1; at >= MAX(thaw->shapes.count - MOST_SHAPES_BACK, 0); at--)
        if (thaw->shapes.items[at].count == rank_of(x) &&
            take_sizes_from(thaw, thaw->shapes.items[at], axes, sizes, entries))
            return noted(thaw, constant, sizes, entries,
                         "these are the sizes of the latest tensor that had them");
    for (int i = 0; i < sizes.count; i++) {
        Dim dim = dim_of(x, axes.items[i]);
        int64_t size = frozen_size(&thaw->frozen, sizes.items[i]);
        entries[i] = entries[i] ? entries[i] : multiple_of(thaw, dim, size);
        if (!entries[i] && is_freed(&thaw->frozen, dim))
            thaw_note(thaw, constant, "keeps its size %lld, which no tensor has", (long long)size);
        entries[i] = entries[i] ? entries[i] : sizes.items[i];
    }
    return noted(thaw, constant, sizes, entries, NULL);
}

static Dim end_of_part(Thaw *thaw, Dim whole, Dim bound)
{
    const Map *ends = map_get(&thaw->joined, whole);
    return ends ? map_get(ends, bound) : NULL;
}

static Dim earlier_size(Thaw *thaw, Value x, int axis, Dim bound)
{
    Dim whole = dim_of(x, axis);
    Map tried = {0};
    for (int at = thaw->shapes.count - 1; at >= MAX(thaw->shapes.count - MOST_SHAPES_BACK, 0); at--) {
        Dims shape = thaw->shapes.items[at];
        for (const Dim *dim = shape.items; dim < shape.items + shape.count; dim++) {
            if (*dim == whole || dim_is_constant(*dim) || map_get(&tried, *dim))
                continue;
            map_put(thaw->arena, &tried, *dim, *dim);
            if (stands_for(thaw, bound, *dim) && mention_same_symbols(&thaw->frozen, *dim, whole) &&
                facts_prove(x->graph->facts, pred_le(*dim, whole)))
                return *dim;
        }
    }
    return NULL;
}

static Dim thawed_bound(Thaw *thaw, Value x, int axis, Dim bound)
{
    Dim whole = dim_of(x, axis);
    int64_t at, size = frozen_size(&thaw->frozen, whole);
    if (!is_freed(&thaw->frozen, whole) || !dim_as_int(bound, &at) || at <= 0 || at > size)
        return bound;
    Dim found = end_of_part(thaw, whole, bound);
    if (!found && at > size / 2 && size > 1)
        found = earlier_size(thaw, x, axis, bound);
    if (!found && size - at <= size / 4)
        found = dim_add_int(whole, at - size);
    return found ? found : bound;
}

Dims thaw_slice(Thaw *thaw, Value x, Ints axes, Dims bounds, const char *constant)
{
    Dim *entries = NEW_ARRAY(thaw->arena, Dim, bounds.count);
    for (int i = 0; i < bounds.count; i++)
        entries[i] = thawed_bound(thaw, x, (int)axes.items[i], bounds.items[i]);
    return noted(thaw, constant, bounds, entries, NULL);
}

Dims thaw_split(Thaw *thaw, Value x, int axis, Dims sizes, const char *constant)
{
    Dim whole = dim_of(x, axis), frozen_end = dim_like(whole, 0), end = frozen_end;
    bool are_equal = true;
    for (int i = 0; i < sizes.count; i++) {
        if (!dim_is_constant(sizes.items[i]) || !is_freed(&thaw->frozen, whole))
            return sizes;
        are_equal &= sizes.items[i] == sizes.items[0];
    }
    Dim *entries = NEW_ARRAY(thaw->arena, Dim, sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        Dim start = end;
        frozen_end = dim_add(frozen_end, sizes.items[i]);
        if (i == sizes.count - 1)
            end = whole;
        else if (are_equal && !end_of_part(thaw, whole, frozen_end))
            end = dim_add(start, dim_floordiv_int(whole, sizes.count));
        else
            end = thawed_bound(thaw, x, axis, frozen_end);
        entries[i] = dim_sub(end, start);
    }
    return noted(thaw, constant, sizes, entries, NULL);
}
