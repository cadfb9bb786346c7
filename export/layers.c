#include "export/layers.h"

#include "export/dims.h"

#include <string.h>

enum { X, W, R, BIAS, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES, MOST_INPUTS };

static bool is_op(const Node *node, const char *name)
{
    return strcmp(node->op->name, name) == 0;
}

static bool has_activation(const Node *node, const char *role, const char *usual)
{
    return strcmp(attr_string(node, role), usual) == 0;
}

/* At a length of 0, ONNX Runtime gives zeros as the last state, where dimc keeps the first. */
static bool fits_recurrent(const Node *node)
{
    bool is_lstm = is_op(node, "lstm");
    if (!is_lstm && !is_op(node, "gru") && !is_op(node, "rnn"))
        return false;
    bool has_state = node->operands[FIRST_H] || (is_lstm && node->operands[FIRST_C]);
    return has_activation(node, "activation", "tanh") && !(node->operands[LENGTHS] && has_state) &&
           (is_op(node, "rnn") || has_activation(node, "gate_activation", "sigmoid")) &&
           (!is_lstm || has_activation(node, "output_activation", "tanh")) &&
           dim_is_constant(dim_of(node->operands[R], -1));
}

bool onnx_has_layer(const Node *node, bool is_requested)
{
    if (!node->operand_count || !node->operands[0] || dtype_of(node->operands[0]) != F32)
        return false;
    return fits_recurrent(node) ||
           (is_requested && (is_op(node, "top_k") || is_op(node, "dynamic_quantize")));
}

static const char *result_name(const Writer *writer, const Node *node, int index)
{
    return writer->names[node->results[index]->id];
}

/* ONNX has an axis for the directions, of which dimc's layers have one. */
static void emit_recurrent(Writer *writer, const Node *node)
{
    const char *inputs[MOST_INPUTS], *outputs[3], *first_axis = emit_ints(writer, INTS(0));
    for (int i = 0; i < node->operand_count; i++) {
        inputs[i] = operand_name(writer, node, i);
        if (node->operands[i] && i == LENGTHS)
            inputs[i] = emit_cast(writer, inputs[i], dtype_of(node->operands[i]), I32);
        else if (node->operands[i] && i != X)
            inputs[i] = emit(writer, "Unsqueeze", NAMES(inputs[i], first_axis), NO_ATTRS);
    }
    bool is_lstm = is_op(node, "lstm"), is_gru = is_op(node, "gru");
    const char *op = is_lstm ? "LSTM" : is_gru ? "GRU" : "RNN";
    int64_t hidden = 0;
    dim_as_int(dim_of(node->operands[R], -1), &hidden);
    double clip = attr_float(node, "clip");
    emit(writer, op, (OnnxNames){inputs, node->operand_count},
         ATTRS(A_INT("hidden_size", hidden),
               A_STRING("direction", attr_bool(node, "reverse") ? "reverse" : "forward"),
               A_FLOAT(clip > 0 ? "clip" : NULL, clip),
               A_INT(is_lstm ? "input_forget" : NULL, is_lstm && attr_bool(node, "coupled")),
               A_INT(is_gru ? "linear_before_reset" : NULL, is_gru && attr_bool(node, "reset_after"))));
    for (int i = 0; i < node->result_count; i++)
        outputs[i] = claim_name(writer, op);
    set_last_outputs(writer, (OnnxNames){outputs, node->result_count});
    for (int i = 0; i < node->result_count; i++) {
        emit(writer, "Squeeze", NAMES(outputs[i], i ? first_axis : emit_ints(writer, INTS(1))), NO_ATTRS);
        rename_last_output(writer, result_name(writer, node, i));
    }
}

void emit_layer(Writer *writer, const Node *node)
{
    const char *x = operand_name(writer, node, 0);
    if (is_op(node, "top_k")) {
        emit(writer, "TopK", NAMES(x, emit_dims(writer, DIMS(attr_dim(node, "k")))),
             ATTRS(*node_attr(node, "axis"), *node_attr(node, "largest")));
        set_last_outputs(writer, NAMES(result_name(writer, node, 0), result_name(writer, node, 1)));
    } else if (is_op(node, "dynamic_quantize")) {
        emit(writer, "DynamicQuantizeLinear", NAMES(x), NO_ATTRS);
        set_last_outputs(writer, NAMES(result_name(writer, node, 0), result_name(writer, node, 1),
                                       result_name(writer, node, 2)));
    } else {
        emit_recurrent(writer, node);
    }
}
