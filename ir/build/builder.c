/* Builds one op: checks it against the op table, then types it by its shape rule or by a trial of its
 * decomposition, or builds that decomposition in its place. */
#include "ir/build/builder.h"

#include "ir/build/inline.h"
#include "ir/build/opaque.h"
#include "ir/build/unknowns.h"
#include "ir/building.h"
#include "ir/control.h"
#include "ir/graph_facts.h"
#include "ir/known/infer.h"
#include "ir/streams.h"

void builder_decompose(Graph *graph, OpTest test, void *user)
{
    graph->building->decomposes = test;
    graph->building->decomposes_user = user;
}

/* The list is replaced and never written, so that a checkpoint can go back to an earlier one. */
static void prepend_symbol_names(Graph *graph, Dims symbols)
{
    Dims *names = &graph->building->next_symbols;
    if (symbols.count == 0)
        return;
    Dims all = dims_join(graph, symbols, *names);
    CHECKPOINT_SAVE(graph->facts, *names);
    *names = (Dims){COPY_ARRAY(&graph->arena, Dim, all.items, all.count), all.count};
}

void builder_name_symbols(Graph *graph, Dims symbols)
{
    CHECKPOINT_SAVE(graph->facts, graph->building->next_symbols);
    graph->building->next_symbols = NO_DIMS;
    prepend_symbol_names(graph, symbols);
}

static void check_operands(Graph *graph, const OpDef *op, Values operands)
{
    if (operands.count < op->required_operands || (operands.count > op->operand_count && !op->variadic))
        fail(graph->env, "%s takes the operands (%s), but has %d", op->name, op->operands, operands.count);
    for (int i = 0; i < operands.count; i++) {
        Value operand = operands.items[i];
        if (!operand && !(i < op->operand_count && op->optional_operands >> i & 1))
            fail(graph->env, "operand %d of %s(%s) cannot be absent", i + 1, op->name, op->operands);
        if (operand && operand->graph != graph)
            fail_as(graph->env, STATUS_USAGE, "operand %d of %s belongs to another graph", i + 1, op->name);
    }
}

static void give_attr(Node *node, Attr attr)
{
    if (attr_given(node, attr.name))
        fail(node->graph->env, "the attribute '%s' is given twice", attr.name);
    node_set_attr(node, attr);
}

static void give_attr_operand(Node *node, Value operand)
{
    Dims elements;
    if (!dtype_is_integer(dtype_of(operand)) || rank_of(operand) > 1 || !known_dims(operand, &elements))
        fail(node->graph->env,
             "the operand for '%s' must be a list of integers whose values follow from "
             "constants and shapes",
             node->op->operand_attr);
    give_attr(node, (Attr)A_DIMS(node->op->operand_attr, elements));
}

static void fill_defaults(Node *node)
{
    Graph *graph = node->graph;
    for (int i = 0; i < node->op->attr_count; i++) {
        const AttrSpec *spec = &node->op->attrs[i];
        if (node->attrs[i].given)
            continue;
        if (spec->presence == ATTR_REQUIRED)
            fail(graph->env, "%s needs the attribute '%s', %s", node->op->name, spec->fallback.name,
                 attr_kind_name(spec->fallback.kind));
        node->attrs[i] = spec->fallback;
    }
}

static Node *checked_node(Graph *graph, const OpDef *op, Values operands, Attrs attrs)
{
    if (op->primitive == PRIM_INPUT || op->primitive == PRIM_CONST)
        fail(graph->env, "%s cannot be built as an op", op->name);
    Value attr_operand = NULL;
    if (op->operand_attr && operands.count == op->operand_count + 1)
        attr_operand = operands.items[--operands.count];
    check_operands(graph, op, operands);
    Node *node = node_new(graph, op, operands);
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].name)
            give_attr(node, attrs.items[i]);
    if (attr_operand)
        give_attr_operand(node, attr_operand);
    fill_defaults(node);
    return node;
}

static Values run_decomposition(Node *node)
{
    const OpDef *op = node->op;
    Values results = op->decompose ? results_of(node, VALUES(op->decompose(node))) : op->decompose_many(node);
    for (int i = 0; i < results.count; i++)
        if (!results.items[i] || results.items[i]->graph != node->graph)
            fail_as(node->graph->env, STATUS_USAGE, "the rule for %s gave no result %d", op->name, i + 1);
    return results;
}

/* An op that also has a shape rule gets that rule's checks, and its decomposition must agree with it. */
static Values decompose_checked(Node *node)
{
    Graph *graph = node->graph;
    Node typed = *node;
    int symbols_before = graph->building->trial_symbols.count;
    int defined_before = graph->building->defined_symbols.count;
    node->op->infer(&typed);
    graph->building->defined_symbols.count = defined_before;
    graph->building->trial_symbols.count = symbols_before;
    for (int i = 0; i < typed.defines.count; i++)
        graph_set_definer(graph, typed.defines.items[i], NULL);
    prepend_symbol_names(graph, typed.defines);
    Values results = run_decomposition(node);
    if (results.count != typed.result_count)
        fail_as(graph->env, STATUS_USAGE, "the rule for %s gave %d results, not %d", node->op->name,
                results.count, typed.result_count);
    for (int i = 0; i < results.count; i++)
        require_type(results.items[i], typed.results[i]->type, "the result of the decomposition");
    return results;
}

static void type_by_trial(Node *node)
{
    Graph *graph = node->graph;
    Building *building = graph->building;
    int node_count = graph->node_count, value_count = graph->value_count, random_keys = building->random_keys;
    building->trial_symbols.count = 0;
    building->in_trial = true;
    Values results = run_decomposition(node);
    building->in_trial = false;
    graph->node_count = node_count;
    graph->value_count = value_count;
    node->is_random = building->random_keys != random_keys;
    for (int i = 0; i < node->op->attr_count; i++) /* the rule may have set some */
        node->attrs[i] = attr_copy(&graph->arena, &node->attrs[i]);
    node_adopt_symbols(node, (Dims){building->trial_symbols.items, building->trial_symbols.count});
    for (int i = 0; i < results.count; i++)
        known_copy(node_add_result(node, results.items[i]->type), results.items[i]);
    arena_clear(&building->trial);
}

bool builder_decomposes(const Graph *graph, const OpDef *op)
{
    const Building *building = graph->building;
    if (op->primitive || !(op->decompose || op->decompose_many))
        return false;
    return building->in_trial ||
           (building->decomposes && building->decomposes(building->decomposes_user, op));
}

/* Elements of four bits have no arithmetic. */
static void check_packed_operands(const Node *node)
{
    Primitive primitive = node->op->primitive;
    if (primitive == PRIM_NONE || primitive == PRIM_CAST || primitive_only_moves(primitive) ||
        primitive_is_control(primitive))
        return;
    Env *env = node->graph->env;
    for (int i = 0; i < node->operand_count; i++) {
        if (!node->operands[i] || !dtype_is_packed(dtype_of(node->operands[i])))
            continue;
        fail_begin(env, STATUS_INVALID, "%s cannot take %s, which can only be stored, moved and cast",
                   node->op->name, dtype_name(dtype_of(node->operands[i])));
        error_note(&env->error, "help", "widen it with cast");
        fail_raise(env);
    }
}

/* What the facts say of the condition, if the node is an `if`. One whose symbols a rewrite must keep stays.
 */
static Truth decided_condition(const Node *node)
{
    const Node *old = node_replaced_by(node);
    if (node->op->primitive != PRIM_IF || (old && old->defines.count))
        return TRUTH_UNKNOWN;
    require_condition(node->operands[0]);
    return condition_truth(node->operands[0]);
}

static Values inline_branch(const Node *node, bool is_then)
{
    Values arguments = {node->operands + 1, node->operand_count - 1};
    int64_t stream = branch_stream(attr_int(node, "stream"), is_then);
    return values_copy(node_arena(node->graph),
                       inline_function(node->graph, if_branch(node, is_then), arguments, stream));
}

static Values complete(Node *node)
{
    Graph *graph = node->graph;
    if (builder_decomposes(graph, node->op))
        return values_copy(node_arena(graph),
                           node->op->infer ? decompose_checked(node) : run_decomposition(node));
    if (!graph->building->in_trial)
        graph_count_functions(node);
    bool has_random_function = node_has_random_function(node);
    if (has_random_function && primitive_is_control(node->op->primitive))
        node_take_stream(node);
    Truth condition = decided_condition(node);
    if (condition != TRUTH_UNKNOWN)
        return inline_branch(node, condition == TRUTH_TRUE);
    const Node *earlier = earlier_definer(node);
    if (earlier)
        return (Values){earlier->results, earlier->result_count};
    check_packed_operands(node);
    hide_unwieldy_target(node);
    if (node->op->infer)
        node->op->infer(node);
    else
        type_by_trial(node);
    if (node->op->primitive && !primitive_is_control(node->op->primitive))
        known_infer(node);
    node->is_random |= has_random_function;
    graph->is_random |= node->is_random;
    note_definer(node);
    hide_unwieldy_results(node);
    return (Values){node->results, node->result_count};
}

/* What a rule changes, and what must be put back however it ends. */
typedef struct RuleFrame {
    Building *building;
    bool in_trial;
    Cleanup cleanup;
} RuleFrame;

static void leave_rule(void *argument)
{
    RuleFrame *frame = argument;
    frame->building->in_trial = frame->in_trial;
    if (--frame->building->rule_depth == 0)
        arena_clear(&frame->building->lists);
}

Values build_op(Graph *graph, const OpDef *op, Values operands, Attrs attrs)
{
    Env *env = graph->env;
    Building *building = graph->building;
    if (building->rule_depth >= MAX_RULE_DEPTH)
        fail(env, "the rule for %s passes the limit of %d nested composites", op->name, MAX_RULE_DEPTH);
    const char *source_op = env->site.op;
    env->site.op = source_op ? source_op : op->name;
    RuleFrame frame = {.building = building, .in_trial = building->in_trial};
    building->rule_depth++;
    defer(env, &frame.cleanup, leave_rule, &frame);
    Values results = complete(checked_node(graph, op, operands, attrs));
    defer_run(env, &frame.cleanup);
    env->site.op = source_op;
    return results;
}

Values build(Graph *graph, const char *op, Values operands, Attrs attrs)
{
    return build_op(graph, context_op(graph->context, op), operands, attrs);
}

Value Op(const char *op, Values operands, Attrs attrs)
{
    int first = 0;
    while (!operands.items[first])
        first++;
    return build(operands.items[first]->graph, op, operands, attrs).items[0];
}
