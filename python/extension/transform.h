/* The functions of dimc.h that make a graph or a program. They are slow, so other threads run meanwhile. */
#ifndef DIMC_PYTHON_EXTENSION_TRANSFORM_H
#define DIMC_PYTHON_EXTENSION_TRANSFORM_H

#include "python/extension/convert.h"

int add_transform_functions(PyObject *module);

#endif
