/* Paddle's `rnn`: a stack of recurrent layers, each of one direction or two. x is [steps, batch, inputs]. The
 * states have a row for each layer and direction. The weights are w and r for each of those, and then, if
 * there are any, the two biases for each. */
#include "frontend/paddle/mapping.h"

enum { X, STATES, WEIGHTS, LENGTHS, MOST_GATES = 4, MOST_STATES = 2 };

typedef struct Mode {
    const char *name, *core;
    int state_count, gate_count;
    int gates[MOST_GATES]; /* where Paddle has each of dimc's gates */
    Attr setting;
} Mode;

static const Mode *mode_of(const PaddleNode *node)
{
    static const Mode modes[] = {{"LSTM", "lstm", 2, 4, {0, 3, 1, 2}, {.name = NULL}},
                                 {"GRU", "gru", 1, 3, {1, 0, 2}, A_BOOL("reset_after", true)},
                                 {"RNN_TANH", "rnn", 1, 1, {0}, {.name = NULL}},
                                 {"RNN_RELU", "rnn", 1, 1, {0}, A_STRING("activation", "relu")}};
    for (int i = 0; i < COUNT(modes); i++)
        if (paddle_string_is(node, "mode", modes[i].name))
            return &modes[i];
    fail_unsupported(node->env, "with the mode '%.40s'", paddle_string(node, "mode", ""));
}

typedef struct Stacking {
    const PaddleNode *node;
    const Mode *mode;
    Values states, weights;
    int directions, cells; /* a cell is one direction of one layer */
    Value *last_states[MOST_STATES];
} Stacking;

static Value with_gates_reordered(const Mode *mode, Value weights)
{
    if (mode->gate_count == 1)
        return weights;
    Dim sizes[MOST_GATES];
    for (int i = 0; i < mode->gate_count; i++)
        sizes[i] = dim_floordiv_int(dim_of(weights, 0), mode->gate_count);
    Value *given = SplitInto(weights, 0, (Dims){sizes, mode->gate_count}), ordered[MOST_GATES];
    for (int i = 0; i < mode->gate_count; i++)
        ordered[i] = given[mode->gates[i]];
    return Concat((Values){ordered, mode->gate_count}, 0);
}

static Value run_cell(const Stacking *stacking, int cell, Value x)
{
    const Mode *mode = stacking->mode;
    Graph *graph = x->graph;
    Value pairs[2][2] = {{NULL}}; /* the weights, and the biases */
    for (int i = 0; i < stacking->weights.count / stacking->cells; i++)
        pairs[i / 2][i % 2] =
            with_gates_reordered(mode, stacking->weights.items[2 * (i / 2 * stacking->cells + cell) + i % 2]);
    Value bias = pairs[1][0] ? Concat((Values){pairs[1], 2}, 0) : NULL;
    enum { FIRST_STATE = 5 };
    Value operands[FIRST_STATE + MOST_STATES] = {x, pairs[0][0], pairs[0][1], bias,
                                                 paddle_optional(stacking->node, LENGTHS)};
    for (int i = 0; i < mode->state_count; i++)
        operands[FIRST_STATE + i] = Gather(stacking->states.items[i], Number(graph, I64, cell), 0);
    Values results = build(graph, mode->core, (Values){operands, FIRST_STATE + mode->state_count},
                           ATTRS(A_BOOL("reverse", cell % stacking->directions == 1), mode->setting));
    for (int i = 0; i < mode->state_count; i++)
        stacking->last_states[i][cell] = results.items[i + 1];
    return results.items[0];
}

static Stacking stacking_of(const PaddleNode *node)
{
    Stacking stacking = {node, mode_of(node), paddle_list(node, STATES), paddle_list(node, WEIGHTS),
                         .directions = paddle_bool(node, "is_bidirec", false) ? 2 : 1};
    int64_t layers = paddle_int(node, "num_layers", 1);
    int each = stacking.weights.count / stacking.directions;
    if (layers < 1 || layers > each || stacking.weights.count % stacking.directions ||
        (each != 2 * layers && each != 4 * layers))
        fail(node->env, "rnn needs 2 or 4 weights for each layer and direction, but has %d for %lld layers",
             stacking.weights.count, (long long)layers);
    if (stacking.states.count != stacking.mode->state_count)
        fail(node->env, "%s needs %d states, not %d", stacking.mode->name, stacking.mode->state_count,
             stacking.states.count);
    stacking.cells = (int)layers * stacking.directions;
    for (int i = 0; i < stacking.states.count; i++) {
        require_equal(node->graph, dim_of(stacking.states.items[i], 0),
                      dim_const(node->graph, stacking.cells),
                      "a state needs a row for each layer and direction");
        stacking.last_states[i] = NEW_ARRAY(node->arena, Value, stacking.cells);
    }
    return stacking;
}

/* In training, dropout comes between the layers. */
static Value map_rnn(PaddleNode *node)
{
    enum { LAST_STATES = 2 };
    Stacking stacking = stacking_of(node);
    double rate = paddle_bool(node, "is_test", false) ? 0 : paddle_float(node, "dropout_prob", 0);
    Value x = paddle_input(node, X), outputs[2], states[MOST_STATES];
    for (int cell = 0; cell < stacking.cells; cell += stacking.directions) {
        if (cell > 0 && rate != 0)
            x = Op("dropout", VALUES(x, Number(node->graph, F64, rate)), NO_ATTRS);
        for (int direction = 0; direction < stacking.directions; direction++)
            outputs[direction] = run_cell(&stacking, cell + direction, x);
        x = Concat((Values){outputs, stacking.directions}, 2);
    }
    for (int i = 0; i < stacking.states.count; i++)
        states[i] = Stack((Values){stacking.last_states[i], stacking.cells}, 0);
    paddle_set_list(node, LAST_STATES, (Values){states, stacking.states.count});
    return x;
}

const PaddleOp paddle_recurrent_ops[] = {
    {"rnn", .map = map_rnn,
     .attributes = "dropout_prob is_bidirec input_size hidden_size num_layers mode seed is_test"},
    {.name = NULL},
};
