/* What a host can learn of a plan through dimc.h. The golden tests pin the text itself. */
#include "support/host.h"

#include <stdio.h>

static const char model[] =
    "func @main(%x: f32[N, 2]) { %w = const() {value = [3, 4]} : f32[2] "
    "%h = const() {value = 0.5} : f32[] %m = mul(%x, %w) %a = add(%m, %h) "
    "%n = cast(%a) {to = f16} %b = bitcast(%n) {to = i16} %y = bitcast(%b) {to = bf16} return %y }";

/* The graph is gone before the plan is printed. */
static dimc_program *compile(dimc_context *context, dimc_engine engine)
{
    dimc_graph *graph = host_load(context, model);
    dimc_program *program = dimc_program_new(
        graph, &(dimc_program_options){.size = sizeof(dimc_program_options), .engine = engine});
    dimc_graph_free(graph);
    ck_ok(context);
    return program;
}

static size_t count_marks(const char *text)
{
    size_t count = 0;
    for (; (text = strstr(text, "on the reference engine: ")); text++)
        count++;
    return count;
}

START_TEST(marks_what_the_target_lacks)
{
    dimc_context *context = dimc_context_new(NULL);
    const dimc_program *program = compile(context, DIMC_ENGINE_FUSED);
    ck_assert_uint_eq(dimc_program_kernel_count(program), 3);
    ck_assert_ptr_null(dimc_program_kernel_fallback(program, 0));
    ck_assert_str_eq(dimc_program_kernel_fallback(program, 1),
                     "the CPU has no kernel for this bitcast of f16");
    ck_assert_str_eq(dimc_program_kernel_fallback(program, 2),
                     "the CPU has no kernel for this bitcast of i16");
    ck_assert_ptr_null(dimc_program_kernel_fallback(program, 3));
    const char *text = dimc_print_plan(program);
    ck_contains(text, "v1: f32 = load %w[i1]\n");
    ck_contains(text, "v3: f32 = 0.5\n");
    ck_contains(text, "kernel 2  bitcast    # bitcast\n  on the reference engine: the CPU has no kernel");
    ck_assert_uint_eq(count_marks(text), 2);
    dimc_context_free(context);
}
END_TEST

/* The kind in the profile of the one kernel of `%y = op`, where x is a 2 by 2 matrix of zeros. */
static void check_kind(dimc_dtype dtype, const char *op, const char *wanted)
{
    char text[200];
    snprintf(text, sizeof text, "func @main(%%x: %s[2, 2]) { %%y = %s return %%y }", dimc_dtype_name(dtype),
             op);
    dimc_context *context = dimc_context_new(NULL);
    dimc_program *program = dimc_program_new(host_load(context, text), NULL);
    dimc_execution *execution = dimc_execution_new(
        program, &(dimc_execution_options){.size = sizeof(dimc_execution_options), .profile = true});
    ck_ok(context);
    DLTensor x = {(int64_t[4]){0}, {kDLCPU, 0}, 2, dimc_dtype_to_dlpack(dtype), (int64_t[]){2, 2}, NULL, 0};
    ck_assert_int_eq(dimc_execution_run(execution, &x, 1), DIMC_OK);
    dimc_kernel_profile profile;
    ck_assert(dimc_execution_profile(execution, 0, &profile));
    ck_assert_str_eq(profile.kind, wanted);
    dimc_execution_free(execution);
    dimc_context_free(context);
}

START_TEST(a_profile_names_what_cannot_fuse_after_its_work)
{
    check_kind(DIMC_I64, "add(%x, %x)", "loop");
    check_kind(DIMC_I32, "less(%x, %x)", "loop");
    check_kind(DIMC_I64, "transpose(%x) {perm = [1, 0]}", "copy");
    check_kind(DIMC_F32, "transpose(%x) {perm = [1, 0]}", "loop");
    check_kind(DIMC_F32, "add(%x, %x)", "loop");
    check_kind(DIMC_I64, "cast(%x) {to = f32}", "loop");
    check_kind(DIMC_F32, "cast(%x) {to = i64}", "loop");
    check_kind(DIMC_F32, "sum(%x) {axes = [1]}", "reduce");
}
END_TEST

START_TEST(marks_every_kernel_of_the_reference_engine)
{
    dimc_context *context = dimc_context_new(NULL);
    const dimc_program *program = compile(context, DIMC_ENGINE_REFERENCE);
    ck_assert_uint_eq(dimc_program_kernel_count(program), 5);
    for (size_t i = 0; i < 5; i++)
        ck_assert_str_eq(dimc_program_kernel_fallback(program, i), "it was asked for");
    ck_assert_uint_eq(count_marks(dimc_print_plan(program)), 5);
    dimc_context_free(context);
}
END_TEST

START_TEST(has_no_text_without_a_plan)
{
    dimc_context *context = dimc_context_new(NULL);
    ck_assert_str_eq(dimc_print_plan(compile(context, DIMC_ENGINE_NONE)), "");
    ck_assert_str_eq(dimc_print_plan(NULL), "");
    ck_assert_ptr_null(dimc_program_kernel_fallback(NULL, 0));
    ck_ok(context);
    dimc_context_free(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, marks_what_the_target_lacks);
    tcase_add_test(tests, a_profile_names_what_cannot_fuse_after_its_work);
    tcase_add_test(tests, marks_every_kernel_of_the_reference_engine);
    tcase_add_test(tests, has_no_text_without_a_plan);
}
