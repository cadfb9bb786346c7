#include "python/extension/options.h"

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "the package is for 64-bit machines");

void read_flag(PyObject *keep, PyObject *object, void *item)
{
    *(bool *)item = PyObject_IsTrue(object) > 0;
}

void read_int(PyObject *keep, PyObject *object, void *item)
{
    PyArg_Parse(object, "i", item);
}

void read_unsigned(PyObject *keep, PyObject *object, void *item)
{
    *(uint64_t *)item = PyLong_AsUnsignedLongLong(object);
}

void read_size(PyObject *keep, PyObject *pair, void *item)
{
    dimc_size *size = item;
    size->symbol = to_text(item_of(pair, 0));
    size->size = to_integer(item_of(pair, 1));
}

bool to_options(PyObject *keep, PyObject *dict, const Field *fields, void *options, size_t size)
{
    char *bytes = memset(options, 0, size);
    *(size_t *)options = size;
    for (const Field *field = fields; field->name && !PyErr_Occurred(); field++) {
        PyObject *value = PyDict_GetItemString(dict, field->name);
        if (!value || value == Py_None)
            continue;
        if (field->item_size)
            *(void **)(bytes + field->offset) =
                to_array(keep, value, field->read, field->item_size, (size_t *)(bytes + field->count_offset));
        else
            field->read(keep, value, bytes + field->offset);
    }
    return !PyErr_Occurred();
}
