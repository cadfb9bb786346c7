#include "runtime/device/drivers/gemm.h"

#include <limits.h>

static DeviceMatrix transposed(DeviceMatrix matrix)
{
    return (DeviceMatrix){matrix.address, matrix.column_stride, matrix.row_stride, matrix.batch_stride};
}

/* The distance between columns, or 0 if the matrix is not column-major. An axis of size 1 has no stride to
 * obey. */
static int leading_dimension(DeviceMatrix matrix, int rows, int columns)
{
    int64_t leading = columns == 1 ? rows : matrix.column_stride;
    return (rows == 1 || matrix.row_stride == 1) && leading >= rows && leading <= INT_MAX ? (int)leading : 0;
}

static bool restate_matrix(DeviceMatrix matrix, int rows, int columns, int batch, GemmMatrix *restated)
{
    int direct = leading_dimension(matrix, rows, columns);
    *restated = (GemmMatrix){
        .address = matrix.address,
        .transposed = direct == 0,
        .leading = direct ? direct : leading_dimension(transposed(matrix), columns, rows),
        .batch_stride = batch == 1 ? 0 : matrix.batch_stride,
    };
    return restated->leading > 0 && restated->batch_stride >= 0;
}

static bool restate_column_major(const MatrixProduct *product, Gemm *gemm)
{
    int m = (int)product->rows, n = (int)product->columns, k = (int)product->depth,
        batch = (int)product->batch;
    *gemm = (Gemm){.dtype = product->dtype, .m = m, .n = n, .k = k, .batch = batch};
    return restate_matrix(product->result, m, n, batch, &gemm->c) && !gemm->c.transposed &&
           restate_matrix(product->a, m, k, batch, &gemm->a) &&
           restate_matrix(product->b, k, n, batch, &gemm->b);
}

bool gemm_from_product(const MatrixProduct *product, Gemm *gemm)
{
    if (!dtype_is_float(product->dtype) || product->batch > MOST_GEMM_BATCH ||
        MAX(product->rows, MAX(product->depth, product->columns)) > INT_MAX)
        return false;
    if (product->batch > 1 && product->result.batch_stride == 0)
        return false;
    MatrixProduct swapped = *product;
    swapped.rows = product->columns;
    swapped.columns = product->rows;
    swapped.result = transposed(product->result);
    swapped.a = transposed(product->b);
    swapped.b = transposed(product->a);
    return restate_column_major(&swapped, gemm) || restate_column_major(product, gemm);
}
