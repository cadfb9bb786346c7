/* ONNX's RNN, GRU and LSTM, as one layer of dimc for each direction. */
#include "frontend/onnx/mapping.h"

#include <string.h>

enum { RNN = 1, GRU, LSTM }; /* also the number of activations a direction */
enum { R = 2, LENGTHS = 4, FIRST_H, FIRST_C, MAX_INPUTS = 8, MAX_OUTPUTS = 3 };

static Attr activation(const OnnxNode *node, const char *name, int direction, int position)
{
    static const char *const known[][2] = {{"Sigmoid", "sigmoid"},
                                           {"Tanh", "tanh"},
                                           {"Relu", "relu"},
                                           {"Softsign", "softsign"},
                                           {"Softplus", "softplus"}};
    int count, each = node->op->variant, at = direction * each + position;
    const char *const *written = onnx_strings(node, "activations", &count);
    if (position < 0 || position >= each || count == 0)
        return (Attr){.name = NULL};
    if (at >= count)
        fail(node->env, "'activations' needs %d entries for each direction", each);
    for (int i = 0; i < COUNT(known); i++)
        if (strcmp(written[at], known[i][0]) == 0 || strcmp(written[at], known[i][1]) == 0)
            return (Attr)A_STRING(name, known[i][1]);
    fail_unsupported(node->env, "with the activation %s", written[at]);
}

/* With `layout` the batch comes first in x and in the states. */
static Values run_direction(const OnnxNode *node, int direction, int directions, bool reverse)
{
    bool batch_first = onnx_int(node, "layout", 0);
    int kind = node->op->variant, count = MAX(MIN(node->input_count, MAX_INPUTS), 1), gated = kind != RNN;
    Value operands[MAX_INPUTS] = {onnx_input(node, 0)};
    require_rank(operands[0], 3, 3, "x");
    operands[0] = MoveAxis(operands[0], batch_first, 0);
    for (int i = 1; i < count; i++) {
        operands[i] = onnx_optional(node, i);
        if (!operands[i] || i == LENGTHS)
            continue;
        int axis = batch_first && (i == FIRST_H || i == FIRST_C);
        require_equal(node->graph, dim_of(operands[i], axis), dim_const(node->graph, directions),
                      "an input needs one entry for each direction");
        operands[i] = Gather(operands[i], Number(node->graph, I64, direction), axis);
    }
    return build(node->graph, node->op->core, (Values){operands, count},
                 ATTRS(A_BOOL("reverse", reverse), A_FLOAT("clip", onnx_float(node, "clip", 0)),
                       activation(node, "gate_activation", direction, gated - 1),
                       activation(node, "activation", direction, gated),
                       activation(node, "output_activation", direction, 2),
                       A_BOOL(kind == GRU ? "reset_after" : NULL, onnx_int(node, "linear_before_reset", 0)),
                       A_BOOL(kind == LSTM ? "coupled" : NULL, onnx_int(node, "input_forget", 0))));
}

static void map_recurrent(OnnxNode *node)
{
    enum { FORWARD, REVERSE, BOTH };
    int way = onnx_choice(node, "direction", CHOICES("forward", "reverse", "bidirectional"));
    int directions = way == BOTH ? 2 : 1, count = 0;
    if (onnx_has(node, "hidden_size"))
        require_equal(node->graph, dim_of(onnx_input(node, R), -1),
                      dim_const(node->graph, onnx_int(node, "hidden_size", 0)),
                      "R must have the columns that hidden_size says");
    Value parts[MAX_OUTPUTS][2];
    for (int direction = 0; direction < directions; direction++) {
        Values results = run_direction(node, direction, directions, way == REVERSE || direction == 1);
        count = results.count;
        for (int i = 0; i < count; i++)
            parts[i][direction] = InsertAxis(results.items[i], i == 0);
    }
    for (int i = 0; i < count; i++) {
        int axis = i == 0; /* of the directions; the batch follows it */
        Value joined = Concat((Values){parts[i], directions}, axis);
        onnx_set_output(node, i, onnx_int(node, "layout", 0) ? MoveAxis(joined, axis + 1, 0) : joined);
    }
}

const OnnxOp onnx_recurrent_ops[] = {
    {"RNN", .map_many = map_recurrent, .core = "rnn", .variant = RNN,
     .ignored = CHOICES("activation_alpha", "activation_beta", "output_sequence")},
    {"GRU", .map_many = map_recurrent, .core = "gru", .variant = GRU,
     .ignored = CHOICES("activation_alpha", "activation_beta", "output_sequence")},
    {"LSTM", .map_many = map_recurrent, .core = "lstm", .variant = LSTM,
     .ignored = CHOICES("activation_alpha", "activation_beta", "output_sequence")},
    {.name = NULL},
};
