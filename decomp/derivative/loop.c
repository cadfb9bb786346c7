#include "decomp/derivative/loop.h"

#include "decomp/derivative/history.h"
#include "ir/build/idioms.h"
#include "ir/build/inline.h"
#include "ir/build/loop.h"
#include "ir/build/rewrite.h"
#include "ir/slice.h"

/* A gather of rows from a fixed operand. */
typedef struct RowRead {
    int operand, axis;
} RowRead;

/* The gradient of one trip is the function
 *
 *     (the body's parameters, a gradient for each of `seeded`)
 *         -> (a gradient for each of `summed`, the positions and the gradients of the rows of each read) */
typedef struct Reversal {
    const Tape *outer;
    const Node *node;
    LoopParts parts;
    History history;
    Graph *pullback;
    VEC(int) seeded; /* results: first the carried floats that vary */
    VEC(int) summed; /* operands: the same carried ones, and then fixed ones */
    int carried;     /* how many those are */
    VEC(RowRead) reads;
} Reversal;

/* The operand of the loop that a value of its body is, if that is fixed; else -1. */
static int fixed_operand(const Reversal *reversal, Value value)
{
    const Graph *body = value->graph;
    for (int i = reversal->parts.carried;
         value->node->op->primitive == PRIM_INPUT && i < reversal->node->operand_count; i++)
        if (body->inputs.items[i + 1] == value)
            return i;
    return -1;
}

/* The first axis along which a slice of a fixed operand moves from trip to trip, or -1. */
static int moving_axis(const Reversal *reversal, const Node *node, SliceWindow windows[MAX_RANK])
{
    if (node->op->primitive != PRIM_SLICE || fixed_operand(reversal, node->operands[0]) < 0)
        return -1;
    slice_windows(node, windows);
    for (int axis = 0; axis < rank_of(node->operands[0]); axis++)
        if (!instance_dim(&reversal->history.steady, windows[axis].start))
            return axis;
    return -1;
}

/* Writes x[i:i + 1, 2:5] as x[[i]][:, 2:5]. */
static Values slice_as_gather(void *user, Graph *graph, const Node *old, const Value *operands)
{
    SliceWindow windows[MAX_RANK];
    int moving = moving_axis(user, old, windows);
    if (moving < 0)
        return node_copy(graph, old, operands);
    Value places = Iota(graph, dim_of(old->results[0], moving));
    places = Mul(places, DimScalar(graph, dim_const(graph, windows[moving].step)));
    Value y = Gather(operands[0], Add(places, DimScalar(graph, windows[moving].start)), moving);
    Ints axes = attr_ints(old, "axes");
    for (int i = 0; i < axes.count; i++)
        if (axes.items[i] != moving)
            y = Slice(y, (int)axes.items[i], attr_dims(old, "starts").items[i],
                      attr_dims(old, "ends").items[i], attr_ints(old, "steps").items[i]);
    return only_result(y);
}

/* Rows at constant positions are better summed in place. */
static bool reads_rows(const Reversal *reversal, const Tape *tape, const Node *node)
{
    Primitive primitive = node->op->primitive;
    return (primitive == PRIM_GATHER || (primitive == PRIM_GATHER_ND && !attr_int(node, "batch_dims"))) &&
           !node->operands[1]->known.bytes && tape_wants(tape, node->operands[0]) &&
           fixed_operand(reversal, node->operands[0]) >= 0;
}

/* Returns i64[n, K] and the gradients of those n rows, as scatter_nd takes them once `axis` is the first. */
static void return_rows(Reversal *reversal, const Node *read, Value g)
{
    bool is_nd = read->op->primitive == PRIM_GATHER_ND;
    int axis = is_nd ? 0 : (int)attr_int(read, "axis");
    Value index = is_nd ? read->operands[1] : InsertAxis(read->operands[1], -1);
    int rank = rank_of(index) - 1;
    Dims count = DIMS(dim_product(g->graph->pool, dims_between(index, 0, rank)));
    add_next_result(g->graph, ReshapeAxes(index, 0, rank, count));
    add_next_result(g->graph, MoveAxis(ReshapeAxes(g, axis, axis + rank, count), axis, 0));
    PUSH(reversal->outer->arena, &reversal->reads,
         (RowRead){fixed_operand(reversal, read->operands[0]), axis});
}

/* While `build_loop` looks for the shapes of the carried gradients, it tries wrong ones. Those must not lead
 * to constraints, so a seed whose shape changes takes any size. */
static void add_seeds(Reversal *reversal, const Tape *tape)
{
    const Graph *body = tape->graph;
    for (int i = 0; i < reversal->node->result_count; i++) {
        bool is_carried = i < reversal->parts.carried;
        if (is_carried ? !tape_wants(tape, body->inputs.items[i + 1])
                       : !reversal->outer->gradients[reversal->node->results[i]->id])
            continue;
        Value y = body->outputs.items[i].value;
        tape_add_seed(tape, y,
                      !history_is_steady(&reversal->history, y) ||
                          (is_carried && !history_is_steady(&reversal->history, body->inputs.items[i + 1])));
        PUSH(tape->arena, &reversal->seeded, i);
        reversal->carried += is_carried;
    }
}

static void build_pullback(Reversal *reversal)
{
    Graph *body = graph_rewrite(reversal->parts.body, &(Rewrite){.node = slice_as_gather, .user = reversal});
    reversal->pullback = body;
    Tape tape = tape_inside(reversal->outer, reversal->node, body);
    for (int n = 0; n < tape.order.count; n++)
        tape.is_cut[tape.order.items[n]->id] = reads_rows(reversal, &tape, tape.order.items[n]);
    add_seeds(reversal, &tape);
    tape_sweep_back(&tape);
    begin_gradient_function(body);
    for (int i = 0; i < reversal->node->operand_count; i++) {
        Value parameter = body->inputs.items[i + 1];
        if (!tape_wants(&tape, parameter) || (i >= reversal->parts.carried && !tape.gradients[parameter->id]))
            continue;
        add_next_result(body, tape_gradient(&tape, parameter));
        PUSH(tape.arena, &reversal->summed, i);
    }
    for (int n = 0; n < tape.order.count; n++) {
        const Node *node = tape.order.items[n];
        if (tape.is_cut[node->id] && tape.gradients[node->results[0]->id])
            return_rows(reversal, node, tape.gradients[node->results[0]->id]);
    }
}

static Trip reverse_trip(void *user, Graph *body, Dim step, Values sums)
{
    const Reversal *reversal = user;
    const Node *node = reversal->node;
    Dim number = dim_sub(dim_add_int(reversal->parts.limit, -1), step);
    PastTrip past = history_trip(&reversal->history, body, number);
    Value *arguments = NEW_ARRAY(reversal->outer->arena, Value, reversal->pullback->inputs.count),
          *next = arguments;
    *next++ = Full(body, BOOL, DIMS(number, dim_like(number, 0)), 0);
    for (int i = 0; i < node->operand_count; i++)
        *next++ = i < reversal->parts.carried ? past_carried(&past, i) : capture(body, node->operands[i]);
    for (int i = 0; i < reversal->seeded.count; i++) {
        int result = reversal->seeded.items[i];
        *next++ = i < reversal->carried
                      ? sums.items[i]
                      : past_part(&past, result, reversal->outer->gradients[node->results[result]->id]);
    }
    Values pulled =
        inline_function(body, reversal->pullback, (Values){arguments, (int)(next - arguments)}, 0);
    Value *results = COPY_ARRAY(reversal->outer->arena, Value, pulled.items, pulled.count);
    int joined = pulled.count - sums.count;
    for (int i = reversal->carried; i < sums.count; i++)
        results[i] = Add(sums.items[i], results[i]);
    return (Trip){
        .carried = {results, sums.count}, .stacked = {results + sums.count, joined}, .joined = joined};
}

static void add_rows(const Reversal *reversal, RowRead read, Value index, Value rows)
{
    Value operand = reversal->node->operands[read.operand];
    Value sum = MoveAxis(tape_gradient(reversal->outer, operand), read.axis, 0);
    sum = MoveAxis(ScatterNd(sum, index, rows, "add"), 0, read.axis);
    reversal->outer->gradients[operand->id] = Reshape(sum, shape_of(operand));
}

static void build_reverse_loop(Reversal *reversal)
{
    const Tape *tape = reversal->outer;
    const Node *node = reversal->node;
    int count = reversal->summed.count;
    Value *initial = NEW_ARRAY(tape->arena, Value, count);
    for (int i = 0; i < count; i++) {
        int at = reversal->summed.items[i];
        initial[i] = i < reversal->carried
                         ? tape_gradient(tape, node->results[at])
                         : Full(tape->graph, dtype_of(node->operands[at]), shape_of(node->operands[at]), 0);
    }
    LoopRule rule = {.trip = reverse_trip,
                     .user = reversal,
                     .name = reversal->pullback->name,
                     .trips = reversal->parts.limit,
                     .initial = {initial, count}};
    const Value *results = values_copy(tape->arena, build_loop(tape->graph, &rule)).items;
    for (int i = 0; i < count; i++)
        tape_add_gradient(tape, node->operands[reversal->summed.items[i]], results[i]);
    for (int i = 0; i < reversal->reads.count; i++)
        add_rows(reversal, reversal->reads.items[i], results[count + 2 * i], results[count + 2 * i + 1]);
}

static _Noreturn void refuse_conditional(Env *env)
{
    fail_begin(env, STATUS_UNSUPPORTED, "the gradient has to pass through a loop that ends on a condition");
    error_note(&env->error, "note",
               "only a loop whose number of trips is known before it starts has a derivative");
    fail_raise(env);
}

void derive_loop(const Tape *tape, const Node *node)
{
    Reversal reversal = {.outer = tape, .node = node, .parts = loop_parts(node)};
    if (reversal.parts.conditional)
        refuse_conditional(tape->graph->env);
    if (facts_prove(tape->graph->facts, pred_is(reversal.parts.limit, 0))) {
        for (int i = 0; i < reversal.parts.carried; i++)
            tape_add_gradient(tape, node->operands[i], tape->gradients[node->results[i]->id]);
        return;
    }
    reversal.history = history_record(tape->arena, node);
    build_pullback(&reversal);
    if (reversal.pullback->outputs.count)
        build_reverse_loop(&reversal);
    graph_free(reversal.pullback);
}
