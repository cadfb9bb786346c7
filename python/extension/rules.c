#include "python/extension/rules.h"

#include "python/extension/options.h"

/* Ends a callback that took the GIL. `result` is NULL if the callable raised. */
static void end_callback(PyGILState_STATE state, const dimc_graph *graph, PyObject *result)
{
    if (!result)
        dimc_context_fail(dimc_graph_context(graph), DIMC_USAGE, "a rule raised an exception");
    Py_XDECREF(result);
    PyGILState_Release(state);
}

#define CALL(callable, ...) (PyErr_Occurred() ? NULL : PyObject_CallFunction(callable, __VA_ARGS__))

void call_rule_in_python(void *callable, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    size_t count;
    dimc_node_operands(node, &count);
    PyGILState_STATE state = PyGILState_Ensure();
    end_callback(state, graph,
                 CALL(callable, "NNN", from_handle(graph), from_handle(node), from_handles(operands, count)));
}

void call_after_pass(void *callable, const char *pass, const dimc_graph *graph, double seconds)
{
    PyGILState_STATE state = PyGILState_Ensure();
    end_callback(state, graph, CALL(callable, "sNd", pass, from_handle(graph), seconds));
}

static dimc_graph *call_pass(void *callable, const dimc_graph *graph)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = CALL(callable, "N", from_handle(graph));
    dimc_graph *made = result ? to_handle(result) : NULL;
    end_callback(state, graph, result);
    return made;
}

/* The callbacks of an op share one `user`: the tuple (shape rule, decomposition, kernel). */
static void call_one_of(PyObject *callables, int index, dimc_graph *graph, dimc_node node,
                        const dimc_value *operands)
{
    PyGILState_STATE state = PyGILState_Ensure();
    call_rule_in_python(PyTuple_GetItem(callables, index), graph, node, operands);
    PyGILState_Release(state);
}

static void call_shape_rule(void *callables, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    call_one_of(callables, 0, graph, node, operands);
}

static void call_decomposition(void *callables, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    call_one_of(callables, 1, graph, node, operands);
}

static Py_ssize_t byte_count(const DLTensor *tensor)
{
    Py_ssize_t bits = tensor->dtype.bits;
    for (int axis = 0; axis < tensor->ndim; axis++)
        bits *= tensor->shape[axis];
    return (bits + 7) / 8;
}

/* A list of (dtype, shape, a copy of the bytes or None), with None for an absent tensor. */
static PyObject *from_tensors(const DLTensor *tensors, size_t count, bool with_data)
{
    PyObject *list = PyList_New(0);
    for (const DLTensor *tensor = tensors; list && tensor < tensors + count; tensor++) {
        dimc_dtype dtype = DIMC_BOOL;
        dimc_dtype_from_dlpack(tensor->dtype, &dtype);
        PyObject *item =
            tensor->ndim < 0
                ? Py_NewRef(Py_None)
                : Py_BuildValue("iNN", (int)dtype, from_integers(tensor->shape, (size_t)tensor->ndim),
                                with_data ? PyByteArray_FromStringAndSize(tensor->data, byte_count(tensor))
                                          : Py_NewRef(Py_None));
        if (!keep_object(list, item))
            Py_CLEAR(list);
    }
    return list;
}

static void run_kernel(PyObject *callable, const dimc_kernel_call *call)
{
    KEEP;
    for (size_t i = 0; i < call->attr_count && !PyErr_Occurred(); i++)
        keep_object(keep, from_attr(call->attrs[i]));
    RELEASED PyObject *results =
        CALL(callable, "NNO", from_tensors(call->operands, call->operand_count, true),
             from_tensors(call->results, call->result_count, false), keep);
    for (size_t i = 0; i < call->result_count && !PyErr_Occurred(); i++) {
        PyObject *bytes = item_of(results, (Py_ssize_t)i);
        if (bytes && PyBytes_Size(bytes) == byte_count(&call->results[i]))
            memcpy(call->results[i].data, PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
        else if (!PyErr_Occurred())
            PyErr_SetString(PyExc_ValueError, "a kernel's result has the wrong size");
    }
}

/* callable(operands, results without data, attrs) gives the bytes of each result. It works on copies, since
 * Python code could keep a view for longer than the call. */
static const char *call_kernel(void *callables, const dimc_kernel_call *call)
{
    PyGILState_STATE state = PyGILState_Ensure();
    run_kernel(PyTuple_GetItem(callables, 2), call);
    bool has_raised = PyErr_Occurred();
    PyGILState_Release(state);
    return has_raised ? "it raised an exception" : NULL;
}

#define OPTIONS dimc_op_definition
/* (context, (shape rule, decomposition, kernel), attrs, the other fields) */
FUNCTION(register_op)
{
    static const Field fields[] = {FIELD(name, read_text),
                                   FIELD(operands, read_text),
                                   FIELD(results, read_text),
                                   FIELD(summary, read_text),
                                   FIELD(required_attr_count, read_unsigned),
                                   {0}};
    if (!has_arguments(count, 4))
        return NULL;
    KEEP;
    dimc_context *context = to_handle(args[0]);
    dimc_op_definition definition;
    to_options(keep, args[3], fields, &definition, sizeof definition);
    definition.shape = item_of(args[1], 0) == Py_None ? NULL : call_shape_rule;
    definition.decompose = item_of(args[1], 1) == Py_None ? NULL : call_decomposition;
    definition.kernel = item_of(args[1], 2) == Py_None ? NULL : call_kernel;
    definition.user = args[1];
    definition.attrs = to_attrs(keep, args[2], &definition.attr_count);
    if (PyErr_Occurred())
        return NULL;
    dimc_register_op(context, &definition);
    Py_RETURN_NONE;
}

static bool take_name(PyObject *const *args, Py_ssize_t count, dimc_context **context, const char **name)
{
    if (!has_arguments(count, 3))
        return false;
    *context = to_handle(args[0]);
    *name = to_text(args[1]);
    return !PyErr_Occurred();
}

/* (context, op, callable) */
FUNCTION(replace_rule)
{
    dimc_context *context;
    const char *op;
    if (!take_name(args, count, &context, &op))
        return NULL;
    dimc_replace_rule(context, op, call_rule_in_python, args[2]);
    Py_RETURN_NONE;
}

/* (context, name, callable) */
FUNCTION(register_pass)
{
    dimc_context *context;
    const char *name;
    if (!take_name(args, count, &context, &name))
        return NULL;
    dimc_register_pass(context, name, call_pass, args[2]);
    Py_RETURN_NONE;
}

int add_rule_functions(PyObject *module)
{
    static PyMethodDef functions[] = {NAMED(register_op), NAMED(replace_rule), NAMED(register_pass), {0}};
    return PyModule_AddFunctions(module, functions);
}
