/* Fills an options struct of dimc.h from a dict, by a table of its fields. */
#ifndef DIMC_PYTHON_EXTENSION_OPTIONS_H
#define DIMC_PYTHON_EXTENSION_OPTIONS_H

#include "python/extension/convert.h"

typedef struct Field {
    const char *name; /* the key in the dict, and the field's name; NULL ends a table */
    size_t offset;
    ItemReader read;
    size_t item_size, count_offset; /* of a list; 0 otherwise */
} Field;

/* They need OPTIONS defined as the struct's type. */
#define FIELD(name, read)                                                                                    \
    {                                                                                                        \
#name, offsetof(OPTIONS, name), read, 0, 0                                                           \
    }
#define LIST_FIELD(name, count, read)                                                                        \
    {                                                                                                        \
#name, offsetof(OPTIONS, name), read, sizeof *((OPTIONS *)NULL)->name, offsetof(OPTIONS, count)      \
    }

void read_flag(PyObject *keep, PyObject *object, void *item);
void read_int(PyObject *keep, PyObject *object, void *item);      /* an enumeration too */
void read_unsigned(PyObject *keep, PyObject *object, void *item); /* a size_t or a uint64_t */
void read_size(PyObject *keep, PyObject *pair, void *item);       /* a dimc_size */

/* Zeroes the struct, sets its size, and then the fields that the dict has. Returns whether no error is set.
 */
bool to_options(PyObject *keep, PyObject *dict, const Field *fields, void *options, size_t size);

#endif
