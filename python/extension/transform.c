#include "python/extension/transform.h"

#include "python/extension/options.h"
#include "python/extension/rules.h"
#include "python/extension/tensor.h"

/* Returns the handle that `call` makes, unless an argument was wrong or a rule in Python raised. */
#define RETURN_MADE(call)                                                                                    \
    if (PyErr_Occurred())                                                                                    \
        return NULL;                                                                                         \
    PyThreadState *thread = PyEval_SaveThread();                                                             \
    const void *made = (call);                                                                               \
    PyEval_RestoreThread(thread);                                                                            \
    return PyErr_Occurred() ? NULL : from_handle(made)

/* Opens a function of `arity` arguments: a handle first, and last a dict for `options`. */
#define TAKE_OPTIONS(arity, fields)                                                                          \
    if (!has_arguments(count, arity))                                                                        \
        return NULL;                                                                                         \
    KEEP;                                                                                                    \
    void *handle = to_handle(args[0]);                                                                       \
    OPTIONS options;                                                                                         \
    to_options(keep, args[(arity)-1], fields, &options, sizeof options)

static void read_input_type(PyObject *keep, PyObject *pair, void *item)
{
    dimc_input_type *type = item;
    type->input = to_text(item_of(pair, 0));
    type->type = to_text(item_of(pair, 1));
}

static void read_input_value(PyObject *keep, PyObject *pair, void *item)
{
    dimc_input_value *value = item;
    value->input = to_text(item_of(pair, 0));
    PyObject *given = item_of(pair, 1);
    if (given && PyUnicode_Check(given))
        value->text = to_text(given);
    else
        value->tensor = to_tensor(keep, given);
}

#define OPTIONS dimc_load_options
static const Field load_fields[] = {FIELD(entry, read_text),
                                    LIST_FIELD(sizes, size_count, read_size),
                                    LIST_FIELD(input_types, input_type_count, read_input_type),
                                    LIST_FIELD(assumptions, assumption_count, read_text),
                                    FIELD(shapes_only, read_flag),
                                    LIST_FIELD(values, value_count, read_input_value),
                                    LIST_FIELD(dynamic, dynamic_count, read_input_type),
                                    LIST_FIELD(from, from_count, read_text),
                                    LIST_FIELD(to, to_count, read_text),
                                    FIELD(all_values, read_flag),
                                    {0}};

/* (context, path, options) */
FUNCTION(graph_new_from_file)
{
    TAKE_OPTIONS(3, load_fields);
    const char *path = to_text(args[1]);
    RETURN_MADE(dimc_graph_new_from_file(handle, path, &options));
}

/* (context, bytes, options) */
FUNCTION(graph_new_from_memory)
{
    TAKE_OPTIONS(3, load_fields);
    char *bytes = NULL;
    Py_ssize_t size = 0;
    if (!PyErr_Occurred())
        PyBytes_AsStringAndSize(args[1], &bytes, &size);
    RETURN_MADE(dimc_graph_new_from_memory(handle, bytes, (size_t)size, &options));
}

/* (context, path, path of the output, options) */
FUNCTION(tidy)
{
    TAKE_OPTIONS(4, load_fields);
    const char *path = to_text(args[1]), *output_path = to_text(args[2]);
    if (PyErr_Occurred())
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const char *report = dimc_tidy(handle, path, output_path, &options);
    PyEval_RestoreThread(thread);
    return from_text(report);
}
#undef OPTIONS

static void read_named_tensor(PyObject *keep, PyObject *triple, void *item)
{
    *(dimc_named_tensor *)item = (dimc_named_tensor){
        to_text(item_of(triple, 0)), to_tensor(keep, item_of(triple, 1)), to_text(item_of(triple, 2))};
}

static dimc_tensor_list to_tensor_list(PyObject *keep, PyObject *pair)
{
    dimc_tensor_list list = {.label = to_text(item_of(pair, 0))};
    list.items = to_array(keep, item_of(pair, 1), read_named_tensor, sizeof *list.items, &list.count);
    return list;
}

static void read_tolerance(PyObject *keep, PyObject *object, void *item)
{
    double *tolerance = object == Py_None ? NULL : keep_array(keep, 1, sizeof *tolerance);
    if (tolerance)
        *tolerance = to_real(object);
    *(const double **)item = tolerance;
}

#define OPTIONS dimc_diff_options
/* (context, twice a label with triples of a name, a tensor and an op, options) */
FUNCTION(print_diff)
{
    static const Field fields[] = {FIELD(atol, read_tolerance), FIELD(rtol, read_tolerance), {0}};
    TAKE_OPTIONS(4, fields);
    dimc_tensor_list a = to_tensor_list(keep, args[1]), b = to_tensor_list(keep, args[2]);
    if (PyErr_Occurred())
        return NULL;
    dimc_difference found = {0};
    const char *report = dimc_print_diff(handle, a, b, &options, &found);
    return Py_BuildValue("nnzzN", (Py_ssize_t)found.compared, (Py_ssize_t)found.departing, found.first,
                         found.first_nan, from_text(report));
}
#undef OPTIONS

#define OPTIONS dimc_pass_options
/* (graph, callable after each pass or None, options) */
FUNCTION(graph_new_compiled)
{
    static const Field fields[] = {
        FIELD(passes, read_text), FIELD(keep, read_text), FIELD(only, read_text), {0}};
    TAKE_OPTIONS(3, fields);
    options.after = args[1] == Py_None ? NULL : call_after_pass;
    options.user = args[1];
    RETURN_MADE(dimc_graph_new_compiled(handle, &options));
}
#undef OPTIONS

#define OPTIONS dimc_gradient_options
/* (graph, options) */
FUNCTION(graph_new_gradient)
{
    static const Field fields[] = {LIST_FIELD(wrt, wrt_count, read_text),
                                   LIST_FIELD(of_many, of_count, read_text),
                                   FIELD(with_outputs, read_flag),
                                   {0}};
    TAKE_OPTIONS(2, fields);
    RETURN_MADE(dimc_graph_new_gradient(handle, &options));
}
#undef OPTIONS

static void read_weight(PyObject *keep, PyObject *pair, void *item)
{
    dimc_weight *weight = item;
    weight->input = to_text(item_of(pair, 0));
    weight->tensor = to_tensor(keep, item_of(pair, 1));
}

/* (program, pairs of a name and a tensor) */
FUNCTION(program_new_rebound)
{
    if (!has_arguments(count, 2))
        return NULL;
    KEEP;
    size_t length;
    const dimc_program *program = to_handle(args[0]);
    const dimc_weight *weights = to_array(keep, args[1], read_weight, sizeof *weights, &length);
    RETURN_MADE(dimc_program_new_rebound(program, weights, length));
}

#define OPTIONS dimc_program_options
/* (graph, options) */
FUNCTION(program_new)
{
    static const Field fields[] = {FIELD(engine, read_int),
                                   LIST_FIELD(weights, weight_count, read_weight),
                                   LIST_FIELD(donated, donated_count, read_text),
                                   FIELD(device, read_text),
                                   {0}};
    TAKE_OPTIONS(2, fields);
    RETURN_MADE(dimc_program_new(handle, &options));
}
#undef OPTIONS

/* (graph, callable or None) */
FUNCTION(graph_new_rewritten)
{
    const dimc_graph *graph = has_arguments(count, 2) ? to_handle(args[0]) : NULL;
    RETURN_MADE(dimc_graph_new_rewritten(graph, args[1] == Py_None ? NULL : call_rule_in_python, args[1]));
}

/* (graph, pairs of a symbol and its size) */
FUNCTION(graph_new_specialised)
{
    if (!has_arguments(count, 2))
        return NULL;
    KEEP;
    size_t length;
    const dimc_graph *graph = to_handle(args[0]);
    const dimc_size *sizes = to_array(keep, args[1], read_size, sizeof *sizes, &length);
    RETURN_MADE(dimc_graph_new_specialised(graph, sizes, length));
}

int add_transform_functions(PyObject *module)
{
    static PyMethodDef functions[] = {NAMED(graph_new_from_file),
                                      NAMED(graph_new_from_memory),
                                      NAMED(graph_new_compiled),
                                      NAMED(graph_new_gradient),
                                      NAMED(graph_new_rewritten),
                                      NAMED(graph_new_specialised),
                                      NAMED(program_new),
                                      NAMED(program_new_rebound),
                                      NAMED(tidy),
                                      NAMED(print_diff),
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
