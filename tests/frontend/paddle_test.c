/* Reading Paddle programs. tests/peers/record_paddle.py made the recorded ones, with Paddle's results. */
#include "api/dimc.h"
#include "base/limits.h"
#include "frontend/paddle/table.h"
#include "support/unit.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_INPUTS = 4 };

static const DLTensor *recorded(const dimc_tensors *tensors, const char *wanted)
{
    const char *name;
    for (size_t i = 0; dimc_tensors_get(tensors, i, &name); i++)
        if (strcmp(name, wanted) == 0)
            return dimc_tensors_get(tensors, i, NULL);
    ck_abort_msg("no recorded tensor %s", wanted);
    return NULL;
}

static double element(const DLTensor *tensor, int64_t index)
{
    dimc_dtype dtype;
    ck_assert(dimc_dtype_from_dlpack(tensor->dtype, &dtype));
    return scalar_cast(scalar_load((DType)dtype, tensor->data, index), (DType)dtype, F64).f;
}

static void expect_close(const char *path, const DLTensor *got, const DLTensor *want)
{
    ck_assert_msg(got->ndim == want->ndim && got->dtype.bits == want->dtype.bits, "%s: another type", path);
    int64_t count = 1;
    for (int i = 0; i < want->ndim; i++) {
        ck_assert_msg(got->shape[i] == want->shape[i], "%s: another size on axis %d", path, i);
        count *= want->shape[i];
    }
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(element(got, i) - element(want, i)) <= 2e-5 * (1 + fabs(element(want, i)))))
            ck_abort_msg("%s: %g is not %g", path, element(got, i), element(want, i));
}

static void check_program(const char *path)
{
    char record[256];
    snprintf(record, sizeof record, "%.*snpz", (int)(strlen(path) - strlen("json")), path);
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *graph = dimc_graph_new_from_file(context, path, NULL);
    dimc_program *program = dimc_program_new(graph, NULL);
    dimc_tensors *tensors = dimc_tensors_new_from_file(context, record);
    ck_assert_str_eq(dimc_context_error(context), "");
    DLTensor inputs[MOST_INPUTS];
    size_t count = 0;
    for (; count < MOST_INPUTS && dimc_graph_input(graph, count); count++)
        inputs[count] = *recorded(tensors, dimc_value_name(dimc_graph_input(graph, count)));
    dimc_execution *execution = dimc_execution_new(program, NULL);
    ck_assert_int_eq(dimc_execution_run(execution, inputs, count), DIMC_OK);
    for (size_t i = 0; dimc_program_output_name(program, i); i++)
        expect_close(path, dimc_execution_output(execution, i),
                     recorded(tensors, dimc_program_output_name(program, i)));
    dimc_execution_free(execution);
    dimc_context_free(context);
}

START_TEST(recorded_programs_agree)
{
    glob_t found;
    ck_assert_int_eq(glob("tests/data/paddle/*.json", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_program(found.gl_pathv[i]);
    globfree(&found);
}
END_TEST

#define NUMBER(n) "{\"%\": " #n "}"
#define TENSOR(n, type, dims)                                                                                \
    "{\"%\": " #n ", \"TT\": {\"#\": \"0.t_dtensor\", \"D\": [{\"#\": \"0.t_" type "\"}, [" dims "]]}}"
#define NAMED(name) "\"A\": [{\"N\": \"name\", \"AT\": {\"D\": \"" name "\"}}]"

/* Value 0 is absent, 1 is an image, 2 an integer and 3 a list. */
static const char *const odd_inputs[] = {"",
                                         NUMBER(0),
                                         NUMBER(1),
                                         NUMBER(3),
                                         NUMBER(1) "," NUMBER(1),
                                         NUMBER(3) "," NUMBER(2),
                                         NUMBER(1) "," NUMBER(3) "," NUMBER(2),
                                         NUMBER(2) "," NUMBER(2) "," NUMBER(2) "," NUMBER(2)};
static const char *const odd_outputs[] = {TENSOR(4, "f32", "1"), "", NUMBER(0) "," NUMBER(4) "," NUMBER(5)};

/* Each ends in a graph or an error, and none in a crash. */
START_TEST(every_op_withstands_missing_and_unfitting_inputs)
{
    const char *head =
        "{\"base_code\": {\"magic\": \"pir\"}, \"program\": {\"regions\": [{\"blocks\": [{\"ops\": ["
        "{\"#\": \"1.data\", " NAMED("x") ", \"O\": [" TENSOR(
            1, "f32", "-1, 4, -1, 2") "]},"
                                      "{\"#\": \"1.data\", " NAMED("k") ", \"O\": [" TENSOR(
                                          2, "i64", "1") "]},"
                                                         "{\"#\": \"0.combine\", \"I\": [" NUMBER(
                                                             1) "], \"O\": [" NUMBER(3) "]},";
    const char *tail = "{\"#\": \"1.fetch\", " NAMED("y") ", \"I\": [" NUMBER(4) "]}]}]}]}}";
    for (int i = 0; paddle_op_name(i / 2); i++) {
        char program[2000];
        int size = snprintf(program, sizeof program, "%s{\"#\": \"%s%s\", \"I\": [%s], \"O\": [%s]},%s", head,
                            paddle_op_name(i / 2), i % 2 ? "_" : "", odd_inputs[_i / COUNT(odd_outputs)],
                            odd_outputs[_i % COUNT(odd_outputs)], tail);
        dimc_context *context = dimc_context_new(NULL);
        if (!dimc_graph_new_from_memory(context, program, (size_t)size, NULL))
            ck_assert_ptr_null(strstr(dimc_context_error(context), "JSON"));
        dimc_context_free(context);
    }
}
END_TEST

/* The program has x: f32[-1] as value 1 and a bool as value 9, then these ops, and fetches value 2. */
static void expect_status(const char *ops, dimc_status status, const char *words)
{
    static char program[1 << 15];
    int size = snprintf(
        program, sizeof program,
        "{\"base_code\": {\"magic\": \"pir\"}, \"program\": {\"regions\": [{\"blocks\": [{\"ops\": ["
        "{\"#\": \"1.data\", %s, \"O\": [%s]}, {\"#\": \"1.data\", %s, \"O\": [%s]}, %s,"
        "{\"#\": \"1.fetch\", %s, \"I\": [%s]}]}]}]}}",
        NAMED("x"), TENSOR(1, "f32", "-1"), NAMED("c"), TENSOR(9, "bool", ""), ops, NAMED("y"), NUMBER(2));
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph_new_from_memory(context, program, (size_t)size, NULL);
    ck_assert_msg(dimc_context_status(context) == status && strstr(dimc_context_error(context), words), "%s",
                  dimc_context_error(context));
    dimc_context_free(context);
}

#define OP(name, input, output, more) "{\"#\": \"" name "\", \"I\": [" input "], \"O\": [" output "]" more "}"
#define BLOCK(ops, result) "{\"blocks\": [{\"ops\": [" ops "," OP("2.yield", NUMBER(result), "", "") "]}]}"

START_TEST(an_unknown_attribute_is_refused_by_name)
{
    expect_status(OP("1.relu", NUMBER(1), NUMBER(2), ", \"A\": [{\"N\": \"cap\", \"AT\": {\"D\": 6}}]"),
                  DIMC_UNSUPPORTED, "relu with the attribute 'cap'");
}
END_TEST

START_TEST(one_message_lists_the_unsupported_ops_of_all_blocks)
{
#define THEN BLOCK(OP("1.qr", NUMBER(1), NUMBER(3), ""), 3)
#define ELSE BLOCK(OP("1.svd", NUMBER(1), NUMBER(4), ""), 4)
    expect_status(OP("1.if", NUMBER(9), NUMBER(2), ", \"regions\": [" THEN "," ELSE "]"), DIMC_UNSUPPORTED,
                  "qr (1), svd (1)");
}
END_TEST

START_TEST(a_malformed_branch_is_an_error_and_no_constraint)
{
#define SOUND BLOCK(OP("1.relu", NUMBER(1), NUMBER(3), ""), 3)
#define BROKEN BLOCK(OP("1.relu", NUMBER(7), NUMBER(4), ""), 4)
    expect_status(OP("1.if", NUMBER(9), NUMBER(2), ", \"regions\": [" SOUND "," BROKEN "]"), DIMC_INVALID,
                  "the value 7 is used");
}
END_TEST

/* Puts the ops that give value 2 inside `depth` copies of `around`, at its "@". */
static const char *nested(const char *ops, const char *around, int depth)
{
    static char texts[2][1 << 14];
    int head = (int)strcspn(around, "@");
    for (int i = 0; i < depth; i++) {
        int size = snprintf(texts[i % 2], sizeof texts[0], "%.*s%s%s", head, around, ops, around + head + 1);
        ck_assert_uint_lt(size, sizeof texts[0]);
        ops = texts[i % 2];
    }
    return ops;
}

START_TEST(branches_nest_up_to_the_limit)
{
    const char *branch = OP("1.if", NUMBER(9), NUMBER(2), ", \"regions\": [" BLOCK("@", 2) "," SOUND "]");
    const char *relu = OP("1.relu", NUMBER(1), NUMBER(2), "");
    expect_status(nested(relu, branch, MAX_FUNCTION_DEPTH), DIMC_OK, "");
    expect_status(nested(relu, branch, MAX_FUNCTION_DEPTH + 1), DIMC_INVALID, "nest deeper than the limit");
}
END_TEST

/* Each loop calls its carried value 1 too. It needs two bodies to find that the size changes, which must not
 * multiply. */
START_TEST(deep_loops_are_built_a_few_times_each)
{
#define YIELD OP("2.yield", NUMBER(9) "," NUMBER(2), "", "")
#define BODY ", \"regions\": [{\"blocks\": [{\"args\": [{\"#\": 1}], \"ops\": [@," YIELD "]}]}]"
#define AXIS ", \"A\": [{\"N\": \"axis\", \"AT\": {\"D\": 0}}]"
    const char *doubled = OP("0.combine", NUMBER(1) "," NUMBER(1), NUMBER(3),
                             "") "," OP("1.concat", NUMBER(3), NUMBER(2), AXIS);
    expect_status(nested(doubled, OP("1.while", NUMBER(9) "," NUMBER(1), NUMBER(2), BODY), 24), DIMC_OK, "");
}
END_TEST

START_TEST(the_manual_lists_every_op)
{
    static char manual[1 << 15];
    FILE *file = fopen("docs/paddle.md", "r");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_gt(fread(manual, 1, sizeof manual - 1, file), 0);
    fclose(file);
    for (int i = 0; paddle_op_name(i); i++) {
        char quoted[80];
        snprintf(quoted, sizeof quoted, "`%s`", paddle_op_name(i));
        ck_assert_msg(strstr(manual, quoted), "docs/paddle.md lacks %s; run tools/list-paddle-ops.sh",
                      quoted);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, recorded_programs_agree);
    tcase_add_loop_test(tests, every_op_withstands_missing_and_unfitting_inputs, 0,
                        COUNT(odd_inputs) * COUNT(odd_outputs));
    tcase_add_test(tests, an_unknown_attribute_is_refused_by_name);
    tcase_add_test(tests, one_message_lists_the_unsupported_ops_of_all_blocks);
    tcase_add_test(tests, a_malformed_branch_is_an_error_and_no_constraint);
    tcase_add_test(tests, branches_nest_up_to_the_limit);
    tcase_add_test(tests, deep_loops_are_built_a_few_times_each);
    tcase_add_test(tests, the_manual_lists_every_op);
}
