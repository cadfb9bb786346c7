#include "python/extension/convert.h"

bool has_arguments(Py_ssize_t count, Py_ssize_t wanted)
{
    if (count != wanted)
        PyErr_Format(PyExc_TypeError, "expected %zd arguments, not %zd", wanted, count);
    return !PyErr_Occurred();
}

void release_object(PyObject **object)
{
    Py_XDECREF(*object);
}

PyObject *keep_object(PyObject *keep, PyObject *object)
{
    bool is_kept = keep && object && PyList_Append(keep, object) == 0;
    Py_XDECREF(object);
    return is_kept ? object : NULL;
}

void *keep_array(PyObject *keep, size_t count, size_t size)
{
    if (PyErr_Occurred())
        return NULL;
    size_t bytes = (count + 1) * size;
    PyObject *block = keep_object(keep, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes));
    return block ? memset(PyByteArray_AsString(block), 0, bytes) : NULL;
}

void *to_handle(PyObject *object)
{
    return PyErr_Occurred() || object == Py_None ? NULL : PyLong_AsVoidPtr(object);
}

int64_t to_integer(PyObject *object)
{
    return PyErr_Occurred() ? 0 : PyLong_AsLongLong(object);
}

double to_real(PyObject *object)
{
    return PyErr_Occurred() ? 0 : PyFloat_AsDouble(object);
}

const char *to_text(PyObject *object)
{
    const char *text = NULL;
    if (PyErr_Occurred() || object == Py_None)
        return NULL;
    return PyArg_Parse(object, PyBytes_Check(object) ? "y" : "s", &text) ? text : NULL;
}

void *to_array(PyObject *keep, PyObject *sequence, ItemReader read, size_t item_size, size_t *count)
{
    PyObject *items = PyErr_Occurred() ? NULL : keep_object(keep, PySequence_Tuple(sequence));
    *count = items ? (size_t)PyTuple_Size(items) : 0;
    char *array = keep_array(keep, *count, item_size);
    for (size_t i = 0; i < *count && !PyErr_Occurred(); i++)
        read(keep, PyTuple_GetItem(items, (Py_ssize_t)i), array + i * item_size);
    return array;
}

void read_handle(PyObject *keep, PyObject *object, void *item)
{
    *(void **)item = to_handle(object);
}

static void read_integer(PyObject *keep, PyObject *object, void *item)
{
    *(int64_t *)item = to_integer(object);
}

void read_real(PyObject *keep, PyObject *object, void *item)
{
    *(double *)item = to_real(object);
}

void read_text(PyObject *keep, PyObject *object, void *item)
{
    *(const char **)item = to_text(object);
}

void *to_handles(PyObject *keep, PyObject *sequence, size_t *count)
{
    return to_array(keep, sequence, read_handle, sizeof(void *), count);
}

PyObject *item_of(PyObject *tuple, Py_ssize_t index)
{
    return PyErr_Occurred() ? NULL : PyTuple_GetItem(tuple, index);
}

dimc_type to_type(PyObject *keep, PyObject *pair)
{
    dimc_type type = {.dtype = (dimc_dtype)to_integer(item_of(pair, 0))};
    type.dims = to_handles(keep, item_of(pair, 1), &type.rank);
    return type;
}

static void read_attr(PyObject *keep, PyObject *triple, void *item)
{
    dimc_attr *attr = item;
    attr->name = to_text(item_of(triple, 0));
    attr->kind = (dimc_attr_kind)to_integer(item_of(triple, 1));
    PyObject *value = item_of(triple, 2);
    if (value == Py_None) /* only the kind counts, as for a required attribute of a new op */
        return;
    switch (attr->kind) {
    case DIMC_ATTR_INT: attr->as.integer = to_integer(value); break;
    case DIMC_ATTR_DIM: attr->as.dim = to_handle(value); break;
    case DIMC_ATTR_FLOAT: attr->as.real = to_real(value); break;
    case DIMC_ATTR_BOOL: attr->as.flag = to_integer(value); break;
    case DIMC_ATTR_STRING: attr->as.string = to_text(value); break;
    case DIMC_ATTR_DTYPE: attr->as.dtype = (dimc_dtype)to_integer(value); break;
    case DIMC_ATTR_INTS:
        attr->as.integers = to_array(keep, value, read_integer, sizeof(int64_t), &attr->count);
        break;
    case DIMC_ATTR_DIMS: attr->as.dims = to_handles(keep, value, &attr->count); break;
    case DIMC_ATTR_FLOATS:
        attr->as.reals = to_array(keep, value, read_real, sizeof(double), &attr->count);
        break;
    case DIMC_ATTR_FUNCTION: attr->as.function = to_handle(value); break;
    }
}

dimc_attr *to_attrs(PyObject *keep, PyObject *triples, size_t *count)
{
    return to_array(keep, triples, read_attr, sizeof(dimc_attr), count);
}

PyObject *from_handle(const void *handle)
{
    return handle ? PyLong_FromVoidPtr((void *)handle) : Py_NewRef(Py_None);
}

PyObject *from_integer(int64_t value)
{
    return PyLong_FromLongLong(value);
}

PyObject *from_text(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

static PyObject *from_array(const void *items, size_t count, PyObject *(*make)(const void *, size_t))
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = make(items, i);
        if (item)
            PyTuple_SetItem(tuple, (Py_ssize_t)i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *handle_at(const void *items, size_t index)
{
    return from_handle(((const void *const *)items)[index]);
}

static PyObject *integer_at(const void *items, size_t index)
{
    return from_integer(((const int64_t *)items)[index]);
}

static PyObject *real_at(const void *items, size_t index)
{
    return PyFloat_FromDouble(((const double *)items)[index]);
}

PyObject *from_handles(const void *handles, size_t count)
{
    return from_array(handles, count, handle_at);
}

PyObject *from_integers(const int64_t *values, size_t count)
{
    return from_array(values, count, integer_at);
}

PyObject *from_type(dimc_type type)
{
    return Py_BuildValue("iN", (int)type.dtype, from_handles(type.dims, type.rank));
}

PyObject *from_error(dimc_error error)
{
    return Py_BuildValue("iNNNiiNNNi", (int)error.status, from_text(error.message), from_text(error.notes),
                         from_text(error.file), error.line, error.column, from_text(error.node),
                         from_text(error.op), from_text(error.value), error.system_error);
}

static PyObject *attr_value(const dimc_attr *attr)
{
    switch (attr->kind) {
    case DIMC_ATTR_INT: return from_integer(attr->as.integer);
    case DIMC_ATTR_DIM: return from_handle(attr->as.dim);
    case DIMC_ATTR_FLOAT: return PyFloat_FromDouble(attr->as.real);
    case DIMC_ATTR_BOOL: return PyBool_FromLong(attr->as.flag);
    case DIMC_ATTR_STRING: return from_text(attr->as.string);
    case DIMC_ATTR_DTYPE: return from_integer(attr->as.dtype);
    case DIMC_ATTR_INTS: return from_integers(attr->as.integers, attr->count);
    case DIMC_ATTR_DIMS: return from_handles(attr->as.dims, attr->count);
    case DIMC_ATTR_FLOATS: return from_array(attr->as.reals, attr->count, real_at);
    default: return from_handle(attr->as.function);
    }
}

PyObject *from_attr(dimc_attr attr)
{
    return attr.name ? Py_BuildValue("siN", attr.name, (int)attr.kind, attr_value(&attr))
                     : Py_NewRef(Py_None);
}
