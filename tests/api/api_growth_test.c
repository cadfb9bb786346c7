/* Long graphs give the right values within memory that is in proportion to their length. */
#include "support/host.h"

#include <stdio.h>

enum { COUNT = 3000, BYTES_FOR_AN_OP = 30000 };

static dimc_context *context;
static dimc_graph *graph;
static dimc_program_options options;
static float numbers[2 * COUNT];

static void set_up(void)
{
    dimc_context_options limited = {.size = sizeof limited, .memory.limit = (size_t)COUNT * BYTES_FOR_AN_OP};
    context = dimc_context_new(&limited);
    graph = dimc_graph_new(context, NULL);
    options = (dimc_program_options){.size = sizeof options};
    for (size_t i = 0; i < LENGTH(numbers); i++)
        numbers[i] = (float)i;
}

static void tear_down(void)
{
    dimc_context_free(context);
}

/* The only output must be `count` of the numbers, from `first` on. */
static void check_run(dimc_value y, const DLTensor *inputs, size_t input_count, int64_t first, int64_t count)
{
    dimc_output(graph, "y", y);
    dimc_program *program = dimc_program_new(graph, &options);
    ck_ok(context);
    dimc_execution *execution = dimc_execution_new(program, NULL);
    ck_assert_int_eq(dimc_execution_run(execution, inputs, input_count), DIMC_OK);
    const DLTensor *output = dimc_execution_output(execution, 0);
    ck_assert_int_eq(output->shape[0], count);
    ck_assert_mem_eq(output->data, numbers + first, (size_t)count * sizeof(float));
    dimc_execution_free(execution);
}

static dimc_value from(dimc_value x, dimc_dim start)
{
    dimc_attr attrs[] = {dimc_attr_ints("axes", &(int64_t){0}, 1), dimc_attr_dims("starts", &start, 1),
                         dimc_attr_ints("ends", &(int64_t){INT64_MAX}, 1)};
    return dimc_apply(graph, "slice", &x, 1, attrs, LENGTH(attrs));
}

static dimc_value numbered_input(int number)
{
    char name[16];
    snprintf(name, sizeof name, "k%d", number);
    return host_input(graph, name, name, NULL);
}

START_TEST(a_chain_of_slices)
{
    dimc_value x = host_input(graph, "x", "N", NULL);
    for (int i = 0; i < COUNT; i++)
        x = from(x, dimc_dim_int(graph, 1));
    DLTensor input = host_tensor(numbers, DIMC_F32, SHAPE(COUNT + 5));
    check_run(x, &input, 1, COUNT, 5);
}
END_TEST

/* The second time, its first operand is donated. */
START_TEST(a_concat_of_many_sizes)
{
    static dimc_value parts[COUNT];
    static DLTensor inputs[COUNT];
    static int64_t sizes[COUNT];
    int64_t total = 0;
    for (int i = 0; i < COUNT; i++) {
        parts[i] = numbered_input(i);
        inputs[i] = host_tensor(numbers + total, DIMC_F32, 1, &sizes[i]);
        total += sizes[i] = i % 3;
    }
    static const char *const donated[] = {"k0"};
    options.donated = donated;
    options.donated_count = (size_t)_i;
    dimc_attr axis = dimc_attr_int("axis", 0);
    check_run(dimc_apply(graph, "concat", parts, COUNT, &axis, 1), inputs, COUNT, 0, total);
}
END_TEST

/* x[-k:] is all of x where k is 0, so each link doubles the dim, until it becomes opaque. */
START_TEST(a_chain_of_tails)
{
    enum { LINKS = 30, LENGTH_OF_X = 100 };
    DLTensor inputs[1 + LINKS] = {host_tensor(numbers, DIMC_F32, SHAPE(LENGTH_OF_X))};
    int64_t sizes[LINKS], left = LENGTH_OF_X;
    dimc_value x = host_input(graph, "x", "N", NULL);
    for (int i = 0; i < LINKS; i++) {
        dimc_dim k = dimc_value_type(numbered_input(i)).dims[0];
        x = from(x, dimc_dim_binary(graph, dimc_dim_int(graph, 0), DIMC_SUB, k));
        sizes[i] = i % 3 ? 90 - i * (i % 3) : 0;
        inputs[1 + i] = host_tensor(numbers, DIMC_F32, 1, &sizes[i]);
        left = sizes[i] && sizes[i] < left ? sizes[i] : left;
    }
    check_run(x, inputs, LENGTH(inputs), LENGTH_OF_X - left, left);
    graph = host_load(context, dimc_print_graph(graph, false));
    check_run(dimc_graph_output(graph, 0, NULL), inputs, LENGTH(inputs), LENGTH_OF_X - left, left);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_chain_of_slices);
    tcase_add_loop_test(tests, a_concat_of_many_sizes, 0, 2);
    tcase_add_test(tests, a_chain_of_tails);
}
