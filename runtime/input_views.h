/* Decides for each run which strided inputs the kernels read in place, through a StridedView. */
#ifndef DIMC_RUNTIME_INPUT_VIEWS_H
#define DIMC_RUNTIME_INPUT_VIEWS_H

#include "runtime/ports.h"

/* After a bind: sets the frame's views, and `is_in_place` of the inputs that have one. `views` has room for
 * one an input. Returns whether any has changed, in which case the first stage must be bound again. */
bool choose_input_views(const Ports *ports, Runner *runner, StridedView *views);

#endif
