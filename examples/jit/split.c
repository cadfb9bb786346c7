/* Splits a graph of primitives into a pointwise tail for generated code, and a head for dimc's engine. */
#include "jit.h"

static dimc_value result_of(dimc_node node)
{
    return dimc_node_results(node, NULL)[0];
}

static bool is_f32(dimc_value value)
{
    return dimc_value_type(value).dtype == DIMC_F32;
}

static bool fits_tail(dimc_node node)
{
    bool filled;
    if (dimc_node_kind_of(node) == DIMC_NODE_CONSTANT)
        return dimc_value_data(result_of(node), &filled) &&
               (filled || dimc_value_type(result_of(node)).rank == 0);
    return dimc_node_kind_of(node) == DIMC_NODE_POINTWISE && c_expression(node);
}

Tail find_tail(dimc_graph *graph)
{
    Tail tail = {0};
    tail.nodes = dimc_graph_nodes(graph, &tail.node_count);
    for (size_t i = 0; i < tail.node_count; i++)
        if (dimc_value_id(result_of(tail.nodes[i])) >= tail.id_count)
            tail.id_count = dimc_value_id(result_of(tail.nodes[i])) + 1;
    tail.inside = zeroed(tail.id_count, sizeof(bool));
    bool *needed = zeroed(tail.id_count, sizeof(bool));
    needed[dimc_value_id(dimc_graph_output(graph, 0, NULL))] = true;

    for (size_t i = tail.node_count; i-- > 0;) {
        dimc_value value = result_of(tail.nodes[i]);
        if (!needed[dimc_value_id(value)])
            continue;
        require(is_f32(value), "this JIT knows only f32");
        if (!fits_tail(tail.nodes[i])) {
            require(tail.leaf_count < JIT_MAX_LEAVES, "too many values feed the generated code");
            tail.leaves[tail.leaf_count++] = value;
            continue;
        }
        tail.inside[dimc_value_id(value)] = true;
        size_t count;
        const dimc_value *operands = dimc_node_operands(tail.nodes[i], &count);
        while (count--)
            needed[dimc_value_id(operands[count])] = true;
    }
    free(needed);
    return tail;
}

static dimc_value copy_constant(dimc_graph *head, dimc_value value)
{
    bool filled;
    dimc_type type = dimc_value_type(value);
    int64_t shape[JIT_MAX_RANK];
    DLTensor tensor = {(void *)dimc_value_data(value, &filled),
                       {kDLCPU, 0},
                       0,
                       dimc_dtype_to_dlpack(type.dtype),
                       shape,
                       NULL,
                       0};
    require(tensor.data && type.rank <= JIT_MAX_RANK, "this JIT cannot copy a constant");
    for (; !filled && (size_t)tensor.ndim < type.rank; tensor.ndim++)
        dimc_dim_as_int(type.dims[tensor.ndim], &shape[tensor.ndim]);
    dimc_value copy = dimc_constant(head, &tensor);
    dimc_attr full_shape = dimc_attr_dims("shape", type.dims, type.rank);
    return dimc_apply(head, "expand", &copy, 1, &full_shape, 1);
}

static dimc_value copy_node(dimc_graph *head, dimc_node node, const dimc_value *copies)
{
    dimc_value value = result_of(node);
    if (dimc_node_kind_of(node) == DIMC_NODE_INPUT)
        return dimc_input(head, dimc_value_name(value), dimc_value_type(value));
    if (dimc_node_kind_of(node) == DIMC_NODE_CONSTANT)
        return copy_constant(head, value);

    size_t operand_count, attr_count = 0;
    const dimc_value *old = dimc_node_operands(node, &operand_count);
    dimc_value *operands = zeroed(operand_count, sizeof(dimc_value));
    for (size_t i = 0; i < operand_count; i++)
        operands[i] = copies[dimc_value_id(old[i])];
    while (dimc_node_attr_at(node, attr_count).name)
        attr_count++;
    dimc_attr *attrs = zeroed(attr_count, sizeof(dimc_attr));
    for (size_t i = 0; i < attr_count; i++)
        attrs[i] = dimc_node_attr_at(node, i);
    dimc_value copy = dimc_apply(head, dimc_node_op(node), operands, operand_count, attrs, attr_count);
    free(attrs);
    free(operands);
    return copy;
}

/* Every node is copied; those that no leaf needs are no part of the result. */
dimc_graph *head_of(dimc_graph *graph, const Tail *tail)
{
    dimc_graph *head = dimc_graph_new(dimc_graph_context(graph), NULL);
    dimc_value *copies = zeroed(tail->id_count, sizeof(dimc_value));
    for (size_t i = 0; i < tail->node_count; i++)
        copies[dimc_value_id(result_of(tail->nodes[i]))] = copy_node(head, tail->nodes[i], copies);
    for (size_t i = 0; i < tail->leaf_count; i++) {
        char name[32];
        snprintf(name, sizeof name, "leaf%zu", i);
        dimc_output(head, name, copies[dimc_value_id(tail->leaves[i])]);
    }
    free(copies);

    /* With all the constraints, the head's guards cover the tail too. */
    dimc_constraint constraint;
    for (size_t i = 0; dimc_graph_constraint(graph, i, &constraint); i++)
        dimc_constrain(head, constraint.pred, constraint.kind, constraint.reason);
    return head;
}
