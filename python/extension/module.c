/* dimc._core: dimc.h, function by function, for the package's Python code. It is built on CPython's stable
 * ABI, so one build serves every Python from 3.10. */
#include "python/extension/graph.h"
#include "python/extension/plain.h"
#include "python/extension/program.h"
#include "python/extension/rules.h"
#include "python/extension/runner.h"
#include "python/extension/tensor.h"
#include "python/extension/transform.h"

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "dimc._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && (find_numpy() || add_plain_functions(module) || add_graph_functions(module) ||
                   add_transform_functions(module) || add_rule_functions(module) ||
                   add_program_functions(module) || add_runner_type(module)))
        Py_CLEAR(module);
    return module;
}
