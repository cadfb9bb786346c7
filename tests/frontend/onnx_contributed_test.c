/* Ops of the domain com.microsoft, on numbers that can be checked by hand. The input x is 1, 2, ..., 6. */
#include "support/onnx_host.h"
#include "support/onnx_wire.h"

enum { WIRE_UINT8 = 2, NODE_DOMAIN = 7 };

static Wire contributed(const char *outputs, const char *op, const char *inputs, Wire attributes)
{
    return wire_node(outputs, op, inputs, WIRES(attributes, wire_text(NODE_DOMAIN, "com.microsoft")));
}

static dimc_graph *load(Wire body, const char *output)
{
    Wire model = WIRES(wire_model(21, WIRES(wire_input("x", WIRE_FLOAT, "6"), body, wire_output(output))),
                       wire_opset("com.microsoft", 1));
    return dimc_graph_new_from_memory(onnx_context, model.bytes, model.size, NULL);
}

/* The levels less 8 are 2, 1, 3, -1 in the first block, and 0, 4 in the second, which is padded. */
START_TEST(four_bit_weights_start_in_the_low_half_of_a_byte)
{
    Wire attributes =
        WIRES(wire_int_attribute("K", 6), wire_int_attribute("N", 1), wire_int_attribute("block_size", 4));
    dimc_graph *graph =
        load(WIRES(wire_weight("w", WIRE_UINT8, "1,2,2", WIRE_RAW(uint8_t, 0x9A, 0x7B, 0xC8, 0xFF)),
                   wire_weight("scales", WIRE_FLOAT, "2", WIRE_RAW(float, 1, 0.5F)),
                   contributed("y", "MatMulNBits", "x,w,scales", attributes)),
             "y");
    CHECK_RESULT(graph, 2 + 2 + 9 - 4 + (0 + 24) * 0.5F);
    ck_contains(dimc_print_graph(graph, false), "u4[1, 8]");
}

/* q = (1, 2), k = (3, 4) and v = (5, 6) are the second token of a cache of three. The first has the same key,
 * so the two values get equal weights. */
START_TEST(a_new_token_goes_to_its_place_in_the_cache)
{
    Wire body =
        WIRES(wire_integers("shape", "3", "1,1,6"), wire_integers("last", "1", "1"),
              wire_integers("total", "", "2"),
              wire_weight("keys", WIRE_FLOAT, "1,1,3,2", WIRE_RAW(float, 3, 4, 9, 9, 9, 9)),
              wire_weight("values", WIRE_FLOAT, "1,1,3,2", WIRE_RAW(float, 1, 2, 9, 9, 9, 9)),
              wire_node("qkv", "Reshape", "x,shape", NO_WIRE),
              contributed("y,all_keys,all_values", "GroupQueryAttention", "qkv,,,keys,values,last,total",
                          WIRES(wire_int_attribute("num_heads", 1), wire_int_attribute("kv_num_heads", 1))));
    CHECK_RESULT(load(body, "y"), 3, 4);
    CHECK_RESULT(load(body, "all_values"), 1, 2, 5, 6, 0, 0);
}

/* ((x - 1) * 4)^2 + 1, up to 255. */
START_TEST(a_quantised_product_saturates)
{
    Wire body = WIRES(wire_weight("four", WIRE_FLOAT, "", WIRE_RAW(float, 4)),
                      wire_weight("unit", WIRE_FLOAT, "", WIRE_RAW(float, 1)),
                      wire_weight("one", WIRE_UINT8, "", WIRE_RAW(uint8_t, 1)),
                      wire_node("a", "Cast", "x", wire_int_attribute("to", WIRE_UINT8)),
                      contributed("q", "QLinearMul", "a,four,one,a,four,one,unit,one", NO_WIRE),
                      wire_node("y", "Cast", "q", wire_int_attribute("to", WIRE_FLOAT)));
    CHECK_RESULT(load(body, "y"), 1, 17, 65, 145, 255, 255);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, onnx_set_up, onnx_tear_down);
    tcase_add_test(tests, four_bit_weights_start_in_the_low_half_of_a_byte);
    tcase_add_test(tests, a_new_token_goes_to_its_place_in_the_cache);
    tcase_add_test(tests, a_quantised_product_saturates);
}
