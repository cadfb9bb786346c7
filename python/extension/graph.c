#include "python/extension/graph.h"

#include "python/extension/tensor.h"

/* (graph, name, type) */
FUNCTION(input)
{
    if (!has_arguments(count, 3))
        return NULL;
    KEEP;
    dimc_graph *graph = to_handle(args[0]);
    const char *name = to_text(args[1]);
    dimc_type type = to_type(keep, args[2]);
    return PyErr_Occurred() ? NULL : from_handle(dimc_input(graph, name, type));
}

/* (graph, tensor, whether it is borrowed) */
FUNCTION(constant)
{
    if (!has_arguments(count, 3))
        return NULL;
    KEEP;
    dimc_graph *graph = to_handle(args[0]);
    const DLTensor *tensor = to_tensor(keep, args[1]);
    if (PyErr_Occurred())
        return NULL;
    return from_handle(args[2] == Py_True ? dimc_constant_borrowed(graph, tensor, NULL, NULL)
                                          : dimc_constant(graph, tensor));
}

/* (graph, type, tensor of one element) */
FUNCTION(constant_repeated)
{
    if (!has_arguments(count, 3))
        return NULL;
    KEEP;
    dimc_graph *graph = to_handle(args[0]);
    dimc_type type = to_type(keep, args[1]);
    const DLTensor *element = to_tensor(keep, args[2]);
    return PyErr_Occurred() ? NULL : from_handle(dimc_constant_repeated(graph, type, element->data));
}

/* (graph, dims) */
FUNCTION(constant_dims)
{
    if (!has_arguments(count, 2))
        return NULL;
    KEEP;
    size_t length;
    dimc_graph *graph = to_handle(args[0]);
    const dimc_dim *dims = to_handles(keep, args[1], &length);
    return PyErr_Occurred() ? NULL : from_handle(dimc_constant_dims(graph, dims, length));
}

/* (graph, op, operands, attrs, whether it is a trial) gives the first result, or a trial's status. */
FUNCTION(apply)
{
    if (!has_arguments(count, 5))
        return NULL;
    KEEP;
    size_t operand_count, attr_count;
    dimc_graph *graph = to_handle(args[0]);
    const char *op = to_text(args[1]);
    const dimc_value *operands = to_handles(keep, args[2], &operand_count);
    const dimc_attr *attrs = to_attrs(keep, args[3], &attr_count);
    if (PyErr_Occurred())
        return NULL;
    if (args[4] == Py_True) {
        dimc_status status = dimc_can_apply(graph, op, operands, operand_count, attrs, attr_count);
        return PyErr_Occurred() ? NULL : from_integer(status);
    }
    dimc_value result = dimc_apply(graph, op, operands, operand_count, attrs, attr_count);
    return PyErr_Occurred() ? NULL : from_handle(result);
}

/* (graph, type) */
FUNCTION(give_type)
{
    if (!has_arguments(count, 2))
        return NULL;
    KEEP;
    dimc_graph *graph = to_handle(args[0]);
    dimc_type type = to_type(keep, args[1]);
    if (PyErr_Occurred())
        return NULL;
    dimc_give_type(graph, type);
    Py_RETURN_NONE;
}

/* (graph, claim) gives (verdict, counterexample). */
FUNCTION(prove)
{
    if (!has_arguments(count, 2))
        return NULL;
    dimc_graph *graph = to_handle(args[0]);
    dimc_pred claim = to_handle(args[1]);
    const dimc_size *size = NULL;
    dimc_verdict verdict = PyErr_Occurred() ? DIMC_UNKNOWN : dimc_prove(graph, claim, &size);
    PyObject *sizes = PyErr_Occurred() ? NULL : PyDict_New();
    for (; sizes && size && size->symbol; size++) {
        PyObject *value = from_integer(size->size);
        if (!value || PyDict_SetItemString(sizes, size->symbol, value) < 0)
            Py_CLEAR(sizes);
        Py_XDECREF(value);
    }
    return sizes ? Py_BuildValue("iN", (int)verdict, sizes) : NULL;
}

/* The functions that follow take a handle and an index, and give None past the last. */
static bool take_index(PyObject *const *args, Py_ssize_t count, const dimc_graph **graph, size_t *index)
{
    if (!has_arguments(count, 2))
        return false;
    *graph = to_handle(args[0]);
    *index = (size_t)to_integer(args[1]);
    return !PyErr_Occurred();
}

FUNCTION(graph_output)
{
    const dimc_graph *graph;
    size_t index;
    if (!take_index(args, count, &graph, &index))
        return NULL;
    const char *name;
    dimc_value value = dimc_graph_output(graph, index, &name);
    return value ? Py_BuildValue("NN", from_text(name), from_handle(value)) : Py_NewRef(Py_None);
}

FUNCTION(graph_update)
{
    const dimc_graph *graph;
    size_t index;
    if (!take_index(args, count, &graph, &index))
        return NULL;
    dimc_value updated, value = dimc_graph_update(graph, index, &updated);
    return value ? Py_BuildValue("NN", from_text(dimc_value_name(updated)), from_handle(value))
                 : Py_NewRef(Py_None);
}

FUNCTION(graph_constraint)
{
    const dimc_graph *graph;
    size_t index;
    dimc_constraint found;
    if (!take_index(args, count, &graph, &index))
        return NULL;
    if (!dimc_graph_constraint(graph, index, &found))
        Py_RETURN_NONE;
    return Py_BuildValue("NiNNNNNi", from_handle(found.pred), (int)found.kind, from_text(found.reason),
                         from_text(found.op), from_text(found.value), from_text(found.node),
                         from_text(found.file), found.line);
}

/* Wraps a function from a handle to a list of handles. NULL becomes None. */
#define LIST_FUNCTION(name)                                                                                  \
    FUNCTION(name)                                                                                           \
    {                                                                                                        \
        void *handle = has_arguments(count, 1) ? to_handle(args[0]) : NULL;                                  \
        if (PyErr_Occurred())                                                                                \
            return NULL;                                                                                     \
        size_t length;                                                                                       \
        const void *items = dimc_##name(handle, &length);                                                    \
        return items ? from_handles(items, length) : Py_NewRef(Py_None);                                     \
    }
LIST_FUNCTION(graph_nodes)
LIST_FUNCTION(node_operands)
LIST_FUNCTION(node_results)
LIST_FUNCTION(node_symbols)
LIST_FUNCTION(value_elements)

/* (value, size of an element, size of all) gives (bytes, whether one element stands for all), or None. */
FUNCTION(value_data)
{
    if (!has_arguments(count, 3))
        return NULL;
    bool filled;
    const char *data = dimc_value_data(to_handle(args[0]), &filled);
    if (!data)
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    Py_ssize_t size = to_integer(args[filled ? 1 : 2]);
    return PyErr_Occurred() ? NULL : Py_BuildValue("y#i", data, size, filled);
}

int add_graph_functions(PyObject *module)
{
    static PyMethodDef functions[] = {NAMED(input),
                                      NAMED(constant),
                                      NAMED(constant_repeated),
                                      NAMED(constant_dims),
                                      NAMED(apply),
                                      NAMED(give_type),
                                      NAMED(prove),
                                      NAMED(graph_output),
                                      NAMED(graph_update),
                                      NAMED(graph_constraint),
                                      NAMED(graph_nodes),
                                      NAMED(node_operands),
                                      NAMED(node_results),
                                      NAMED(node_symbols),
                                      NAMED(value_elements),
                                      NAMED(value_data),
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
