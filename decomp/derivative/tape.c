#include "decomp/derivative/tape.h"

#include "decomp/derivative/branch.h"
#include "decomp/derivative/derivative.h"
#include "decomp/derivative/loop.h"
#include "ir/build/idioms.h"
#include "ir/control.h"
#include "ir/graph_facts.h"

Tape tape_new(Arena *arena, const Graph *graph)
{
    return (Tape){.graph = (Graph *)graph,
                  .arena = arena,
                  .order = graph_order(graph, arena),
                  .varies = NEW_ARRAY(arena, bool, graph->value_count),
                  .gradients = NEW_ARRAY(arena, Value, graph->value_count),
                  .is_cut = NEW_ARRAY(arena, bool, graph->node_count),
                  .marked = NEW(arena, Map)};
}

bool tape_wants(const Tape *tape, Value value)
{
    return tape->varies[value->id] && dtype_is_float(dtype_of(value));
}

/* Variation ends where a derivative is zero, as at a cast to an integer. It goes on through the bits of a
 * bitcast, so that a float made from them is refused and is not taken for a constant. */
static bool passes_variation(const Node *node, Value operand)
{
    DType result = dtype_of(node->results[0]);
    Differentiability kind = differentiability(node->op->primitive);
    if (kind == DERIVATIVE_UNDEFINED)
        return true;
    if (dtype_is_integer(dtype_of(operand)))
        return dtype_is_integer(result);
    return kind == DERIVATIVE_BY_RULE && dtype_is_float(result);
}

static bool result_varies(const Tape *tape, int index)
{
    return tape->varies[tape->graph->outputs.items[index].value->id];
}

Tape tape_inside(const Tape *outer, const Node *node, const Graph *function)
{
    Tape tape = tape_new(outer->arena, function);
    tape.marked = outer->marked;
    bool is_loop = node->op->primitive == PRIM_LOOP;
    const Value *parameters = function->inputs.items;
    for (int i = !is_loop; i < node->operand_count; i++)
        tape.varies[parameters[is_loop ? i + 1 : i - 1]->id] = outer->varies[node->operands[i]->id];
    for (bool spread = true; spread;) {
        tape_mark_varying(&tape);
        spread = false;
        for (int i = 0; is_loop && i < loop_parts(node).carried; i++)
            if (result_varies(&tape, i) && !tape.varies[parameters[i + 1]->id])
                spread = tape.varies[parameters[i + 1]->id] = true;
    }
    return tape;
}

/* A loop marks its body again and again, so without this memory nested loops would take exponential time. */
static const Tape *marked_function(const Tape *tape, const Node *node, const Graph *function)
{
    Text key = {.arena = tape->arena};
    text_format(&key, "%p %d ", (const void *)function,
                node->op->primitive == PRIM_LOOP ? loop_parts(node).carried : -1);
    for (int i = 0; i < node->operand_count; i++)
        text_add(&key, tape->varies[node->operands[i]->id] ? "1" : "0");
    Tape *inner = map_get_string(tape->marked, text_string(&key));
    if (!inner) {
        inner = NEW(tape->arena, Tape);
        *inner = tape_inside(tape, node, function);
        map_put_string(tape->arena, tape->marked, text_string(&key), inner);
    }
    return inner;
}

/* Without a trip, a carried result is the operand. */
static void mark_control(const Tape *tape, const Node *node)
{
    for (const Attr *attr = node->attrs; attr < node->attrs + node->op->attr_count; attr++) {
        if (attr->kind != ATTR_FUNCTION)
            continue;
        const Tape *inner = marked_function(tape, node, attr->function);
        for (int i = 0; i < node->result_count; i++)
            tape->varies[node->results[i]->id] |= result_varies(inner, i);
    }
    for (int i = 0; node->op->primitive == PRIM_LOOP && i < loop_parts(node).carried; i++)
        tape->varies[node->results[i]->id] |= tape->varies[node->operands[i]->id];
}

void tape_mark_varying(const Tape *tape)
{
    for (int n = 0; n < tape->order.count; n++) {
        const Node *node = tape->order.items[n];
        bool is_control = primitive_is_control(node->op->primitive), reached = false;
        for (int i = 0; i < node->operand_count; i++)
            reached |= node->operands[i] && tape->varies[node->operands[i]->id] &&
                       (is_control || passes_variation(node, node->operands[i]));
        if (reached && is_control)
            mark_control(tape, node);
        else if (reached)
            tape->varies[node->results[0]->id] = true;
    }
}

void tape_add_gradient(const Tape *tape, Value value, Value gradient)
{
    if (!gradient)
        return;
    Value *total = &tape->gradients[value->id];
    *total = Reshape(*total ? Add(*total, gradient) : gradient, shape_of(value));
}

Value tape_gradient(const Tape *tape, Value value)
{
    Value gradient = tape->gradients[value->id];
    return gradient ? gradient : Full(tape->graph, dtype_of(value), shape_of(value), 0);
}

static void derive_primitive(const Tape *tape, const Node *node)
{
    bool *wanted = NEW_ARRAY(tape->arena, bool, node->operand_count);
    Value *contributions = NEW_ARRAY(tape->arena, Value, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        wanted[i] = tape_wants(tape, node->operands[i]);
    derive(node, tape->gradients[node->results[0]->id], wanted, contributions);
    for (int i = 0; i < node->operand_count; i++)
        tape_add_gradient(tape, node->operands[i], contributions[i]);
}

/* The way backwards runs the function of a branch or a loop again, and would draw other random numbers. */
static void backpropagate(const Tape *tape, const Node *node)
{
    Env *env = tape->graph->env;
    Primitive primitive = node->op->primitive;
    env->site = node->site;
    if (differentiability(primitive) != DERIVATIVE_BY_RULE)
        fail_as(env, STATUS_UNSUPPORTED, "the gradient has to pass through %s, which has no derivative",
                node->op->name);
    if (node->is_random) {
        fail_begin(env, STATUS_UNSUPPORTED, "the gradient has to pass through a %s that draws random numbers",
                   primitive == PRIM_IF ? "branch" : "loop");
        error_note(&env->error, "help", "draw them outside, and pass them in as an operand");
        fail_raise(env);
    }
    if (primitive == PRIM_IF)
        derive_branch(tape, node);
    else if (primitive == PRIM_LOOP)
        derive_loop(tape, node);
    else
        derive_primitive(tape, node);
}

void tape_sweep_back(const Tape *tape)
{
    Site site = tape->graph->env->site;
    for (int n = tape->order.count - 1; n >= 0; n--) {
        const Node *node = tape->order.items[n];
        bool reached = false;
        for (int i = 0; i < node->result_count; i++)
            reached |= tape->varies[node->results[i]->id] && tape->gradients[node->results[i]->id];
        if (reached && node->operand_count > 0 && !tape->is_cut[node->id])
            backpropagate(tape, node);
    }
    tape->graph->env->site = site;
}

void tape_add_seed(const Tape *tape, Value y, bool fits_any_size)
{
    Graph *graph = tape->graph;
    Dim dims[MAX_RANK], missing[MAX_RANK];
    bool is_exact = true;
    for (int axis = 0; axis < rank_of(y); axis++) {
        bool is_open = fits_any_size || graph_depends_on_data(graph, dim_of(y, axis));
        dims[axis] = is_open ? graph_declare_fresh(graph, false) : dim_of(y, axis);
        missing[axis] = dim_sub(dim_of(y, axis), dims[axis]);
        is_exact &= !is_open;
    }
    const char *stem = arena_format(tape->arena, "%s_grad", y->name ? y->name : "y"), *name = stem;
    for (int number = graph->inputs.count; graph_find_input(graph, name); number++)
        name = arena_format(tape->arena, "%s_%d", stem, number);
    Value seed = graph_add_input(graph, name, (Type){dtype_of(y), rank_of(y), dims});
    if (!is_exact)
        seed = Pad(seed, Like(seed, 0), dims_filled(graph, rank_of(y), 0), (Dims){missing, rank_of(y)});
    tape_add_gradient(tape, y, seed);
}

void begin_gradient_function(Graph *function)
{
    function->name = intern(function->context, arena_format(&function->arena, "%s_grad", function->name));
    function->outputs.count = 0;
}

void add_next_result(Graph *function, Value value)
{
    graph_add_output(function, arena_format(&function->arena, "result%d", function->outputs.count), value);
}
