/* Recurrent layers of one direction, as a loop over the time steps. x is [steps, batch, inputs], w is
 * [gates * hidden, inputs] and r is [gates * hidden, hidden]. The bias holds those of w and then those of r.
 *
 * What does not depend on the state is computed for all steps at once, before the loop: x w' and the biases.
 * A trip is then the product h r' and one formula for the gates. */
#include "decomp/reading.h"

#include "ir/build/loop.h"

#include <string.h>

enum { X, W, R, BIAS, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES, W_SCALE, W_ZERO_POINT, R_SCALE, R_ZERO_POINT };
enum { RNN_GATES = 1, GRU_GATES = 3, LSTM_GATES = 4 };

/* The attributes that choose one of a layer's activations. */
typedef struct Role {
    const char *function, *parameters;
} Role;

static const Role GATE = {"gate_activation", "gate_parameters"}, CANDIDATE = {"activation", "parameters"},
                  OUTPUT = {"output_activation", "output_parameters"};

/* Each but the last two is the op of that name, and its parameters are that op's first attributes. */
#define ACTIVATIONS                                                                                          \
    CHOICES("sigmoid", "tanh", "relu", "softsign", "softplus", "leaky_relu", "thresholded_relu", "elu",      \
            "hard_sigmoid", "affine", "scaled_tanh")
static const int PARAMETER_COUNTS[] = {0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2};

static Value activate(const Node *node, Role role, Value x)
{
    const char *name = attr_string(node, role.function);
    Floats parameters = attr_floats(node, role.parameters);
    if (strcmp(name, "affine") == 0)
        return Plus(Times(x, parameters.items[0]), parameters.items[1]);
    if (strcmp(name, "scaled_tanh") == 0)
        return Times(Tanh(Times(x, parameters.items[1])), parameters.items[0]);
    const OpDef *op = context_op(node->graph->context, name);
    Attr attrs[2];
    for (int i = 0; i < parameters.count; i++)
        attrs[i] = (Attr)A_FLOAT(op->attrs[i].fallback.name, parameters.items[i]);
    return build_op(x->graph, op, VALUES(x), (Attrs){attrs, parameters.count}).items[0];
}

static Value activate_clipped(const Node *node, Role role, Value x)
{
    double limit = attr_float(node, "clip");
    return activate(node, role, limit > 0 ? AtMost(AtLeast(x, -limit), limit) : x);
}

typedef struct State {
    Value h, c; /* [batch, hidden]; only an LSTM has c */
} State;

typedef struct Layer Layer;
typedef State (*Cell)(const Layer *layer, Value input, State state);

/* Its values lie outside the loop. */
struct Layer {
    const Node *node;
    Cell cell;
    Dim hidden;
    bool backwards;
    Value inputs;         /* x w' and the biases: [steps, batch, gates * hidden] */
    Value running;        /* whether a step lies within its sequence: [steps, batch, 1]; NULL if all do */
    Value r;              /* transposed: [hidden, gates * hidden] */
    Value candidate_r;    /* of a GRU that resets h: the candidate's columns, which r then lacks */
    Value candidate_bias; /* of a GRU that resets h r': the part of r's bias that is reset with it */
};

/* The columns of `count` gates. */
static Value gates(const Layer *layer, Value x, int first, int count)
{
    return Take(x, rank_of(x) - 1, dim_mul_int(layer->hidden, first), dim_mul_int(layer->hidden, count));
}

static bool is_quantized(const Node *node)
{
    return node->operand_count > W_SCALE;
}

/* x times transposed weights. Where those are quantised, x is too, over its whole range. */
static Value product(const Node *node, Value x, Value weights, int scale_operand)
{
    Graph *graph = x->graph;
    weights = capture(graph, weights);
    if (!is_quantized(node))
        return MatMul(x, weights);
    const Value *levels = build(graph, "dynamic_quantize", VALUES(x), NO_ATTRS).items;
    Value scale = Widened(capture(graph, node->operands[scale_operand]));
    Value zero_point = capture(graph, node->operands[scale_operand + 1]);
    Value sums = Op("integer_matmul", VALUES(levels[0], weights, levels[2], zero_point), NO_ATTRS);
    return Mul(Cast(sums, dtype_of(x)), Mul(levels[1], scale));
}

static Value feedback(const Layer *layer, Value h)
{
    return product(layer->node, h, layer->r, R_SCALE);
}

static State rnn_cell(const Layer *layer, Value input, State state)
{
    return (State){.h = activate_clipped(layer->node, CANDIDATE, Add(feedback(layer, state.h), input))};
}

enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE };

static State gru_cell(const Layer *layer, Value input, State state)
{
    const Node *node = layer->node;
    Graph *body = input->graph;
    Value fed = feedback(layer, state.h), opened[GRU_CANDIDATE], recalled;
    for (int gate = 0; gate < GRU_CANDIDATE; gate++)
        opened[gate] =
            activate_clipped(node, GATE, Add(gates(layer, fed, gate, 1), gates(layer, input, gate, 1)));
    if (layer->candidate_r)
        recalled = MatMul(Mul(opened[GRU_RESET], state.h), capture(body, layer->candidate_r));
    else
        recalled = Mul(opened[GRU_RESET],
                       Accumulate(capture(body, layer->candidate_bias), gates(layer, fed, GRU_CANDIDATE, 1)));
    Value candidate = activate_clipped(node, CANDIDATE, Add(recalled, gates(layer, input, GRU_CANDIDATE, 1)));
    return (State){.h = Add(Mul(OneMinus(opened[GRU_UPDATE]), candidate), Mul(opened[GRU_UPDATE], state.h))};
}

enum { LSTM_INPUT, LSTM_OUTPUT, LSTM_FORGET, LSTM_CANDIDATE };

static Value lstm_gate(const Layer *layer, Value sums, int gate, Value c)
{
    Value sum = gates(layer, sums, gate, 1), peepholes = capture(c->graph, layer->node->operands[PEEPHOLES]);
    if (peepholes)
        sum = Add(sum, Mul(Widened(gates(layer, peepholes, gate, 1)), c));
    return activate_clipped(layer->node, GATE, sum);
}

static State lstm_cell(const Layer *layer, Value input, State state)
{
    const Node *node = layer->node;
    Value sums = Add(feedback(layer, state.h), input), admit = lstm_gate(layer, sums, LSTM_INPUT, state.c);
    Value keep = attr_bool(node, "coupled") ? OneMinus(admit) : lstm_gate(layer, sums, LSTM_FORGET, state.c);
    Value candidate = activate_clipped(node, CANDIDATE, gates(layer, sums, LSTM_CANDIDATE, 1));
    Value c = Add(Mul(keep, state.c), Mul(admit, candidate));
    return (State){Mul(lstm_gate(layer, sums, LSTM_OUTPUT, c), activate(node, OUTPUT, c)), c};
}

/* Past its length a sequence keeps its state and gives zeros. A quantised layer feeds those zeros back, so
 * that a sequence which has ended does not widen the range of the others. */
static Trip run_step(void *user, Graph *body, Dim trip, Values carried)
{
    const Layer *layer = user;
    Dim step = layer->backwards ? dim_sub(dim_add_int(dim_of(layer->inputs, 0), -1), trip) : trip;
    State state = {carried.items[0], carried.count > 1 ? carried.items[1] : NULL}, fed = state;
    if (layer->running && is_quantized(layer->node)) {
        Value lengths = Cast(capture(body, layer->node->operands[LENGTHS]), I64);
        fed.h = OrZero(InsertAxis(LessEqual(DimScalar(body, step), lengths), 1), state.h);
    }
    State next = layer->cell(layer, PickAt(capture(body, layer->inputs), 0, step), fed);
    Value y = next.h;
    if (layer->running) {
        Value running = PickAt(capture(body, layer->running), 0, step);
        y = OrZero(running, next.h);
        next = (State){Where(running, next.h, state.h), next.c ? Where(running, next.c, state.c) : NULL};
    }
    return trip_results(body, NULL, (Values){(Value[]){next.h, next.c}, carried.count}, VALUES(y));
}

/* Adds to the inputs all of the bias that is not reset. */
static void add_bias(Layer *layer, Value bias)
{
    Dim width = dim_of(layer->inputs, 2);
    Value of_w = Take(bias, 0, dim_like(width, 0), width), of_r = Take(bias, 0, width, width);
    if (layer->cell == gru_cell && !layer->candidate_r) {
        layer->candidate_bias = gates(layer, of_r, GRU_CANDIDATE, 1);
        of_r = Concat(VALUES(gates(layer, of_r, 0, GRU_CANDIDATE),
                             Full(bias->graph, dtype_of(bias), DIMS(layer->hidden), 0)),
                      0);
    }
    layer->inputs = Add(layer->inputs, Add(of_w, of_r));
}

static Value transposed_weights(const Node *node, int position)
{
    return MoveAxis(Widened(node->operands[position]), 0, 1);
}

static Layer prepare_layer(const Node *node, Cell cell, Value x, Value lengths)
{
    Layer layer = {
        .node = node, .cell = cell, .hidden = dim_of(node->operands[R], 1), .r = transposed_weights(node, R)};
    if (cell == gru_cell && !attr_bool(node, "reset_after")) {
        layer.candidate_r = gates(&layer, layer.r, GRU_CANDIDATE, 1);
        layer.r = gates(&layer, layer.r, 0, GRU_CANDIDATE);
    }
    if (lengths)
        layer.running = Less(Positions(x, 0), Along(lengths, 3, 1));
    if (lengths && is_quantized(node)) /* the steps that no sequence reaches are left out of the range */
        x = OrZero(Less(Positions(x, 0), Reduce(PRIM_REDUCE_MAX, lengths, INTS(0), false)), x);
    layer.inputs = product(node, x, transposed_weights(node, W), W_SCALE);
    if (node->operands[BIAS])
        add_bias(&layer, Widened(node->operands[BIAS]));
    return layer;
}

static Value first_state(const Node *node, int position, Dims shape)
{
    Value given = node->operands[position];
    return given ? Widened(given) : Full(node->graph, dtype_widened(dtype_of(node->operands[X])), shape, 0);
}

static Value reversed_within(Value x, Value lengths)
{
    return Op("reverse_sequence", VALUES(x, ClampToAxis(lengths, dim_add_int(dim_of(x, 0), 1))), NO_ATTRS);
}

/* A reverse layer goes through the steps backwards, and a short sequence joins in late. In a quantised one
 * the states of a trip share a range, so there all sequences start together, each from its own end. */
static Values run_layer(const Node *node, Cell cell)
{
    Value x = float_operand(node);
    Value lengths = node->operands[LENGTHS] ? index_operand(node, LENGTHS, "lengths") : NULL;
    bool reverse = attr_bool(node, "reverse"), start_together = reverse && lengths && is_quantized(node);
    Layer layer = prepare_layer(node, cell, start_together ? reversed_within(x, lengths) : x, lengths);
    layer.backwards = reverse && !start_together;
    Dims shape = DIMS(dim_of(x, 1), layer.hidden);
    int states = cell == lstm_cell ? 2 : 1;
    Value first[] = {first_state(node, FIRST_H, shape),
                     states > 1 ? first_state(node, FIRST_C, shape) : NULL};
    LoopRule rule = {.trip = run_step,
                     .user = &layer,
                     .name = node->op->name,
                     .trips = dim_of(x, 0),
                     .initial = {first, states}};
    const Value *last = build_loop(node->graph, &rule).items;
    Value y = start_together ? reversed_within(last[states], lengths)
              : reverse      ? Flip(last[states], 0)
                             : last[states];
    Value results[] = {as_first_operand(node, y), as_first_operand(node, last[0]),
                       as_first_operand(node, last[states - 1])};
    return results_of(node, (Values){results, 1 + states});
}

static Values rnn(Node *node)
{
    return run_layer(node, rnn_cell);
}

static Values gru(Node *node)
{
    return run_layer(node, gru_cell);
}

static Values lstm(Node *node)
{
    return run_layer(node, lstm_cell);
}

static void check_floats(const Node *node, int position, Dims shape, const char *what)
{
    require_like_first(node, position, what);
    if (position < node->operand_count && node->operands[position])
        require_shape(node->operands[position], shape, what);
}

static void check_weights(const Node *node, int position, Dims shape, const char *what)
{
    if (!is_quantized(node)) {
        check_floats(node, position, shape, what);
        return;
    }
    Value weights = node->operands[position];
    int scale = position == W ? W_SCALE : R_SCALE;
    require_shape(weights, shape, what);
    require_like_first(node, scale, "a scale");
    if ((dtype_of(weights) != I8 && dtype_of(weights) != U8) ||
        dtype_of(node->operands[scale + 1]) != dtype_of(weights))
        fail(node->graph->env, "%s and its zero point must both be i8 or both be u8", what);
    for (int i = scale; i <= scale + 1; i++)
        if (rank_of(node->operands[i]))
            require_shape(node->operands[i], DIMS(shape.items[0]), "a scale or zero point");
}

static void check_activation(const Node *node, Role role)
{
    int wanted = PARAMETER_COUNTS[attr_choice(node, role.function, ACTIVATIONS)];
    int given = attr_floats(node, role.parameters).count;
    if (given != wanted)
        fail(node->graph->env, "%s takes %d in '%s', not %d", attr_string(node, role.function), wanted,
             role.parameters, given);
}

/* The decomposition would give the same types, but its messages would not name the operands. */
static void infer_layer(Node *node, int gate_count)
{
    Value x = node->operands[X];
    require_float(x, "x");
    require_rank(x, 3, 3, "x");
    Dim batch = dim_of(x, 1), hidden = dim_of(node->operands[R], -1), width = dim_mul_int(hidden, gate_count);
    check_weights(node, R, DIMS(width, hidden), "r");
    check_weights(node, W, DIMS(width, dim_of(x, 2)), "w");
    check_floats(node, BIAS, DIMS(dim_mul_int(width, 2)), "bias");
    if (node->operands[LENGTHS]) {
        require_integers(node->operands[LENGTHS], "lengths");
        require_shape(node->operands[LENGTHS], DIMS(batch), "lengths");
    }
    check_floats(node, FIRST_H, DIMS(batch, hidden), "h");
    check_floats(node, FIRST_C, DIMS(batch, hidden), "c");
    check_floats(node, PEEPHOLES, DIMS(dim_mul_int(hidden, 3)), "peepholes");
    nonnegative_attr(node, "clip");
    check_activation(node, CANDIDATE);
    if (gate_count != RNN_GATES)
        check_activation(node, GATE);
    if (gate_count == LSTM_GATES)
        check_activation(node, OUTPUT);
    node_add_result(node, type_with(dtype_of(x), DIMS(dim_of(x, 0), batch, hidden)));
    for (int i = 0; i < (gate_count == LSTM_GATES ? 2 : 1); i++)
        node_add_result(node, type_with(dtype_of(x), DIMS(batch, hidden)));
}

static void infer_rnn(Node *node)
{
    infer_layer(node, RNN_GATES);
}

static void infer_gru(Node *node)
{
    infer_layer(node, GRU_GATES);
}

static void infer_lstm(Node *node)
{
    infer_layer(node, LSTM_GATES);
}

#define ROLE_SPECS(function, usual, parameters)                                                              \
    DEFAULT(A_STRING(function, usual)), ADDED_OPTIONAL(2, parameters, ATTR_FLOATS)
#define LAYER_SPECS                                                                                          \
    DEFAULT(A_BOOL("reverse", false)), DEFAULT(A_FLOAT("clip", 0)),                                          \
        ROLE_SPECS("activation", "tanh", "parameters")
#define GATED_SPECS LAYER_SPECS, ROLE_SPECS("gate_activation", "sigmoid", "gate_parameters")
#define LSTM_SPECS                                                                                           \
    SPECS(GATED_SPECS, ROLE_SPECS("output_activation", "tanh", "output_parameters"),                         \
          DEFAULT(A_BOOL("coupled", false)))

const OpDef recurrent_ops[] = {
    {"rnn", "x, w, r, bias?, lengths?, h?", "y, last_h",
     .summary =
         "h = activation(x w' + h r' + bias) for each step of x[steps, batch, inputs]. The bias holds that "
         "of w, "
         "then that of r. Past lengths[b], y is 0. A clip above 0 bounds the operand of an activation. "
         "That is \"sigmoid\", \"tanh\", \"relu\", \"softsign\" or \"softplus\"; with the parameters "
         "[a], \"leaky_relu\", \"thresholded_relu\" or \"elu\"; or with [a, b], \"hard_sigmoid\", "
         "\"affine\" (a x + b) or \"scaled_tanh\" (a tanh(b x)).",
     .attrs = SPECS(LAYER_SPECS), .infer = infer_rnn, .decompose_many = rnn},
    {"gru", "x, w, r, bias?, lengths?, h?", "y, last_h",
     .summary = "As `rnn`, with the gates update, reset and candidate. reset_after resets h r' instead of h.",
     .attrs = SPECS(GATED_SPECS, DEFAULT(A_BOOL("reset_after", false))), .infer = infer_gru,
     .decompose_many = gru},
    {"lstm", "x, w, r, bias?, lengths?, h?, c?, peepholes?", "y, last_h, last_c",
     .summary =
         "As `rnn`, with the gates input, output, forget and candidate. If coupled, forget is 1 - input.",
     .attrs = LSTM_SPECS, .infer = infer_lstm, .decompose_many = lstm},
    {"quantized_lstm",
     "x, w, r, bias?, lengths?, h?, c?, peepholes?, w_scale, w_zero_point, r_scale, r_zero_point",
     "y, last_h, last_c", .since = 2,
     .summary =
         "As `lstm`, with w and r of 8 bits. Their scales and zero points are scalars, or have one entry "
         "for each row. `dynamic_quantize` rounds x as a whole, and h in each step.",
     .attrs = LSTM_SPECS, .infer = infer_lstm, .decompose_many = lstm},
    {.name = NULL},
};
