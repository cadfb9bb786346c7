#include "runtime/device/routines/product.h"

#include "runtime/device/routines/narrow.h"
#include "runtime/device/routines/tiles.h"

enum { RESULT = CONTRACTION_RESULT, LEFT = CONTRACTION_X, RIGHT = CONTRACTION_WEIGHTS, MATRICES };

/* A batch axis, or the rows, with the stride of each matrix along it. */
typedef struct ProductAxis {
    int64_t size, strides[MATRICES];
} ProductAxis;

static bool continues(const ProductAxis *outer, const ProductAxis *inner)
{
    for (int i = 0; i < MATRICES; i++)
        if (outer->strides[i] != inner->strides[i] * inner->size)
            return false;
    return true;
}

/* The rows, and then the batch axes from the innermost on, with those merged that continue each other. So a
 * batch that shares its right matrix becomes more rows. Returns their number. */
static int merge_axes(const DeviceJob *job, int64_t strides[MATRICES][MAX_RANK], ProductAxis *axes)
{
    const Access *accesses = job->kernel->accesses;
    int rows = accesses->rank - 2, count = 0;
    for (int axis = rows; axis >= 0; axis--) {
        ProductAxis next = {.size = job->frame->slots[accesses[RESULT].shape[axis]]};
        for (int i = 0; i < MATRICES; i++) {
            bool moves = job->frame->slots[accesses[i].shape[axis]] > 1 && !(i == RIGHT && axis == rows);
            next.strides[i] = moves ? strides[i][axis] : 0;
        }
        if (count && next.size == 1)
            continue;
        if (count == 1 && axes->size == 1 && next.strides[RIGHT] == 0)
            axes[0] = next;
        else if (count && continues(&next, &axes[count - 1]))
            axes[count - 1].size *= next.size;
        else
            axes[count++] = next;
    }
    return count;
}

/* Returns whether the epilogue has run, as it then has for all products of the kernel. */
static bool multiply_one(DeviceJob *job, const MatrixProduct *product)
{
    if (library_multiplies(job->device, product->dtype)) {
        multiply_plainly(job, product);
        return false;
    }
    WindowGeometry rows = geometry_of_rows(product->a.row_stride, product->a.column_stride, product->depth);
    return multiply_in_tiles(job, product, &rows);
}

/* One launch takes the longest batch axis, where the order of the rows does not matter. */
static void put_longest_batch_first(ProductAxis *axes, int count)
{
    ProductAxis *batch = axes + 1;
    for (ProductAxis *axis = axes + 2; axis < axes + count; axis++) {
        ProductAxis shorter = axis->size > batch->size ? *batch : *axis;
        *batch = axis->size > batch->size ? *axis : *batch;
        *axis = shorter;
    }
}

/* The largest product that starts at row `first` and ends by row `end`: some whole matrices along the first
 * batch axis, or else some rows of one matrix. */
static MatrixProduct part_of(MatrixProduct product, const ProductAxis *axes, int count, int64_t first,
                             int64_t end)
{
    int64_t row = first % product.rows, matrix = first / product.rows % product.batch;
    product.batch = row ? 1 : MAX(MIN(product.batch - matrix, (end - first) / product.rows), 1);
    product.rows = MIN(product.rows - row, end - first);
    DeviceMatrix *matrices[] = {&product.result, &product.a, &product.b};
    for (const ProductAxis *axis = axes; axis < axes + count; first /= axis++->size)
        for (int i = 0; i < MATRICES; i++)
            matrices[i]->address =
                address_plus(matrices[i]->address, first % axis->size * axis->strides[i], product.dtype);
    return product;
}

bool multiply_rows(DeviceJob *job)
{
    const Access *accesses = job->kernel->accesses;
    int64_t elements = access_count(job->frame, &accesses[RESULT]), strides[MATRICES][MAX_RANK];
    if (elements == 0)
        return true;
    for (int i = 0; i < MATRICES; i++) {
        access_count(job->frame, &accesses[i]); /* a view may repeat its elements past the limit */
        access_strides(job->frame, &accesses[i], strides[i]);
    }
    ProductAxis axes[MAX_RANK + 1] = {{.size = 1}, {.size = 1}}, *rows = axes, *batch = axes + 1;
    int count = merge_axes(job, strides, axes), last = accesses->rank - 1;
    int64_t columns = job->frame->slots[accesses[RESULT].shape[last]];
    int64_t first = job->rows.first, end = job->rows.count ? first + job->rows.count : elements / columns;
    if (end - first == elements / columns)
        put_longest_batch_first(axes, count);
    MatrixProduct product = {accesses->dtype, batch->size, rows->size,
                             job->frame->slots[accesses[LEFT].shape[last]], .columns = columns};
    DeviceMatrix *matrices[] = {&product.result, &product.a, &product.b};
    for (int i = 0; i < MATRICES; i++)
        *matrices[i] = (DeviceMatrix){job_address(job, &accesses[i]),
                                      i == RIGHT ? strides[i][last - 1] : rows->strides[i], strides[i][last],
                                      batch->strides[i]};
    if (job->code->narrow_weights && count == 1 && multiply_few_rows(job, &product))
        return false;
    if (job->code->narrow_weights)
        product.b = widened_weights(job);
    bool has_finished;
    do {
        MatrixProduct part = part_of(product, axes, count, first, end);
        has_finished = multiply_one(job, &part);
        first += part.batch * part.rows;
    } while (job->queue && first < end);
    return has_finished;
}

static void run_matmul(DeviceJob *job)
{
    if (!multiply_rows(job))
        launch_epilogue(job);
}

DeviceCode compile_device_matmul(DeviceCompiler *compiler, const Kernel *kernel)
{
    return compile_tiles(compiler, kernel, run_matmul);
}
