/* The source of device kernels. CUDA and OpenCL get the same text after a few lines of dialect (cuda.cl,
 * opencl.cl). A formula is generated (formula.h). Every other kernel is a template, a `.cl` file of this
 * folder, in front of which go the definitions of its element type and its rank.
 *
 * No source holds a size, so one compiled kernel serves all sizes, and all the layers of a model that differ
 * only in theirs. */
#ifndef DIMC_RUNTIME_DEVICE_SOURCE_SOURCE_H
#define DIMC_RUNTIME_DEVICE_SOURCE_SOURCE_H

#include "runtime/device/drivers/driver.h"
#include "runtime/kernel/kernel.h"

typedef enum Template {
    TEMPLATE_FILL,
    TEMPLATE_PAD,
    TEMPLATE_INDEX,
    TEMPLATE_SORT,
    TEMPLATE_LINES,
    TEMPLATE_PRODUCT,
    TEMPLATE_WINDOW,
} Template;

/* A template sees the element type as `Bits`, `Value` and the type `Total` that is summed in, with READ from
 * the first to the second and BITS from the third to the first. */
typedef struct TemplateSettings {
    DType dtype;
    int rank;          /* the length of each LIST of parameters; at least 1 */
    Primitive combine; /* add, mul, maximum or minimum, for COMBINE and IDENTITY; or PRIM_NONE */
    const char *more;  /* further definitions, or NULL */
} TemplateSettings;

/* The base 2 logarithm of the number of threads in every work-group of this device. It is even. */
int group_thread_bits(const Device *device);
/* What goes in front of every source. */
const char *source_prelude(Arena *arena, const Device *device);
const char *template_source(Arena *arena, Template template, TemplateSettings settings);

#endif
