/* Runs the step of an `if` or a `loop`, on the host, for any target. */
#ifndef DIMC_RUNTIME_CONTROL_H
#define DIMC_RUNTIME_CONTROL_H

#include "runtime/runner.h"

/* Gives the step's results their addresses, and the symbols that it measures their values. The results lie in
 * memory of its bodies, and last until it runs again. */
void control_run(Runner *runner, const Kernel *kernel);

#endif
