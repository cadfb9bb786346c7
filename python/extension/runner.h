/* The type Runner: the calls of one program, from any number of threads. */
#ifndef DIMC_PYTHON_EXTENSION_RUNNER_H
#define DIMC_PYTHON_EXTENSION_RUNNER_H

#include "python/extension/convert.h"

int add_runner_type(PyObject *module);

#endif
