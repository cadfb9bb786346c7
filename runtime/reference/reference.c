#include "runtime/reference/reference.h"

#include "ir/build/builder.h"
#include "ir/slice.h"
#include "runtime/reference/arithmetic.h"
#include "runtime/reference/boxes.h"
#include "runtime/reference/index.h"
#include "runtime/reference/move.h"
#include "runtime/reference/products.h"

#include <stdio.h>

static Ints copy_ints(Arena *arena, Ints ints)
{
    return (Ints){COPY_ARRAY(arena, int64_t, ints.items, ints.count), ints.count};
}

/* The attributes with these names, one after another. Each is a list of `length` integers or dims. */
static Dims joined_lists(Arena *arena, const Node *node, int length, const char *const *names)
{
    VEC(Dim) dims = {0};
    for (; *names; names++) {
        const Attr *list = node_attr(node, *names);
        for (int i = 0; i < length; i++)
            PUSH(arena, &dims,
                 list->kind == ATTR_DIMS ? list->dims.items[i] : dim_const(node->graph, list->ints.items[i]));
    }
    return (Dims){dims.items, dims.count};
}

static Dims slice_parameters(Arena *arena, const Node *node, int rank)
{
    SliceWindow windows[MAX_RANK];
    slice_windows(node, windows);
    Dim *dims = NEW_ARRAY(arena, Dim, 2 * rank);
    for (int axis = 0; axis < rank; axis++) {
        dims[SLICE_STARTS * rank + axis] = windows[axis].start;
        dims[SLICE_STEPS * rank + axis] = dim_const(node->graph, windows[axis].step);
    }
    return (Dims){dims, 2 * rank};
}

static Primitive scatter_combination(const Node *node)
{
    static const Primitive combinations[] = {PRIM_NONE, PRIM_ADD, PRIM_MUL, PRIM_MAXIMUM, PRIM_MINIMUM};
    return combinations[attr_choice(node, "reduction", CHOICES("none", "add", "mul", "max", "min"))];
}

DecodedOp *reference_decode(Arena *arena, const Node *node)
{
    DecodedOp *op = NEW(arena, DecodedOp);
    op->primitive = node->op->primitive;
    op->operand_count = node->operand_count;
    while (op->operand_count > 0 && !node->operands[op->operand_count - 1])
        op->operand_count--;
    int rank = op->operand_count ? rank_of(node->operands[0]) : 0;
    if (primitive_is_reduction(op->primitive))
        op->axes = copy_ints(arena, attr_ints(node, "axes"));
    switch (op->primitive) {
    case PRIM_RANDOM_KEY:
        op->has_own_seed = attr_given(node, "seed");
        op->stream = (uint64_t)attr_int(node, op->has_own_seed ? "seed" : "stream");
        break;
    case PRIM_ARGSORT: op->descending = attr_bool(node, "descending"); __attribute__((fallthrough));
    case PRIM_ARGMAX:
    case PRIM_CUMSUM:
    case PRIM_CUMPROD:
    case PRIM_CONCAT:
    case PRIM_GATHER: op->axis = (int)attr_int(node, "axis"); break;
    case PRIM_GATHER_ND: op->axis = (int)attr_int(node, "batch_dims"); break;
    case PRIM_SCATTER_ND: op->combine = scatter_combination(node); break;
    case PRIM_SUPPRESS_BOXES:
        op->boxes = (BoxSettings){attr_bool(node, "centred"), attr_bool(node, "inclusive"),
                                  attr_float(node, "decay")};
        break;
    case PRIM_TRANSPOSE: op->axes = copy_ints(arena, attr_ints(node, "perm")); break;
    case PRIM_SLICE: op->parameters = slice_parameters(arena, node, rank); break;
    case PRIM_PAD: op->parameters = joined_lists(arena, node, rank, CHOICES("low", "interior")); break;
    case PRIM_CONV:
        op->groups = attr_int(node, "groups");
        op->parameters =
            joined_lists(arena, node, rank - 2, CHOICES("strides", "dilations", "low", "input_dilations"));
        break;
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM:
        op->parameters =
            joined_lists(arena, node, rank - 2, CHOICES("strides", "dilations", "low", "window"));
        break;
    default: break;
    }
    return op;
}

size_t reference_scratch_bytes(const DecodedOp *op, const ReferenceCall *call)
{
    if (op->primitive == PRIM_SUPPRESS_BOXES)
        return suppression_scratch_bytes(call);
    if (op->primitive != PRIM_ARGSORT || tensor_count(call->operands) == 0)
        return 0;
    return 2 * sizeof(SortItem) * (size_t)call->operands->shape[op->axis];
}

typedef bool ReferenceFunction(const DecodedOp *op, ReferenceCall *call);

static ReferenceFunction *function_of(Primitive primitive)
{
    switch (primitive) {
    case PRIM_IOTA: return reference_iota;
    case PRIM_RANDOM_KEY: return reference_random_key;
    case PRIM_CAST: return reference_cast;
    case PRIM_ARGMAX: return reference_argmax;
    case PRIM_ARGSORT: return reference_argsort;
    case PRIM_CUMSUM:
    case PRIM_CUMPROD: return reference_scan;
    case PRIM_BITCAST:
    case PRIM_RESHAPE: return reference_copy;
    case PRIM_TRANSPOSE: return reference_transpose;
    case PRIM_EXPAND: return reference_expand;
    case PRIM_SLICE: return reference_slice;
    case PRIM_CONCAT: return reference_concat;
    case PRIM_PAD: return reference_pad;
    case PRIM_GATHER: return reference_gather;
    case PRIM_GATHER_ND: return reference_gather_nd;
    case PRIM_SCATTER_ND: return reference_scatter_nd;
    case PRIM_MATMUL: return reference_matmul;
    case PRIM_CONV:
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM: return reference_slide;
    case PRIM_NONZERO: return reference_nonzero;
    case PRIM_SUPPRESS_BOXES: return reference_suppress_boxes;
    default: return primitive_is_reduction(primitive) ? reference_reduce : reference_pointwise;
    }
}

/* Only the functions that check indices see an empty result. That of an extent is always empty. */
bool reference_run(const DecodedOp *op, ReferenceCall *call)
{
    bool checks_indices = op->primitive >= PRIM_GATHER && op->primitive <= PRIM_SCATTER_ND;
    int64_t count = tensor_count(call->result);
    if (!checks_indices && count == 0)
        return true;
    if (dtype_is_packed(call->result->dtype) && count % 2) /* the unused half of the last byte is 0 */
        ((uint8_t *)call->result->data)[count / 2] = 0;
    return function_of(op->primitive)(op, call);
}

bool reference_measure(const DecodedOp *op, ReferenceCall *call, int64_t *size)
{
    const Tensor *x = call->operands;
    if (op->primitive == PRIM_SUPPRESS_BOXES)
        return search_boxes(op, call, size);
    if (op->primitive == PRIM_NONZERO) {
        *size = count_nonzero(x);
        return true;
    }
    Scalar given = scalar_load(x->dtype, x->data, 0);
    *size = given.i;
    if (given.i >= 0)
        return true;
    if (dtype_is_signed(x->dtype))
        (void)snprintf(call->problem, sizeof call->problem, "the size %lld is negative", (long long)given.i);
    else
        (void)snprintf(call->problem, sizeof call->problem, "the size %llu is too large",
                       (unsigned long long)given.u);
    return false;
}

void describe_bad_index(char problem[KERNEL_PROBLEM_SIZE], DType dtype, Scalar index, int axis, int64_t size)
{
    bool negative = dtype_is_signed(dtype) && index.i < 0;
    (void)snprintf(problem, KERNEL_PROBLEM_SIZE, "index %s%llu is out of range for axis %d of size %lld",
                   negative ? "-" : "", (unsigned long long)(negative ? -index.u : index.u), axis,
                   (long long)size);
}

bool reference_evaluate(const Node *node, const Tensor *operands, Tensor *result)
{
    Scratch scratch;
    Arena *arena = scratch_begin(node->graph->env, &scratch);
    const DecodedOp *op = reference_decode(arena, node);
    int64_t *parameters = NEW_ARRAY(arena, int64_t, op->parameters.count);
    bool done = true;
    for (int i = 0; done && i < op->parameters.count; i++)
        done = dim_as_int(op->parameters.items[i], &parameters[i]);
    if (done) {
        ReferenceCall call = {.operands = operands, .result = result, .parameters = parameters};
        call.scratch = arena_alloc(arena, reference_scratch_bytes(op, &call), 1);
        done = reference_run(op, &call);
    }
    scratch_end(&scratch);
    return done;
}
