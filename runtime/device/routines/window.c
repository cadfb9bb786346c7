#include "runtime/device/routines/window.h"

#include "runtime/device/routines/narrow.h"
#include "runtime/device/routines/tiles.h"
#include "runtime/device/source/mapping.h"
#include "runtime/device/source/scalar.h"

enum { ENTRY_SLIDE = EPILOGUE_ENTRIES, ENTRY_SLIDE_VECTORS };
enum {
    ENTRY_UNFOLD = TILE_ENTRIES,
    ENTRY_UNFOLD_VECTORS,
    FEW_CHANNELS = 4,
    MOST_UNFOLDED_BYTES = 128 << 20, /* at one time, unless a single row is longer */
};

static int64_t lanes_to_slide(const DeviceJob *job, const WindowGeometry *geometry, Address weights)
{
    bool depthwise = geometry->channels == 1 && geometry->groups == geometry->filters;
    for (int i = 0; i < MAX_SPATIAL; i++)
        depthwise &= geometry->spacings[i] == 1;
    return depthwise && address_is_aligned(job, weights, VECTOR_BYTES) && epilogue_takes_vectors(job)
               ? lanes_of_x(job, geometry, job_address(job, &job->kernel->accesses[CONTRACTION_X]),
                            geometry->filters)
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
    add_epilogue_arguments(job, &arguments);
    int64_t lanes = lanes_to_slide(job, &geometry, arguments.addresses[CONTRACTION_WEIGHTS]);
    launch_threads(job, lanes > 1 ? ENTRY_SLIDE_VECTORS : ENTRY_SLIDE, &arguments, count / lanes);
    if (lanes == 1)
        launch_epilogue(job);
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

static void unfold_rows(const DeviceJob *job, const WindowGeometry *geometry, Address to, int64_t first,
                        int64_t rows)
{
    Address x = job_address(job, &job->kernel->accesses[CONTRACTION_X]);
    int64_t lanes = lanes_of_x(job, geometry, x, geometry->channels), pieces = geometry->channels / lanes;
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

/* The library takes only matrices, so the windows are written out, a part at a time. */
static void multiply_unfolded(DeviceJob *job, const WindowGeometry *geometry, MatrixProduct product)
{
    DType dtype = product.dtype;
    int64_t row_length = geometry->groups * product.depth;
    int64_t most_rows = MAX(MOST_UNFOLDED_BYTES / (int64_t)dtype_size(dtype) / MAX(row_length, 1), 1);
    most_rows = MIN(most_rows, geometry->rows);
    product.a = (DeviceMatrix){job_scratch(job, most_rows * row_length, dtype_size(dtype)), row_length, 1,
                               product.depth};
    for (int64_t first = 0; job->queue && first < geometry->rows; first += most_rows) {
        product.rows = MIN(most_rows, geometry->rows - first);
        unfold_rows(job, geometry, product.a.address, first, product.rows);
        multiply_plainly(job, &product);
        product.result.address =
            address_plus(product.result.address, product.rows * geometry->filters, dtype);
    }
}

static void run_as_product(DeviceJob *job)
{
    const Access *accesses = job->kernel->accesses;
    if (access_count(job->frame, &accesses[CONTRACTION_RESULT]) == 0)
        return;
    WindowGeometry geometry = geometry_of(job);
    int64_t columns = geometry.filters / geometry.groups;
    MatrixProduct product = {
        accesses->dtype,
        geometry.groups,
        geometry.rows,
        geometry.taps * geometry.channels,
        columns,
        .result = {job_address(job, &accesses[CONTRACTION_RESULT]), geometry.filters, 1, columns},
        .a = {job_address(job, &accesses[CONTRACTION_X]), 0, geometry.channel_stride,
              geometry.channels * geometry.channel_stride},
        .b = {job_address(job, &accesses[CONTRACTION_WEIGHTS]), geometry.filters, 1, columns}};
    if (job->code->narrow_weights)
        product.b.address = widened_weights(job).address;
    bool is_matrix = reads_rows_in_place(&geometry, &product.a.row_stride), has_finished = false;
    if (!library_is_faster(job, &product, !is_matrix))
        has_finished = multiply_in_tiles(job, &product, &geometry);
    else if (is_matrix)
        multiply_plainly(job, &product);
    else
        multiply_unfolded(job, &geometry, product);
    if (!has_finished)
        launch_epilogue(job);
}

static bool suits_product(const Plan *plan, const Kernel *kernel)
{
    int64_t channels;
    return kernel->contraction->primitive == PRIM_CONV &&
           (kernel->contraction->groups == 1 ||
            !dim_as_int(plan_size(plan, kernel->accesses[CONTRACTION_WEIGHTS].shape[1]), &channels) ||
            channels > FEW_CHANNELS);
}

static DeviceCode compile_directly(DeviceCompiler *compiler, const Kernel *kernel)
{
    const Contraction *contraction = kernel->contraction;
    const char *epilogue;
    DeviceCode code = compile_epilogue(compiler, kernel, &epilogue);
    TemplateSettings settings = {
        kernel->accesses->dtype, MAX_SPATIAL, combination_of(contraction->primitive),
        arena_format(compiler->text, "%s%s%s", geometry_definitions(compiler->text, contraction, "i64"),
                     contraction->primitive == PRIM_CONV ? "#define HAS_WEIGHTS\n" : "", epilogue)};
    code.run = run_directly;
    code.entries[ENTRY_SLIDE] = add_template_entry(compiler, TEMPLATE_WINDOW, settings, "slide");
    code.entries[ENTRY_SLIDE_VECTORS] =
        add_template_entry(compiler, TEMPLATE_WINDOW, settings, "slide_vectors");
    return code;
}

DeviceCode compile_device_window(DeviceCompiler *compiler, const Kernel *kernel)
{
    if (!suits_product(compiler->plan, kernel))
        return compile_directly(compiler, kernel);
    DeviceCode code = compile_tiles(compiler, kernel, run_as_product);
    if (!library_multiplies(compiler->device, kernel->accesses->dtype))
        return code;
    TemplateSettings settings = {
        bits_dtype(kernel->accesses->dtype), kernel->contraction->spatial, PRIM_NONE,
        arena_format(compiler->text, "%s#define UNFOLDS\n",
                     geometry_definitions(compiler->text, kernel->contraction, "i64"))};
    code.entries[ENTRY_UNFOLD] = add_template_entry(compiler, TEMPLATE_WINDOW, settings, "unfold");
    code.entries[ENTRY_UNFOLD_VECTORS] =
        add_template_entry(compiler, TEMPLATE_WINDOW, settings, "unfold_vectors");
    return code;
}
