/* Recurrent layers of one direction, unrolled over the most time steps that a sequence can have.
 * x is [steps, batch, inputs], w is [gates * hidden, inputs] and r is [gates * hidden, hidden].
 * The bias holds those of w and then those of r. */
#include "decomp/reading.h"

enum { X, W, R, BIAS, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES };

typedef struct Layer {
    const Node *node;
    Dim hidden;
    Value r, r_bias; /* transposed: [hidden, gates * hidden] */
} Layer;

typedef struct State {
    Value h, c; /* [batch, hidden]; only an LSTM has c */
} State;

typedef State (*Cell)(const Layer *layer, Value input, State state);

static Value activate(const Layer *layer, const char *which, Value x)
{
    return Op(attr_string(layer->node, which), VALUES(x), NO_ATTRS);
}

static Value activate_clipped(const Layer *layer, const char *which, Value x)
{
    double limit = attr_float(layer->node, "clip");
    return activate(layer, which, limit > 0 ? AtMost(AtLeast(x, -limit), limit) : x);
}

/* The columns of `count` gates. */
static Value gates(const Layer *layer, Value x, int first, int count)
{
    return Take(x, rank_of(x) - 1, dim_mul_int(layer->hidden, first), dim_mul_int(layer->hidden, count));
}

static Value feedback(const Layer *layer, Value h, int first, int count)
{
    return Add(MatMul(h, gates(layer, layer->r, first, count)), gates(layer, layer->r_bias, first, count));
}

static State rnn_cell(const Layer *layer, Value input, State state)
{
    return (State){.h = activate_clipped(layer, "activation", Add(input, feedback(layer, state.h, 0, 1)))};
}

/* The gates are update, reset and candidate. */
static State gru_cell(const Layer *layer, Value input, State state)
{
    Value both = activate_clipped(layer, "gate_activation",
                                  Add(gates(layer, input, 0, 2), feedback(layer, state.h, 0, 2)));
    Value update = gates(layer, both, 0, 1), reset = gates(layer, both, 1, 1);
    Value recalled = attr_bool(layer->node, "reset_after") ? Mul(reset, feedback(layer, state.h, 2, 1))
                                                           : feedback(layer, Mul(reset, state.h), 2, 1);
    Value candidate = activate_clipped(layer, "activation", Add(gates(layer, input, 2, 1), recalled));
    return (State){.h = Add(Mul(OneMinus(update), candidate), Mul(update, state.h))};
}

static Value lstm_gate(const Layer *layer, Value sums, int gate, Value c)
{
    Value sum = gates(layer, sums, gate, 1), peepholes = layer->node->operands[PEEPHOLES];
    if (peepholes)
        sum = Add(sum, Mul(gates(layer, Widened(peepholes), gate, 1), c));
    return activate_clipped(layer, "gate_activation", sum);
}

static State lstm_cell(const Layer *layer, Value input, State state)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE, GATE_COUNT };
    Value sums = Add(input, feedback(layer, state.h, 0, GATE_COUNT)),
          admit = lstm_gate(layer, sums, INPUT, state.c);
    Value keep =
        attr_bool(layer->node, "coupled") ? OneMinus(admit) : lstm_gate(layer, sums, FORGET, state.c);
    Value candidate = activate_clipped(layer, "activation", gates(layer, sums, CANDIDATE, 1));
    Value c = Add(Mul(keep, state.c), Mul(admit, candidate));
    return (State){Mul(lstm_gate(layer, sums, OUTPUT, c), activate(layer, "output_activation", c)), c};
}

static void check_floats(const Node *node, int position, Dims shape, const char *what)
{
    require_like_first(node, position, what);
    if (position < node->operand_count && node->operands[position])
        require_shape(node->operands[position], shape, what);
}

/* Every string attribute of a layer names an activation. */
static void check_attributes(const Node *node)
{
    nonnegative_attr(node, "clip");
    for (const Attr *attr = node->attrs; attr < node->attrs + node->op->attr_count; attr++)
        if (attr->kind == ATTR_STRING)
            attr_choice(node, attr->name, CHOICES("sigmoid", "tanh", "relu", "softsign", "softplus"));
}

/* The shapes hold for any number of steps, also where the layer cannot be unrolled. */
static void infer_layer(Node *node, int gate_count, int state_count)
{
    Value x = node->operands[X];
    require_float(x, "x");
    require_rank(x, 3, 3, "x");
    Dim batch = dim_of(x, 1), hidden = dim_of(node->operands[R], -1), width = dim_mul_int(hidden, gate_count);
    check_floats(node, R, DIMS(width, hidden), "r");
    check_floats(node, W, DIMS(width, dim_of(x, 2)), "w");
    check_floats(node, BIAS, DIMS(dim_mul_int(width, 2)), "bias");
    if (node->operands[LENGTHS]) {
        require_integers(node->operands[LENGTHS], "lengths");
        require_shape(node->operands[LENGTHS], DIMS(batch), "lengths");
    }
    check_floats(node, FIRST_H, DIMS(batch, hidden), "h");
    check_floats(node, FIRST_C, DIMS(batch, hidden), "c");
    check_floats(node, PEEPHOLES, DIMS(dim_mul_int(hidden, 3)), "peepholes");
    check_attributes(node);
    node_add_result(node, type_with(dtype_of(x), DIMS(dim_of(x, 0), batch, hidden)));
    for (int i = 0; i < state_count; i++)
        node_add_result(node, type_with(dtype_of(x), DIMS(batch, hidden)));
}

static void infer_rnn(Node *node)
{
    infer_layer(node, 1, 1);
}

static void infer_gru(Node *node)
{
    infer_layer(node, 3, 1);
}

static void infer_lstm(Node *node)
{
    infer_layer(node, 4, 2);
}

static Value or_zeros(const Node *node, int position, Dims shape)
{
    Value given = node->operands[position];
    return given ? Widened(given) : Full(node->graph, dtype_widened(dtype_of(node->operands[X])), shape, 0);
}

/* Where each sequence ends, as [batch] or [1]; NULL if all take every one of the unrolled steps. */
static Value sequence_ends(const Node *node, int steps)
{
    Dim length = dim_of(node->operands[X], 0);
    Value lengths = node->operands[LENGTHS] ? index_operand(node, LENGTHS, "lengths") : NULL;
    if (facts_prove(node->graph->facts, pred_is(length, steps)))
        return lengths;
    Value end = DimVector(node->graph, DIMS(length));
    return lengths ? Minimum(lengths, end) : end;
}

/* Past its length a sequence keeps its state and gives zeros. */
static Values unroll(const Node *node, Cell cell)
{
    Graph *graph = node->graph;
    Value x = float_operand(node), w = Widened(node->operands[W]), r = Widened(node->operands[R]);
    Dim batch = dim_of(x, 1), width = dim_of(r, 0), hidden = dim_of(r, 1);
    Value bias = or_zeros(node, BIAS, DIMS(dim_mul_int(width, 2)));
    Layer layer = {node, hidden, MoveAxis(r, 0, 1), Take(bias, 0, width, width)};
    Value inputs = Add(MatMul(x, MoveAxis(w, 0, 1)), Take(bias, 0, dim_const(graph, 0), width));
    State state = {or_zeros(node, FIRST_H, DIMS(batch, hidden)), NULL};
    if (cell == lstm_cell)
        state.c = or_zeros(node, FIRST_C, DIMS(batch, hidden));

    Dim length = dim_of(x, 0), zero = dim_const(graph, 0);
    int steps = most_unrolled_count(node, length, "the length of the sequence");
    Value lengths = sequence_ends(node, steps);
    inputs = PadAxis(inputs, Like(x, 0), 0, zero, dim_sub(dim_const(graph, steps), length));
    Value *outputs = NEW_ARRAY(builder_arena(graph), Value, steps);
    for (int i = 0; i < steps; i++) {
        int t = attr_bool(node, "reverse") ? steps - 1 - i : i;
        State next = cell(&layer, Pick(inputs, 0, t), state);
        Value running = lengths ? InsertAxis(Less(Like(lengths, t), lengths), 1) : NULL;
        outputs[t] = InsertAxis(running ? OrZero(running, next.h) : next.h, 0);
        state.h = running ? Where(running, next.h, state.h) : next.h;
        state.c = running && next.c ? Where(running, next.c, state.c) : next.c;
    }
    Value y = steps ? Take(Concat((Values){outputs, steps}, 0), 0, zero, length)
                    : Full(graph, dtype_of(x), DIMS(length, batch, hidden), 0);
    Value results[] = {as_first_operand(node, y), as_first_operand(node, state.h),
                       state.c ? as_first_operand(node, state.c) : NULL};
    return results_of(node, (Values){results, state.c ? 3 : 2});
}

static Values rnn(Node *node)
{
    return unroll(node, rnn_cell);
}

static Values gru(Node *node)
{
    return unroll(node, gru_cell);
}

static Values lstm(Node *node)
{
    return unroll(node, lstm_cell);
}

#define LAYER_SPECS                                                                                          \
    DEFAULT(A_BOOL("reverse", false)), DEFAULT(A_FLOAT("clip", 0)), DEFAULT(A_STRING("activation", "tanh"))
#define GATED_SPECS LAYER_SPECS, DEFAULT(A_STRING("gate_activation", "sigmoid"))

const OpDef recurrent_ops[] = {
    {"rnn", "x, w, r, bias?, lengths?, h?", "y, last_h",
     .summary = "h = activation(x w' + h r' + bias) for each step of x[steps, batch, inputs]; a run needs a "
                "constant number of steps, or a constraint that bounds it. The bias holds that of w, then "
                "that of r. Past lengths[b], y is 0. An activation is \"sigmoid\", \"tanh\", \"relu\", "
                "\"softsign\" or \"softplus\", and a clip above 0 bounds its operand.",
     .attrs = SPECS(LAYER_SPECS), .infer = infer_rnn, .decompose_many = rnn},
    {"gru", "x, w, r, bias?, lengths?, h?", "y, last_h",
     .summary = "As `rnn`, with the gates update, reset and candidate. reset_after resets h r' instead of h.",
     .attrs = SPECS(GATED_SPECS, DEFAULT(A_BOOL("reset_after", false))), .infer = infer_gru,
     .decompose_many = gru},
    {"lstm", "x, w, r, bias?, lengths?, h?, c?, peepholes?", "y, last_h, last_c",
     .summary =
         "As `rnn`, with the gates input, output, forget and candidate. If coupled, forget is 1 - input.",
     .attrs = SPECS(GATED_SPECS, DEFAULT(A_STRING("output_activation", "tanh")),
                    DEFAULT(A_BOOL("coupled", false))),
     .infer = infer_lstm, .decompose_many = lstm},
    {.name = NULL},
};
