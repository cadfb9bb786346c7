/* The `.ir` reader and printer, where a golden file cannot show the case. */
#include "base/output.h"
#include "frontend/common/respell.h"
#include "frontend/text/write.h"
#include "support/workbench.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static const char model[] = "func @main(%x: f32[N, H]) where H % 2 == 0 {\n"
                            "  %\"gr\\u00f6\xC3\x9F"
                            "e\" = reshape(%x) {shape = [N, H // 2, 2]} # halves\n"
                            "  return %\"gr\xC3\xB6\xC3\x9F"
                            "e\"\n"
                            "}\n";

static const char *repeated(const char *piece, int count)
{
    Text text = {.arena = bench.arena};
    while (count--)
        text_add(&text, piece);
    return text_string(&text);
}

BENCH_TEST(wide_encodings_are_read)
{
    const size_t width = index < 2 ? 2 : 4;
    volatile size_t size = 0;
    unsigned char *bytes = arena_alloc(bench.arena, sizeof model, width);
    const unsigned char *at = (const unsigned char *)model;
    for (unsigned code = 0xFEFF; code; size += width) {
        for (size_t i = 0; i < width; i++)
            bytes[size + (index % 2 ? width - 1 - i : i)] = (unsigned char)(code >> 8 * i);
        code = *at++;
        if (code == 0xC3)
            code = *at++ + 0x40U;
    }
    const char *plain = bench_print(bench_parse(model));
    ck_assert_str_eq(bench_print(bench_load(bench_write("wide.ir", bytes, size), NULL)), plain);
    EXPECT_FAILURE(bench_load(bench_write("wide.ir", bytes, size - 1), NULL), "damaged");
    EXPECT_FAILURE(bench_load(bench_write("wide.ir", bytes + width, size - width), NULL), "byte order mark");
}

BENCH_TEST(every_cut_is_an_error_with_a_place)
{
    for (volatile size_t size = 0; size + 2 < sizeof model; size++)
        EXPECT_FAILURE(bench_load(bench_write("cut.ir", model, size), NULL), "^\n");
}

BENCH_TEST(nesting_is_limited_and_length_is_not)
{
    static const char *const openings[] = {"(", "-", "[", "min(1, "};
    for (volatile int i = 0; i < COUNT(openings); i++)
        EXPECT_FAILURE(text_parse_dim(bench.context, (Snippet){.label = "", repeated(openings[i], 100000)}),
                       "limit of 200");
    const char *sum = arena_format(bench.arena, "%s0", repeated("1 + ", 100000));
    ck_assert(dim_is(text_parse_dim(bench.context, (Snippet){.label = "", sum}), 100000));
}

BENCH_TEST(arithmetic_is_pythons)
{
    static const struct {
        const char *text;
        int value;
    } cases[] = {{"-7 // 2", -4},        {"-7 % 3", 2},    {"7%-3", -2},          {"2 + 3 * 4 % 5", 4},
                 {"20 // 3 * 3", 18},    {"9 - 4 - 3", 2}, {"9 - (4 - 3)", 8},    {"(1 + 2) * 3", 9},
                 {"max(1, 5, 3,)%3", 2}, {"- -4", 4},      {"broadcast(1, 0)", 0}};
    for (int i = 0; i < COUNT(cases); i++)
        ck_assert_msg(
            dim_is(text_parse_dim(bench.context, (Snippet){.label = "", cases[i].text}), cases[i].value),
            "%s", cases[i].text);
    static const char *const truths[] = {"1 < 2 <= 2",
                                         "not 3 > 2 > 2",
                                         "1 == 1 or 1 == 1 and 1 == 0",
                                         "not 1 == 0 and 2 in (1, 2)",
                                         "3 not in (1, 2), 0 != 1",
                                         "1 == 0 and 1 == 0 or 1 == 1",
                                         "not ((1 == 1 or 1 == 0) and 1 == 0)"};
    for (int i = 0; i < COUNT(truths); i++)
        ck_assert_msg(text_parse_pred(bench.context, (Snippet){.label = "", truths[i]}) ==
                          pred_bool(bench.context->pool, true),
                      "%s", truths[i]);
}

static Graph *returning_constant(const char *name, const Tensor *tensor)
{
    Graph *graph = graph_begin(bench.context, "main", NULL);
    Value constant = Constant(graph, tensor);
    graph_name_value(graph, name, constant);
    graph_add_output(graph, "y", constant);
    return graph;
}

static void expect_constant(const Graph *graph, const Tensor *tensor)
{
    ck_assert_mem_eq(graph->outputs.items[0].value->known.bytes, tensor->data,
                     dtype_bytes(tensor->dtype, tensor_count(tensor)));
}

BENCH_TEST(elements_read_back_to_the_same_bits)
{
    enum { ELEMENTS = 4096 };
    Tensor tensor = {(DType)index, 1, {ELEMENTS}, arena_alloc(bench.arena, ELEMENTS, 8)};
    for (int i = 0; i < ELEMENTS; i++) {
        uint64_t bits = frozen_mix(1, (uint64_t)i);
        Scalar element = scalar_load(tensor.dtype, &bits, 0);
        if (dtype_is_float(tensor.dtype) && (i < 2 || isnan(element.f)))
            element.f = i == 0 ? -0.0 : i == 1 ? -INFINITY : NAN;
        scalar_store(tensor.dtype, tensor.data, i, element);
    }
    expect_constant(bench_parse(bench_print(returning_constant("c", &tensor))), &tensor);
}

static void save(const Graph *graph, const char *name)
{
    OutputFiles *files = output_files_begin(bench.env);
    text_write(graph, files, bench_path(name));
    output_files_commit(files);
}

BENCH_TEST(large_constants_go_beside_the_text)
{
    static const char *const names[] = {"layer.0/weight", "__metadata__", "bad \xFF byte"};
    float weights[100] = {1, 2, 3};
    Tensor tensor = {F32, 2, {10, 10}, weights};
    save(returning_constant(names[index], &tensor), "out.ir");
    save(bench_load(bench_path("out.ir"), NULL), "out.ir");
    ck_assert_ptr_nonnull(strstr(bench_read(bench_path("out.ir"), NULL), "file = \"out.safetensors\""));
    expect_constant(bench_load(bench_path("out.ir"), NULL), &tensor);

    unlink(bench_path("out.safetensors"));
    EXPECT_FAILURE(bench_load(bench_path("out.ir"), NULL), "'out.safetensors', which is missing");
    Graph *shapes = bench_load(bench_path("out.ir"), &(LoadOptions){.shapes_only = true});
    ck_assert_str_eq(type_string(bench.arena, shapes->outputs.items[0].value->type), "f32[10, 10]");

    bench_write("out.safetensors", "damaged", 7);
    EXPECT_FAILURE(bench_load(bench_path("out.ir"), NULL), "is not a .safetensors file");
    shapes = bench_load(bench_path("out.ir"), &(LoadOptions){.shapes_only = true});
    EXPECT_FAILURE(bench_print(shapes), "is not a .safetensors file");
}

BENCH_TEST(foreign_weights_are_not_replaced)
{
    float weights[100] = {4};
    Tensor tensor = {F32, 1, {100}, weights};
    const char *theirs = bench_write("out.safetensors", "precious", 8);
    save(returning_constant("w", &tensor), "out.ir");
    ck_assert_str_eq(bench_read(theirs, NULL), "precious");
    expect_constant(bench_load(bench_path("out.ir"), NULL), &tensor);
}

/* Built by hand, the op updates nothing and its operand is read again; no text says that without a copy. */
BENCH_TEST(an_op_in_place_does_not_capture_later_readers)
{
    Graph *graph = bench_parse("func @f(%x: f32[N, 2], %m: f32[2], %v: f32[2]) { return }");
    const Value *inputs = graph->inputs.items;
    Values results = build(graph, "batch_norm_", (Values){inputs, 3}, NO_ATTRS);
    graph_add_output(graph, "y", results.items[0]);
    graph_add_output(graph, "old", inputs[1]);
    const char *text = bench_print(graph);
    const Graph *back = bench_parse(text);
    ck_assert_int_eq(back->updates.count, 0);
    ck_assert_ptr_eq(back->outputs.items[1].value, back->inputs.items[1]);
    ck_assert_str_eq(bench_print(back), text);
}

BENCH_TEST(respelled_symbols_are_valid_and_distinct)
{
    static const char *const names[] = {"batch size", "batch-size", "batch_size",   "2",
                                        "",           "in",         "\xE6\x89\xB9", "a+b"};
    Map seen = {0};
    for (int i = 0; i < COUNT(names); i++) {
        const char *name = respell_symbol(bench.arena, names[i]);
        ck_assert(is_symbol_name(name) && !map_get_string(&seen, name));
        map_put_string(bench.arena, &seen, name, name);
    }
    ck_assert_ptr_nonnull(map_get_string(&seen, "batch_size"));
}

/* Stored files and users' options hold these names, which are the ones that version 0.1.0 gives. */
BENCH_TEST(respelled_symbols_never_change)
{
    ck_assert_str_eq(respell_symbol(bench.arena, "in"), "in_fcbb337");
    ck_assert_str_eq(respell_symbol(bench.arena, "seq len."), "seq_len_9386575");
    ck_assert_str_eq(respell_symbol(bench.arena, "sequence length."), "sequence_length_51c6e20");
    ck_assert_str_eq(respell_symbol(bench.arena, "\xE6\x89\xB9"), "dim_de42403");
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, wide_encodings_are_read, 0, 4);
    tcase_add_test(tests, every_cut_is_an_error_with_a_place);
    tcase_add_test(tests, nesting_is_limited_and_length_is_not);
    tcase_add_test(tests, arithmetic_is_pythons);
    tcase_add_loop_test(tests, elements_read_back_to_the_same_bits, 0, DTYPE_COUNT);
    tcase_add_loop_test(tests, large_constants_go_beside_the_text, 0, 3);
    tcase_add_test(tests, foreign_weights_are_not_replaced);
    tcase_add_test(tests, an_op_in_place_does_not_capture_later_readers);
    tcase_add_test(tests, respelled_symbols_are_valid_and_distinct);
    tcase_add_test(tests, respelled_symbols_never_change);
}
