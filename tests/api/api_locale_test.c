/* A host's locale changes nothing. The Makefile builds the locales and sets LOCPATH. */
#include "support/host.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* One has a decimal comma. In the other, 'I' is not the capital of 'i', and bytes above 127 are letters. */
static const char *const locales[] = {"de_DE.ISO-8859-1", "tr_TR.ISO-8859-9"};

static const char model[] = "func @main(%x: f32[N, 1000, 2000], %\"gr\xC3\xB6\xC3\x9F"
                            "e\": f32[2]) {\n"
                            "  %w = const() {value = [1.5, -2.25e3, inf]} : f64[3]\n"
                            "  %y = layer_norm(%x) {epsilon = 0.125}\n"
                            "  return %y, %w }";

/* All that the library writes about the model. The caller frees it. */
static char *all_text(void)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    dimc_context *context = dimc_context_new(NULL);
    dimc_load_options fixed = {.size = sizeof fixed, .sizes = &(dimc_size){"N", 1234}, .size_count = 1};
    dimc_graph *graph = dimc_graph_new_from_memory(context, model, strlen(model), &fixed);
    fputs(dimc_print_graph(dimc_graph_new_compiled(graph, NULL), false), stream);
    for (dimc_format format = DIMC_FORMAT_TEXT; format <= DIMC_FORMAT_HTML; format++)
        fputs(dimc_print_shapes(graph, format, NULL), stream);
    fputs(dimc_print_ops(context, NULL, DIMC_FORMAT_MARKDOWN), stream);
    ck_ok(context);
    dimc_dim_symbol(graph, "\xE4");
    ck_failed(context, DIMC_USAGE, "cannot be a symbol");
    host_load(context, "func @main(%x: f32[2]) { %y = sum(%x) {axes = [0.5]} return %y }");
    fputs(dimc_context_error(context), stream);
    dimc_context_free(context);
    fclose(stream);
    return text;
}

START_TEST(text_is_the_same_in_any_locale)
{
    char *want = all_text();
    ck_contains(want, "[1.5, -2250.0, inf]");
    ck_assert_msg(setlocale(LC_ALL, locales[_i]), "no locale %s; run this through make", locales[_i]);
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    char *got = all_text();
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
    ck_assert(strcmp(got, want) == 0);
    free(got);
    free(want);
}
END_TEST

START_TEST(json_is_read_where_the_decimal_point_takes_two_bytes)
{
    ck_assert_msg(setlocale(LC_ALL, "ps_AF.UTF-8"), "no such locale; run this through make");
    ck_assert_uint_eq(strlen(localeconv()->decimal_point), 2);
    dimc_context *context = dimc_context_new(NULL);
    const char *text = dimc_print_graph(
        dimc_graph_new_from_file(context, "tests/data/paddle/group_norm-NCL.json", NULL), true);
    ck_ok(context);
    ck_contains(text, "group_norm");
    setlocale(LC_ALL, "C");
    dimc_context_free(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, json_is_read_where_the_decimal_point_takes_two_bytes);
    tcase_add_loop_test(tests, text_is_the_same_in_any_locale, 0, LENGTH(locales));
}
