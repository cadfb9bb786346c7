/* ONNX's RNN, GRU and LSTM, and ONNX Runtime's DynamicQuantizeLSTM. Each direction is one op of dimc. */
#include "frontend/onnx/mapping.h"

#include <string.h>
#include <strings.h>

enum { RNN = 1, GRU, LSTM }; /* also the number of activations a direction */
enum { X, W, R, BIAS, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES, W_SCALE, MAX_INPUTS = W_SCALE + 4 };
enum { MAX_OUTPUTS = 3, MAX_DIRECTIONS = 2, MAX_PARAMETERS = 2 };

typedef struct Activation {
    const char *onnx, *core;
    int parameter_count;
    double parameters[MAX_PARAMETERS]; /* alpha and beta */
} Activation;

static Activation activation_named(const OnnxNode *node, const char *name)
{
    static const Activation known[] = {{"Sigmoid", .core = "sigmoid"},
                                       {"Tanh", .core = "tanh"},
                                       {"Relu", .core = "relu"},
                                       {"Softsign", .core = "softsign"},
                                       {"Softplus", .core = "softplus"},
                                       {"LeakyRelu", "leaky_relu", 1, {0.01}},
                                       {"ThresholdedRelu", "thresholded_relu", 1, {1}},
                                       {"Elu", "elu", 1, {1}},
                                       {"HardSigmoid", "hard_sigmoid", 2, {0.2, 0.5}},
                                       {"Affine", "affine", 2, {1, 0}},
                                       {"ScaledTanh", "scaled_tanh", 2, {1, 1}}};
    for (int i = 0; i < COUNT(known); i++)
        if (strcasecmp(name, known[i].onnx) == 0)
            return known[i];
    fail_unsupported(node->env, "with the activation %.100s", name);
}

/* The activations of all directions; without the attribute, they have no names. Each that has an alpha or a
 * beta takes the next one of its list. */
static const Activation *read_activations(const OnnxNode *node, int directions)
{
    int count, wanted = directions * node->op->variant, taken[MAX_PARAMETERS] = {0};
    const char *const *names = onnx_strings(node, "activations", &count);
    Floats lists[] = {onnx_floats(node, "activation_alpha"), onnx_floats(node, "activation_beta")};
    Activation *activations = NEW_ARRAY(node->arena, Activation, wanted);
    if (count && count < wanted)
        fail(node->env, "'activations' needs %d entries for each direction", node->op->variant);
    for (int i = 0; count && i < wanted; i++) {
        activations[i] = activation_named(node, names[i]);
        for (int k = 0; k < activations[i].parameter_count; k++) {
            int at = taken[k]++;
            if (at < lists[k].count)
                activations[i].parameters[k] = lists[k].items[at];
        }
    }
    return activations;
}

enum { MAX_ATTRS = 2 * LSTM + 3 };

static Attrs layer_attrs(const OnnxNode *node, const Activation *activations, bool reverse)
{
    static const char *const roles[][2] = {{"gate_activation", "gate_parameters"},
                                           {"activation", "parameters"},
                                           {"output_activation", "output_parameters"}};
    int kind = node->op->variant, count = 0;
    Attr *attrs = NEW_ARRAY(node->arena, Attr, MAX_ATTRS);
    attrs[count++] = (Attr)A_BOOL("reverse", reverse);
    attrs[count++] = (Attr)A_FLOAT("clip", onnx_float(node, "clip", 0));
    if (kind == GRU)
        attrs[count++] = (Attr)A_BOOL("reset_after", onnx_int(node, "linear_before_reset", 0));
    if (kind == LSTM)
        attrs[count++] = (Attr)A_BOOL("coupled", onnx_int(node, "input_forget", 0));
    for (int i = 0; i < kind && activations[i].core; i++) {
        const char *const *role = roles[kind == RNN ? 1 : i];
        Floats parameters = {activations[i].parameters, activations[i].parameter_count};
        attrs[count++] = (Attr)A_STRING(role[0], activations[i].core);
        attrs[count++] = (Attr)A_FLOATS(parameters.count ? role[1] : NULL, parameters);
    }
    return (Attrs){attrs, count};
}

/* Each length is looked up among 0 to `steps`, so that any other fails. A negative one must not wrap. */
static Value checked_lengths(const OnnxNode *node, Dim steps)
{
    Value lengths = onnx_optional(node, LENGTHS);
    if (!lengths)
        return NULL;
    require_integers(lengths, "sequence_lens");
    require_rank(lengths, 1, 1, "sequence_lens");
    lengths = Cast(lengths, I64);
    Dim choices = dim_add_int(steps, 1);
    Value index = Where(IsNegative(lengths), Sub(lengths, DimLike(lengths, choices)), lengths);
    return Gather(Iota(node->graph, choices), index, 0);
}

static bool is_quantized(const OnnxNode *node)
{
    return strcmp(node->op->core, "quantized_lstm") == 0;
}

/* One direction's part of an input. With `layout` the batch comes first in the states. The quantised weights
 * are stored transposed. */
static Value direction_input(const OnnxNode *node, int input, int direction, int directions)
{
    Graph *graph = node->graph;
    Value all = input <= R || input >= W_SCALE ? onnx_input(node, input) : onnx_optional(node, input);
    if (!all)
        return NULL;
    int axis = onnx_int(node, "layout", 0) && (input == FIRST_H || input == FIRST_C);
    require_equal(graph, dim_of(all, axis), dim_const(graph, directions),
                  "an input needs one entry for each direction");
    Value part =
        RemoveAxis(Slice(all, axis, dim_const(graph, direction), dim_const(graph, direction + 1), 1), axis);
    return input <= R && is_quantized(node) ? MoveAxis(part, 0, -1) : part;
}

static Values run_direction(const OnnxNode *node, Value x, Value lengths, int direction, int directions,
                            Attrs attrs)
{
    const OpDef *layer = context_op(node->graph->context, node->op->core);
    Value operands[MAX_INPUTS] = {x};
    for (int i = W; i < layer->operand_count; i++)
        operands[i] = i == LENGTHS ? lengths : direction_input(node, i, direction, directions);
    if (onnx_has(node, "hidden_size"))
        require_equal(node->graph, dim_of(operands[R], -1),
                      dim_const(node->graph, onnx_int(node, "hidden_size", 0)),
                      "R must have the columns that hidden_size says");
    return build_op(node->graph, layer, (Values){operands, layer->operand_count}, attrs);
}

/* The last state of an empty sequence is zeros, as in ONNX Runtime; the specification does not say. */
static Value last_state(Value state, Value lengths)
{
    return lengths ? Where(Along(IsZero(lengths), 2, 0), Like(state, 0), state) : state;
}

static void map_recurrent(OnnxNode *node)
{
    enum { FORWARD, REVERSE, BOTH };
    int way = onnx_choice(node, "direction", CHOICES("forward", "reverse", "bidirectional"));
    int directions = way == BOTH ? 2 : 1, count = 0;
    bool batch_first = onnx_int(node, "layout", 0);
    require_rank(onnx_input(node, X), 3, 3, "x");
    Value x = MoveAxis(onnx_input(node, X), batch_first, 0), lengths = checked_lengths(node, dim_of(x, 0));
    const Activation *activations = read_activations(node, directions);
    Value parts[MAX_OUTPUTS][MAX_DIRECTIONS];
    for (int direction = 0; direction < directions; direction++, activations += node->op->variant) {
        Attrs attrs = layer_attrs(node, activations, way == REVERSE || direction == 1);
        Values results = run_direction(node, x, lengths, direction, directions, attrs);
        count = results.count;
        parts[0][direction] = InsertAxis(results.items[0], 1);
        for (int i = 1; i < count; i++)
            parts[i][direction] = InsertAxis(last_state(results.items[i], lengths), 0);
    }
    for (int i = 0; i < count; i++) {
        int axis = i == 0; /* of the directions; the batch follows it */
        Value joined = Concat((Values){parts[i], directions}, axis);
        onnx_set_output(node, i, batch_first ? MoveAxis(joined, axis + 1, 0) : joined);
    }
}

const OnnxOp onnx_recurrent_ops[] = {
    {"RNN", .map_many = map_recurrent, .core = "rnn", .variant = RNN, .ignored = "output_sequence"},
    {"GRU", .map_many = map_recurrent, .core = "gru", .variant = GRU, .ignored = "output_sequence"},
    {"LSTM", .map_many = map_recurrent, .core = "lstm", .variant = LSTM, .ignored = "output_sequence"},
    {"com.microsoft.DynamicQuantizeLSTM", .map_many = map_recurrent, .core = "quantized_lstm",
     .variant = LSTM},
    {.name = NULL},
};
