/* Reading ONNX, as a host sees it. tests/peers compares the ops with ONNX Runtime. */
#include "frontend/onnx/import.h"
#include "support/onnx_host.h"
#include "support/onnx_wire.h"

#include <stdio.h>
#include <stdlib.h>

static const dimc_load_options shapes_only = {.size = sizeof shapes_only, .shapes_only = true};

static dimc_graph *load_with(Wire model, const dimc_load_options *options)
{
    return dimc_graph_new_from_file(onnx_context, onnx_write_file("model.onnx", model), options);
}

static dimc_graph *load(Wire graph)
{
    return load_with(wire_model(18, WIRES(graph, wire_output("y"))), NULL);
}

static Wire vector_input(void)
{
    return wire_input("x", WIRE_FLOAT, "N");
}

START_TEST(shape_arithmetic_becomes_dims)
{
    dimc_graph *graph = load(WIRES(wire_input("x", WIRE_FLOAT, "B,S,12"), wire_integers("rest", "2", "-1,4"),
                                   wire_node("lead", "Shape", "x", wire_int_attribute("end", 1)),
                                   wire_node("target", "Concat", "lead,rest", wire_int_attribute("axis", 0)),
                                   wire_node("y", "Reshape", "x,target", NO_WIRE)));
    check_output_dims(graph, "B, 3*S, 4");
    ck_contains(dimc_print_shapes(graph, DIMC_FORMAT_JSON, NULL), "\"target\"");
}

START_TEST(a_new_size_that_may_be_zero_is_an_assumption)
{
    dimc_graph *graph = load(
        WIRES(wire_input("x", WIRE_FLOAT, "2,N"), wire_node("t", "Transpose", "x", NO_WIRE),
              wire_node("target", "Shape", "t", NO_WIRE), wire_node("y", "Reshape", "x,target", NO_WIRE)));
    check_output_dims(graph, "N, 2");
    ck_contains(dimc_print_graph(graph, true), "assume(N >= 1)");
}

START_TEST(input_dims_are_names_expressions_or_fresh)
{
    dimc_graph *graph = load(WIRES(wire_input("y", WIRE_FLOAT, "past + seq,2*half + 1,a*b,-1,d0,a*b"),
                                   wire_input("z", WIRE_FLOAT, "past,seq")));
    check_dims(graph, dimc_graph_input(graph, 0), "past + seq, 2*half + 1, d1, d2, d0, d1");
}

START_TEST(a_decoder_of_optimum_takes_a_prompt)
{
    Wire inputs =
        WIRES(wire_input("y", WIRE_INT64, "past_sequence_length + 1,encoder_sequence_length"),
              wire_input("past_key_values.0", WIRE_FLOAT, "past_sequence_length,encoder_sequence_length"));
    check_output_dims(load(inputs), "past_sequence_length + sequence_length, encoder_sequence_length");
    dimc_graph *merged = load(WIRES(inputs, wire_input("use_cache_branch", WIRE_BOOL, "1")));
    check_output_dims(merged, "d0, encoder_sequence_length");
    check_dims(merged, dimc_graph_input(merged, 1), "past_sequence_length, past_encoder_sequence_length");
    merged = load(WIRES(wire_input("y", WIRE_INT64, "sequence_length"),
                        wire_input("attention_mask", WIRE_INT64, "sequence_length"),
                        wire_input("use_cache_branch", WIRE_BOOL, "1")));
    check_dims(merged, dimc_graph_input(merged, 1), "attention_mask_sequence_length");
}

START_TEST(an_input_with_an_initializer_is_a_weight)
{
    Wire model = wire_model(
        18, WIRES(wire_input("y", WIRE_INT64, "2"), wire_integers("y", "2", "1,2"), wire_output("y")));
    ck_assert_ptr_null(dimc_graph_input(load_with(model, NULL), 0));
    ck_ok(onnx_context);
    dimc_load_options options = {
        .size = sizeof options, .input_types = &(dimc_input_type){"y", "i64[K]"}, .input_type_count = 1};
    check_output_dims(load_with(model, &options), "K");
}

START_TEST(a_value_replaces_an_input_or_its_initializer)
{
    Wire model = wire_model(18, WIRES(wire_input("x", WIRE_FLOAT, "n,k"), wire_input("w", WIRE_FLOAT, "k"),
                                      wire_input("to", WIRE_INT64, "2"), wire_integers("to", "2", "1,-1"),
                                      wire_node("p", "Mul", "x,w", NO_WIRE),
                                      wire_node("y", "Reshape", "p,to", NO_WIRE), wire_output("y")));
    double weights[] = {1, 2, 1e300};
    DLTensor tensor = {weights, {kDLCPU, 0}, 1, {kDLFloat, 64, 1}, (int64_t[]){2}, NULL, 0};
    dimc_input_value values[] = {{"w", NULL, &tensor}, {"to", "[-1, 1]", NULL}};
    dimc_load_options options = {.size = sizeof options, .values = values, .value_count = 2};
    dimc_graph *graph = load_with(model, &options);
    check_output_dims(graph, "2*n, 1");
    check_dims(graph, dimc_graph_input(graph, 0), "n, 2");
    ck_assert_ptr_null(dimc_graph_input(graph, 1));
    tensor.shape[0] = 3;
    load_with(model, &options);
    ck_failed(onnx_context, DIMC_INVALID, "f64 elements that do not fit its f32");
}

START_TEST(an_assumption_waits_for_its_data_dependent_symbol)
{
    Wire model =
        wire_model(18, WIRES(wire_input("x", WIRE_FLOAT, "n"), wire_node("at", "NonZero", "x", NO_WIRE),
                             wire_integers("starts", "2", "0,0"), wire_integers("ends", "2", "1,9"),
                             wire_node("y", "Slice", "at,starts,ends", NO_WIRE), wire_output("y")));
    const char *assumption = "d0 <= 9";
    dimc_load_options options = {.size = sizeof options, .assumptions = &assumption, .assumption_count = 1};
    check_output_dims(load_with(model, NULL), "1, min(d0, 9)");
    check_output_dims(load_with(model, &options), "1, d0");
    assumption = "d1 <= 9";
    load_with(model, &options);
    ck_failed(onnx_context, DIMC_INVALID, "unknown symbol 'd1'");
}

START_TEST(nodes_may_come_in_any_order)
{
    CHECK_RESULT(load(WIRES(vector_input(), wire_node("y", "Mul", "a,x", NO_WIRE),
                            wire_node("a", "Neg", "x", NO_WIRE))),
                 -1, -4, -9, -16, -25, -36);
    load(WIRES(wire_node("y", "Neg", "a", NO_WIRE), wire_node("a", "Neg", "y", NO_WIRE)));
    ck_failed(onnx_context, DIMC_INVALID, "nothing defines it");
}

START_TEST(a_backward_slice_clamps_its_start_to_the_first_element)
{
    CHECK_RESULT(
        load(WIRES(vector_input(), wire_integers("far", "1", "-99"), wire_integers("back", "1", "-1"),
                   wire_node("y", "Slice", "x,far,far,,back", NO_WIRE))),
        1);
}

static Wire with_function(Wire body)
{
    Wire function =
        WIRES(wire_text(1, "f"), wire_text(4, "a"), wire_text(5, "b"), body, wire_text(10, "own"));
    Wire graph = WIRES(vector_input(), wire_node("h", "f", "x", wire_text(7, "own")),
                       wire_node("y", "f", "h", wire_text(7, "own")), wire_output("y"));
    return WIRES(wire_model(18, graph), wire_field(25, function));
}

/* In a function, nodes are field 7. */
static Wire function_node(const char *op, const char *second_input, const char *domain)
{
    Wire inputs = WIRES(wire_text(1, "a"), second_input ? wire_text(1, second_input) : NO_WIRE);
    return wire_field(7, WIRES(inputs, wire_text(2, "b"), wire_text(4, op), wire_text(7, domain)));
}

START_TEST(functions_are_inlined_and_cannot_recurse)
{
    CHECK_RESULT(load_with(with_function(function_node("Add", "a", "")), NULL), 4, 8, 12, 16, 20, 24);
    load_with(with_function(function_node("f", NULL, "own")), NULL);
    ck_failed(onnx_context, DIMC_INVALID, "nest deeper than the limit");
}

/* Each function calls the next twice. The last would be an error, were it ever built. */
START_TEST(functions_that_would_expand_past_the_limit_are_not_begun)
{
    Wire model = wire_model(
        18, WIRES(vector_input(), wire_node("y", "a", "x", wire_text(7, "own")), wire_output("y")));
    for (char name[] = "a"; *name <= 'z'; ++*name) {
        Wire call = WIRES(wire_text(4, (char[]){(char)(*name + 1), 0}), wire_text(7, "own"));
        Wire body = *name == 'z' ? function_node("Add", "undefined", "")
                                 : WIRES(wire_field(7, WIRES(wire_text(1, "a"), wire_text(2, "h"), call)),
                                         wire_field(7, WIRES(wire_text(1, "h"), wire_text(2, "b"), call)));
        model = WIRES(model, wire_field(25, WIRES(wire_text(1, name), wire_text(4, "a"), wire_text(5, "b"),
                                                  body, wire_text(10, "own"))));
    }
    load_with(model, NULL);
    ck_failed(onnx_context, DIMC_INVALID, "expand past the limit");
}
END_TEST

START_TEST(all_that_is_unsupported_is_in_one_message)
{
    Wire model =
        wire_model(18, WIRES(vector_input(), wire_weight("unused", WIRE_STRING, "", NO_WIRE),
                             wire_node("a", "Odd", "x", NO_WIRE), wire_node("b", "Odd", "a", NO_WIRE),
                             wire_node("c", "Neg", "b", NO_WIRE),
                             wire_node("d", "Rare", "c", wire_text(7, "some.vendor")),
                             wire_node("y", "Abs", "x", NO_WIRE), wire_output("y"), wire_output("d")));
    load_with(model, NULL);
    ck_contains(dimc_context_error(onnx_context), "Odd (2");
    ck_assert_ptr_null(strstr(dimc_context_error(onnx_context), "string"));
    ck_failed(onnx_context, DIMC_UNSUPPORTED, "some.vendor.Rare");
    check_output_dims(load_with(model, &shapes_only), "N");
}

/* A reshape to pairs comes after `unsupported`, and must be all that constrains N. */
static void check_only_evenness_is_required(Wire unsupported)
{
    Wire graph =
        WIRES(vector_input(), wire_integers("pairs", "2", "-1,2"), wire_integers("triples", "2", "-1,3"),
              unsupported, wire_node("z", "Reshape", "x,pairs", NO_WIRE), wire_output("z"));
    dimc_graph *loaded = load_with(wire_model(18, graph), &shapes_only);
    check_output_dims(loaded, "N // 2, 2");
    dimc_constraint constraint;
    ck_assert(dimc_graph_constraint(loaded, 0, &constraint));
    ck_assert_str_eq(dimc_pred_text(loaded, constraint.pred), "N % 2 == 0");
    ck_assert(!dimc_graph_constraint(loaded, 1, &constraint));
}

START_TEST(an_unsupported_node_leaves_no_constraint)
{
    check_only_evenness_is_required(wire_node("y", "Reshape", "x,triples", wire_int_attribute("rare", 1)));
    Wire body = WIRES(wire_input("i", WIRE_INT64, ""), wire_input("go", WIRE_BOOL, ""),
                      wire_node("r", "Reshape", "x,triples", NO_WIRE), wire_node("o", "Odd", "r", NO_WIRE),
                      wire_output("go"), wire_output("o"));
    check_only_evenness_is_required(WIRES(
        wire_integers("once", "", "1"), wire_node("y", "Loop", "once", wire_graph_attribute("body", body))));
}

/* Had the first node left N == 3 behind, the error would be that the second contradicts it. */
START_TEST(an_unsupported_node_does_not_make_a_later_one_invalid)
{
    load(WIRES(vector_input(), wire_integers("three", "1", "3"), wire_integers("four", "1", "4"),
               wire_node("a", "Reshape", "x,three", wire_int_attribute("rare", 1)),
               wire_node("y", "Reshape", "x,four", NO_WIRE)));
    ck_failed(onnx_context, DIMC_UNSUPPORTED, "Reshape with the attribute 'rare'");
}

START_TEST(nothing_of_a_node_is_ignored)
{
    load(WIRES(vector_input(), wire_node("y", "Softmax", "x", wire_int_attribute("dim", 0))));
    ck_failed(onnx_context, DIMC_UNSUPPORTED, "Softmax with the attribute 'dim'");
    load(WIRES(vector_input(), wire_node("y", "Softmax", "x,x", NO_WIRE)));
    ck_failed(onnx_context, DIMC_UNSUPPORTED, "Softmax with an input number 2");
    load(WIRES(vector_input(), wire_node("y,more", "Softmax", "x", NO_WIRE)));
    ck_failed(onnx_context, DIMC_UNSUPPORTED, "Softmax with an output number 2");
    dimc_graph *training = load_with(
        wire_model(6, WIRES(vector_input(), wire_node("y", "Dropout", "x", NO_WIRE), wire_output("y"))),
        NULL);
    ck_assert_uint_eq(host_count_ops(training, "dropout"), 1);
    load(WIRES(vector_input(), wire_integers("pads", "4", "1,2,3,4"), wire_integers("axes", "2", "0,-1"),
               wire_node("y", "Pad", "x,pads,,axes", NO_WIRE)));
    ck_failed(onnx_context, DIMC_INVALID, "Pad lists an axis twice");
    load(WIRES(wire_integers("y", "", "1"), wire_integers("y", "", "2")));
    ck_failed(onnx_context, DIMC_INVALID, "defined twice");
}

static const char *const odd_inputs[] = {"", ",,,", "x", "x,x", "x,,x", "k,k,k,k,k", "x,k,x,k,x,k,x,k,x"};
static const char *const odd_outputs[] = {"y", "", ",y,,,,z"};

/* Each ends in a graph or an error, and none in a crash. */
START_TEST(every_op_withstands_missing_and_unfitting_inputs)
{
    const char *inputs = odd_inputs[_i / LENGTH(odd_outputs)],
               *outputs = odd_outputs[_i % LENGTH(odd_outputs)];
    const char *const vendor = "com.microsoft";
    Wire vendor_opset = wire_opset(vendor, 1);
    for (int op = 0; onnx_op_name(op); op++) {
        const char *dot = strrchr(onnx_op_name(op), '.');
        Wire node =
            wire_node(outputs, dot ? dot + 1 : onnx_op_name(op), inputs, wire_text(7, dot ? vendor : ""));
        Wire graph = WIRES(vector_input(), wire_integers("k", "", "2"), node, wire_output("y"));
        dimc_context *own = dimc_context_new(NULL);
        const char *path = onnx_write_file("model.onnx", WIRES(wire_model(23, graph), vendor_opset));
        ck_assert(dimc_graph_new_from_file(own, path, NULL) || strstr(dimc_context_error(own), "error"));
        dimc_context_free(own);
    }
}

START_TEST(long_lists_and_repeated_splits_meet_a_limit)
{
    Wire attributes = NO_WIRE, splits = NO_WIRE;
    for (int i = 0; i <= MAX_ONNX_LIST; i++) {
        attributes = WIRES(attributes, wire_int_attribute("__note", i));
        splits = WIRES(splits, wire_node(",", "ConcatFromSequence", "parts", wire_int_attribute("axis", 0)));
    }
    load(WIRES(vector_input(), wire_node("y", "Softmax", "x", attributes)));
    ck_failed(onnx_context, DIMC_INVALID, "257 attributes pass the limit");
    load(WIRES(wire_input("x", WIRE_FLOAT, "4096"), wire_node("parts", "SplitToSequence", "x", NO_WIRE),
               splits));
    ck_failed(onnx_context, DIMC_INVALID, "expand past the limit");
}

START_TEST(old_slopes_are_one_a_channel)
{
    const float slopes[] = {2, 3};
    Wire graph = WIRES(
        vector_input(), wire_integers("shape", "4", "1,2,3,1"),
        wire_weight("slope", WIRE_FLOAT, "2", wire_field(9, (Wire){(const uint8_t *)slopes, sizeof slopes})),
        wire_node("a", "Reshape", "x,shape", NO_WIRE), wire_node("b", "Neg", "a", NO_WIRE),
        wire_node("y", "PRelu", "b,slope", NO_WIRE), wire_output("y"));
    CHECK_RESULT(load_with(wire_model(6, graph), NULL), -2, -4, -6, -12, -15, -18);
}

static Wire with_external_weight(const char *location, const char *offset)
{
    Wire data =
        WIRES(wire_field(13, WIRES(wire_text(1, "location"), wire_text(2, location))),
              wire_field(13, WIRES(wire_text(1, "offset"), wire_text(2, offset))), wire_number(14, 1));
    return wire_model(18, WIRES(vector_input(), wire_weight("w", WIRE_FLOAT, "1", data),
                                wire_node("y", "Mul", "x,w", NO_WIRE), wire_output("y")));
}

START_TEST(external_data_lies_beside_the_model)
{
    load_with(with_external_weight("weights", "4"), NULL);
    ck_failed(onnx_context, DIMC_INVALID, "'weights', which is missing");
    check_output_dims(load_with(with_external_weight("weights", "4"), &shapes_only), "N");

    const float weights[] = {7, -2};
    onnx_write_file("weights", (Wire){(const uint8_t *)weights, sizeof weights});
    CHECK_RESULT(load_with(with_external_weight("weights", "4"), NULL), -2, -4, -6, -8, -10, -12);
    check_output_dims(load_with(with_external_weight("weights", "5"), &shapes_only), "N");
    load_with(with_external_weight("weights", "5"), NULL);
    ck_failed(onnx_context, DIMC_INVALID, "cut short");
    load_with(with_external_weight("../weights", "0"), NULL);
    ck_failed(onnx_context, DIMC_INVALID, "folder");
}

static dimc_graph *load_with_checksum(const char *checksum)
{
    const float weights[] = {7, -2};
    onnx_write_file("weights", (Wire){(const uint8_t *)weights, sizeof weights});
    Wire data =
        WIRES(wire_field(13, WIRES(wire_text(1, "location"), wire_text(2, "weights"))),
              wire_field(13, WIRES(wire_text(1, "checksum"), wire_text(2, checksum))), wire_number(14, 1));
    return load(WIRES(vector_input(), wire_weight("w", WIRE_FLOAT, "1", data),
                      wire_node("y", "Mul", "x,w", NO_WIRE), wire_output("y")));
}

/* The digests are Python's hashlib's, of the file and of the tensor. */
START_TEST(a_checksum_of_external_data_is_verified)
{
    CHECK_RESULT(load_with_checksum("d1d21d5272762be38eecd998dce32be996884b8b"), 7, 14, 21, 28, 35, 42);
    CHECK_RESULT(load_with_checksum("23054EC141591C23167EE86029F24F453FF00589"), 7, 14, 21, 28, 35, 42);
    load_with_checksum("11f6ad8ec52a2984abaafd7c3b516503785c2072");
    ck_failed(onnx_context, DIMC_INVALID, "checksum");
}
END_TEST

START_TEST(saving_spares_the_external_data_of_the_source)
{
    const dimc_graph *graph = load_with_checksum("");
    dimc_graph_save(graph, onnx_path("weights"));
    ck_failed(onnx_context, DIMC_USAGE, "holds the weights of the source");
    CHECK_RESULT(dimc_graph_new_from_file(onnx_context, onnx_path("model.onnx"), NULL), 7, 14, 21, 28, 35,
                 42);
    dimc_graph_save(graph, onnx_path("model.onnx"));
    ck_ok(onnx_context);
}
END_TEST

START_TEST(damaged_files_are_refused)
{
    load(wire_weight("y", WIRE_FLOAT, "2", wire_text(9, "seven b")));
    ck_failed(onnx_context, DIMC_INVALID, "7 bytes");
    load(wire_integers("y", "4294967296,4294967296", "1"));
    ck_failed(onnx_context, DIMC_INVALID, "limit");

    Wire nested = NO_WIRE;
    for (int i = 0; i < 100; i++)
        nested = wire_node("y", "If", "c", wire_graph_attribute("then_branch", nested));
    load(nested);
    ck_failed(onnx_context, DIMC_INVALID, "nest deeper than the limit");

    Wire whole = wire_model(18, WIRES(vector_input(), wire_node("y", "Neg", "x", NO_WIRE), wire_output("y")));
    for (size_t size = 0; size < whole.size; size++) {
        load_with((Wire){whole.bytes, size}, NULL);
        ck_failed(onnx_context, DIMC_INVALID, "error");
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The list in the manual: all ops in order, as one paragraph. A failure shows the paragraph that is due. */
START_TEST(the_manual_lists_the_supported_ops)
{
    static const char *names[1000];
    static char list[10000], manual[100000];
    int count = 0;
    while ((names[count] = onnx_op_name(count)))
        count++;
    qsort((void *)names, (size_t)count, sizeof names[0], by_name);
    size_t used = 0;
    for (int i = 0; i < count; i++) {
        ck_assert_msg(!i || strcmp(names[i - 1], names[i]) != 0, "%s is mapped twice", names[i]);
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s%s", i ? " " : "\n\n", names[i],
                                 i + 1 < count ? "," : ".\n");
    }
    FILE *file = fopen("docs/onnx.md", "rb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_gt(fread(manual, 1, sizeof manual - 1, file), 0);
    (void)fclose(file);
    ck_assert_msg(strstr(manual, list), "docs/onnx.md must list:%s", list);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, onnx_set_up, onnx_tear_down);
    tcase_add_test(tests, shape_arithmetic_becomes_dims);
    tcase_add_test(tests, a_new_size_that_may_be_zero_is_an_assumption);
    tcase_add_test(tests, input_dims_are_names_expressions_or_fresh);
    tcase_add_test(tests, a_decoder_of_optimum_takes_a_prompt);
    tcase_add_test(tests, an_input_with_an_initializer_is_a_weight);
    tcase_add_test(tests, a_value_replaces_an_input_or_its_initializer);
    tcase_add_test(tests, an_assumption_waits_for_its_data_dependent_symbol);
    tcase_add_test(tests, nodes_may_come_in_any_order);
    tcase_add_test(tests, a_backward_slice_clamps_its_start_to_the_first_element);
    tcase_add_test(tests, functions_are_inlined_and_cannot_recurse);
    tcase_add_test(tests, functions_that_would_expand_past_the_limit_are_not_begun);
    tcase_add_test(tests, all_that_is_unsupported_is_in_one_message);
    tcase_add_test(tests, external_data_lies_beside_the_model);
    tcase_add_test(tests, a_checksum_of_external_data_is_verified);
    tcase_add_test(tests, saving_spares_the_external_data_of_the_source);
    tcase_add_test(tests, damaged_files_are_refused);
    tcase_add_test(tests, an_unsupported_node_leaves_no_constraint);
    tcase_add_test(tests, an_unsupported_node_does_not_make_a_later_one_invalid);
    tcase_add_test(tests, nothing_of_a_node_is_ignored);
    tcase_add_test(tests, long_lists_and_repeated_splits_meet_a_limit);
    tcase_add_test(tests, old_slopes_are_one_a_channel);
    tcase_add_loop_test(tests, every_op_withstands_missing_and_unfitting_inputs, 0,
                        LENGTH(odd_inputs) * LENGTH(odd_outputs));
    tcase_add_test(tests, the_manual_lists_the_supported_ops);
}
