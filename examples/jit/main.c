/* Calls one function at a hundred shapes, checks each result against plain C, and counts the compilations. */
#include "jit.h"

#include <math.h>

enum { DEEP = 64, MOST_ELEMENTS = 4096 };

/* swiglu(x @ w, gate), halved where the sum is a deep one. */
static dimc_value layer(const Trace *trace, const dimc_value *inputs)
{
    dimc_value y = binary(trace, "swiglu", binary(trace, "matmul", inputs[0], inputs[1]), inputs[2]);
    return size_exceeds(trace, 0, 1, DEEP) ? binary(trace, "mul", y, scalar(trace, 0.5)) : y;
}

/* Another function with the same graph. */
static dimc_value wrapper(const Trace *trace, const dimc_value *inputs)
{
    binary(trace, "add", inputs[2], inputs[2]); /* unused, so no part of the hash */
    return layer(trace, inputs);
}

static double expected(const float *row, const float *column, int64_t depth, int64_t columns, double gate)
{
    double sum = 0;
    for (int64_t k = 0; k < depth; k++)
        sum += (double)row[k] * column[k * columns];
    return sum / (1 + exp(-sum)) * gate * (depth > DEEP ? 0.5 : 1);
}

static void call_and_check(Jit *jit, Function function, int64_t rows, int64_t depth, int64_t columns,
                           int64_t gates)
{
    float data[MOST_ELEMENTS];
    for (int i = 0; i < MOST_ELEMENTS; i++)
        data[i] = sinf((float)i);
    float *x = data, *w = data + 5, *gate = data + 11;
    DLDataType f32 = dimc_dtype_to_dlpack(DIMC_F32);
    DLTensor arguments[] = {{x, {kDLCPU, 0}, 2, f32, (int64_t[]){rows, depth}, NULL, 0},
                            {w, {kDLCPU, 0}, 2, f32, (int64_t[]){depth, columns}, NULL, 0},
                            {gate, {kDLCPU, 0}, 1, f32, &gates, NULL, 0}};
    Array y = jit_call(jit, function, arguments, 3);
    require(y.rank == 2 && y.shape[0] == rows && y.shape[1] == columns, "wrong shape");
    for (int64_t i = 0; i < rows * columns; i++) {
        int64_t column = i % columns;
        double want = expected(x + i / columns * depth, w + column, depth, columns, gate[column % gates]);
        require(fabs(y.data[i] - want) <= 1e-4 * (1 + fabs(want)), "wrong result");
    }
    free(y.data);
}

static void report(const Jit *jit, const char *step)
{
    printf("%-34s traces: %d, compilations: %d\n", step, jit->traces, jit->compilations);
}

int main(void)
{
    Jit jit = jit_begin();
    for (int64_t rows = 0; rows < 10; rows++)
        for (int64_t columns = 1; columns <= 10; columns++)
            call_and_check(&jit, layer, rows, 3 * rows + columns, columns, rows % 2 ? 1 : columns);
    report(&jit, "100 shapes");
    call_and_check(&jit, wrapper, 4, 5, 6, 6);
    report(&jit, "another function, the same hash");
    call_and_check(&jit, layer, 4, DEEP + 1, 6, 6);
    report(&jit, "a shape that fails a guard");
    jit_end(&jit);
    return 0;
}
