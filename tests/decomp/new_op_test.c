/* The op that docs/architecture.md shows, added as that page says. */
#include "api/call.h"
#include "support/samples.h"
#include "support/unit.h"

#include <math.h>

extern const OpDef squash_ops[];

START_TEST(it_runs_and_has_a_gradient)
{
    static Samples in, out;
    uint64_t seed = 1;
    context_add_ops(sample_context->ir, squash_ops);
    dimc_graph *graph = sample_function("%x: f64[N]", "%y = squash(%x) {limit = 2}");
    dimc_gradient_options options = {sizeof options, (const char *[]){"x"}, 1, .with_outputs = true};
    dimc_graph *gradient = dimc_graph_new_gradient(graph, &options);
    expect_no_error();
    sample_inputs(gradient, 5, 0, &seed, &in);
    ck_assert(sample_run(gradient, sample_program(gradient, NULL), &in, &out));
    for (int i = 0; i < 5; i++) {
        double t = tanh(in.items[0].at[i] / 2);
        ck_assert_double_eq_tol(out.items[0].at[i], 2 * t, 1e-12);
        ck_assert_double_eq_tol(out.items[1].at[i], in.items[1].at[i] * (1 - t * t), 1e-12);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    give_each_test_a_context(tests);
    tcase_add_test(tests, it_runs_and_has_a_gradient);
}
