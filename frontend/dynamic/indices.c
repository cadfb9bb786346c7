#include "frontend/dynamic/indices.h"

#include "frontend/dynamic/factors.h"
#include "frontend/dynamic/stretch.h"

/* Whether it follows from numbers and sizes alone, and has no range over a symbol. */
static bool is_baked_within(Value x, int *budget)
{
    const Node *node = x->node;
    Dims elements;
    if (x->known.bytes || known_dims(x, &elements))
        return true;
    if (--*budget < 0 || node->op->primitive == PRIM_INPUT || node->is_random)
        return false;
    if (node->op->primitive == PRIM_IOTA)
        return dim_is_constant(dim_of(x, 0));
    for (int i = 0; i < node->operand_count; i++)
        if (node->operands[i] && !is_baked_within(node->operands[i], budget))
            return false;
    return true;
}

static bool is_baked(Value x)
{
    return is_baked_within(x, &(int){MAX_NESTING});
}

/* Whether the index has a baked part where the row of the batch belongs: a term of a flat index, or the
 * `coordinate` of rows that a concat put together. */
static bool has_baked_row(Value index, int coordinate)
{
    while (index->node->op->only_reshapes || index->node->op->primitive == PRIM_CAST)
        index = index->node->operands[0];
    const Node *node = index->node;
    if (coordinate < 0 && node->op->primitive == PRIM_ADD)
        return is_baked(node->operands[0]) || is_baked(node->operands[1]);
    if (coordinate >= 0 && node->op->primitive == PRIM_CONCAT && coordinate < node->operand_count)
        return is_baked(node->operands[coordinate]);
    return is_baked(index);
}

/* An index, and the axes of it that count positions. */
typedef struct Walk {
    Thaw *thaw;
    Value index;
    int rank, next_axis;
} Walk;

static bool is_batch_of_one(const Thaw *thaw, Dim dim)
{
    const FreedSymbol *freed = freed_symbol(&thaw->frozen, dim);
    return freed && freed->is_batch && freed->size == 1;
}

static _Noreturn void refuse_pick(Thaw *thaw, Dim batch)
{
    thaw->obstacle = NULL;
    thaw_refuse(thaw, dim_symbol_name(batch), "takes its only item, so the others would be lost");
}

/* index + iota(batch) * stride */
static void add_rows(Walk *walk, Dim batch, Value stride)
{
    Value index = walk->index;
    if (!walk->rank || (!dim_is(dim_of(index, 0), 1) && dim_of(index, 0) != batch))
        refuse_pick(walk->thaw, batch);
    Value rows = Along(Cast(Iota(index->graph, batch), dtype_of(index)), rank_of(index), 0);
    walk->index = Add(index, Mul(rows, Cast(stride, dtype_of(index))));
    walk->next_axis = 1;
    thaw_note(walk->thaw, index->name, "read row 0, and now reads each row of %s; that was frozen at 1",
              dim_symbol_name(batch));
}

/* Stretches the next axis of the index that has the frozen size of `dim`, a dim of x with that stride. */
static void stretch_over(Walk *walk, Dim dim, Dim stride)
{
    Thaw *thaw = walk->thaw;
    if (frozen_size(&thaw->frozen, dim) <= 1)
        return;
    for (int axis = walk->next_axis; axis < walk->rank; axis++) {
        if (!is_frozen_at(thaw, walk->index, axis, dim))
            continue;
        thaw->stride = stride;
        Value stretched = thaw_stretch(thaw, walk->index, axis, dim);
        thaw->stride = NULL;
        if (!stretched && is_baked(walk->index))
            thaw_refuse(thaw, dim_string(thaw->arena, dim), "reads that axis in an order that is no range");
        walk->index = stretched ? stretched : walk->index;
        walk->next_axis = axis + 1;
        return;
    }
}

/* x[size - 1] is the last, where the axis is too long for that to be chance. */
static Value thawed_position(Thaw *thaw, Value index, Dim whole)
{
    int64_t size = frozen_size(&thaw->frozen, whole);
    Dims known;
    if (rank_of(index) > 1 || !known_dims(index, &known) || known.count != 1 || size < 5 ||
        !is_freed(&thaw->frozen, whole) || !dim_is(known.items[0], size - 1))
        return index;
    Dim last = dim_like(whole, -1);
    thaw_note_list(thaw, index->name, known, DIMS(last), "it was the last position");
    return ConstantDims(index->graph, index->type, &last);
}

Value thaw_index(Thaw *thaw, Value x, Value index, int axis)
{
    Dims factors = axis_factors(thaw, x, axis);
    if (rank_of(index) == 1 && !dim_is(dim_of(index, 0), 1) && is_frozen_at(thaw, index, 0, dim_of(x, axis)))
        factors = (Dims){&x->type.dims[axis], 1}; /* it walks over all of them at once */
    Walk walk = {thaw, thawed_position(thaw, index, dim_of(x, axis)), rank_of(index), 0};
    bool lacks_rows = is_freed(&thaw->frozen, dim_of(x, axis)) && has_baked_row(index, -1);
    for (int i = 0; i < factors.count; i++) {
        Dim stride = dim_product(x->graph->pool, (Dims){factors.items + i + 1, factors.count - i - 1});
        if (!is_batch_of_one(thaw, factors.items[i]))
            stretch_over(&walk, factors.items[i], stride);
        else if (lacks_rows && factors.count == 1 && rank_of(index) < 2 && is_baked(index))
            refuse_pick(thaw, factors.items[i]);
        else if (lacks_rows)
            add_rows(&walk, factors.items[i], DimScalar(x->graph, stride));
    }
    return walk.index;
}

Value thaw_coordinates(Thaw *thaw, Value x, Value index, int first_axis)
{
    int64_t count;
    if (!rank_of(index) || !dim_as_int(dim_of(index, -1), &count) || first_axis < 0 ||
        first_axis + count > rank_of(x))
        return index;
    Walk walk = {thaw, index, rank_of(index) - 1, first_axis};
    for (int i = 0; i < count; i++) {
        Dim dim = dim_of(x, first_axis + i), unit[MAX_RANK];
        for (int k = 0; k < count; k++)
            unit[k] = dim_like(dim, k == i);
        if (!is_batch_of_one(thaw, dim))
            stretch_over(&walk, dim, dim_like(dim, 1));
        else if (has_baked_row(index, i))
            add_rows(&walk, dim, DimVector(x->graph, (Dims){unit, (int)count}));
    }
    return walk.index;
}
