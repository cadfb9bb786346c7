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

/* A product has one batch axis, so each point of any further ones takes a product of its own. */
static bool multiply_each(DeviceJob *job, MatrixProduct product, const ProductAxis *axes, int count)
{
    if (count == 0)
        return multiply_one(job, &product);
    DeviceMatrix *matrices[] = {&product.result, &product.a, &product.b};
    bool has_finished = false;
    for (int64_t at = 0; at < (job->queue ? axes->size : 1); at++) {
        has_finished = multiply_each(job, product, axes + 1, count - 1);
        for (int i = 0; i < MATRICES; i++)
            matrices[i]->address = address_plus(matrices[i]->address, axes->strides[i], product.dtype);
    }
    return has_finished;
}

static void run_matmul(DeviceJob *job)
{
    const Access *accesses = job->kernel->accesses;
    if (access_count(job->frame, &accesses[RESULT]) == 0)
        return;
    int64_t strides[MATRICES][MAX_RANK];
    for (int i = 0; i < MATRICES; i++) {
        access_count(job->frame, &accesses[i]); /* a view may repeat its elements past the limit */
        access_strides(job->frame, &accesses[i], strides[i]);
    }
    ProductAxis axes[MAX_RANK + 1] = {{0}, {.size = 1}}, *rows = axes, *batch = axes + 1;
    int count = merge_axes(job, strides, axes), last = accesses->rank - 1;
    for (ProductAxis *axis = axes + 2; axis < axes + count; axis++) { /* one launch takes the longest */
        ProductAxis shorter = axis->size > batch->size ? *batch : *axis;
        *batch = axis->size > batch->size ? *axis : *batch;
        *axis = shorter;
    }
    MatrixProduct product = {accesses->dtype, batch->size, rows->size,
                             job->frame->slots[accesses[LEFT].shape[last]],
                             .columns = job->frame->slots[accesses[RESULT].shape[last]]};
    DeviceMatrix *matrices[] = {&product.result, &product.a, &product.b};
    for (int i = 0; i < MATRICES; i++)
        *matrices[i] = (DeviceMatrix){job_address(job, &accesses[i]),
                                      i == RIGHT ? strides[i][last - 1] : rows->strides[i], strides[i][last],
                                      batch->strides[i]};
    if (job->code->narrow_weights && count == 1 && multiply_few_rows(job, &product)) {
        launch_epilogue(job);
        return;
    }
    if (job->code->narrow_weights)
        product.b = widened_weights(job);
    if (!multiply_each(job, product, axes + 2, MAX(count - 2, 0)))
        launch_epilogue(job);
}

DeviceCode compile_device_matmul(DeviceCompiler *compiler, const Kernel *kernel)
{
    return compile_tiles(compiler, kernel, run_matmul);
}
