/* The functions of dimc.h that build and read graphs, and take or give lists. */
#ifndef DIMC_PYTHON_EXTENSION_GRAPH_H
#define DIMC_PYTHON_EXTENSION_GRAPH_H

#include "python/extension/convert.h"

int add_graph_functions(PyObject *module);

#endif
