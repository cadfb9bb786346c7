/* Constants, and the nodes that are computed from them while planning. */
#include "ir/folding.h"
#include "runtime/plan/planner.h"
#include "runtime/reference/reference.h"

#include <string.h>

/* Each element of a constant adds this to the budget: enough to dequantize and rescale it, while a long chain
 * of ops on a large one is left to the run, which reuses its memory. */
enum { STEPS_FOR_AN_ELEMENT = 32 };

static Layout constant_layout(Planner *planner, Type type, const void *data, size_t size, Blob *blob)
{
    Layout layout = layout_new(planner, type.dtype, (Dims){type.dims, type.rank}, row_major());
    *layout.storage =
        (Storage){.kind = BUFFER_CONSTANT, .dtype = type.dtype, .data = data, .size = size, .blob = blob};
    return layout;
}

Layout scalar_layout(Planner *planner, float number)
{
    return constant_layout(planner, (Type){.dtype = F32}, COPY_ARRAY(planner->arena, float, &number, 1),
                           sizeof number, NULL);
}

void plan_constant(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    const Known *known = &y->known;
    Tensor tensor;
    if (known->bytes && known->filled) {
        Layout one = constant_layout(planner, (Type){.dtype = dtype_of(y)}, known->bytes,
                                     dtype_size(dtype_of(y)), known->blob);
        set_layout(planner, y, rank_of(y) ? layout_broadcast(planner, &one, shape_of(y)) : one);
    } else if (known->missing || !type_is_static(y->type, &tensor)) {
        place_of(planner, y)->missing = known->missing ? known->missing : "a constant has no value";
    } else if (known->bytes || tensor_count(&tensor) == 0) {
        size_t size = tensor_checked_bytes(planner->env, &tensor);
        planner->evaluation_budget += STEPS_FOR_AN_ELEMENT * tensor_count(&tensor);
        set_layout(
            planner, y,
            constant_layout(planner, y->type, size ? known->bytes : "", size, size ? known->blob : NULL));
    } else {
        Layout layout = layout_new(planner, dtype_of(y), shape_of(y), row_major());
        Draft *draft = draft_new(planner, &sizes_step, "sizes");
        draft_use(planner, draft, &layout, true);
        draft->parameters = (Dims){known->elements, (int)tensor_count(&tensor)};
        set_layout(planner, y, layout);
    }
}

const char *constant_view(Planner *planner, const Layout *layout, StridedCopy *view)
{
    int64_t offset, dense = 1;
    if (layout->storage->kind != BUFFER_CONSTANT || !dim_as_int(layout->offset, &offset))
        return NULL;
    const Dim *strides = layout_strides(planner, layout);
    *view = (StridedCopy){.rank = layout->shape.count, .element_size = dtype_size(layout->storage->dtype)};
    for (int i = view->rank - 1; i >= 0; i--) {
        if (!dim_as_int(layout->shape.items[i], &view->shape[i]) ||
            !dim_as_int(strides[i], &view->from_strides[i]))
            return NULL;
        view->to_strides[i] = dense;
        /* A constant that is empty, or that repeats its elements very often, is left to the run. */
        if (__builtin_mul_overflow(dense, view->shape[i], &dense) || dense == 0 ||
            (size_t)dense > MAX(layout->storage->size, (size_t)MAX_KNOWN_ELEMENTS * MAX_KNOWN_ELEMENTS))
            return NULL;
    }
    return (const char *)layout->storage->data + offset * (int64_t)view->element_size;
}

/* Views of a constant are layouts, and a contraction is faster at run time than on the reference engine. */
static bool is_folded_while_planning(Primitive primitive)
{
    return primitive_is_pointwise(primitive) || primitive_is_reduction(primitive) ||
           primitive == PRIM_CONCAT || primitive == PRIM_GATHER;
}

static bool pay_for_evaluating(Planner *planner, const Node *node, Tensor *result)
{
    static const FoldLimits limits = {.most_elements = INT64_MAX};
    if (!is_folded_while_planning(node->op->primitive))
        return false;
    int64_t stored_elements = 0;
    for (int i = 0; i < node->operand_count; i++) {
        const Layout *layout = place_of(planner, node->operands[i])->layout;
        StridedCopy view;
        if (!layout || !constant_view(planner, layout, &view))
            return false;
        stored_elements += (int64_t)(layout->storage->size / view.element_size);
    }
    return fold_pay(node, stored_elements, &limits, &planner->evaluation_budget, result);
}

static Tensor dense_constant(Planner *planner, Arena *arena, const Layout *layout)
{
    StridedCopy view = {0};
    const char *first = constant_view(planner, layout, &view);
    Tensor tensor = {.dtype = layout->storage->dtype, .rank = view.rank};
    memcpy(tensor.shape, view.shape, sizeof tensor.shape);
    tensor.data = arena_alloc(arena, (size_t)tensor_count(&tensor), view.element_size);
    strided_copy(&view, tensor.data, first);
    blob_rest(layout->storage->blob, layout->storage->data, layout->storage->size);
    return tensor;
}

bool plan_by_evaluating(Planner *planner, const Node *node)
{
    Tensor result;
    if (!pay_for_evaluating(planner, node, &result))
        return false;
    Scratch scratch;
    Arena *arena = scratch_begin(planner->env, &scratch);
    Tensor *operands = NEW_ARRAY(arena, Tensor, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = dense_constant(planner, arena, place_of(planner, node->operands[i])->layout);
    size_t size = tensor_checked_bytes(planner->env, &result);
    result.data = arena_alloc(planner->arena, MAX(size, 1), 1);
    bool evaluated = fold_evaluate(node, operands, &result);
    scratch_end(&scratch);
    if (evaluated)
        set_layout(planner, node->results[0],
                   constant_layout(planner, node->results[0]->type, result.data, size, NULL));
    return evaluated;
}

const void *keep_constant(Planner *planner, const Storage *storage)
{
    Program *program = planner->program;
    bool aligned = (uintptr_t)storage->data % dtype_size(storage->dtype) == 0;
    if (storage->blob && (aligned || !storage->needs_alignment)) {
        PUSH(&program->arena, &program->blobs, blob_retain(storage->blob));
        return storage->data;
    }
    void *copy = memcpy(arena_alloc(&program->arena, MAX(storage->size, 1), 1), storage->data, storage->size);
    blob_rest(storage->blob, storage->data, storage->size);
    return copy;
}
