/* What holds for the reports whatever their wording. The golden tests pin the wording. */
#include "passes/decompose.h"
#include "report/formats/report.h"
#include "report/inspect.h"
#include "support/workbench.h"

#include <jansson.h>
#include <string.h>

static const char *report(const Graph *graph, const char *why, ReportFormat format, bool colour)
{
    Text text = {.arena = bench.arena};
    report_print(&text, inspect(bench.arena, graph, why, decompose_all), format, colour);
    return text_string(&text);
}

static json_t *json_report(const Graph *graph, const char *why)
{
    json_error_t error;
    json_t *json = json_loads(report(graph, why, REPORT_JSON, false), JSON_REJECT_DUPLICATES, &error);
    ck_assert_msg(json, "%s", error.text);
    return json;
}

static json_t *field(const json_t *json, const char *list, size_t index, const char *key)
{
    return json_object_get(json_array_get(json_object_get(json, list), index), key);
}

BENCH_TEST(colour_adds_escapes_and_nothing_else)
{
    const Graph *graph = bench_load("examples/unet.ir", NULL);
    const char *coloured = report(graph, NULL, REPORT_TEXT, true), *at = coloured;
    Text stripped = {.arena = bench.arena};
    for (; *at; at++) {
        if (*at == '\x1b')
            at += strcspn(at, "m");
        else
            text_add_bytes(&stripped, at, 1);
    }
    ck_assert_uint_lt(stripped.size, strlen(coloured));
    ck_assert_str_eq(text_string(&stripped), report(graph, NULL, REPORT_TEXT, false));
}

BENCH_TEST(names_stay_text)
{
    static const char name[] = "</script><!--\x1b[2J\xC2\x9B\n\"\\";
    Graph *graph = graph_begin(bench.context, "main", NULL);
    graph_add_output(graph, "bad \xFF byte", graph_add_input(graph, name, (Type){.dtype = F32}));
    for (int format = REPORT_TEXT; format <= REPORT_HTML; format++)
        ck_assert_ptr_null(strpbrk(report(graph, NULL, (ReportFormat)format, false), "\x1b\x9B\xFF"));
    ck_assert_ptr_null(strstr(report(graph, NULL, REPORT_HTML, false), "<!--"));
    json_t *json = json_report(graph, NULL);
    ck_assert_str_eq(json_string_value(field(json, "inputs", 0, "name")), name);
    json_decref(json);
}

BENCH_TEST(shapes_behind_an_unsupported_op_are_unknown)
{
    Graph *graph = bench_parse("func @f(%x: f32[N]) where N >= 3 { return }");
    graph_note_unsupported(graph, "Mystery");
    graph_name_value(graph, "y", NULL);
    graph_add_output(graph, "y", NULL);
    json_t *json = json_report(graph, NULL);
    ck_assert(json_is_null(field(json, "outputs", 0, "shape")) &&
              json_is_null(json_object_get(json, "cost")));
    ck_assert_str_eq(json_string_value(field(json, "unsupported", 0, "name")), "Mystery");
    json_decref(json);
    ck_assert_ptr_nonnull(strstr(report(graph, NULL, REPORT_TEXT, false), "Accepts at most\n  N >= 3"));
    ck_assert_ptr_nonnull(strstr(report(graph, "y", REPORT_TEXT, false), "y is ?"));
}

BENCH_TEST(why_leaves_out_the_other_axis)
{
    json_t *json = json_report(bench_load("examples/unet.ir", NULL), "width");
    size_t count = json_array_size(json_object_get(json, "constraints"));
    ck_assert_uint_ge(count, 2);
    for (size_t i = 0; i < count; i++)
        ck_assert_ptr_null(strstr(json_string_value(field(json, "constraints", i, "expr")), "height"));
    json_decref(json);
}

BENCH_TEST(ops_are_ranked_at_accepted_sizes)
{
    static const char *const cases[][2] = {{"N >= 1", "square"}, {"N <= 8", "wide"}};
    const Graph *graph =
        bench_parse(arena_format(bench.arena,
                                 "func @f(%%x: f32[N, N], %%w: f32[N, 20]) where %s { %%square = exp(%%x) "
                                 "%%wide = exp(%%w) return %%square, %%wide }",
                                 cases[index][0]));
    json_t *json = json_report(graph, NULL);
    ck_assert_str_eq(json_string_value(field(json, "heaviest_ops", 0, "value")), cases[index][1]);
    json_decref(json);
}

/* A script that knows only `symbols` can evaluate all of `values`, and can look them up by name. */
BENCH_TEST(values_of_bodies_keep_to_the_symbols_and_have_names_of_their_own)
{
    json_t *json = json_report(bench_load("examples/growing_cache.ir", NULL), NULL), *names = json_object();
    size_t count = json_array_size(json_object_get(json, "values"));
    for (size_t i = 0; i < count; i++) {
        json_object_set_new(names, json_string_value(field(json, "values", i, "name")), json_true());
        const json_t *shape = field(json, "values", i, "shape");
        for (size_t axis = 0; axis < json_array_size(shape); axis++) {
            const char *dim = json_string_value(json_array_get(shape, axis));
            ck_assert(!dim || !strchr(dim, 'i'));
        }
    }
    ck_assert_uint_eq(json_object_size(names), count);
    ck_assert_ptr_nonnull(json_object_get(names, "squashed"));
    ck_assert_str_eq(json_string_value(field(json, "local_symbols", 0, "trips")), "T");
    ck_assert_str_eq(json_string_value(json_array_get(field(json, "local_values", 1, "shape"), 0)), "P + i");
    ck_assert_uint_eq(json_array_size(json_object_get(json, "constraints")), 0);
    ck_assert_str_eq(json_string_value(field(json, "inner_constraints", 0, "expr")), "(P + i) % 2 == 0");
    json_decref(names);
    json_decref(json);
}

BENCH_TEST(the_summary_fits_a_screen)
{
    Text text = {.arena = bench.arena}, body = text, returned = text;
    for (int i = 0; i < 200; i++) {
        text_format(&text, "%%x%d: f32[N, 3], %%w%d: f32[M%d], ", i, i, i);
        text_format(&body, "%%y%d = reshape(%%w%d) {shape = [-1, %d]} %%z%d = nonzero(%%x%d) ", i, i, i + 2,
                    i, i);
        text_format(&returned, "%s%%y%d", i ? ", " : "", i);
    }
    const Graph *graph =
        bench_parse(arena_format(bench.arena, "func @f(%s) { %s return %s }", text_string(&text),
                                 text_string(&body), text_string(&returned)));
    const char *summary = report(graph, NULL, REPORT_SUMMARY, false);
    int lines = 0;
    for (const char *at = summary; *at; at += strcspn(at, "\n") + 1, lines++)
        ck_assert_uint_le(strcspn(at, "\n"), 140);
    ck_assert_int_le(lines, 50);
    ck_assert_ptr_nonnull(strstr(summary, "x* (200)"));
    ck_assert_ptr_nonnull(strstr(summary, "200 constraints"));
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_test(tests, colour_adds_escapes_and_nothing_else);
    tcase_add_test(tests, names_stay_text);
    tcase_add_test(tests, shapes_behind_an_unsupported_op_are_unknown);
    tcase_add_loop_test(tests, ops_are_ranked_at_accepted_sizes, 0, 2);
    tcase_add_test(tests, values_of_bodies_keep_to_the_symbols_and_have_names_of_their_own);
    tcase_add_test(tests, the_summary_fits_a_screen);
    tcase_add_test(tests, why_leaves_out_the_other_axis);
}
