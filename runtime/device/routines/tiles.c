#include "runtime/device/routines/tiles.h"

#include "runtime/device/routines/narrow.h"
#include "runtime/device/source/mapping.h"
#include "runtime/kernel/blocks.h"

#include <stdlib.h>

enum {
    GPU_THREAD_BITS = 8,
    LEAST_THREAD_BITS = 4, /* a tile is then as wide as a vector of bytes */
    SLIM_COLUMNS = 32,
    /* Moving an element to memory and back takes about as long as the library saves on so many
       multiplications. */
    PRODUCTS_FOR_A_TRIP = 256,
};

static int rank_of_windows(const Kernel *kernel)
{
    return MAX(kernel->contraction->spatial, 1);
}

/* Whether a tile has half the columns and twice the rows, since the product is known to have so few columns.
 */
static bool is_slim(const Plan *plan, const Kernel *kernel, const Device *device)
{
    const Access *result = &kernel->accesses[CONTRACTION_RESULT];
    int64_t filters;
    return kernel->contraction->primitive == PRIM_CONV && group_thread_bits(device) == GPU_THREAD_BITS &&
           dim_as_int(plan_size(plan, result->shape[1]), &filters) &&
           filters / kernel->contraction->groups <= SLIM_COLUMNS;
}

static int add_tiles_entry(DeviceCompiler *compiler, const Kernel *kernel, const char *index_type, bool slim,
                           const char *epilogue)
{
    const char *more =
        arena_format(compiler->text, "%s#define IS_SLIM %d\n%s",
                     geometry_definitions(compiler->text, kernel->contraction, index_type), slim, epilogue);
    TemplateSettings settings = {kernel->accesses->dtype, rank_of_windows(kernel), .more = more};
    return add_template_entry(compiler, TEMPLATE_PRODUCT, settings, "product");
}

DeviceCode compile_tiles(DeviceCompiler *compiler, const Kernel *kernel, void (*run)(DeviceJob *job))
{
    if (group_thread_bits(compiler->device) < LEAST_THREAD_BITS)
        fail_as(compiler->plan->arena.env, STATUS_UNSUPPORTED,
                "a product needs work-groups of %d threads, which the device %s lacks",
                1 << LEAST_THREAD_BITS, compiler->device->name);
    const char *epilogue;
    DeviceCode code = compile_epilogue(compiler, kernel, &epilogue);
    code.run = run;
    code.narrow_weights = compile_narrow_weights(compiler, kernel);
    code.has_slim_tiles = is_slim(compiler->plan, kernel, compiler->device);
    code.entries[ENTRY_PLAIN_TILES] = add_tiles_entry(compiler, kernel, "i64", false, "");
    if (kernel->contraction->primitive == PRIM_CONV ||
        !library_multiplies(compiler->device, kernel->accesses->dtype))
        code.entries[ENTRY_TILES] = add_tiles_entry(compiler, kernel, "i32", code.has_slim_tiles, epilogue);
    return code;
}

bool library_multiplies(const Device *device, DType dtype)
{
    return device->driver->multiply && dtype_is_float(dtype);
}

typedef struct TileGrid {
    int64_t rows, columns; /* in tiles */
} TileGrid;

static TileGrid tile_grid(const DeviceJob *job, const MatrixProduct *product, bool slim)
{
    int64_t side = INT64_C(1) << bits_to_count(job->group_threads) / 2;
    return (TileGrid){divide_up(product->rows, 8 * side << slim),
                      divide_up(product->columns, 4 * side >> slim)};
}

/* For each multiplication, the library's way takes 1 / columns of an element of x to memory and back if it
 * unfolds the windows, and 1 / depth of one of the result if there is an epilogue. The tiles lose that
 * advantage as far as they are too few for the device, since they do not split the depth. */
bool library_is_faster(const DeviceJob *job, const MatrixProduct *product, bool must_unfold)
{
    if (!library_multiplies(job->device, product->dtype))
        return false;
    if (product->dtype != F32 && !(dtype_size(product->dtype) == 2 && job->device->has_matrix_units))
        return true;
    double trips = must_unfold / (double)product->columns +
                   (job->kernel->formula.count > 0) / (double)MAX(product->depth, 1);
    TileGrid grid = tile_grid(job, product, job->code->has_slim_tiles);
    double busy = MIN((double)(product->batch * grid.rows * grid.columns) / job->device->processors, 1);
    return trips * busy * PRODUCTS_FOR_A_TRIP < 1;
}

static bool fits_32_bits(const DeviceJob *job, const WindowGeometry *windows)
{
    double most = windows->reach;
    for (int i = CONTRACTION_RESULT; i <= CONTRACTION_WEIGHTS; i++) {
        const Access *access = &job->kernel->accesses[i];
        int64_t strides[MAX_RANK];
        access_strides(job->frame, access, strides);
        double reach = 0;
        for (int axis = 0; axis < access->rank; axis++)
            reach += (double)MAX(llabs(strides[axis]), 1) *
                     (double)MAX(job->frame->slots[access->shape[axis]] - 1, 0);
        most = MAX(most, MAX(reach, (double)access_count(job->frame, access)));
    }
    return most < MOST_FOR_32_BITS;
}

static bool has_vectors(const DeviceJob *job, const MatrixProduct *product, const DeviceMatrix *matrix)
{
    int64_t lanes = VECTOR_BYTES / (int64_t)dtype_size(product->dtype);
    return matrix->column_stride == 1 &&
           (product->columns | matrix->row_stride | matrix->batch_stride) % lanes == 0 &&
           address_is_aligned(job, matrix->address, VECTOR_BYTES);
}

static void launch_tiles(DeviceJob *job, int entry, const MatrixProduct *product,
                         const WindowGeometry *windows, bool stores_vectors)
{
    const DeviceMatrix *result = &product->result, *a = &product->a, *b = &product->b;
    Address whole = job_address(job, &job->kernel->accesses[CONTRACTION_RESULT]);
    int64_t origin = (int64_t)((result->address.offset - whole.offset) / dtype_size(product->dtype));
    TileGrid grid = tile_grid(job, product, entry == ENTRY_TILES && job->code->has_slim_tiles);
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, whole);
    add_address(&arguments, a->address);
    add_address(&arguments, b->address);
    add_geometry(&arguments, windows, rank_of_windows(job->kernel), 1);
    add_divisor(&arguments, windows->channels);
    add_divisor(&arguments, grid.columns);
    add_divisor(&arguments, grid.rows);
    ADD_NUMBERS(&arguments, product->rows, product->depth, product->columns, origin, result->row_stride,
                result->batch_stride, a->batch_stride, b->row_stride, b->column_stride, b->batch_stride);
    ADD_NUMBERS(&arguments, lanes_of_x(job, windows, a->address, windows->channels | a->batch_stride) > 1,
                has_vectors(job, product, b), stores_vectors);
    if (entry == ENTRY_TILES)
        add_epilogue_arguments(job, &arguments);
    launch_groups(job, entry, &arguments, product->batch * grid.rows * grid.columns, false);
}

void multiply_plainly(DeviceJob *job, const MatrixProduct *product)
{
    if (job->queue && product->depth > 0 && job->device->driver->multiply(job->queue, product))
        return;
    WindowGeometry rows = geometry_of_rows(product->a.row_stride, product->a.column_stride, product->depth);
    launch_tiles(job, ENTRY_PLAIN_TILES, product, &rows, has_vectors(job, product, &product->result));
}

bool multiply_in_tiles(DeviceJob *job, const MatrixProduct *product, const WindowGeometry *windows)
{
    bool is_small = fits_32_bits(job, windows);
    bool stores_vectors = has_vectors(job, product, &product->result) && epilogue_takes_vectors(job);
    launch_tiles(job, is_small ? ENTRY_TILES : ENTRY_PLAIN_TILES, product, windows, stores_vectors);
    return is_small && stores_vectors;
}
