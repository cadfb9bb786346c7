/* Rules and passes that are written in Python. Each callback's `user` is a callable, which the package keeps
 * alive. An exception fails the context and stays set, so the call that led to the rule raises it. */
#ifndef DIMC_PYTHON_EXTENSION_RULES_H
#define DIMC_PYTHON_EXTENSION_RULES_H

#include "python/extension/convert.h"

/* callable(graph, node, operands) */
void call_rule_in_python(void *callable, dimc_graph *graph, dimc_node node, const dimc_value *operands);
/* callable(pass, graph, seconds) */
void call_after_pass(void *callable, const char *pass, const dimc_graph *graph, double seconds);

int add_rule_functions(PyObject *module);

#endif
