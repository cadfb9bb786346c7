/* TensorFlow's "same" padding, which depends on the size. With a window of 3 and a stride of 2 it is (0, 1)
 * at an even size and (1, 1) at an odd one, and an exporter writes just the numbers that it saw.
 *
 * Padding is read as "same" if it has exactly those numbers at the frozen sizes, and some such padding in
 * the model is uneven. Even padding alone is what most models have at every size. */
#ifndef DIMC_FRONTEND_DYNAMIC_PADDING_H
#define DIMC_FRONTEND_DYNAMIC_PADDING_H

#include "frontend/dynamic/thaw.h"

/* Of a convolution or a pooling. Each list has an item for each spatial axis, or is empty for the default. */
typedef struct FrozenWindow {
    Dims taps, low, high;
    Ints strides, dilations;
} FrozenWindow;

/* Returns true if the op's own padding must become "same_upper". If a `pad` op before it holds that padding
 * instead, `*x` becomes one that follows the size. */
bool thaw_window(Thaw *thaw, Value *x, FrozenWindow window);

/* Notes uneven padding on a freed axis, which may have been computed from the size. The lists are for the
 * last axes of `x`. `thaw_window` takes the note back if it explains that padding. */
void thaw_warn_of_padding(Thaw *thaw, Value x, Dims low, Dims high);
/* Whether padding was kept before a later op showed it to be "same". The caller then thaws the model again,
 * and tells `thaw_new` so. */
bool thaw_has_missed_padding(const Thaw *thaw);

#endif
