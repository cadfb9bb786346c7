/* Each call takes an idle execution, or makes one, and puts it back. The GIL guards that list. */
#include "python/extension/runner.h"

#include "python/extension/options.h"
#include "python/extension/tensor.h"

typedef struct Call {
    struct Call *next;
    dimc_execution *execution;
    DLTensor *tensors;
    TensorHold *holds;
} Call;

typedef struct Runner {
    PyObject ob_base;
    PyObject *owner, *dtypes;
    const dimc_program *program;
    dimc_execution_options options;
    Py_ssize_t input_count;
    Call *idle;
} Runner;

static void free_call(Call *call)
{
    dimc_execution_free(call->execution);
    PyMem_Free(call->tensors);
    PyMem_Free(call->holds);
    PyMem_Free(call);
}

static Call *take_call(Runner *runner)
{
    Call *call = runner->idle;
    if (call) {
        runner->idle = call->next;
        return call;
    }
    call = PyMem_Calloc(1, sizeof *call);
    if (!call)
        return (Call *)PyErr_NoMemory();
    call->execution = dimc_execution_new(runner->program, &runner->options);
    call->tensors = PyMem_Calloc((size_t)runner->input_count + 1, sizeof *call->tensors);
    call->holds = PyMem_Calloc((size_t)runner->input_count + 1, sizeof *call->holds);
    if (call->execution && call->tensors && call->holds)
        return call;
    free_call(call);
    return (Call *)PyErr_NoMemory();
}

static bool take_inputs(const Runner *runner, Call *call, PyObject *inputs)
{
    for (Py_ssize_t i = 0; i < runner->input_count; i++) {
        PyObject *input = PyList_GetItem(inputs, i);
        if (!input)
            return false;
        if (view_tensor(input, &call->tensors[i], &call->holds[i]))
            continue;
        PyObject *converted =
            PyErr_Occurred() ? NULL : PyObject_CallMethod(runner->owner, "convert", "nO", i, input);
        bool is_viewed = converted && view_converted(converted, &call->tensors[i], &call->holds[i]);
        Py_XDECREF(converted);
        if (!is_viewed)
            return false;
    }
    return true;
}

static PyObject *copy_outputs(const Runner *runner, const Call *call)
{
    PyObject *list = PyList_New(PyTuple_Size(runner->dtypes));
    for (Py_ssize_t i = 0; list && i < PyList_Size(list); i++) {
        const DLTensor *output = dimc_execution_output(call->execution, (size_t)i);
        PyObject *array = new_array(PyTuple_GetItem(runner->dtypes, i), output->ndim, output->shape);
        DLTensor copy;
        TensorHold hold;
        if (!array || !view_converted(array, &copy, &hold)) {
            Py_XDECREF(array);
            Py_DECREF(list);
            return NULL;
        }
        size_t size = output->dtype.bits / 8;
        for (int axis = 0; axis < output->ndim; axis++)
            size *= (size_t)output->shape[axis];
        memcpy(copy.data, output->data, size);
        Py_DECREF(hold.owner);
        PyList_SetItem(list, i, array);
    }
    return list;
}

static PyObject *run(PyObject *self, PyObject *inputs)
{
    Runner *runner = (Runner *)self;
    Call *call = take_call(runner);
    if (!call)
        return NULL;
    PyObject *outputs = NULL;
    if (take_inputs(runner, call, inputs)) {
        PyThreadState *thread = PyEval_SaveThread();
        dimc_status status = dimc_execution_run(call->execution, call->tensors, (size_t)runner->input_count);
        PyEval_RestoreThread(thread);
        outputs = status == DIMC_OK ? copy_outputs(runner, call)
                                    : PyObject_CallMethod(runner->owner, "fail", "iN", (int)status,
                                                          from_text(dimc_execution_error(call->execution)));
    }
    for (Py_ssize_t i = 0; i < runner->input_count; i++)
        Py_CLEAR(call->holds[i].owner);
    call->next = runner->idle;
    runner->idle = call;
    return outputs;
}

#define OPTIONS dimc_execution_options
/* (owner, program, number of inputs, NumPy's types of the outputs, options) */
static PyObject *new_runner(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static const Field fields[] = {
        FIELD(threads, read_int), FIELD(seed, read_unsigned), FIELD(timeout, read_real), {0}};
    PyObject *owner, *program, *dtypes, *options;
    Py_ssize_t input_count;
    if (!PyArg_ParseTuple(args, "OOnO!O!", &owner, &program, &input_count, &PyTuple_Type, &dtypes,
                          &PyDict_Type, &options))
        return NULL;
    Runner *runner = (Runner *)PyType_GenericAlloc(type, 0);
    if (!runner)
        return NULL;
    runner->owner = Py_NewRef(owner);
    runner->dtypes = Py_NewRef(dtypes);
    runner->program = to_handle(program);
    runner->input_count = input_count;
    if (!to_options(NULL, options, fields, &runner->options, sizeof runner->options))
        Py_CLEAR(runner);
    return (PyObject *)runner;
}

static void free_runner(PyObject *self)
{
    Runner *runner = (Runner *)self;
    for (Call *call = runner->idle, *next; call; call = next) {
        next = call->next;
        free_call(call);
    }
    Py_XDECREF(runner->dtypes);
    Py_XDECREF(runner->owner);
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

int add_runner_type(PyObject *module)
{
    static PyMethodDef methods[] = {{"run", run, METH_O, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, new_runner}, {Py_tp_dealloc, free_runner}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"dimc._core.Runner", sizeof(Runner), 0, Py_TPFLAGS_DEFAULT, slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = type ? PyModule_AddObjectRef(module, "Runner", type) : -1;
    Py_XDECREF(type);
    return status;
}
