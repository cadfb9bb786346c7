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

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_test(tests, colour_adds_escapes_and_nothing_else);
    tcase_add_test(tests, names_stay_text);
    tcase_add_test(tests, shapes_behind_an_unsupported_op_are_unknown);
    tcase_add_test(tests, why_leaves_out_the_other_axis);
}
