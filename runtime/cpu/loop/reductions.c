#include "runtime/cpu/loop/reductions.h"

#include "runtime/reference/element.h"

#include <string.h>

static bool reduces_columns(const Reductions *reductions)
{
    return reductions->tiling->axes[reductions->tiling->rank - 1].role == AXIS_REDUCED;
}

static double divisor_of(const Reductions *reductions, const MicroOp *micro_op)
{
    return micro_op->mean ? (double)MAX(reductions->tiling->reduced_count, 1) : 1;
}

/* Whether a reduction is complete after one tile, and so needs no f64 totals. */
static bool reduces_in_one_tile(const Reductions *reductions)
{
    return reductions->tiling->tiles_per_task == 1 && reduces_columns(reductions);
}

/* A reduction down few rows needs no totals either: its partial results are final. */
static bool needs_totals(const Reductions *reductions, const MicroOp *micro_op)
{
    const Tiling *tiling = reductions->tiling;
    if (reduces_columns(reductions))
        return !reduces_in_one_tile(reductions);
    return micro_op->mean || tiling->segment_length || tiling->tiles_per_task == 0 ||
           tiling->tiles_per_task > tiling->tiles_per_partial;
}

static void start_totals(const Reductions *reductions, const MicroOp *micro_op)
{
    if (!needs_totals(reductions, micro_op))
        return;
    for (int64_t i = 0; i < reductions->length; i++)
        reductions->invariants[micro_op->index].totals[i] = reduction_identity(micro_op->opcode);
}

static void start_partials(const Reductions *reductions, const MicroOp *micro_op)
{
    const VectorLoops *vector_loops = reductions->tiling->loop->vector_loops;
    int64_t count = reductions->length * (reduces_columns(reductions) ? vector_loops->lanes : 1);
    vector_loops->start(micro_op->opcode, reductions->invariants[micro_op->index].partials, count);
}

static void add_partials(const Reductions *reductions, const MicroOp *micro_op)
{
    const VectorLoops *vector_loops = reductions->tiling->loop->vector_loops;
    Invariant *invariant = &reductions->invariants[micro_op->index];
    bool per_row = reduces_columns(reductions), whole = !needs_totals(reductions, micro_op);
    if (per_row)
        vector_loops->collapse(micro_op->opcode, invariant->values, invariant->partials, reductions->length,
                               whole ? (float)divisor_of(reductions, micro_op) : 1);
    else if (whole)
        memcpy(invariant->values, invariant->partials, (size_t)reductions->length * sizeof(float));
    if (!whole)
        vector_loops->accumulate(micro_op->opcode, invariant->totals,
                                 per_row ? invariant->values : invariant->partials, reductions->length);
}

static void finish_totals(const Reductions *reductions, const MicroOp *micro_op)
{
    Invariant *invariant = &reductions->invariants[micro_op->index];
    int64_t segment_length = MAX(reductions->tiling->segment_length, 1);
    if (!needs_totals(reductions, micro_op))
        return;
    for (int64_t first = 0; first < reductions->length; first += segment_length) {
        double total = invariant->totals[first];
        for (int64_t i = 1; i < segment_length; i++)
            total = reduction_combine(micro_op->opcode, total, invariant->totals[first + i]);
        float value = (float)(total / divisor_of(reductions, micro_op));
        for (int64_t i = 0; i < segment_length; i++)
            invariant->values[first + i] = value;
    }
}

static void start_typed(const Reductions *reductions, const MicroOp *micro_op)
{
    Scalar identity = element_identity(micro_op->typing.primitive, micro_op->typing.from);
    for (int64_t i = 0; i < reductions->length; i++)
        scalar_store(I64, reductions->invariants[micro_op->index].values, i, identity);
}

static void finish_typed(const Reductions *reductions, const MicroOp *micro_op)
{
    float *values = reductions->invariants[micro_op->index].values;
    DType dtype = micro_op->typing.from;
    int64_t segment_length = MAX(reductions->tiling->segment_length, 1);
    Scalar count = scalar_cast((Scalar){.i = MAX(reductions->tiling->reduced_count, 1)}, I64, dtype);
    for (int64_t first = 0; first < reductions->length; first += segment_length) {
        Scalar total = scalar_load(dtype, values, first);
        for (int64_t i = first + 1; i < first + segment_length; i++)
            total = element_binary(micro_op->typing.primitive, dtype, total, scalar_load(dtype, values, i));
        total = micro_op->mean ? element_binary(PRIM_DIV, dtype, total, count) : total;
        for (int64_t i = first; i < first + segment_length; i++)
            scalar_store(dtype, values, i, total);
    }
}

typedef void ReductionStep(const Reductions *reductions, const MicroOp *micro_op);

/* `typed` may be NULL. */
static inline void each_reduction(const Reductions *reductions, ReductionStep *on_f32, ReductionStep *typed)
{
    for (int i = 0; i < reductions->pass->micro_ops.count; i++) {
        const MicroOp *micro_op = &reductions->pass->micro_ops.items[i];
        if (uop_reduces(micro_op->opcode) && !micro_op->wide)
            on_f32(reductions, micro_op);
        else if (uop_reduces(micro_op->opcode) && typed)
            typed(reductions, micro_op);
    }
}

void reductions_start(const Reductions *reductions)
{
    each_reduction(reductions, start_totals, start_typed);
}

void reductions_start_partials(const Reductions *reductions)
{
    each_reduction(reductions, start_partials, NULL);
}

void reductions_add_partials(const Reductions *reductions)
{
    each_reduction(reductions, add_partials, NULL);
}

void reductions_finish(const Reductions *reductions)
{
    each_reduction(reductions, finish_totals, finish_typed);
}
