#include "frontend/dynamic/factors.h"

#include <inttypes.h>

enum { MOST_FACTORS = 64, MOST_STEPS_BACK = 256 };

/* The factors of each axis of a reshape's result; none where it is not merged. */
typedef struct Merge {
    Dim dims[MAX_RANK];
    Dims factors[MAX_RANK];
} Merge;

static Value operand_with_dim(const Node *node, Dim dim)
{
    for (int i = 0; i < node->operand_count; i++)
        for (int axis = 0; node->operands[i] && axis < rank_of(node->operands[i]); axis++)
            if (dim_of(node->operands[i], axis) == dim)
                return node->operands[i];
    return NULL;
}

/* H*W and W*H are one dim, so the axis is traced back to its reshape. Where the trace ends, as at a slice
 * that drops a class token, the latest merge that gave the dim stands in. */
Dims axis_factors(const Thaw *thaw, Value x, int axis)
{
    Dim dim = dim_of(x, axis);
    const Dims *latest = map_get(&thaw->latest_merge, dim);
    if (!latest)
        return (Dims){&x->type.dims[axis], 1};
    for (int steps = 0; x && steps < MOST_STEPS_BACK; steps++, x = operand_with_dim(x->node, dim)) {
        const Merge *merge = map_get(&thaw->merges, x);
        for (int i = 0; merge && i < MAX_RANK; i++)
            if (merge->dims[i] == dim)
                return merge->factors[i];
    }
    return *latest;
}

/* Places in the row of factors are products of frozen sizes: what starts at 6 has 6 as the product of all
 * that lies before it. */
typedef struct Factor {
    Dim dim;
    int64_t start, size;
    int source; /* the axis of the operand that it lies in */
    int owner;  /* the axis of the target that gets its symbols */
} Factor;

typedef struct Alignment {
    FrozenSizes *frozen;
    Dims target;
    int64_t starts[MAX_RANK + 1]; /* of the target's axes, and the end of the last */
    Factor factors[MOST_FACTORS];
    int count;
} Alignment;

static int64_t axis_size(const Alignment *alignment, int axis)
{
    return alignment->starts[axis + 1] / alignment->starts[axis];
}

/* These two return false where there are no elements, or too many. */
static bool list_factors(Alignment *alignment, const Thaw *thaw, Value x, int64_t *elements)
{
    *elements = 1;
    for (int axis = 0; axis < rank_of(x); axis++) {
        Dims factors = axis_factors(thaw, x, axis);
        for (int i = 0; i < factors.count; i++) {
            int64_t size = frozen_size(alignment->frozen, factors.items[i]);
            if (alignment->count == MOST_FACTORS || size < 1)
                return false;
            alignment->factors[alignment->count++] = (Factor){factors.items[i], *elements, size, axis, -1};
            if (__builtin_mul_overflow(*elements, size, elements))
                return false;
        }
    }
    return true;
}

static bool list_starts(Alignment *alignment, int64_t elements)
{
    Dims target = alignment->target;
    int64_t sizes[MAX_RANK], rest = elements;
    for (int axis = 0; axis < target.count; axis++) {
        sizes[axis] = frozen_size(alignment->frozen, target.items[axis]);
        if (sizes[axis] == 0 || sizes[axis] < -1)
            return false;
        rest /= MAX(sizes[axis], 1);
    }
    alignment->starts[0] = 1;
    for (int axis = 0; axis < target.count; axis++)
        if (__builtin_mul_overflow(alignment->starts[axis], sizes[axis] < 0 ? rest : sizes[axis],
                                   &alignment->starts[axis + 1]))
            return false;
    return alignment->starts[target.count] == elements;
}

/* The axis from `first` to `last` whose entry is computed from the factor's symbol already, or -1. */
static int computed_axis(const Alignment *alignment, const Factor *factor, int first, int last)
{
    Dims symbols = dim_symbols(factor->dim);
    Dim symbol = symbols.items[symbols.count - 1];
    for (int axis = first; axis <= last; axis++)
        if (mentions_symbol(alignment->target.items[axis], symbol))
            return axis;
    return -1;
}

/* The axis of the target that gets the symbols of a factor whose frozen size is above 1. */
static int owner_of_wide(const Alignment *alignment, const Factor *factor)
{
    int first = 0, last = alignment->target.count - 1;
    while (alignment->starts[first + 1] <= factor->start)
        first++;
    while (alignment->starts[last] >= factor->start * factor->size)
        last--;
    /* The outer part may have been 1, as the number of windows is in [H // 4, 4] at H = 4. */
    bool follows_unit = factor > alignment->factors && factor[-1].size == 1 &&
                        mention_same_symbols(alignment->frozen, factor[-1].dim, factor->dim);
    bool has_unit_part = first > 0 && axis_size(alignment, first - 1) == 1 && !follows_unit;
    int computed = computed_axis(alignment, factor, first - has_unit_part, last);
    for (int axis = first; computed < 0 && axis <= last; axis++)
        if (dim_is(alignment->target.items[axis], -1) && axis_size(alignment, axis) > 1)
            return axis;
    return computed < 0 ? first : computed;
}

/* Whether a factor of size 1 is the outer part of a longer axis, as H // 4 is in (H // 4) * 4 at H = 4. */
static bool leads_wide_axis(const Alignment *alignment, const Factor *factor)
{
    const Factor *end = alignment->factors + alignment->count, *next = factor + 1;
    while (next < end && next->size == 1)
        next++;
    return (factor == alignment->factors || factor[-1].source != factor->source) && next < end &&
           next->source == factor->source;
}

/* The same for a factor of size 1. The axes from `units_from` to `units_end` are those of size 1 at its
 * place. */
static int owner_of_unit(const Alignment *alignment, const Factor *factor)
{
    int rank = alignment->target.count, units_from = 0, units_end = 0;
    while (alignment->starts[units_from] < factor->start)
        units_from++;
    if (alignment->starts[units_from] > factor->start)
        return units_from - 1; /* it lies inside that axis */
    for (units_end = units_from; units_end < rank && axis_size(alignment, units_end) == 1;)
        units_end++;
    int computed = computed_axis(alignment, factor, MAX(units_from - 1, 0), MIN(units_end, rank - 1));
    if (computed >= 0)
        return computed;
    if (units_end == units_from)
        return units_from > 0 && units_from >= rank - 1 ? units_from - 1 : units_from;
    int earlier_units = 0;
    for (const Factor *other = alignment->factors; other < factor; other++)
        earlier_units += other->start == factor->start;
    if (units_from + earlier_units < units_end)
        return units_from + earlier_units;
    return leads_wide_axis(alignment, factor) ? units_end : units_end - 1;
}

static bool align(Alignment *alignment, Thaw *thaw, Value x, Dims target)
{
    *alignment = (Alignment){.frozen = &thaw->frozen, .target = target};
    int64_t elements;
    if (!target.count || target.count > MAX_RANK || !list_factors(alignment, thaw, x, &elements) ||
        !list_starts(alignment, elements))
        return false;
    for (Factor *factor = alignment->factors; factor < alignment->factors + alignment->count; factor++)
        if (!dim_is_constant(factor->dim))
            factor->owner = (factor->size == 1 ? owner_of_unit : owner_of_wide)(alignment, factor);
    return true;
}

/* The part of a factor that lies in an axis: a number, or for its owner what the other parts leave. NULL if
 * the axis does not cut it evenly. */
static Dim part_in(const Alignment *alignment, const Factor *factor, int axis)
{
    int64_t from = MAX(factor->start, alignment->starts[axis]);
    int64_t to = MIN(factor->start * factor->size, alignment->starts[axis + 1]);
    int64_t part = to > from ? to / from : 1;
    if ((to > from && to % from) || factor->size % part)
        return NULL;
    return factor->owner == axis ? dim_floordiv_int(factor->dim, factor->size / part)
                                 : dim_like(factor->dim, part);
}

/* Fills in the parts other than 1, and returns their number, or -1 if a cut is uneven. */
static int parts_in(const Alignment *alignment, int axis, Dim parts[MOST_FACTORS])
{
    int count = 0;
    for (int i = 0; i < alignment->count; i++) {
        parts[count] = part_in(alignment, &alignment->factors[i], axis);
        if (!parts[count])
            return -1;
        count += !dim_is(parts[count], 1);
    }
    return count;
}

/* After an uneven cut, the entry grows in proportion to the factors that it owns. */
static Dim thawed_entry(const Alignment *alignment, int axis)
{
    Dim parts[MOST_FACTORS], entry = dim_like(alignment->target.items[axis], axis_size(alignment, axis));
    int count = parts_in(alignment, axis, parts);
    if (count >= 0)
        return dim_product(dim_pool_of(entry), (Dims){parts, count});
    int64_t frozen = 1;
    for (const Factor *factor = alignment->factors; factor < alignment->factors + alignment->count;
         factor++) {
        if (factor->owner == axis) {
            entry = dim_mul(entry, factor->dim);
            frozen *= factor->size;
        }
    }
    return dim_floordiv_int(entry, frozen);
}

/* Whether the target's entry must change to take in the factor. One that the model computes may still have a
 * frozen factor, as the batch is in `1 * windows`. */
static bool is_missing_from_target(const Alignment *alignment, const Factor *factor)
{
    Dims target = alignment->target;
    Dim entry = target.items[factor->owner];
    if (dim_is_constant(entry))
        return !dim_is(entry, -1);
    for (int axis = 0; axis < target.count; axis++)
        if (dim_is(target.items[axis], -1))
            return false;
    return computed_axis(alignment, factor, 0, target.count - 1) < 0;
}

/* In words, where the frozen numbers alone would fit another reading. */
static const char *reading_of(Thaw *thaw, const Alignment *alignment, Value x)
{
    const char *source = type_string(thaw->arena, x->type);
    for (const Factor *factor = alignment->factors; factor < alignment->factors + alignment->count;
         factor++) {
        if (factor->owner < 0 || factor->size == 1)
            continue;
        for (const Factor *other = alignment->factors; other < factor; other++)
            if (other->owner >= 0 && other->size == factor->size && other->dim != factor->dim)
                return arena_format(thaw->arena,
                                    "%s and %s were both %" PRId64 ", and keep the order they have in %s",
                                    dim_string(thaw->arena, other->dim), dim_string(thaw->arena, factor->dim),
                                    factor->size, source);
    }
    for (const Factor *factor = alignment->factors; factor < alignment->factors + alignment->count; factor++)
        if (factor->owner >= 0 && factor->size == 1)
            return arena_format(thaw->arena, "%s was 1, and keeps the place it has in %s",
                                dim_string(thaw->arena, factor->dim), source);
    return NULL;
}

/* A factor that the target cuts must divide, which is a plainer constraint than the reshape's own. Where it
 * is a product whose order is lost, such as H*W from an input, nothing says which part is which. */
static void check_cut(Thaw *thaw, const Alignment *alignment, const Factor *factor, Graph *graph)
{
    Dim entry = alignment->target.items[factor->owner];
    int64_t own = MIN(factor->start * factor->size, alignment->starts[factor->owner + 1]) /
                  MAX(factor->start, alignment->starts[factor->owner]);
    if (own < 1 || own >= factor->size || factor->size % own || dim_is(entry, -1))
        return;
    if (dim_is_constant(entry) && count_freed(&thaw->frozen, factor->dim) > 1) {
        thaw->obstacle = NULL;
        thaw_refuse(thaw, dim_string(thaw->arena, factor->dim),
                    "splits that size, and nothing shows into which parts");
    }
    int first = facts_count(graph->facts);
    if (dim_is_constant(entry) ||
        facts_equal(graph->facts, entry, dim_floordiv_int(factor->dim, factor->size / own)))
        require(graph, pred_is(dim_mod(factor->dim, dim_like(entry, factor->size / own)), 0),
                "a reshape must split an axis evenly");
    thaw_note_narrowing(thaw, graph, first);
}

/* A -1 that would be solved as a quotient, such as 4*N*(H // 4) // H, is written as the factors that it
 * holds. */
static void spell_out_rest(const Alignment *alignment, Value x, Dim *entries)
{
    Facts *facts = x->graph->facts;
    Dim others = dim_const(x->graph, 1);
    int rest = -1;
    for (int axis = 0; axis < alignment->target.count; axis++)
        if (dim_is(entries[axis], -1))
            rest = axis;
        else
            others = dim_mul(others, entries[axis]);
    if (rest < 0 || !is_freed(alignment->frozen, others))
        return;
    Dim entry = thawed_entry(alignment, rest), elements = element_count(x);
    if (dim_mul(entry, others) != elements && facts_equal(facts, dim_mul(entry, others), elements))
        entries[rest] = entry;
}

Dims thaw_reshape(Thaw *thaw, Value x, Dims target, const char *constant)
{
    Alignment alignment;
    if (!align(&alignment, thaw, x, target))
        return target;
    Dim *entries = COPY_ARRAY(thaw->arena, Dim, target.items, target.count);
    for (int i = 0; i < alignment.count; i++) {
        int axis = alignment.factors[i].owner;
        if (axis < 0 || !is_freed(&thaw->frozen, alignment.factors[i].dim))
            continue;
        check_cut(thaw, &alignment, &alignment.factors[i], x->graph);
        if (is_missing_from_target(&alignment, &alignment.factors[i]))
            entries[axis] = thawed_entry(&alignment, axis);
    }
    spell_out_rest(&alignment, x, entries);
    Dims thawed = {entries, target.count};
    return thaw_note_list(thaw, constant, target, thawed, reading_of(thaw, &alignment, x)) ? thawed : target;
}

void thaw_see_merges(Thaw *thaw, Value value)
{
    Alignment alignment;
    if (!value->node->op->only_reshapes || map_get(&thaw->merges, value) ||
        !align(&alignment, thaw, value->node->operands[0], shape_of(value)))
        return;
    Merge *merge = NEW(thaw->arena, Merge);
    for (int axis = 0; axis < rank_of(value); axis++) {
        Dim parts[MOST_FACTORS], dim = dim_of(value, axis);
        int count = dim_is_constant(dim) ? 0 : parts_in(&alignment, axis, parts);
        if (count < 2 ||
            !facts_equal(value->graph->facts, dim_product(value->graph->pool, (Dims){parts, count}), dim))
            continue;
        merge->dims[axis] = dim;
        merge->factors[axis] = (Dims){COPY_ARRAY(thaw->arena, Dim, parts, count), count};
        map_put(thaw->arena, &thaw->latest_merge, dim, &merge->factors[axis]);
    }
    map_put(thaw->arena, &thaw->merges, value, merge);
}
