/* The fast transform against the sum that defines it. */
#include "runtime/cpu/machine/isa.h"
#include "support/comparison.h"
#include "support/workbench.h"

#include <complex.h>
#include <math.h>

typedef struct Form {
    int parts;
    bool inverse, one_sided;
} Form;

static double complex element(const Tensor *x, int64_t row, int64_t at)
{
    int64_t first = (row * x->shape[1] + at) * x->shape[2];
    return scalar_load(x->dtype, x->data, first).f +
           I * (x->shape[2] == 2 ? scalar_load(x->dtype, x->data, first + 1).f : 0);
}

/* A one-sided spectrum is continued by its mirror image, and a short signal by zeros. */
static double complex by_definition(const Tensor *x, Form form, int64_t length, int64_t row, int64_t k)
{
    double complex sum = 0;
    for (int64_t j = 0; j < length; j++) {
        bool is_mirrored = form.inverse && form.one_sided && j > length / 2;
        int64_t at = is_mirrored ? length - j : j;
        double complex term = at < x->shape[1] ? element(x, row, at) : 0;
        double angle = (form.inverse ? 2 : -2) * M_PI * (double)(j * k % length) / (double)length;
        sum += (is_mirrored ? conj(term) : term) * cexp(I * angle);
    }
    sum /= form.inverse ? (double)length : 1;
    return form.inverse && form.one_sided ? creal(sum) : sum;
}

static void check_transform(Comparison *comparison, Form form, int64_t given, int64_t length,
                            double precision)
{
    const Tensor *x = make_inputs(comparison, (int64_t[]){2, given, length}, FILL_SMALL);
    execution_run(comparison->fused, x);
    const Tensor *y = execution_output(comparison->fused, 0);
    ck_assert_int_eq(y->shape[1], form.one_sided && !form.inverse ? length / 2 + 1 : length);
    double typical = pow((double)length, form.inverse ? -0.5 : 0.5);
    for (int64_t k = y->shape[1] - 1; k >= 0; k -= 1 + length / 40) {
        double error = cabs(element(y, k % 2, k) - by_definition(x, form, length, k % 2, k));
        ck_assert_msg(error < precision * typical, "length %lld, frequency %lld: off by %g",
                      (long long)length, (long long)k, error);
    }
}

static void compile(Comparison *comparison, DType dtype, Form form, const char *length)
{
    compare_on_cpu(
        comparison,
        arena_format(bench.arena,
                     "func @main(%%x: %s[A, B, %d], %%sizes: bool[C, 0]) { %%y = dft(%%x) {axis = 1, "
                     "length = %s, inverse = %s, one_sided = %s} return %%y }",
                     dtype_name(dtype), form.parts, length, form.inverse ? "true" : "false",
                     form.one_sided ? "true" : "false"),
        ISA_PORTABLE);
    expect_no_fallback(comparison);
}

static const Form forms[] = {
    {1, false, false}, {1, false, true}, {2, false, false}, {2, true, false}, {2, true, true}};

/* One matrix, two stages, odd radices, three stages, and large primes. */
BENCH_TEST(constant_lengths)
{
    static const int lengths[] = {1, 7, 64, 400, 37 * 41, 4096, 67, 2 * 1031};
    Comparison comparison;
    for (int i = 0; i < COUNT(lengths); i++) {
        DType dtype = i % 3 == index % 3 ? F64 : F32;
        compile(&comparison, dtype, forms[index], arena_format(bench.arena, "%d", lengths[i]));
        check_transform(&comparison, forms[index], lengths[i] + 2 * (i % 3) - 1, lengths[i],
                        dtype == F64 ? 1e-13 : 1e-5);
    }
}

/* The sum that defines the longest has 400 million terms, and its matrix would take gigabytes. */
BENCH_TEST(symbolic_lengths)
{
    static const int lengths[] = {1, 2, 16, 17, 100, 513, 20011};
    Comparison comparison;
    compile(&comparison, F32, forms[index], "C");
    for (int i = 0; i < COUNT(lengths) - (index != 1); i++)
        check_transform(&comparison, forms[index], lengths[i] + i % 3 - 1, lengths[i], 1e-5);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, constant_lengths, 0, COUNT(forms));
    tcase_add_loop_test(tests, symbolic_lengths, 0, COUNT(forms));
}
