#include "runtime/reference/index.h"

#include "runtime/reference/element.h"
#include "runtime/reference/move.h"
#include "runtime/reference/odometer.h"

/* Reads one index, for an axis of the first operand. */
static bool read_index(ReferenceCall *call, int64_t at, int axis, int64_t *position)
{
    const Tensor *index = &call->operands[1];
    int64_t size = call->operands->shape[axis];
    Scalar given = scalar_load(index->dtype, index->data, at);
    *position = index_position(index->dtype, given, size);
    if (*position < 0)
        describe_bad_index(call->problem, index->dtype, given, axis, size);
    return *position >= 0;
}

bool reference_gather(const DecodedOp *op, ReferenceCall *call)
{
    const Tensor *x = call->operands;
    int64_t count = tensor_count(&call->operands[1]), size = x->shape[op->axis];
    int64_t piece = count_between(x, op->axis + 1, x->rank);
    int64_t blocks = piece && count ? count_between(x, 0, op->axis) : 0;
    for (int64_t block = 0; block < MAX(blocks, 1); block++)
        for (int64_t i = 0; i < count; i++) {
            int64_t position;
            if (!read_index(call, i, op->axis, &position))
                return false;
            if (blocks)
                copy_elements(call->result, (block * count + i) * piece, x, (block * size + position) * piece,
                              piece);
        }
    return true;
}

/* The pieces of x that the tuples along the index's last axis select. */
typedef struct Pieces {
    int batch_dims, depth;
    int64_t count, per_batch, size;
} Pieces;

static Pieces pieces_of(const ReferenceCall *call, int batch_dims)
{
    const Tensor *x = call->operands, *index = &call->operands[1];
    int last = index->rank - 1, depth = (int)index->shape[last];
    int64_t size = count_between(x, batch_dims + depth, x->rank);
    return (Pieces){batch_dims, depth, size || depth ? count_between(index, 0, last) : 0,
                    count_between(index, batch_dims, last), size};
}

static bool find_piece(ReferenceCall *call, const Pieces *pieces, int64_t tuple, int64_t *start)
{
    int64_t piece = tuple / pieces->per_batch;
    for (int i = 0; i < pieces->depth; i++) {
        int64_t position;
        if (!read_index(call, tuple * pieces->depth + i, pieces->batch_dims + i, &position))
            return false;
        piece = piece * call->operands->shape[pieces->batch_dims + i] + position;
    }
    *start = piece * pieces->size;
    return true;
}

bool reference_gather_nd(const DecodedOp *op, ReferenceCall *call)
{
    Pieces pieces = pieces_of(call, op->axis);
    for (int64_t tuple = 0; tuple < pieces.count; tuple++) {
        int64_t start;
        if (!find_piece(call, &pieces, tuple, &start))
            return false;
        copy_elements(call->result, tuple * pieces.size, call->operands, start, pieces.size);
    }
    return true;
}

static void combine_elements(Primitive combine, const Tensor *to, int64_t to_index, const Tensor *from,
                             int64_t from_index, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        Scalar old = scalar_load(to->dtype, to->data, to_index + i);
        Scalar update = scalar_load(to->dtype, from->data, from_index + i);
        scalar_store(to->dtype, to->data, to_index + i, element_binary(combine, to->dtype, old, update));
    }
}

bool reference_scatter_nd(const DecodedOp *op, ReferenceCall *call)
{
    const Tensor *updates = &call->operands[2];
    Pieces pieces = pieces_of(call, 0);
    if (call->result->data != call->operands->data) /* they are one if x is donated */
        reference_copy(op, call);
    for (int64_t tuple = 0; tuple < pieces.count; tuple++) {
        int64_t start;
        if (!find_piece(call, &pieces, tuple, &start))
            return false;
        if (op->combine == PRIM_NONE)
            copy_elements(call->result, start, updates, tuple * pieces.size, pieces.size);
        else
            combine_elements(op->combine, call->result, start, updates, tuple * pieces.size, pieces.size);
    }
    return true;
}

static bool is_nonzero(const Tensor *x, int64_t at)
{
    return element_is_true(x->dtype, scalar_load(x->dtype, x->data, at));
}

bool reference_nonzero(const DecodedOp *op, ReferenceCall *call)
{
    (void)op;
    const Tensor *x = call->operands, *result = call->result;
    Odometer walk = odometer_over(x->shape, x->rank);
    int64_t found = 0, count = result->shape[1];
    for (int64_t at = 0, end = tensor_count(x); at < end && found < count; at++, odometer_next(&walk)) {
        if (!is_nonzero(x, at))
            continue;
        for (int axis = 0; axis < x->rank; axis++)
            scalar_store(result->dtype, result->data, axis * count + found, (Scalar){.i = walk.index[axis]});
        found++;
    }
    return true;
}

int64_t count_nonzero(const Tensor *x)
{
    int64_t count = 0;
    for (int64_t at = 0, end = tensor_count(x); at < end; at++)
        count += is_nonzero(x, at);
    return count;
}
