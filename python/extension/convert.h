/* Between Python's objects and the arguments and results of dimc.h. A handle travels as an int, and NULL as
 * None. The classes of the package keep each handle alive and pass no other, so nothing here checks one.
 *
 * A `to_` function that fails sets Python's error and returns 0 or NULL, and does nothing if the error is set
 * already. So a caller converts all its arguments and then asks PyErr_Occurred once. */
#ifndef DIMC_PYTHON_EXTENSION_CONVERT_H
#define DIMC_PYTHON_EXTENSION_CONVERT_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <dimc.h>

/* A function of the module. Its arguments are `args`, which `has_arguments` counts. */
#define FUNCTION(name) static PyObject *name(PyObject *self, PyObject *const *args, Py_ssize_t count)
#define METHOD(name, function)                                                                               \
    {                                                                                                        \
        name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL, NULL                                   \
    }
#define NAMED(function) METHOD(#function, function)
bool has_arguments(Py_ssize_t count, Py_ssize_t wanted);

/* Declares `keep`, a list that holds memory and objects for the arguments until the function returns. */
#define KEEP RELEASED PyObject *keep = PyList_New(0)
#define RELEASED __attribute__((cleanup(release_object))) /* a reference that ends with its scope */
void release_object(PyObject **object);
PyObject *keep_object(PyObject *keep, PyObject *object); /* takes the reference, and gives a borrowed one */
void *keep_array(PyObject *keep, size_t count, size_t size); /* zeroed */

void *to_handle(PyObject *object);
int64_t to_integer(PyObject *object);
double to_real(PyObject *object);
const char *to_text(PyObject *object); /* of a str, of bytes as they are, or NULL for None */

/* Writes one item of a C array. */
typedef void (*ItemReader)(PyObject *keep, PyObject *object, void *item);
/* The C array for a Python sequence. */
void *to_array(PyObject *keep, PyObject *sequence, ItemReader read, size_t item_size, size_t *count);
void *to_handles(PyObject *keep, PyObject *sequence, size_t *count);
void read_text(PyObject *keep, PyObject *object, void *item);
void read_handle(PyObject *keep, PyObject *object, void *item);
void read_real(PyObject *keep, PyObject *object, void *item);
/* The item of a tuple, or NULL with the error set. */
PyObject *item_of(PyObject *tuple, Py_ssize_t index);

dimc_type to_type(PyObject *keep, PyObject *pair);                     /* (dtype, dims) */
dimc_attr *to_attrs(PyObject *keep, PyObject *triples, size_t *count); /* each (name, kind, value) */

PyObject *from_handle(const void *handle);
PyObject *from_integer(int64_t value);
PyObject *from_text(const char *text); /* bytes that are no UTF-8 become U+FFFD */
PyObject *from_handles(const void *handles, size_t count);
PyObject *from_integers(const int64_t *values, size_t count);
PyObject *from_type(dimc_type type);
PyObject *from_error(dimc_error error); /* its fields as a tuple */
PyObject *from_attr(dimc_attr attr);    /* None for one without a name */

#endif
