#include "runtime/device/routines/window.h"

#include "runtime/device/routines/product.h"
#include "runtime/device/source/scalar.h"

enum { ENTRY_SLIDE, ENTRY_SLIDE_VECTORS };
enum {
    ENTRY_UNFOLD = PRODUCT_ENTRIES,
    ENTRY_UNFOLD_VECTORS,
    FEW_CHANNELS = 4,
    VECTOR_BYTES = 16,
    MOST_UNFOLDED_BYTES = 128 << 20, /* at one time, unless a single row is longer */
};

/* The lists of window.cl, with axes of size 1 in front where there are fewer than it has. */
typedef struct WindowGeometry {
    int64_t outputs[MAX_SPATIAL], windows[MAX_SPATIAL], strides[MAX_SPATIAL], lows[MAX_SPATIAL];
    int64_t dilations[MAX_SPATIAL], spacings[MAX_SPATIAL], places[MAX_SPATIAL], x_strides[MAX_SPATIAL];
    int64_t image_stride, channel_stride;
    int64_t rows, taps, filters; /* of the result as a matrix; in a window */
    int64_t groups, channels;    /* of one group */
} WindowGeometry;

static void add_spatial_axis(const DeviceJob *job, WindowGeometry *geometry, int axis, int64_t x_stride)
{
    const Kernel *kernel = job->kernel;
    const Contraction *contraction = kernel->contraction;
    const int64_t *slots = job->frame->slots;
    bool is_conv = contraction->primitive == PRIM_CONV;
    int at = MAX_SPATIAL - contraction->spatial + axis;
    int64_t size = slots[kernel->accesses[CONTRACTION_X].shape[2 + axis]];
    geometry->rows *= geometry->outputs[at] = slots[kernel->accesses[CONTRACTION_RESULT].shape[2 + axis]];
    geometry->windows[at] =
        is_conv ? slots[kernel->accesses[CONTRACTION_WEIGHTS].shape[2 + axis]] : contraction->window[axis];
    geometry->taps *= is_conv ? geometry->windows[at] : 1;
    geometry->strides[at] = contraction->strides[axis];
    geometry->lows[at] = kernel_parameter(job->frame, kernel, axis);
    geometry->dilations[at] = contraction->dilations[axis];
    geometry->spacings[at] = is_conv ? contraction->input_dilations[axis] : 1;
    geometry->x_strides[at] = x_stride;
    double reach = (double)size * (double)geometry->spacings[at] +
                   __builtin_fabs((double)geometry->lows[at]) +
                   (double)geometry->outputs[at] * (double)geometry->strides[at] +
                   (double)geometry->windows[at] * (double)geometry->dilations[at];
    if (reach >= 0x1.8p62)
        fail(job->frame->env, "a place in the padded input passes the limit of 64 bits");
    geometry->places[at] = size ? (size - 1) * geometry->spacings[at] + 1 : 0;
}

static WindowGeometry geometry_of(const DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    const Access *result = &kernel->accesses[CONTRACTION_RESULT], *x = &kernel->accesses[CONTRACTION_X];
    const int64_t *slots = job->frame->slots;
    int64_t strides[MAX_RANK];
    for (int i = 1; i < kernel->access_count; i++)
        access_count(job->frame, &kernel->accesses[i]); /* a view may repeat its elements past the limit */
    access_strides(job->frame, x, strides);
    WindowGeometry geometry = {.image_stride = strides[0], .channel_stride = strides[1], .taps = 1};
    geometry.rows = slots[result->shape[0]];
    geometry.filters = slots[result->shape[1]];
    geometry.groups =
        kernel->contraction->primitive == PRIM_CONV ? kernel->contraction->groups : geometry.filters;
    geometry.channels = slots[x->shape[1]] / geometry.groups;
    for (int i = 0; i < MAX_SPATIAL; i++)
        geometry.outputs[i] = geometry.windows[i] = geometry.strides[i] = geometry.dilations[i] =
            geometry.spacings[i] = geometry.places[i] = 1;
    for (int axis = 0; axis < kernel->contraction->spatial; axis++)
        add_spatial_axis(job, &geometry, axis, strides[2 + axis]);
    return geometry;
}

/* The WINDOW_PARAMETERS for the last `rank` axes, with x's strides in pieces of `lanes` elements. */
static void add_geometry(LaunchArguments *arguments, const WindowGeometry *geometry, int rank, int64_t lanes)
{
    int first = MAX_SPATIAL - rank;
    add_numbers(arguments, geometry->outputs + first, rank);
    add_magics(arguments, geometry->outputs + first, rank);
    add_numbers(arguments, geometry->windows + first, rank);
    add_magics(arguments, geometry->windows + first, rank);
    const int64_t *lists[] = {geometry->strides, geometry->lows, geometry->dilations, geometry->spacings,
                              geometry->places};
    for (int i = 0; i < COUNT(lists); i++)
        add_numbers(arguments, lists[i] + first, rank);
    for (int i = first; i < MAX_SPATIAL; i++)
        ADD_NUMBERS(arguments, geometry->x_strides[i] / lanes);
    ADD_NUMBERS(arguments, geometry->image_stride / lanes, geometry->channel_stride);
}

/* How many of x's channels can move as one piece, in runs of `channels`: a vector's worth, or 1. */
static int64_t lanes_of_x(const DeviceJob *job, const WindowGeometry *geometry, int64_t channels)
{
    const Access *x = &job->kernel->accesses[CONTRACTION_X];
    int64_t lanes = VECTOR_BYTES / (int64_t)dtype_size(x->dtype),
            multiples = channels | geometry->image_stride;
    for (int i = 0; i < MAX_SPATIAL; i++)
        multiples |= geometry->x_strides[i];
    bool aligned = multiples % lanes == 0 && address_is_aligned(job, job_address(job, x), VECTOR_BYTES);
    return aligned && geometry->channel_stride == 1 ? lanes : 1;
}

static int64_t lanes_to_slide(const DeviceJob *job, const WindowGeometry *geometry, DeviceAddress weights)
{
    bool depthwise = geometry->channels == 1 && geometry->groups == geometry->filters;
    for (int i = 0; i < MAX_SPATIAL; i++)
        depthwise &= geometry->spacings[i] == 1;
    return depthwise && address_is_aligned(job, weights, VECTOR_BYTES)
               ? lanes_of_x(job, geometry, geometry->filters)
               : 1;
}

static void run_directly(DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    int64_t count = access_count(job->frame, &kernel->accesses[CONTRACTION_RESULT]);
    if (count == 0)
        return;
    WindowGeometry geometry = geometry_of(job);
    LaunchArguments arguments;
    clear_arguments(&arguments);
    for (int i = CONTRACTION_RESULT; i <= CONTRACTION_WEIGHTS; i++) /* a window reads no weights */
        add_address(&arguments, job_address(job, &kernel->accesses[MIN(i, kernel->access_count - 1)]));
    add_geometry(&arguments, &geometry, MAX_SPATIAL, 1);
    ADD_NUMBERS(&arguments, count);
    add_divisor(&arguments, geometry.filters);
    add_divisor(&arguments, geometry.filters / geometry.groups);
    ADD_NUMBERS(&arguments, geometry.channels);
    int64_t lanes = lanes_to_slide(job, &geometry, arguments.addresses[CONTRACTION_WEIGHTS]);
    launch_threads(job, lanes > 1 ? ENTRY_SLIDE_VECTORS : ENTRY_SLIDE, &arguments, count / lanes);
}

/* Whether each window is one element, and the positions follow each other in x: its rows are then x's own. */
static bool reads_rows_in_place(const WindowGeometry *geometry, int64_t *row_stride)
{
    int64_t rows = 1;
    *row_stride = 0;
    for (int i = MAX_SPATIAL - 1; i >= -1; i--) {
        if (i >= 0 && (geometry->windows[i] != 1 || geometry->strides[i] != 1 || geometry->spacings[i] != 1 ||
                       geometry->lows[i] != 0 || geometry->outputs[i] != geometry->places[i]))
            return false;
        int64_t size = i < 0 ? geometry->rows / rows : geometry->outputs[i];
        int64_t stride = i < 0 ? geometry->image_stride : geometry->x_strides[i];
        *row_stride = rows == 1 ? stride : *row_stride;
        if (size > 1 && stride != *row_stride * rows)
            return false;
        rows *= size;
    }
    return true;
}

static void unfold_rows(const DeviceJob *job, const WindowGeometry *geometry, DeviceAddress to, int64_t first,
                        int64_t rows)
{
    DeviceAddress x = job_address(job, &job->kernel->accesses[CONTRACTION_X]);
    int64_t lanes = lanes_of_x(job, geometry, geometry->channels), pieces = geometry->channels / lanes;
    int64_t count = rows * geometry->groups * geometry->taps * pieces;
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, to);
    add_address(&arguments, x);
    add_geometry(&arguments, geometry, job->kernel->contraction->spatial, lanes);
    ADD_NUMBERS(&arguments, count, first);
    add_divisor(&arguments, pieces);
    add_divisor(&arguments, geometry->groups);
    launch_threads(job, lanes > 1 ? ENTRY_UNFOLD_VECTORS : ENTRY_UNFOLD, &arguments, count);
}

static void run_as_product(DeviceJob *job)
{
    const Access *accesses = job->kernel->accesses;
    if (access_count(job->frame, &accesses[CONTRACTION_RESULT]) == 0)
        return;
    WindowGeometry geometry = geometry_of(job);
    DType dtype = accesses->dtype;
    int64_t depth = geometry.taps * geometry.channels, columns = geometry.filters / geometry.groups,
            row_stride;
    MatrixProduct product = {
        dtype,
        geometry.groups,
        geometry.rows,
        depth,
        columns,
        .result = {job_address(job, &accesses[CONTRACTION_RESULT]), geometry.filters, 1, columns},
        .b = {job_address(job, &accesses[CONTRACTION_WEIGHTS]), geometry.filters, 1, columns}};
    if (reads_rows_in_place(&geometry, &row_stride)) {
        product.a = (DeviceMatrix){job_address(job, &accesses[CONTRACTION_X]), row_stride,
                                   geometry.channel_stride, geometry.channels * geometry.channel_stride};
        multiply_matrices(job, &product);
        return;
    }
    int64_t row_length = geometry.groups * depth;
    int64_t most_rows = MAX(MOST_UNFOLDED_BYTES / (int64_t)dtype_size(dtype) / MAX(row_length, 1), 1);
    most_rows = MIN(most_rows, geometry.rows);
    product.a =
        (DeviceMatrix){job_scratch(job, most_rows * row_length, dtype_size(dtype)), row_length, 1, depth};
    for (int64_t first = 0; job->queue && first < geometry.rows; first += most_rows) {
        product.rows = MIN(most_rows, geometry.rows - first);
        unfold_rows(job, &geometry, product.a.address, first, product.rows);
        multiply_matrices(job, &product);
        product.result.address = address_plus(product.result.address, product.rows * geometry.filters, dtype);
    }
}

static bool suits_product(const Plan *plan, const Kernel *kernel)
{
    int64_t channels;
    return kernel->contraction->primitive == PRIM_CONV &&
           (kernel->contraction->groups == 1 ||
            !dim_as_int(plan_size(plan, kernel->accesses[CONTRACTION_WEIGHTS].shape[1]), &channels) ||
            channels > FEW_CHANNELS);
}

DeviceCode compile_device_window(DeviceCompiler *compiler, const Kernel *kernel)
{
    const Contraction *contraction = kernel->contraction;
    DType dtype = kernel->accesses->dtype;
    if (!suits_product(compiler->plan, kernel)) {
        TemplateSettings settings = {dtype, MAX_SPATIAL, combination_of(contraction->primitive),
                                     contraction->primitive == PRIM_CONV ? "#define HAS_WEIGHTS\n" : NULL};
        DeviceCode code = {.run = run_directly};
        code.entries[ENTRY_SLIDE] = add_template_entry(compiler, TEMPLATE_WINDOW, settings, "slide");
        code.entries[ENTRY_SLIDE_VECTORS] =
            add_template_entry(compiler, TEMPLATE_WINDOW, settings, "slide_vectors");
        return code;
    }
    TemplateSettings settings = {bits_dtype(dtype), contraction->spatial, PRIM_NONE, "#define UNFOLDS\n"};
    DeviceCode code = {run_as_product, .entries = {add_product_entry(compiler, dtype)}};
    code.entries[ENTRY_UNFOLD] = add_template_entry(compiler, TEMPLATE_WINDOW, settings, "unfold");
    code.entries[ENTRY_UNFOLD_VECTORS] =
        add_template_entry(compiler, TEMPLATE_WINDOW, settings, "unfold_vectors");
    return code;
}
