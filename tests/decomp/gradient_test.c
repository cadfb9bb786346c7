/* Each derivative against central differences in f64, to the second order, over a grid of sizes. */
#include "decomp/derivative/derivative.h"
#include "ir/shapes/primitives.h"
#include "runtime/reference/reference.h"
#include "support/samples.h"
#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct Case {
    const char *op, *parameters, *body;
} Case;

#define A "%a: f64[N, M]"
#define AB "%a: f64[N, 2], %b: f64[M, 1]"
#define IMAGE "%a: f64[2, 4, N, M]"
/* %s is %a around 0. %z is %a with zeros in place of its smaller half. */
#define SIGNED "%h = const() {value = 0.75} : f64[] %s = sub(%a, %h) "
#define ZEROS SIGNED "%z = relu(%s) "
#define UNARY(op)                                                                                            \
    {                                                                                                        \
        op, A, "%y = " op "(%a)"                                                                             \
    }
#define BINARY(op)                                                                                           \
    {                                                                                                        \
        op, AB, "%y = " op "(%a, %b)"                                                                        \
    }
#define PAIRS "%i = const() {value = [0, 1, -1, 0, 0, 1]} : i64[3, 2] "
#define SCATTER(reduction)                                                                                   \
    {                                                                                                        \
        "scatter_nd", "%a: f64[3, 2, N], %b: f64[3, N]",                                                     \
            PAIRS "%y = scatter_nd(%a, %i, %b) {reduction = \"" reduction "\"}"                              \
    }

/* `sample_function` closes the last function. */
#define AND_FUNCTION " return %y } func "
#define TRIP "%trip: bool[i, 0], "
#define ROW(name, of) "%k = const() {value = i} : i64[] %" name " = gather(%" of ", %k) {axis = 0} "
#define LONG "%n = const() {value = N} : i64[] %two = const() {value = 2} : i64[] %c = less(%two, %n) "
#define FIRST_IS_LARGE SIGNED "%t = sum(%s) %zero = const() {value = 0.0} : f64[] %c = less(%zero, %t) "

static const Case cases[] = {
    UNARY("neg"),
    UNARY("exp"),
    UNARY("expm1"),
    UNARY("log"),
    UNARY("log1p"),
    UNARY("sqrt"),
    UNARY("tanh"),
    UNARY("sigmoid"),
    UNARY("erf"),
    UNARY("sin"),
    UNARY("cos"),
    UNARY("floor"),
    UNARY("round"),
    BINARY("add"),
    BINARY("sub"),
    BINARY("mul"),
    BINARY("div"),
    BINARY("rem"),
    BINARY("pow"),
    BINARY("maximum"),
    BINARY("minimum"),
    BINARY("atan2"),
    {"abs", A, SIGNED "%y = abs(%s)"},
    {"mul", A, "%y = mul(%a, %a)"},
    {"mul", "%a: f64[N, M], %b: f64[3, M, N]", "%y = mul(%a, %b)"},
    {"pow", A, ZEROS "%k = const() {value = 0.0} : f64[] %y = pow(%z, %k)"},
    {"cast", A,
     "%i = cast(%a) {to = i32} %f = cast(%i) {to = f64} %c = cast(%a) {to = f64} %y = mul(%f, %c)"},
    {"where", AB, "%c = less(%a, %b) %e = exp(%b) %y = where(%c, %a, %e)"},
    {"sum", A, "%y = sum(%a) {axes = [0]}"},
    {"mean", IMAGE, "%y = mean(%a) {axes = [0, 2], keepdim = true}"},
    {"prod", A, "%y = prod(%a) {axes = [1]}"},
    {"prod", A, ZEROS "%y = prod(%z) {axes = [1]}"},
    {"reduce_max", "%a: f64[N + 1, M]", "%y = reduce_max(%a) {axes = [0]}"},
    {"reduce_min", "%a: f64[N + 1, M]", "%t = concat(%a, %a) {axis = 0} %y = reduce_min(%t) {axes = [0]}"},
    {"cumsum", A, "%y = cumsum(%a) {axis = 1}"},
    {"cumprod", A, "%y = cumprod(%a) {axis = 0}"},
    {"cumprod", A, ZEROS "%y = cumprod(%z) {axis = 1}"},
    {"reshape", A, "%y = reshape(%a) {shape = [2, -1]}"},
    {"transpose", IMAGE, "%y = transpose(%a) {perm = [2, 0, 3, 1]}"},
    {"expand", "%a: f64[N, 1], %b: f64[M]", "%y = expand(%a) {shape = [2, M, 3]}"},
    {"slice", A, "%y = slice(%a) {axes = [0, 1], starts = [1, -3], ends = [99, -1], steps = [2, 1]}"},
    {"slice", A, "%y = slice(%a) {axes = [0, 1], starts = [-2, 9], ends = [-99, 0], steps = [-3, -1]}"},
    {"slice", A,
     "%y = slice(%a) {axes = [0], starts = [M], ends = [9223372036854775807], steps = "
     "[9223372036854775807]}"},
    {"concat", "%a: f64[N, 2], %b: f64[M, 2]", "%y = concat(%a, %b, %a) {axis = 0}"},
    {"pad", A ", %b: f64[]", "%y = pad(%a, %b) {low = [1, -1], high = [-2, 3], interior = [2, 0]}"},
    {"gather", "%a: f64[N, 3, M]", PAIRS "%y = gather(%a, %i) {axis = 1}"},
    {"gather", A, "%i = const() {value = 1} : i32[] %y = gather(%a, %i) {axis = 1}"},
    {"gather_nd", "%a: f64[2, 2, N]", PAIRS "%y = gather_nd(%a, %i)"},
    {"gather_nd", "%a: f64[3, 2, 2, N]", PAIRS "%y = gather_nd(%a, %i) {batch_dims = 1}"},
    {"gather_nd", A, "%i = const() {value = 0} : i64[2, 0] %y = gather_nd(%a, %i)"},
    SCATTER("none"),
    SCATTER("add"),
    SCATTER("mul"),
    SCATTER("max"),
    SCATTER("min"),
    {"matmul", "%a: f64[N, 2, 3], %b: f64[M, 3, 2]", "%y = matmul(%a, %b)"},
    {"matmul", "%a: f64[2, N, M], %b: f64[M, 3]", "%y = matmul(%a, %b)"},
    {"matmul", "%a: f64[M], %b: f64[2, M, N]", "%y = matmul(%a, %b)"},
    {"matmul", "%a: f64[2, N, M], %b: f64[M]", "%y = matmul(%a, %b)"},
    {"matmul", "%a: f64[N], %b: f64[M]", "%y = matmul(%a, %b)"},
    {"conv", "%a: f64[N, 2, M], %b: f64[3, 2, 3]", "%y = conv(%a, %b) {low = [1], high = [1]}"},
    {"conv", "%a: f64[2, 2, N], %b: f64[1, 2, M]",
     "%y = conv(%a, %b) {strides = [2], low = [2], high = [1]}"},
    {"conv", IMAGE ", %b: f64[6, 2, 2, 3]",
     "%y = conv(%a, %b) {groups = 2, strides = [2, 3], dilations = [3, 1], low = [2, 4], high = [1, -1]}"},
    {"conv", IMAGE ", %b: f64[4, 1, 2, 2]",
     "%y = conv(%a, %b) {groups = 4, strides = [1, 2], input_dilations = [2, 3], low = [-1, 2], high = [1, "
     "0]}"},
    {"window_sum", IMAGE,
     "%y = window_sum(%a) {window = [2, 3], strides = [2, 1], dilations = [2, 1], low = [1, 2], high = [0, "
     "1]}"},
    {"window_max", IMAGE,
     "%y = window_max(%a) {window = [3, 2], strides = [2, 1], dilations = [1, 2], low = [1, 0], high = [1, "
     "0]}"},
    {"window_max", "%a: f64[N, 2, M]", "%y = window_max(%a) {window = [2], strides = [3]}"},
    {"batch_norm", "%a: f64[N, 3, M], %b: f64[3]", "%y = batch_norm(%a, %b, %b, %b, %b)"},
    {"batch_norm", "%a: f64[N, 3], %b: f64[3]", "_, _, %y = batch_norm(%a, %b, %b)"},
    {"group_norm", "%a: f64[2, 3, N], %b: f64[M]",
     "%y = group_norm(%a, %b, %b) {groups = 2, data_format = \"NHWC\"}"},
    {"layer_norm", "%a: f64[N, 3, M], %b: f64[3 * M]", "%y = layer_norm(%a, %b, %b)"},
    {"lp_norm", A, ZEROS "%y = lp_norm(%z) {axes = [1]}"},
    {"softmax", A, "%y = softmax(%a) {axis = 0}"},
    {"determinant", "%a: f64[M, N, N]", "%y = determinant(%a)"},
    {"call", A,
     "%p = call(%a) {body = @f} %y = call(%p) {body = @f}" AND_FUNCTION
     "@f(%x: f64[K, L]) { %y = sin(%x) return %y"},
    /* Sizes decide, and the shapes differ. One branch leaves %b unused, and has a constraint. */
    {"if", A ", %b: f64[M]",
     LONG
     "%y = if(%c, %a, %b) {then = @pairs, else = @scaled}" AND_FUNCTION
     "@pairs(%x: f64[N, M], %b: f64[M]) { %s = sin(%x) %y = reshape(%s) {shape = [N // 2, 2*M]}" AND_FUNCTION
     "@scaled(%x: f64[N, M], %b: f64[M]) { %y = mul(%x, %b) return %y"},
    {"if", A,
     FIRST_IS_LARGE
     "%p, %q = if(%c, %a) {then = @twice, else = @same} %r = mul(%p, %p) %m = sum(%r) {axes = [0]} "
     "%y = mul(%q, %m)" AND_FUNCTION
     "@twice(%x: f64[N, M]) { %y = concat(%x, %x) {axis = 0} %e = exp(%x) return %y, %e } "
     "func @same(%x: f64[N, M]) { return %x, %x as \"again\""},
    /* A recurrent layer, of which both the states and the last one count. */
    {"loop", A ", %h: f64[M], %w: f64[M, M]",
     "%last, %all = loop(%h, %a, %w) {body = @step, trips = N, carried = 1} %y = mul(%all, "
     "%last)" AND_FUNCTION "@step(" TRIP "%h: f64[M], %x: f64[N, M], %w: f64[M, M]) { " ROW(
         "row", "x") "%p = matmul(%h, %w) %s = sub(%p, %row) %y = sin(%s) return %y, %y as \"state\""},
    {"lstm", "%a: f64[N, 2, 2], %w: f64[4, 2], %r: f64[4, 1], %b: f64[8], %h: f64[2, 1], %p: f64[3]",
     "%l = const() {value = [1, 2]} : i64[2] %s, _, %c = lstm(%a, %w, %r, %b, %l, %h, %h, %p) %y = mul(%s, "
     "%c)"},
    {"gru", "%a: f64[N, M, 2], %w: f64[3, 2], %r: f64[3, 1]", "%y = gru(%a, %w, %r) {reverse = true}"},
    /* The carried values swap, so the one that starts as a constant varies from the second trip on. */
    {"loop", "%a: f64[M], %b: f64[N]",
     "%one = const() {value = 1.0} : f64[M] %y = loop(%a, %one) {body = @step, trips = N, carried = "
     "2}" AND_FUNCTION "@step(" TRIP "%p: f64[M], %q: f64[M]) { %m = mul(%p, %q) %s = sin(%m) return %q, %s"},
    /* A cache that grows by a sliced row. */
    {"loop", A ", %b: f64[2, M]",
     "%y = loop(%b, %a) {body = @step, trips = N, carried = 1}" AND_FUNCTION "@step(" TRIP
     "%cache: f64[P + i, M], %x: f64[N, M]) where i < N { %row = slice(%x) {axes = [0], starts = [i], ends = "
     "[i + 1]} "
     "%m = mean(%cache) {axes = [0], keepdim = true} %new = mul(%row, %m) %y = concat(%cache, %new) {axis = "
     "0} return %y"},
    /* No formula gives the carried size. */
    {"loop", "%a: f64[M], %b: f64[N]",
     "%r = loop(%a) {body = @step, trips = min(N, 3), carried = 1} %y = sum(%r)" AND_FUNCTION "@step(" TRIP
     "%x: f64[L]) { %s = sin(%x) %y = concat(%x, %s) {axis = 0} return %y"},
    /* Parts of different lengths, from a slice along two axes. */
    {"loop", A,
     "%r = loop(%a) {body = @step, trips = M, joined = 1} %s = cumsum(%r) {axis = 0} %q = sin(%s) %y = "
     "sum(%q)" AND_FUNCTION "@step(" TRIP
     "%x: f64[N, M]) { %p = slice(%x) {axes = [0, 1], starts = [1, i], ends = [9, 0], steps = [1, -2]} "
     "%e = sin(%p) %y = reshape(%e) {shape = [-1]} return %y"},
    {"loop", A,
     "%y = loop(%a) {body = @step, trips = N, joined = 1}" AND_FUNCTION "@step(" TRIP
     "%x: f64[N, M]) { %k = const() {value = [i, 0]} : i64[2, 1] %r = gather_nd(%x, %k) %y = sin(%r) return "
     "%y"},
    /* A branch in a loop in a loop. */
    {"loop", A ", %h: f64[]",
     "%y = loop(%h, %a) {body = @rows, trips = N, carried = 1}" AND_FUNCTION "@rows(" TRIP
     "%h: f64[], %x: f64[N, M]) { " ROW(
         "row", "x") "%y = loop(%h, %row) {body = @items, trips = M, carried = 1}" AND_FUNCTION "@items(" TRIP
                     "%h: f64[], %x: f64[M]) { " ROW(
                         "item",
                         "x") "%c = less(%item, %h) %y = if(%c, %h, %item) {then = @product, else = "
                              "@wave}" AND_FUNCTION
                              "@product(%a: f64[], %b: f64[]) { %y = mul(%a, %b)" AND_FUNCTION
                              "@wave(%a: f64[], %b: f64[]) { %s = add(%a, %b) %y = sin(%s) return %y"},
    {"loop", A,
     "%y = loop(%a) {body = @step, trips = 0, carried = 1}" AND_FUNCTION "@step(" TRIP
     "%x: f64[N, M]) { %y = sin(%x) return %y"},
    {"loop", A,
     "%y = loop(%a) {body = @step, trips = 1, carried = 1}" AND_FUNCTION "@step(" TRIP
     "%x: f64[N, M]) { %y = sin(%x) return %y"},
};

static const int64_t sizes[] = {0, 1, 2, 4, 5};

static dimc_graph *gradient_of(const dimc_graph *graph, const char *const *wrt, size_t count)
{
    return dimc_graph_new_gradient(
        graph, &(dimc_gradient_options){sizeof(dimc_gradient_options), .wrt = wrt, .wrt_count = count});
}

/* A function, and its gradient by all its inputs after a trip through text. */
typedef struct Pair {
    const dimc_graph *graph, *gradient;
    const dimc_program *forward, *backward;
} Pair;

static Pair pair_of(const dimc_graph *graph)
{
    const char *names[SAMPLE_PORTS];
    size_t count = 0;
    for (; dimc_graph_input(graph, count); count++)
        names[count] = dimc_value_name(dimc_graph_input(graph, count));
    const char *text = dimc_print_graph(gradient_of(graph, names, count), false);
    Pair pair = {graph, dimc_graph_new_from_memory(sample_context, text, strlen(text), NULL), NULL, NULL};
    expect_no_error();
    pair.forward = sample_program(graph, "decompose");
    pair.backward = sample_program(pair.gradient, NULL);
    return pair;
}

static double dot(const Sample *a, const Sample *b)
{
    ck_assert_int_eq(a->rank, b->rank);
    ck_assert_mem_eq(a->shape, b->shape, (size_t)a->rank * sizeof a->shape[0]);
    double sum = 0;
    for (int i = 0; i < a->count; i++)
        sum += a->at[i] * b->at[i];
    return sum;
}

/* y . weights, with input k moved by step * direction. The weights follow the function's own inputs. */
static double moved_output(const Pair *pair, const Samples *point, int k, const Sample *direction,
                           double step)
{
    static Samples inputs, outputs;
    inputs = *point;
    inputs.count--;
    for (int i = 0; i < direction->count; i++)
        inputs.items[k].at[i] += step * direction->at[i];
    ck_assert(sample_run(pair->graph, pair->forward, &inputs, &outputs));
    return dot(&outputs.items[0], &point->items[inputs.count]);
}

/* Returns whether the sizes are accepted. */
static bool check_at(const Pair *pair, int64_t n, int64_t m, uint64_t *seed)
{
    static Samples point, directions, outputs;
    const double step = 1e-6;
    sample_inputs(pair->graph, n, m, seed, &directions);
    sample_inputs(pair->gradient, n, m, seed, &point);
    bool accepted = sample_run(pair->graph, pair->forward, &directions, &outputs);
    ck_assert_msg(sample_run(pair->gradient, pair->backward, &point, &outputs) == accepted,
                  "the gradient and the function differ on N = %d, M = %d", (int)n, (int)m);
    for (int k = 0; accepted && k < directions.count; k++) {
        const Sample *direction = &directions.items[k];
        double rise =
            moved_output(pair, &point, k, direction, step) - moved_output(pair, &point, k, direction, -step);
        double wanted = rise / (2 * step), got = dot(&outputs.items[k], direction);
        ck_assert_msg(fabs(got - wanted) <= 1e-5 * (1 + fabs(wanted)),
                      "input %d at N = %d, M = %d: %g, not %g", k, (int)n, (int)m, got, wanted);
    }
    return accepted;
}

static void check_on_grid(const Pair *pair)
{
    uint64_t seed = 1;
    int accepted = 0;
    for (int n = 0; n < COUNT(sizes); n++)
        for (int m = 0; m < COUNT(sizes); m++)
            accepted += check_at(pair, sizes[n], sizes[m], &seed);
    ck_assert_int_ge(accepted, 3);
}

START_TEST(matches_central_differences)
{
    dimc_graph *graph = sample_function(cases[_i].parameters, cases[_i].body);
    expect_no_error();
    ck_assert_ptr_nonnull(strstr(cases[_i].body, cases[_i].op));
    Pair first = pair_of(graph);
    check_on_grid(&first);
    Pair second = pair_of(first.gradient);
    check_on_grid(&second);
}
END_TEST

START_TEST(every_primitive_is_listed_and_every_rule_has_a_case)
{
    Env env;
    env_init(&env, NULL, 0);
    Context *table = context_new(&env, PRIMITIVE_OPS, reference_evaluate);
    for (Primitive primitive = PRIM_INPUT; primitive < PRIM_COUNT; primitive++) {
        const char *name = table->primitives[primitive]->name;
        ck_assert_msg(differentiability(primitive) != DERIVATIVE_UNLISTED, "%s has no derivative listed",
                      name);
        bool tested = false;
        for (int i = 0; i < COUNT(cases); i++)
            tested |= strcmp(cases[i].op, name) == 0;
        ck_assert_msg(tested || differentiability(primitive) != DERIVATIVE_BY_RULE, "%s has no case", name);
    }
    context_free(table);
    env_finish(&env);
}
END_TEST

static const char *const by_a[] = {"a"};
static Samples given, got;

static void run_gradient(const dimc_graph *gradient, int64_t n, int64_t m)
{
    uint64_t seed = 2;
    expect_no_error();
    sample_inputs(gradient, n, m, &seed, &given);
    ck_assert(sample_run(gradient, sample_program(gradient, NULL), &given, &got));
}

START_TEST(takes_named_weights)
{
    dimc_graph *graph = sample_function(
        "%a: f64[2]", "%w = const() {value = 1.0} : f64[2] %same = const() {value = 1.0} : f64[2] "
                      "%idle = const() {value = 1.0} : f64[3] %p = mul(%a, %w) %y = mul(%p, %same)");
    run_gradient(gradient_of(graph, (const char *const[]){"w", "idle"}, 2), 0, 0);
    ck_assert_double_eq(got.items[0].at[1], given.items[0].at[1] * given.items[1].at[1]);
    ck_assert_int_eq(got.items[1].count, 3);
    ck_assert_double_eq(got.items[1].at[2], 0);
}
END_TEST

/* y = a * w^3 * v at w = v = 1, so the second derivative by w is 6a. */
START_TEST(a_compiled_gradient_can_be_differentiated_by_its_weight)
{
    static const char *const by_w[] = {"w"};
    dimc_graph *graph = sample_function(
        "%a: f64[2]", "%v = const() {value = 1.0} : f64[2] %w = const() {value = 1.0} : f64[2] "
                      "%square = mul(%w, %w) %p = mul(%a, %square) %q = mul(%p, %w) %y = mul(%q, %v)");
    run_gradient(gradient_of(dimc_graph_new_compiled(gradient_of(graph, by_w, 1), NULL), by_w, 1), 0, 0);
    ck_assert_double_eq_tol(got.items[0].at[0],
                            6 * given.items[0].at[0] * given.items[1].at[0] * given.items[2].at[0], 1e-12);
}
END_TEST

#define WEIGHT(name, value) "%" name " = const() {value = " value "} : f64[2] "

/* In each, a pass takes a use away from %w or gives it another one. */
static const char *const absorbing[] = {
    WEIGHT("w", "[2, 3]") "%e = exp(%w) %p = mul(%a, %e) %y = mul(%p, %w)",
    WEIGHT("w", "1") "%p = mul(%a, %w) %y = add(%p, %w)",
    WEIGHT("w", "2") "%p = pow(%a, %w) %y = add(%p, %w)",
    WEIGHT("w", "1") "%r = reshape(%w) {shape = [1, 2]} %p = div(%a, %r) %y = add(%p, %w)",
    WEIGHT("w", "[2, 3]") WEIGHT("v", "[2, 3]") "%p = mul(%a, %w) %y = mul(%p, %v)",
    WEIGHT("w", "[2, 3]") "%p = mul(%a, %w) %y = loop(%p) {body = @step, trips = 3, carried = 1}" AND_FUNCTION
                          "@step(" TRIP
                          "%x: f64[1, 2]) { " WEIGHT("w", "[2, 3]") "%e = exp(%w) %y = mul(%x, %e) return %y",
    WEIGHT("w", "[2, 3]") "%e = exp(%w) %p = mul(%a, %e) %y = loop(%p) {body = @step, trips = 3, carried = "
                          "1}" AND_FUNCTION "@step(" TRIP
                          "%x: f64[1, 2]) { " WEIGHT("w", "[2, 3]") "%y = mul(%x, %w) return %y",
};

START_TEST(a_weight_that_a_pass_absorbed_is_refused)
{
    dimc_graph *compiled = dimc_graph_new_compiled(sample_function("%a: f64[1, 2]", absorbing[_i]), NULL);
    const char *text = dimc_print_graph(dimc_graph_new_compiled(compiled, NULL), false);
    dimc_graph *read = dimc_graph_new_from_memory(sample_context, text, strlen(text), NULL);
    expect_no_error();
    gradient_of(read, (const char *const[]){"w"}, 1);
    expect_error(DIMC_INVALID, "'w' was merged");
}
END_TEST

/* The fold of argmax takes no gradient away. */
START_TEST(a_weight_that_the_passes_left_alone_has_its_gradient)
{
    dimc_graph *graph =
        sample_function("%a: f64[2]", WEIGHT("w", "[2, 3]") "%i = argmax(%w) {axis = 0} "
                                                            "%g = gather(%a, %i) %y = mul(%g, %w)");
    run_gradient(gradient_of(dimc_graph_new_compiled(graph, NULL), (const char *const[]){"w"}, 1), 0, 0);
    ck_assert_double_eq(got.items[0].at[0], given.items[0].at[1] * given.items[1].at[0]);
}
END_TEST

START_TEST(keeps_outputs_and_updates_on_request)
{
    dimc_graph *graph = sample_function("%a: f32[N, 2], %m: f32[2], %v: f32[2]",
                                        "%y, _, _, %mean = batch_norm_(%a, %m, %v) return %y, %mean");
    dimc_gradient_options options = {sizeof options, by_a, 1, "mean", .with_outputs = true};
    run_gradient(dimc_graph_new_gradient(graph, &options), 4, 0);
    ck_assert_int_eq(got.count, 5);
    ck_assert_double_eq_tol(got.items[2].at[1], given.items[3].at[1] / 4, 1e-6);
    run_gradient(gradient_of(graph, by_a, 1), 4, 0);
    ck_assert_int_eq(got.count, 1);
}
END_TEST

START_TEST(a_norm_of_zeros_has_the_slope_zero)
{
    static const char *const bodies[] = {"%y = lp_norm(%w)", "%y = lp_norm(%w) {p = 3}",
                                         "%y = lp_pool(%w) {window = [2]}"};
    char body[128];
    snprintf(body, sizeof body, "%%w = const() {value = 0.0} : f64[1, 1, 2] %s", bodies[_i]);
    run_gradient(gradient_of(sample_function("", body), (const char *const[]){"w"}, 1), 0, 0);
    ck_assert(got.items[0].count == 2 && got.items[0].at[0] == 0 && got.items[0].at[1] == 0);
}
END_TEST

START_TEST(narrow_norms_give_narrow_gradients)
{
    static const char *const parameters[] = {"%a: f16[N, M]", "%a: bf16[N, M]"};
    static const double tolerances[] = {0.02, 0.15};
    static Sample wide;
    run_gradient(gradient_of(sample_function(A, "%y = layer_norm(%a)"), by_a, 1), 3, 16);
    wide = got.items[0];
    dimc_graph *gradient = gradient_of(sample_function(parameters[_i], "%y = layer_norm(%a)"), by_a, 1);
    run_gradient(gradient, 3, 16);
    ck_assert_int_eq(dimc_value_type(dimc_graph_output(gradient, 0, NULL)).dtype, _i ? DIMC_BF16 : DIMC_F16);
    for (int i = 0; i < wide.count; i++)
        ck_assert_double_eq_tol(got.items[0].at[i], wide.at[i], tolerances[_i]);
}
END_TEST

/* M is the size of y_grad, and all N elements are selected. */
START_TEST(takes_an_output_whose_size_depends_on_data)
{
    dimc_graph *graph = sample_function(
        "%a: f64[N]", "%n = nonzero(%a) %i = transpose(%n) {perm = [1, 0]} %y = gather_nd(%a, %i)");
    run_gradient(gradient_of(graph, by_a, 1), 3, 3);
    ck_assert_mem_eq(got.items[0].at, given.items[1].at, 3 * sizeof(double));
}
END_TEST

START_TEST(refuses_only_where_the_gradient_has_to_pass)
{
    dimc_graph *graph = sample_function(
        "%a: f32[2], %b: f32[2]", "%i = bitcast(%b) {to = i32} %f = bitcast(%i) {to = f32} %y = mul(%a, %f)");
    run_gradient(gradient_of(graph, by_a, 1), 0, 0);
    gradient_of(graph, (const char *const[]){"b"}, 1);
    expect_error(DIMC_UNSUPPORTED, "bitcast");
}
END_TEST

/* y = w^N * (a * w), where one w lies in the body and one in a function that the entry calls. The branch has
 * a constant of the same name with other elements, which is another weight. */
START_TEST(sums_the_uses_of_a_weight_in_all_functions)
{
    dimc_graph *graph = sample_function(
        "%a: f64[2], %b: f64[N]",
        "%p = call(%a) {body = @scale} %r = loop(%p) {body = @step, trips = N, carried = 1} " LONG
        "%y = if(%c, %r) {then = @other, else = @other}" AND_FUNCTION "@scale(%x: f64[2]) { " WEIGHT(
            "w", "[2, 3]") "%y = mul(%x, %w)" AND_FUNCTION "@step(" TRIP
                           "%x: f64[2]) { " WEIGHT("w", "[2, 3]") "%y = mul(%x, %w)" AND_FUNCTION
                                                                  "@other(%x: f64[2]) { " WEIGHT(
                                                                      "w",
                                                                      "[1, 5]") "%y = add(%x, %w) return %y");
    run_gradient(dimc_graph_new_compiled(gradient_of(graph, (const char *const[]){"w"}, 1), NULL), 3, 0);
    ck_assert_double_eq_tol(got.items[0].at[1], 4 * 27 * given.items[0].at[1] * given.items[2].at[1], 1e-9);
}
END_TEST

/* No value in the loop has all N rows, but for the records that it reads one row of. */
START_TEST(a_loop_over_rows_takes_linear_time)
{
    static const char *const reads[] = {ROW("row", "x"),
                                        "%row = slice(%x) {axes = [0], starts = [i], ends = [i + 1]} ",
                                        "%k = const() {value = [i]} : i64[1] %row = gather_nd(%x, %k) "};
    char body[512];
    snprintf(body, sizeof body, "%s%s%s",
             "%y = loop(%h, %a) {body = @step, trips = N, carried = 1}" AND_FUNCTION "@step(" TRIP
             "%h: f64[], %x: f64[N, M]) { ",
             reads[_i], "%s = sum(%row) %y = mul(%h, %s) return %y");
    const char *text = dimc_print_shapes(gradient_of(sample_function(A ", %h: f64[]", body), by_a, 1),
                                         DIMC_FORMAT_JSON, NULL);
    expect_no_error();
    const char *flops = strstr(text, "\"flops\"");
    ck_assert_ptr_nonnull(strstr(flops, "M*N"));
    ck_assert_ptr_null(strstr(flops, "N*N"));
}
END_TEST

START_TEST(refuses_a_conditional_loop_and_random_bodies)
{
    dimc_graph *graph = sample_function(
        "%a: f32[], %b: f32[]",
        "%c = less(%b, %a) _, %r = loop(%c, %b) {body = @step, carried = 2, conditional = true} "
        "%y = mul(%a, %r)" AND_FUNCTION "@step(" TRIP
        "%c: bool[], %x: f32[]) { %y = mul(%x, %x) %on = less(%y, %x) return %on, %y");
    ck_assert_ptr_nonnull(gradient_of(graph, by_a, 1));
    gradient_of(graph, (const char *const[]){"b"}, 1);
    expect_error(DIMC_UNSUPPORTED, "ends on a condition");
    graph = sample_function("%a: f32[N]",
                            "%y = loop(%a) {body = @step, trips = N, carried = 1}" AND_FUNCTION "@step(" TRIP
                            "%x: f32[N]) { %r = random_uniform() {shape = [N]} %y = mul(%x, %r) return %y");
    gradient_of(graph, by_a, 1);
    expect_error(DIMC_UNSUPPORTED, "draws random numbers");
}
END_TEST

START_TEST(explains_a_wrong_request)
{
    dimc_graph *graph = sample_function("%a: f32[2], %count: i32[2]", "%y = exp(%a)");
    gradient_of(graph, (const char *const[]){"cuont"}, 1);
    expect_error(DIMC_INVALID, "count");
    gradient_of(graph, (const char *const[]){"count"}, 1);
    expect_error(DIMC_INVALID, "only floats");
    gradient_of(graph, (const char *const[]){"a", "a"}, 2);
    expect_error(DIMC_USAGE, "twice");
    graph =
        sample_function(A, "%n = nonzero(%a) : i64[2, K] %w = const() {value = 1.0} : f64[K] %y = exp(%a)");
    gradient_of(graph, (const char *const[]){"w"}, 1);
    expect_error(DIMC_INVALID, "depends on data");
}
END_TEST

START_TEST(numbers_a_name_that_is_taken)
{
    dimc_graph *gradient =
        gradient_of(sample_function("%a: f32[2], %y_grad: f32[2]", "%y = exp(%a)"), by_a, 1);
    ck_assert_pstr_eq(dimc_value_name(dimc_graph_input(gradient, 2)), "y_grad_2");
}
END_TEST

void add_tests(TCase *tests)
{
    give_each_test_a_context(tests);
    tcase_add_loop_test(tests, matches_central_differences, 0, COUNT(cases));
    tcase_add_test(tests, every_primitive_is_listed_and_every_rule_has_a_case);
    tcase_add_test(tests, takes_named_weights);
    tcase_add_test(tests, a_compiled_gradient_can_be_differentiated_by_its_weight);
    tcase_add_loop_test(tests, a_weight_that_a_pass_absorbed_is_refused, 0, COUNT(absorbing));
    tcase_add_test(tests, a_weight_that_the_passes_left_alone_has_its_gradient);
    tcase_add_test(tests, keeps_outputs_and_updates_on_request);
    tcase_add_loop_test(tests, a_norm_of_zeros_has_the_slope_zero, 0, 3);
    tcase_add_loop_test(tests, narrow_norms_give_narrow_gradients, 0, 2);
    tcase_add_test(tests, takes_an_output_whose_size_depends_on_data);
    tcase_add_test(tests, refuses_only_where_the_gradient_has_to_pass);
    tcase_add_test(tests, sums_the_uses_of_a_weight_in_all_functions);
    tcase_add_loop_test(tests, a_loop_over_rows_takes_linear_time, 0, 3);
    tcase_add_test(tests, refuses_a_conditional_loop_and_random_bodies);
    tcase_add_test(tests, explains_a_wrong_request);
    tcase_add_test(tests, numbers_a_name_that_is_taken);
}
