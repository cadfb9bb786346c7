#include "python/extension/tensor.h"

/* What the capsule of `array.__array_struct__` holds, as NumPy's manual gives it. */
typedef struct ArrayInterface {
    int two, rank;
    char kind;
    int item_size, flags;
    Py_intptr_t *shape, *strides;
    void *data;
} ArrayInterface;
enum { ARRAY_NOT_SWAPPED = 0x200, ARRAY_WRITEABLE = 0x400 };

/* DLPack 1.0's form, which the header of 0.6 lacks. */
typedef struct VersionedTensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct VersionedTensor *self);
    uint64_t flags;
    DLTensor tensor;
} VersionedTensor;
enum { DLPACK_READ_ONLY = 1, DLPACK_IS_COPIED = 2 };

static PyObject *array_type, *empty_function, *array_struct_name;

int find_numpy(void)
{
    PyObject *numpy = PyImport_ImportModule("numpy");
    array_type = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    empty_function = array_type ? PyObject_GetAttrString(numpy, "empty") : NULL;
    array_struct_name = empty_function ? PyUnicode_InternFromString("__array_struct__") : NULL;
    Py_XDECREF(numpy);
    return array_struct_name ? 0 : -1;
}

/* bf16 is two bytes of no kind, both in a file and in ml_dtypes. */
static bool element_type(const ArrayInterface *array, DLDataType *type)
{
    *type = (DLDataType){.bits = (uint8_t)(8 * array->item_size), .lanes = 1};
    switch (array->kind) {
    case 'f': type->code = kDLFloat; break;
    case 'i': type->code = kDLInt; break;
    case 'u': type->code = kDLUInt; break;
    case 'b': *type = dimc_dtype_to_dlpack(DIMC_BOOL); break;
    case 'V': type->code = kDLBfloat; break;
    default: return false;
    }
    dimc_dtype known;
    return array->item_size <= 8 && dimc_dtype_from_dlpack(*type, &known);
}

static bool describe_array(const ArrayInterface *array, DLTensor *tensor, TensorHold *hold)
{
    *tensor =
        (DLTensor){array->data, {kDLCPU, 0}, array->rank, .shape = hold->shape, .strides = hold->strides};
    if (!element_type(array, &tensor->dtype) || !(array->flags & ARRAY_NOT_SWAPPED) ||
        array->rank > MOST_AXES)
        return false;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->strides[axis] % array->item_size)
            return false;
        hold->shape[axis] = array->shape[axis];
        hold->strides[axis] = array->strides[axis] / array->item_size;
    }
    hold->is_writable = array->flags & ARRAY_WRITEABLE;
    return true;
}

static bool view_array(PyObject *object, DLTensor *tensor, TensorHold *hold)
{
    PyObject *capsule = PyObject_GetAttr(object, array_struct_name);
    const ArrayInterface *array = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    bool is_viewed = array && describe_array(array, tensor, hold);
    Py_XDECREF(capsule);
    return is_viewed;
}

/* The capsule is only borrowed, so it still frees its tensor itself. */
static bool view_capsule(PyObject *capsule, DLTensor *tensor, TensorHold *hold)
{
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        *tensor = ((const DLManagedTensor *)PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
        hold->is_writable = true;
        return true;
    }
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return false;
    const VersionedTensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1)
        return false;
    *tensor = versioned->tensor;
    hold->is_writable = !(versioned->flags & (DLPACK_READ_ONLY | DLPACK_IS_COPIED));
    return true;
}

static bool is_array(PyObject *object)
{
    return PyObject_TypeCheck(object, (PyTypeObject *)array_type);
}

bool read_type_and_shape(PyObject *dtype, PyObject *shape, DLTensor *tensor)
{
    tensor->dtype = dimc_dtype_to_dlpack((dimc_dtype)to_integer(dtype));
    Py_ssize_t rank = PyErr_Occurred() ? 0 : PyTuple_Size(shape);
    if (rank > MOST_AXES)
        PyErr_SetString(PyExc_ValueError, "a tensor has too many axes");
    tensor->ndim = PyErr_Occurred() ? 0 : (int)rank;
    for (int axis = 0; axis < tensor->ndim; axis++)
        tensor->shape[axis] = to_integer(item_of(shape, axis));
    return !PyErr_Occurred();
}

static bool view_packed(PyObject *triple, DLTensor *tensor, TensorHold *hold)
{
    PyObject *bytes = item_of(triple, 0), *dtype = item_of(triple, 1), *shape = item_of(triple, 2);
    if (!shape || !view_array(bytes, tensor, hold))
        return false;
    tensor->strides = NULL;
    return read_type_and_shape(dtype, shape, tensor);
}

bool view_tensor(PyObject *object, DLTensor *tensor, TensorHold *hold)
{
    bool is_viewed = is_array(object)               ? view_array(object, tensor, hold)
                     : PyCapsule_CheckExact(object) ? view_capsule(object, tensor, hold)
                                                    : false;
    hold->owner = is_viewed ? Py_NewRef(object) : NULL;
    return is_viewed;
}

bool view_converted(PyObject *object, DLTensor *tensor, TensorHold *hold)
{
    if (PyTuple_Check(object))
        hold->owner = view_packed(object, tensor, hold) ? Py_NewRef(object) : NULL;
    else
        view_tensor(object, tensor, hold);
    if (!hold->owner && !PyErr_Occurred())
        PyErr_SetString(PyExc_TypeError, "expected a NumPy array or an unused DLPack capsule");
    return hold->owner;
}

DLTensor *to_tensor(PyObject *keep, PyObject *object)
{
    DLTensor *tensor = keep_array(keep, 1, sizeof *tensor);
    TensorHold *hold = keep_array(keep, 1, sizeof *hold);
    return hold && view_converted(object, tensor, hold) && keep_object(keep, hold->owner) ? tensor : NULL;
}

PyObject *new_array(PyObject *numpy_dtype, int rank, const int64_t *shape)
{
    PyObject *sizes = from_integers(shape, (size_t)rank);
    PyObject *array = sizes ? PyObject_CallFunctionObjArgs(empty_function, sizes, numpy_dtype, NULL) : NULL;
    Py_XDECREF(sizes);
    return array;
}
