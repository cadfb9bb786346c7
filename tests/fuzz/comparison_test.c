/* The fuzz targets' comparison of the engines finds small faults, and raises no alarm over rounding. A fault
 * is planted by giving the fused engine a slightly different graph than the reference engine. */
#include "fuzz/error_rules.h"
#include "fuzz/runs.h"
#include "support/host.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>

/* Functions for branches and loops. Each takes the constant %c last. */
static const char functions[] =
    "func @scale(%x: f32[K, 8], %c: f32[]) { %t = tanh(%x) %y = mul(%t, %c) return %y }\n"
    "func @keep(%x: f32[K, 8], %c: f32[]) { return %x }\n"
    "func @rows(%trip: bool[i, 0], %x: f32[K, 8], %c: f32[]) {\n"
    "  %t = tanh(%x) %y = mul(%x, %c) return %t, %y }\n"
    "func @halve(%trip: bool[i, 0], %on: bool[], %x: f32[K, 8], %h: f32[K, 8], %c: f32[]) {\n"
    "  %half = const() {value = 0.5} : f32[] %y = mul(%x, %half) %top = reduce_max(%y)\n"
    "  %more = less(%half, %top) %g = if(%more, %h, %c) {then = @scale, else = @keep} return %more, %y, %g "
    "}\n"
    "func @shrink(%trip: bool[i, 0], %on: bool[], %x: f32[K, 8], %c: f32[]) {\n"
    "  %y = call(%x, %c) {body = @scale} %low = reduce_min(%x) %more = less(%low, %c) return %more, %y }\n";

/* The body gets the constant %c, and defines %y. */
static dimc_graph *compiled(dimc_context *context, const char *body, const char *constant)
{
    char text[3000];
    snprintf(text, sizeof text,
             "%sfunc @main(%%x: f32[N, 8], %%w: f32[8, 8], %%i: i64[7]) where N >= 2 {\n"
             "%%c = const() %s\n%s\nreturn %%y }",
             functions, constant, body);
    dimc_graph *graph = dimc_graph_new_compiled(host_load(context, text), NULL);
    ck_ok(context);
    return graph;
}

#define F32(number) "{value = " #number "} : f32[]"
#define I64(number) "{value = " #number "} : i64[]"

#define TRUE "%true = const() {value = true} : bool[] "

typedef struct Fault {
    const char *body, *right, *wrong, *message;
} Fault;

static const Fault faults[] = {
    {"%y = mul(%x, %c)", F32(3), F32(3.0000003), "not within 0 of"}, /* by one bit */
    {"%e = exp(%x) %y = mul(%e, %c)", F32(3), F32(3.0003), "not within"},
    {"%h = matmul(%x, %w) %y = add(%h, %c)", F32(1), F32(1.02), "not within"},
    {"%s = mul(%x, %c) %y = softmax(%s) {axis = 1}", F32(0.25), F32(0.255), "not within"},
    {"%s = add(%x, %c) %y = rms_norm(%s)", F32(1), F32(1.01), "not within"},
    {"%l = log(%x) %y = mul(%l, %c)", F32(3), F32(3.001), "not within"}, /* needs the positive inputs */
    {"%e = exp(%x) %y = add(%e, %c)", F32(1), F32(nan), "nan, not within"},
    {"%t = tanh(%x) %s = mul(%t, %c) %y = cast(%s) {to = bf16}", F32(3), F32(3.2), "not within"},
    {"%y = less(%x, %c)", F32(0.5), F32(0.50001), "differs"},
    {"%y = add(%i, %c)", I64(4611686018427387904), I64(4611686018427387905), "differs"},
    {"%k = add(%i, %c) %y = gather(%x, %k) {axis = 1}", I64(5), I64(6), "the status is 1, not 0"},
    {"%k = add(%i, %c) %y = gather(%x, %k) {axis = 1}", I64(6), I64(5), "the status is 0, not 1"},
    {"%y = concat(%i, %c) {axis = 0}", "{value = 1} : i64[1]", "{value = 1} : i64[2]", "another shape"},
    {"%k = less(%x, %c) %y = nonzero(%k)", F32(0.5), F32(0.6), "another shape"},
    {"%k = cast(%x) {to = i8} %s = add(%k, %c) %y = cast(%s) {to = i4}", "{value = 1} : i8[]",
     "{value = 2} : i8[]", "differs"},
    {"%m = reduce_max(%x) %on = less(%c, %m) %y = if(%on, %x, %c) {then = @scale, else = @keep}", F32(1),
     F32(1.001), "not within"},
    {"%m = reduce_max(%x) %on = less(%m, %c) %y = if(%on, %x, %c) {then = @keep, else = @scale}", F32(1),
     F32(1.001), "not within"},
    {"%last, %y = loop(%x, %c) {body = @rows, trips = N, carried = 1}", F32(3), F32(3.001), "not within"},
    {TRUE "_, _, %y = loop(%true, %x, %x, %c) {body = @halve, carried = 3, conditional = true}", F32(3),
     F32(3.001), "not within"},
};

START_TEST(a_planted_fault_is_found)
{
    const Fault *fault = &faults[_i];
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *right = compiled(context, fault->body, fault->right);
    ck_assert_str_eq(compare_engines(right, right).difference, "");
    Comparison comparison = compare_engines(right, compiled(context, fault->body, fault->wrong));
    ck_contains(comparison.difference, fault->message);
    dimc_context_free(context);
}

/* Each magnifies the last bit of %e, which `exp` is free to round either way. x is 0 in places. */
static const char *const ill_conditioned[] = {
    "%y = floor(%e)",
    "%y = less(%e, %one)",
    "%d = sub(%e, %one) %y = div(%one, %d)",
    "%d = sub(%e, %one) %a = abs(%d) %y = sqrt(%a)",
    "%d = sub(%e, %one) %k = const() {value = 1e7} : f32[] %y = mul(%d, %k)",
    "%k = less(%e, %one) %y = nonzero(%k)",
    ("%l = less(%e, %one) %k = cast(%l) {to = i64} %far = const() {value = 99} : i64[]\n"
     "%index = mul(%k, %far) %y = gather(%w, %index) {axis = 0}"),
    "%m = reduce_min(%e) %on = less(%m, %one) %y = if(%on, %x, %one) {then = @scale, else = @keep}",
    (TRUE "_, %y = loop(%true, %e, %one) {body = @shrink, trips = 5, carried = 2, conditional = true}"),
};

START_TEST(rounding_is_no_fault)
{
    char body[500];
    snprintf(body, sizeof body, "%%one = const() %s %%a0 = abs(%%x) %%e0 = exp(%%a0) %%e = mul(%%e0, %%c) %s",
             F32(1), ill_conditioned[_i]);
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *high = compiled(context, body, F32(1)), *low = compiled(context, body, F32(0.99999994));
    ck_assert_str_eq(compare_engines(high, low).difference, "");
    ck_ok(context);
    dimc_context_free(context);
}

/* Bounds that were nearly always infinite would raise no alarm either. */
START_TEST(most_golden_models_have_their_values_compared)
{
    glob_t files;
    ck_assert_int_eq(glob("tests/golden/*.ir", 0, NULL, &files), 0);
    int valid = 0, compared = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        dimc_context *context = dimc_context_new(NULL);
        dimc_graph *graph =
            dimc_graph_new_compiled(dimc_graph_new_from_file(context, files.gl_pathv[i], NULL), NULL);
        if (graph) {
            Comparison comparison = compare_engines(graph, graph);
            ck_assert_msg(!*comparison.difference, "%s: %s", files.gl_pathv[i], comparison.difference);
            valid++;
            compared += comparison.elements_checked > 0;
        }
        dimc_context_free(context);
    }
    globfree(&files);
    ck_assert_int_gt(4 * compared, 3 * (long)valid);
}

START_TEST(each_seed_has_its_values_compared)
{
    glob_t files;
    ck_assert_int_eq(glob("tests/fuzz/seeds/*.{ir,onnx}", GLOB_BRACE, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        dimc_context *context = dimc_context_new(NULL);
        dimc_graph *graph =
            dimc_graph_new_compiled(dimc_graph_new_from_file(context, files.gl_pathv[i], NULL), NULL);
        Comparison comparison = compare_engines(graph, graph);
        ck_ok(context);
        ck_assert_msg(comparison.elements_checked > 0 && !*comparison.difference, "%s: %s", files.gl_pathv[i],
                      comparison.difference);
        dimc_context_free(context);
    }
    globfree(&files);
}

START_TEST(narrow_floats_are_decoded)
{
    uint16_t bits[] = {0xC100, 0x0001, 0x7C00, 0x7F81};
    DLTensor half = host_tensor(bits, DIMC_F16, SHAPE(4)), brain = host_tensor(bits, DIMC_BF16, SHAPE(4));
    ck_assert(float_element(&half, 0) == -2.5 && float_element(&brain, 0) == -8);
    ck_assert(float_element(&half, 1) == 0x1p-24 && float_element(&brain, 1) == 0x1p-133);
    ck_assert(float_element(&half, 2) == INFINITY && float_element(&brain, 2) == 0x1p121);
    ck_assert(isnan(float_element(&half, 3)) && isnan(float_element(&brain, 3)));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_planted_fault_is_found, 0, LENGTH(faults));
    tcase_add_loop_test(tests, rounding_is_no_fault, 0, LENGTH(ill_conditioned));
    tcase_add_test(tests, most_golden_models_have_their_values_compared);
    tcase_add_test(tests, each_seed_has_its_values_compared);
    tcase_add_test(tests, narrow_floats_are_decoded);
}
