#include "python/extension/plain.h"

/* X(how, result, name, arguments...) wraps dimc_NAME. `how` is SLOW where other threads should run meanwhile.
 */
#define PLAIN_FUNCTIONS(X0, X1, X2, X3, X4)                                                                  \
    X0(QUICK, text, version)                                                                                 \
    X1(QUICK, handle, context_new, handle)                                                                   \
    X1(QUICK, nothing, context_free, handle)                                                                 \
    X1(QUICK, integer, context_status, handle)                                                               \
    X1(QUICK, text, context_error, handle)                                                                   \
    X1(QUICK, error, context_error_parts, handle)                                                            \
    X2(QUICK, integer, has_op, handle, text)                                                                 \
    X1(QUICK, nothing, context_clear, handle)                                                                \
    X3(QUICK, nothing, context_fail, handle, integer, text)                                                  \
    X3(QUICK, nothing, context_set_origin, handle, text, integer)                                            \
    X1(QUICK, text, dtype_name, integer)                                                                     \
    X2(QUICK, handle, dim_int, handle, integer)                                                              \
    X2(QUICK, handle, dim_symbol, handle, text)                                                              \
    X2(QUICK, handle, dim_parse, handle, text)                                                               \
    X2(QUICK, handle, dim_simplify, handle, handle)                                                          \
    X2(QUICK, text, dim_text, handle, handle)                                                                \
    X2(QUICK, handle, pred_parse, handle, text)                                                              \
    X2(QUICK, text, pred_text, handle, handle)                                                               \
    X4(QUICK, nothing, constrain, handle, handle, integer, text)                                             \
    X1(SLOW, nothing, graph_require_consistent, handle)                                                      \
    X2(QUICK, handle, graph_new, handle, text)                                                               \
    X1(QUICK, nothing, graph_free, handle)                                                                   \
    X2(QUICK, handle, input_scalar, handle, text)                                                            \
    X2(QUICK, handle, constant_dim, handle, handle)                                                          \
    X2(QUICK, handle, dim_of_value, handle, handle)                                                          \
    X3(QUICK, handle, name, handle, text, handle)                                                            \
    X3(QUICK, nothing, output, handle, text, handle)                                                         \
    X3(QUICK, nothing, update, handle, handle, handle)                                                       \
    X2(SLOW, nothing, graph_save, handle, text)                                                              \
    X2(QUICK, text, graph_note, handle, integer)                                                             \
    X2(SLOW, text, print_graph, handle, integer)                                                             \
    X3(SLOW, text, print_shapes, handle, integer, text)                                                      \
    X3(QUICK, text, print_ops, handle, text, integer)                                                        \
    X1(SLOW, text, print_devices, handle)                                                                    \
    X1(SLOW, text, print_plan, handle)                                                                       \
    X2(QUICK, handle, graph_input, handle, integer)                                                          \
    X1(QUICK, text, node_op, handle)                                                                         \
    X1(QUICK, integer, node_kind_of, handle)                                                                 \
    X2(QUICK, attr, node_attr_at, handle, integer)                                                           \
    X1(QUICK, handle, value_node, handle)                                                                    \
    X1(QUICK, text, value_name, handle)                                                                      \
    X1(QUICK, type, value_type, handle)                                                                      \
    X2(QUICK, nothing, give, handle, handle)                                                                 \
    X1(SLOW, integer, graph_hash, handle)                                                                    \
    X1(QUICK, nothing, program_free, handle)                                                                 \
    X2(SLOW, handle, device_block_new, handle, integer)                                                      \
    X2(SLOW, nothing, device_block_free, handle, handle)                                                     \
    X1(QUICK, text, program_device, handle)                                                                  \
    X1(QUICK, integer, program_weight_bytes, handle)                                                         \
    X1(QUICK, integer, program_checks_late, handle)                                                          \
    X1(QUICK, integer, program_kernel_count, handle)                                                         \
    X2(QUICK, text, program_kernel_fallback, handle, integer)

typedef void *handle_argument;
typedef int64_t integer_argument;
typedef const char *text_argument;

#define QUICK(statement) statement
#define SLOW(statement)                                                                                      \
    PyThreadState *thread = PyEval_SaveThread();                                                             \
    statement;                                                                                               \
    PyEval_RestoreThread(thread)

/* A rule in Python that raises leaves its exception set. */
#define RETURN_AS(how, type, convert, call)                                                                  \
    type result;                                                                                             \
    how(result = (call));                                                                                    \
    return PyErr_Occurred() ? NULL : convert(result)
#define RETURN_handle(how, call) RETURN_AS(how, const void *, from_handle, call)
#define RETURN_integer(how, call) RETURN_AS(how, int64_t, from_integer, (int64_t)(call))
#define RETURN_text(how, call) RETURN_AS(how, const char *, from_text, call)
#define RETURN_type(how, call) RETURN_AS(how, dimc_type, from_type, call)
#define RETURN_error(how, call) RETURN_AS(how, dimc_error, from_error, call)
#define RETURN_attr(how, call) RETURN_AS(how, dimc_attr, from_attr, call)
#define RETURN_nothing(how, call)                                                                            \
    how(call);                                                                                               \
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None)

#define TAKE(index, kind) kind##_argument a##index = to_##kind(args[index]);
#define DEFINE(how, result, name, arity, take, ...)                                                          \
    FUNCTION(call_##name)                                                                                    \
    {                                                                                                        \
        if (!has_arguments(count, arity))                                                                    \
            return NULL;                                                                                     \
        take if (PyErr_Occurred()) return NULL;                                                              \
        RETURN_##result(how, dimc_##name(__VA_ARGS__));                                                      \
    }
#define DEFINE0(how, result, name) DEFINE(how, result, name, 0, , )
#define DEFINE1(how, result, name, a) DEFINE(how, result, name, 1, TAKE(0, a), a0)
#define DEFINE2(how, result, name, a, b) DEFINE(how, result, name, 2, TAKE(0, a) TAKE(1, b), a0, a1)
#define DEFINE3(how, result, name, a, b, c)                                                                  \
    DEFINE(how, result, name, 3, TAKE(0, a) TAKE(1, b) TAKE(2, c), a0, a1, a2)
#define DEFINE4(how, result, name, a, b, c, d)                                                               \
    DEFINE(how, result, name, 4, TAKE(0, a) TAKE(1, b) TAKE(2, c) TAKE(3, d), a0, a1, a2, a3)
PLAIN_FUNCTIONS(DEFINE0, DEFINE1, DEFINE2, DEFINE3, DEFINE4)

#define LIST0(how, result, name) METHOD(#name, call_##name),
#define LIST(how, result, name, ...) LIST0(how, result, name)

int add_plain_functions(PyObject *module)
{
    static PyMethodDef functions[] = {PLAIN_FUNCTIONS(LIST0, LIST, LIST, LIST, LIST){0}};
    return PyModule_AddFunctions(module, functions);
}
