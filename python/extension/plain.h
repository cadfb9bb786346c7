/* The functions of dimc.h whose arguments and result are only handles, integers and texts. */
#ifndef DIMC_PYTHON_EXTENSION_PLAIN_H
#define DIMC_PYTHON_EXTENSION_PLAIN_H

#include "python/extension/convert.h"

int add_plain_functions(PyObject *module);

#endif
