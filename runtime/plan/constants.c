#include "runtime/plan/constants.h"

#include "ir/folding.h"
#include "runtime/kernel/strided.h"

#include <string.h>

/* Each element of a constant adds this to the budget: enough to dequantize and rescale it, while a long chain
 * of ops on a large one is left to the run, which reuses its memory. */
enum { WORK_FOR_AN_ELEMENT = 32 };

void add_folding_budget(Planner *planner, int64_t elements)
{
    planner->evaluation_budget += WORK_FOR_AN_ELEMENT * elements;
}

static Layout constant_layout(Planner *planner, Type type, Order order, ConstantBytes bytes)
{
    Layout layout = layout_new(planner, type.dtype, (Dims){type.dims, type.rank}, order);
    *layout.buffer = (PendingBuffer){.kind = BUFFER_CONSTANT, .dtype = type.dtype, .bytes = bytes};
    return layout;
}

Layout scalar_layout(Planner *planner, DType dtype, Scalar value)
{
    void *data = NEW(planner->constants, Scalar);
    scalar_store(dtype, data, 0, value);
    return constant_layout(planner, (Type){.dtype = dtype}, row_major(),
                           (ConstantBytes){data, dtype_size(dtype), NULL});
}

/* One element stands for all, through strides of 0. The reference engine needs them all in memory. */
Layout repeated_element(Planner *planner, Value y, ConstantBytes bytes)
{
    begin_node(planner, y->node);
    Layout element = constant_layout(planner, (Type){.dtype = dtype_of(y)}, row_major(), bytes);
    if (rank_of(y) == 0)
        return element;
    if (!planner->fallbacks[y->node->id] && !dtype_is_packed(dtype_of(y)))
        return layout_broadcast(planner, &element, shape_of(y));
    Layout all = layout_new(planner, dtype_of(y), shape_of(y), row_major());
    add_dense_copy(planner, &all, &element);
    return all;
}

void plan_constant(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    const Known *known = &y->known;
    Tensor tensor;
    if (known->bytes && known->filled) {
        set_layout(planner, y,
                   repeated_element(planner, y,
                                    (ConstantBytes){known->bytes, dtype_size(dtype_of(y)), known->blob}));
    } else if (known->missing || !type_is_static(y->type, &tensor)) {
        location_of(planner, y)->missing = known->missing ? known->missing : "a constant has no value";
    } else if (known->bytes || tensor_count(&tensor) == 0) {
        size_t size = tensor_checked_bytes(planner->env, &tensor);
        add_folding_budget(planner, tensor_count(&tensor));
        ConstantBytes bytes =
            size ? (ConstantBytes){known->bytes, size, known->blob} : (ConstantBytes){"", 0, NULL};
        Layout layout = constant_layout(planner, y->type, row_major(), bytes);
        layout.buffer->name = y->name;
        set_layout(planner, y, layout);
    } else {
        Layout layout = layout_new(planner, dtype_of(y), shape_of(y), row_major());
        PendingKernel *kernel = add_kernel(planner, KERNEL_SIZES, "sizes");
        add_access(planner, kernel, &layout, true);
        kernel->parameters = (Dims){known->elements, (int)tensor_count(&tensor)};
        set_layout(planner, y, layout);
    }
}

/* The first element of a constant, and how to copy it densely. NULL if it is none, or is left to the run. */
static const char *constant_view(Planner *planner, const Layout *layout, StridedCopy *view)
{
    const PendingBuffer *buffer = layout->buffer;
    if (buffer->kind != BUFFER_CONSTANT)
        return NULL;
    return strided_constant(buffer->bytes, buffer->dtype, layout->shape, layout_strides(planner, layout),
                            layout->offset, view);
}

/* The file's pages are given back, since the copy takes their place. */
static void copy_constant(const StridedCopy *view, void *to, const char *first, ConstantBytes from)
{
    strided_copy(view, to, first);
    blob_rest(from.blob, from.data, from.size);
}

bool pack_constant(Planner *planner, Layout *layout, Order order)
{
    StridedCopy view;
    const char *first = constant_view(planner, layout, &view);
    if (!first || layout_is_packed(planner, layout, order))
        return first;
    int64_t count = 1;
    for (int i = view.rank - 1; i >= 0; i--) {
        view.to_strides[order.axes[i]] = count;
        count *= view.shape[order.axes[i]];
    }
    void *data = arena_alloc(planner->constants, (size_t)count, view.element_size);
    const PendingBuffer *old = layout->buffer;
    copy_constant(&view, data, first, old->bytes);
    *layout = constant_layout(planner, type_with(old->dtype, layout->shape), order,
                              (ConstantBytes){data, (size_t)count * view.element_size, NULL});
    layout->buffer->name = old->name;
    return true;
}

/* Views of a constant are layouts, and a contraction is faster at run time than on the reference engine. */
static bool is_folded_while_planning(Primitive primitive)
{
    return primitive_is_pointwise(primitive) || primitive_is_reduction(primitive) ||
           primitive == PRIM_CONCAT || primitive == PRIM_GATHER;
}

static bool pay_for_evaluating(Planner *planner, const Node *node, Tensor *result)
{
    static const FoldLimits limits = {.most_elements = INT64_MAX, .widens_weights = true};
    if (!is_folded_while_planning(node->op->primitive))
        return false;
    int64_t stored_elements = 0;
    for (int i = 0; i < node->operand_count; i++) {
        const Layout *layout = location_of(planner, node->operands[i])->layout;
        StridedCopy view;
        if (!layout || !constant_view(planner, layout, &view))
            return false;
        stored_elements +=
            (int64_t)(layout->buffer->bytes.size * 8 / (size_t)dtype_bits(layout->buffer->dtype));
    }
    return fold_pay(node, stored_elements, &limits, &planner->evaluation_budget, result);
}

static Tensor dense_constant(Planner *planner, Arena *arena, const Layout *layout)
{
    StridedCopy view = {0};
    const char *first = constant_view(planner, layout, &view);
    Tensor tensor = {.dtype = layout->buffer->dtype, .rank = view.rank};
    memcpy(tensor.shape, view.shape, sizeof tensor.shape);
    tensor.data = (void *)first;
    if (dtype_is_packed(tensor.dtype))
        return tensor;
    tensor.data = arena_alloc(arena, (size_t)tensor_count(&tensor), view.element_size);
    copy_constant(&view, tensor.data, first, layout->buffer->bytes);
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
        operands[i] = dense_constant(planner, arena, location_of(planner, node->operands[i])->layout);
    size_t size = tensor_checked_bytes(planner->env, &result);
    result.data = arena_alloc(planner->constants, MAX(size, 1), 1);
    bool evaluated = fold_evaluate(node, operands, &result);
    scratch_end(&scratch);
    if (evaluated)
        set_layout(planner, node->results[0],
                   constant_layout(planner, node->results[0]->type, row_major(),
                                   (ConstantBytes){result.data, size, NULL}));
    return evaluated;
}
