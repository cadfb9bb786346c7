#include "python/extension/program.h"

#include "python/extension/tensor.h"

typedef bool (*PortGetter)(const dimc_program *program, size_t index, const char **name, dimc_type *type);

/* (program, index) gives (name, type), or None past the last. */
static PyObject *port(PyObject *const *args, Py_ssize_t count, PortGetter get)
{
    if (!has_arguments(count, 2))
        return NULL;
    const dimc_program *program = to_handle(args[0]);
    const char *name;
    dimc_type type;
    if (get(program, (size_t)to_integer(args[1]), &name, &type) && !PyErr_Occurred())
        return Py_BuildValue("NN", from_text(name), from_type(type));
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

FUNCTION(program_input)
{
    return port(args, count, dimc_program_input);
}

FUNCTION(program_output)
{
    return port(args, count, dimc_program_output);
}

/* (program, input) gives the output, or None. */
FUNCTION(program_donation)
{
    if (!has_arguments(count, 2))
        return NULL;
    const dimc_program *program = to_handle(args[0]);
    size_t output;
    bool is_in_place = dimc_program_donation(program, (size_t)to_integer(args[1]), &output);
    return PyErr_Occurred() ? NULL : is_in_place ? from_integer((int64_t)output) : Py_NewRef(Py_None);
}

static void read_tensor(PyObject *keep, PyObject *object, void *item)
{
    const DLTensor *tensor = to_tensor(keep, object);
    if (tensor)
        *(DLTensor *)item = *tensor;
}

/* (program, converted tensors, whether a refusal becomes the context's error) */
FUNCTION(program_accepts)
{
    if (!has_arguments(count, 3))
        return NULL;
    KEEP;
    size_t length;
    const dimc_program *program = to_handle(args[0]);
    const DLTensor *inputs = to_array(keep, args[1], read_tensor, sizeof *inputs, &length);
    if (PyErr_Occurred())
        return NULL;
    bool is_accepted = dimc_program_accepts(program, inputs, length);
    if (!is_accepted && args[2] == Py_True)
        dimc_program_require_accepted(program, inputs, length);
    return PyBool_FromLong(is_accepted);
}

/* (threads) */
FUNCTION(pool_new)
{
    if (!has_arguments(count, 1))
        return NULL;
    dimc_pool_options options = {.size = sizeof options, .threads = (int)to_integer(args[0])};
    return PyErr_Occurred() ? NULL : from_handle(dimc_pool_new(&options));
}

/* (list) gives whether a capsule among its items is on a CUDA device. */
FUNCTION(any_on_cuda)
{
    RELEASED PyObject *items = has_arguments(count, 1) ? PySequence_Tuple(args[0]) : NULL;
    bool found = false;
    for (Py_ssize_t i = 0; items && !found && i < PyTuple_Size(items); i++) {
        DLTensor tensor;
        TensorHold hold;
        found =
            view_tensor(PyTuple_GetItem(items, i), &tensor, &hold) && tensor.device.device_type == kDLCUDA;
        Py_XDECREF(hold.owner);
    }
    return PyErr_Occurred() ? NULL : PyBool_FromLong(found);
}

typedef struct ExportedTensor {
    DLManagedTensor managed;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
} ExportedTensor;

/* A consumer may call this on any thread, and after Python has ended. */
static void delete_exported(DLManagedTensor *managed)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(managed->manager_ctx);
        PyGILState_Release(state);
    }
    free(managed);
}

static void delete_unused_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, "dltensor"))
        delete_exported(PyCapsule_GetPointer(capsule, "dltensor"));
}

/* (owner, address, CUDA device, dtype, shape) gives the DLPack capsule of a dense tensor, which keeps the
 * owner. */
FUNCTION(cuda_capsule)
{
    ExportedTensor *exported = has_arguments(count, 5) ? calloc(1, sizeof *exported) : NULL;
    if (!exported)
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    DLTensor *tensor = &exported->managed.dl_tensor;
    *tensor = (DLTensor){.data = to_handle(args[1]), .shape = exported->shape, .strides = exported->strides};
    tensor->device = (DLDevice){kDLCUDA, (int)to_integer(args[2])};
    read_type_and_shape(args[3], args[4], tensor);
    int64_t dense = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; dense *= tensor->shape[axis--])
        tensor->strides[axis] = dense;
    exported->managed.manager_ctx = Py_NewRef(args[0]);
    exported->managed.deleter = delete_exported;
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(exported, "dltensor", delete_unused_capsule);
    if (!capsule)
        delete_exported(&exported->managed);
    return capsule;
}

int add_program_functions(PyObject *module)
{
    static PyMethodDef functions[] = {
        NAMED(program_input), NAMED(program_output), NAMED(program_donation), NAMED(program_accepts),
        NAMED(pool_new),      NAMED(any_on_cuda),    NAMED(cuda_capsule),     {0}};
    return PyModule_AddFunctions(module, functions);
}
