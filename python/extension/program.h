/* What a program tells of itself, and tensors in its device's memory. */
#ifndef DIMC_PYTHON_EXTENSION_PROGRAM_H
#define DIMC_PYTHON_EXTENSION_PROGRAM_H

#include "python/extension/convert.h"

int add_program_functions(PyObject *module);

#endif
