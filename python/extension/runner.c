/* Each call takes an idle execution, or makes one, and puts it back. The GIL guards that list.
 *
 * A call views the inputs, binds, makes an array for each output whose shape is known by then, and runs
 * straight into those. An output whose size depends on data is copied afterwards. The runner's `owner` has
 * the methods `convert`, `allocate` and `fail` for all that is rare, and `borrow` and `give_back` for a
 * device's working memory. */
#include "python/extension/runner.h"

#include "python/extension/options.h"
#include "python/extension/tensor.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECONDS_BETWEEN_SIGNAL_CHECKS = 50 };

typedef struct Call {
    struct Call *next;
    PyObject *owner; /* the runner's */
    dimc_execution *execution;
    DLTensor *tensors; /* the inputs, and then the outputs */
    TensorHold *holds;
    PyThreadState *thread;    /* while the GIL is released */
    const atomic_uchar *stop; /* the caller's flag, or NULL */
    int64_t check_at;
} Call;

typedef struct Runner {
    PyObject ob_base;
    PyObject *owner;
    PyObject *dtypes; /* NumPy's, by output; None where the owner allocates */
    const dimc_program *program;
    dimc_execution_options options;
    size_t input_count, output_count;
    Call *idle;
} Runner;

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Python runs signal handlers on the main thread, and only when it is asked. So Ctrl-C ends a long run. */
static bool should_stop(void *argument)
{
    Call *call = argument;
    if (call->stop && *call->stop)
        return true;
    if (milliseconds_now() < call->check_at)
        return false;
    call->check_at = milliseconds_now() + MILLISECONDS_BETWEEN_SIGNAL_CHECKS;
    if (gettid() != getpid())
        return false;
    PyEval_RestoreThread(call->thread);
    bool has_raised = PyErr_CheckSignals() < 0;
    call->thread = PyEval_SaveThread();
    return has_raised;
}

/* Where an allocation fails, the library may try a smaller one, and then that one's outcome counts. */
static void *borrow_block(void *argument, size_t size)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyErr_Clear();
    PyObject *address = PyObject_CallMethod(((Call *)argument)->owner, "borrow", "n", (Py_ssize_t)size);
    void *block = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    PyGILState_Release(state);
    return block;
}

static void return_block(void *argument, void *block)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethod(((Call *)argument)->owner, "give_back", "N", PyLong_FromVoidPtr(block)));
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
}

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
    call->owner = runner->owner;
    runner->options.user = call;
    call->execution = dimc_execution_new(runner->program, &runner->options);
    runner->options.seed += 0x9E3779B97F4A7C15; /* so that two threads draw different numbers */
    call->tensors = PyMem_Calloc(runner->input_count + runner->output_count, sizeof *call->tensors);
    call->holds = PyMem_Calloc(runner->input_count + runner->output_count, sizeof *call->holds);
    if (call->execution && call->tensors && call->holds)
        return call;
    free_call(call);
    return (Call *)PyErr_NoMemory();
}

static void put_back(Runner *runner, Call *call)
{
    for (size_t i = 0; i < runner->input_count + runner->output_count; i++)
        Py_CLEAR(call->holds[i].owner);
    call->next = runner->idle;
    runner->idle = call;
}

/* Raises, unless a kernel or a signal handler has already. */
static bool succeeds(const Runner *runner, const Call *call, dimc_status status)
{
    if (status != DIMC_OK && !PyErr_Occurred())
        Py_XDECREF(PyObject_CallMethod(runner->owner, "fail", "NN",
                                       from_text(dimc_execution_error(call->execution)),
                                       from_error(dimc_execution_error_parts(call->execution))));
    return status == DIMC_OK;
}

static bool view_port(const Runner *runner, Call *call, size_t port, PyObject *object)
{
    if (view_tensor(object, &call->tensors[port], &call->holds[port]))
        return true;
    PyObject *converted = PyErr_Occurred()
                              ? NULL
                              : PyObject_CallMethod(runner->owner, "convert", "nO", (Py_ssize_t)port, object);
    bool is_viewed = converted && view_converted(converted, &call->tensors[port], &call->holds[port]);
    Py_XDECREF(converted);
    return is_viewed;
}

static bool view_output(const Runner *runner, Call *call, size_t index, PyObject *object)
{
    size_t port = runner->input_count + index;
    if (!view_port(runner, call, port, object))
        return false;
    if (!call->holds[port].is_writable)
        PyErr_Format(PyExc_ValueError, "the tensor for the output '%s' is read-only",
                     dimc_program_output_name(runner->program, index));
    return call->holds[port].is_writable;
}

static bool has_shape(const DLTensor *tensor)
{
    for (int axis = 0; axis < tensor->ndim; axis++)
        if (tensor->shape[axis] < 0)
            return false;
    return true;
}

static PyObject *new_output(const Runner *runner, size_t index, const DLTensor *like, PyObject *allocate)
{
    PyObject *dtype = PyTuple_GetItem(runner->dtypes, (Py_ssize_t)index);
    if (allocate == Py_None && dtype != Py_None)
        return new_array(dtype, like->ndim, like->shape);
    PyObject *shape = from_integers(like->shape, (size_t)like->ndim);
    return allocate == Py_None
               ? PyObject_CallMethod(runner->owner, "allocate", "nN", (Py_ssize_t)index, shape)
               : PyObject_CallFunction(allocate, "nN", (Py_ssize_t)index, shape);
}

/* Replaces each None among the results whose shape is known. After the run, it fills them too. */
static bool make_outputs(const Runner *runner, Call *call, PyObject *results, PyObject *allocate,
                         bool has_run)
{
    for (size_t i = 0; i < runner->output_count; i++) {
        if (call->holds[runner->input_count + i].owner)
            continue;
        const DLTensor *like = dimc_execution_output(call->execution, i);
        if (!has_shape(like))
            continue;
        PyObject *output = new_output(runner, i, like, allocate);
        if (!output || PyList_SetItem(results, (Py_ssize_t)i, output) < 0 ||
            !view_output(runner, call, i, output))
            return false;
        const DLTensor *to = &call->tensors[runner->input_count + i];
        if (has_run && !succeeds(runner, call, dimc_execution_copy_output(call->execution, i, to)))
            return false;
    }
    return true;
}

static bool run_without_gil(const Runner *runner, Call *call)
{
    call->check_at = milliseconds_now() + MILLISECONDS_BETWEEN_SIGNAL_CHECKS;
    call->thread = PyEval_SaveThread();
    dimc_status status = dimc_execution_run_into(call->execution, call->tensors, runner->input_count,
                                                 call->tensors + runner->input_count, runner->output_count);
    PyEval_RestoreThread(call->thread);
    return succeeds(runner, call, status);
}

static bool wait_without_gil(const Runner *runner, const Call *call)
{
    PyThreadState *thread = PyEval_SaveThread();
    dimc_status status = dimc_execution_wait(call->execution);
    PyEval_RestoreThread(thread);
    return succeeds(runner, call, status);
}

static bool serve(const Runner *runner, Call *call, PyObject *inputs, PyObject *results, PyObject *allocate)
{
    for (size_t i = 0; i < runner->input_count; i++)
        if (!view_port(runner, call, i, PyTuple_GetItem(inputs, (Py_ssize_t)i)))
            return false;
    bool lacks_outputs = false;
    for (size_t i = 0; i < runner->output_count; i++) {
        PyObject *given = PyList_GetItem(results, (Py_ssize_t)i);
        call->tensors[runner->input_count + i].ndim = -1;
        lacks_outputs |= given == Py_None;
        if (given != Py_None && !view_output(runner, call, i, given))
            return false;
    }
    if (lacks_outputs &&
        !(succeeds(runner, call, dimc_execution_bind(call->execution, call->tensors, runner->input_count)) &&
          make_outputs(runner, call, results, allocate, false)))
        return false;
    return run_without_gil(runner, call) && make_outputs(runner, call, results, allocate, true);
}

static PyObject *list_of_nones(size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++)
        PyList_SetItem(list, (Py_ssize_t)i, Py_NewRef(Py_None));
    return list;
}

static bool has_length(const Runner *runner, PyObject *sequence, size_t wanted, const char *what)
{
    Py_ssize_t length = sequence ? PySequence_Size(sequence) : -1;
    if (length >= 0 && (size_t)length != wanted)
        Py_XDECREF(PyObject_CallMethod(runner->owner, "miscounted", "snn", what, (Py_ssize_t)wanted, length));
    return !PyErr_Occurred();
}

enum { INPUTS, OUT, ALLOCATE, SEED, STOP, WAIT, RUN_ARGUMENTS };

/* Each argument after the first may be None or left out. `stop` is a bytearray of one flag. */
FUNCTION(run)
{
    Runner *runner = (Runner *)self;
    PyObject *given[RUN_ARGUMENTS];
    for (int i = 0; i < RUN_ARGUMENTS; i++)
        given[i] = i < count ? args[i] : Py_None;
    RELEASED PyObject *inputs = PySequence_Tuple(given[INPUTS]);
    if (!has_length(runner, inputs, runner->input_count, "inputs"))
        return NULL;
    RELEASED PyObject *results =
        given[OUT] == Py_None ? list_of_nones(runner->output_count) : PySequence_List(given[OUT]);
    if (!has_length(runner, results, runner->output_count, "outputs"))
        return NULL;
    uint64_t seed = given[SEED] == Py_None ? 0 : PyLong_AsUnsignedLongLongMask(given[SEED]);
    if (given[STOP] != Py_None && !(PyByteArray_Check(given[STOP]) && PyByteArray_Size(given[STOP]) == 1))
        PyErr_SetString(PyExc_TypeError, "stop must be a bytearray(1)");
    Call *call = PyErr_Occurred() ? NULL : take_call(runner);
    if (!call)
        return NULL;
    if (given[SEED] != Py_None)
        dimc_execution_set_seed(call->execution, seed);
    call->stop = given[STOP] == Py_None ? NULL : (const atomic_uchar *)PyByteArray_AsString(given[STOP]);
    bool is_done = serve(runner, call, inputs, results, given[ALLOCATE]) &&
                   (given[WAIT] != Py_True || wait_without_gil(runner, call));
    put_back(runner, call);
    return is_done ? Py_NewRef(results) : NULL;
}

/* The executions are taken off the list meanwhile, since other threads go on. */
static PyObject *for_each_idle(Runner *runner, bool (*action)(const Runner *runner, const Call *call))
{
    Call *call = runner->idle;
    runner->idle = NULL;
    for (Call *next; call; call = next) {
        next = call->next;
        if (!PyErr_Occurred())
            action(runner, call);
        put_back(runner, call);
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static bool trim_one(const Runner *runner, const Call *call)
{
    dimc_execution_trim(call->execution);
    return true;
}

FUNCTION(trim)
{
    return for_each_idle((Runner *)self, trim_one);
}

FUNCTION(wait_for_runs)
{
    return for_each_idle((Runner *)self, wait_without_gil);
}

/* Gives (kind, source ops, seconds) for each kernel of each idle execution. */
FUNCTION(profile)
{
    PyObject *list = PyList_New(0);
    for (const Call *call = ((Runner *)self)->idle; call; call = call->next) {
        dimc_kernel_profile kernel;
        for (size_t i = 0; list && dimc_execution_profile(call->execution, i, &kernel); i++)
            if (!keep_object(list,
                             Py_BuildValue("sNd", kernel.kind, from_text(kernel.sources), kernel.seconds)))
                Py_CLEAR(list);
    }
    return list;
}

#define OPTIONS dimc_execution_options
/* (owner, program, NumPy's types of the outputs, options, whether the owner lends working memory) */
static PyObject *new_runner(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static const Field fields[] = {FIELD(seed, read_unsigned),
                                   FIELD(timeout, read_real),
                                   FIELD(profile, read_flag),
                                   FIELD(pool, read_handle),
                                   FIELD(stream, read_handle),
                                   FIELD(device_outputs, read_flag),
                                   {0}};
    PyObject *owner, *program, *dtypes, *options;
    int lends;
    if (!PyArg_ParseTuple(args, "OOO!O!p", &owner, &program, &PyTuple_Type, &dtypes, &PyDict_Type, &options,
                          &lends))
        return NULL;
    Runner *runner = (Runner *)PyType_GenericAlloc(type, 0);
    if (!runner)
        return NULL;
    runner->owner = Py_NewRef(owner);
    runner->dtypes = Py_NewRef(dtypes);
    runner->program = to_handle(program);
    runner->output_count = (size_t)PyTuple_Size(dtypes);
    while (dimc_program_input(runner->program, runner->input_count, NULL, NULL))
        runner->input_count++;
    if (!to_options(NULL, options, fields, &runner->options, sizeof runner->options)) {
        Py_DECREF(runner);
        return NULL;
    }
    runner->options.should_stop = should_stop;
    runner->options.device_allocate = lends ? borrow_block : NULL;
    runner->options.device_release = lends ? return_block : NULL;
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
    static PyMethodDef methods[] = {NAMED(run), NAMED(trim), NAMED(wait_for_runs), NAMED(profile), {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, new_runner}, {Py_tp_dealloc, free_runner}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"dimc._core.Runner", sizeof(Runner), 0, Py_TPFLAGS_DEFAULT, slots};
    RELEASED PyObject *type = PyType_FromSpec(&spec);
    return type ? PyModule_AddObjectRef(module, "Runner", type) : -1;
}
