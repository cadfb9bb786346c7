/* Control flow up to the limits of docs/limits.md loads, and past them it is refused. The context has little
 * memory, which shows without a clock that the work stays in proportion, and that a refusal comes early. */
#include "base/limits.h"
#include "support/host.h"
#include "support/onnx_wire.h"

#include <stdio.h>
#include <stdlib.h>

static dimc_context *context;
static FILE *model;
static char *text;
static size_t text_size;

static dimc_context *context_of_megabytes(size_t count)
{
    return dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), {.limit = count << 20}});
}

static void set_up(void)
{
    context = context_of_megabytes(40);
    model = open_memstream(&text, &text_size);
}

static void tear_down(void)
{
    fclose(model);
    free(text);
    dimc_context_free(context);
}

/* Loads what was written to `model`. */
static dimc_graph *load(const char *entry)
{
    fflush(model);
    dimc_load_options options = {.size = sizeof options, .entry = entry};
    return dimc_graph_new_from_memory(context, text, text_size, &options);
}

static dimc_graph *load_level(int level)
{
    char entry[16];
    snprintf(entry, sizeof entry, "f%d", level);
    return load(entry);
}

/* In each, @inner stands for the function one level below. */
static const char *const uses[] = {
    "%y = call(%t, %x, %c) {body = @inner}",
    "%y = if(%c, %t, %x, %c) {then = @inner, else = @f0}",
    "%y = loop(%x, %c) {body = @inner, trips = min(K, 1), carried = 1}",
};
static const char *const double_uses[] = {
    "%z = call(%t, %x, %c) {body = @inner} %y = call(%t, %z, %c) {body = @inner}",
    "%y = if(%c, %t, %x, %c) {then = @inner, else = @inner}",
};

static void write_levels(const char *use, int count)
{
    for (int level = 0; level <= count; level++) {
        fprintf(model, "func @f%d(%%t: bool[i, 0], %%x: f32[K], %%c: bool[]) {", level);
        const char *rest = level ? use : "%y = neg(%x)";
        for (const char *inner; (inner = strstr(rest, "@inner")); rest = inner + strlen("@inner"))
            fprintf(model, "%.*s@f%d", (int)(inner - rest), rest, level - 1);
        fprintf(model, "%s return %%y }\n", rest);
    }
}

START_TEST(functions_nest_up_to_the_limit)
{
    write_levels(uses[_i], MAX_FUNCTION_DEPTH + 1);
    dimc_execution *execution =
        dimc_execution_new(dimc_program_new(load_level(MAX_FUNCTION_DEPTH), NULL), NULL);
    ck_ok(context);
    DLTensor inputs[] = {host_tensor(NULL, DIMC_BOOL, SHAPE(0, 0)),
                         host_tensor((float[]){1, -2}, DIMC_F32, SHAPE(2)),
                         host_tensor(&(bool){true}, DIMC_BOOL, 0, NULL)};
    ck_assert_int_eq(dimc_execution_run(execution, inputs, LENGTH(inputs)), DIMC_OK);
    ck_floats(dimc_execution_output(execution, 0)->data, (float[]){-1, 2}, 2);
    dimc_execution_free(execution);
    ck_assert_ptr_null(load_level(MAX_FUNCTION_DEPTH + 1));
    ck_failed(context, DIMC_INVALID, "nest deeper than the limit of 32");
}

START_TEST(uses_that_multiply_are_refused)
{
    dimc_context_free(context);
    context = context_of_megabytes(128); /* to type a call, dimc inlines it on trial */
    write_levels(double_uses[_i], 30);
    ck_assert_ptr_nonnull(dimc_program_new(load_level(8), NULL));
    ck_assert_ptr_null(load_level(30));
    ck_failed(context, DIMC_INVALID, "counted once for each use, pass the limit");
}

/* Writes `format` for 0 to count - 1, which it may use twice. */
static void write_each(int count, const char *format)
{
    for (int i = 0; i < count; i++)
        fprintf(model, format, i, i);
}

/* The carried values change places, so none of their sizes is steady. Those of the fixed operands are. */
START_TEST(a_loop_carries_many_values)
{
    enum { COUNT = 1000 };
    fputs("func @step(%t: bool[i, 0], ", model);
    write_each(COUNT, "%%x%d: f32[K%d], ");
    write_each(COUNT, "%%w%d: f32[L%d], ");
    fputs(") { %y = tanh(%x0) return ", model);
    for (int i = 1; i < COUNT; i++)
        fprintf(model, "%%x%d, ", i);
    fputs("%y }\nfunc @main(%x: f32[N], %m: f32[M]) { %y = loop(%m, ", model);
    write_each(2 * COUNT - 1, "%%x, ");
    fprintf(model, ") {body = @step, trips = N, carried = %d} return %%y }", COUNT);
    ck_assert_ptr_nonnull(dimc_program_new(load(NULL), NULL));
    ck_ok(context);
}

/* With memory that grows with the square of the count, these would pass the context's limit. */
START_TEST(many_loops_are_reported_in_little_memory)
{
    enum { COUNT = 2000 };
    dimc_context_free(context);
    context = context_of_megabytes(150);
    fputs("func @step(%t: bool[i, 0], %c: bool[], %x: f32[K]) { %y = sin(%x) return %c, %y }\n"
          "func @main(%x: f32[N], %c: bool[]) {",
          model);
    write_each(COUNT,
               "_, %%y%d = loop(%%c, %%x) {body = @step, carried = 2, trips = 3, conditional = true}\n");
    fputs("return ", model);
    write_each(COUNT, "%%y%d, ");
    fputs("}", model);
    ck_contains(dimc_print_shapes(load(NULL), DIMC_FORMAT_JSON, NULL), "\"y1999\"");
    ck_ok(context);
}

START_TEST(many_carried_values_are_reported_in_little_memory)
{
    enum { COUNT = 2000 };
    fputs("func @step(%t: bool[i, 0], ", model);
    write_each(COUNT, "%%x%d: f32[K], ");
    fputs(") { return ", model);
    write_each(COUNT, "%%x%d, ");
    fputs("}\nfunc @main(", model);
    write_each(COUNT, "%%in%d: f32[N], ");
    fputs(") { ", model);
    write_each(COUNT, "%%y%d, ");
    fputs("= loop(", model);
    write_each(COUNT, "%%in%d, ");
    fprintf(model, ") {body = @step, trips = 3, carried = %d} return %%y%d }", COUNT, COUNT - 1);
    ck_contains(dimc_print_shapes(load(NULL), DIMC_FORMAT_TEXT, "y1999"), "in1999");
    ck_ok(context);
}

/* Each trip hands the first carried value on to the next, so their sizes come loose one round after another.
 */
static dimc_graph *load_delay_line(int length)
{
    Wire body = WIRES(wire_input("i", WIRE_INT64, ""), wire_input("on", WIRE_BOOL, ""), wire_output("on"));
    Wire node = WIRES(wire_text(1, "trips"), wire_text(1, ""));
    for (int i = 0; i < length; i++) {
        char own[16], earlier[16];
        snprintf(own, sizeof own, "x%d", i);
        snprintf(earlier, sizeof earlier, "x%d", i ? i - 1 : 0);
        body = WIRES(body, wire_input(own, WIRE_FLOAT, "?"), wire_output(earlier));
        snprintf(own, sizeof own, "y%d", i);
        node = WIRES(node, wire_text(1, i ? "x" : "first"), wire_text(2, own));
    }
    Wire file =
        wire_model(18, WIRES(wire_input("x", WIRE_FLOAT, "N"), wire_input("first", WIRE_FLOAT, "M"),
                             wire_input("trips", WIRE_INT64, ""),
                             wire_node("", "Loop", "", WIRES(node, wire_graph_attribute("body", body))),
                             wire_output("y1")));
    return dimc_graph_new_from_memory(context, file.bytes, file.size, NULL);
}

START_TEST(carried_sizes_settle_in_few_rounds)
{
    dimc_execution *execution = dimc_execution_new(dimc_program_new(load_delay_line(600), NULL), NULL);
    ck_ok(context);
    for (int64_t trips = 0; trips < 2; trips++) {
        DLTensor inputs[] = {host_tensor((float[]){1, 2}, DIMC_F32, SHAPE(2)),
                             host_tensor((float[]){3}, DIMC_F32, SHAPE(1)),
                             host_tensor(&trips, DIMC_I64, 0, NULL)};
        ck_assert_int_eq(dimc_execution_run(execution, inputs, LENGTH(inputs)), DIMC_OK);
        ck_assert_int_eq(dimc_execution_output(execution, 0)->shape[0], trips ? 1 : 2);
        ck_floats(dimc_execution_output(execution, 0)->data, &(float){trips ? 3 : 1}, 1);
    }
    dimc_execution_free(execution);
}

/* No memory goes with the size of a block. */
START_TEST(a_block_may_be_longer_than_its_axis)
{
    fputs("func @main(%x: f32[1, 2]) { %l = const() {value = [3, -8]} : i4[2, 1] %s = const() {value = 0.5} "
          ": f32[1, 1]\n"
          "%w = dequantize(%l, %s) {axis = 0, block = 1000000000000} %y = matmul(%x, %w) return %y }",
          model);
    dimc_execution_options options = {sizeof options, {.limit = 1 << 20}, .threads = 1};
    dimc_execution *execution = dimc_execution_new(dimc_program_new(load(NULL), NULL), &options);
    ck_ok(context);
    DLTensor x = host_tensor((float[]){2, 1}, DIMC_F32, SHAPE(1, 2));
    ck_assert_msg(dimc_execution_run(execution, &x, 1) == DIMC_OK, "%s", dimc_execution_error(execution));
    ck_floats(dimc_execution_output(execution, 0)->data, (float[]){-1}, 1);
    dimc_execution_free(execution);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, functions_nest_up_to_the_limit, 0, LENGTH(uses));
    tcase_add_loop_test(tests, uses_that_multiply_are_refused, 0, LENGTH(double_uses));
    tcase_add_test(tests, a_loop_carries_many_values);
    tcase_add_test(tests, many_loops_are_reported_in_little_memory);
    tcase_add_test(tests, many_carried_values_are_reported_in_little_memory);
    tcase_add_test(tests, carried_sizes_settle_in_few_rounds);
    tcase_add_test(tests, a_block_may_be_longer_than_its_axis);
}
