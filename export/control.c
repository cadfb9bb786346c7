#include "export/control.h"

#include "export/dims.h"
#include "export/nodes.h"
#include "ir/control.h"
#include "ir/shapes/trips.h"
#include "ir/walk.h"

typedef VEC(const char *) NameVec;

static OnnxNames names_of(NameVec names)
{
    return (OnnxNames){names.items, names.count};
}

static const char *add_input(Writer *inner, const char *wanted, const Type *type)
{
    const char *name = claim_name(inner, wanted);
    add_info(inner, &inner->inputs, name, type);
    return name;
}

/* An output must be computed in its own graph, and no two may share a name. */
static void add_output(Writer *inner, const char *name, const Type *type)
{
    add_info(inner, &inner->outputs, emit(inner, "Identity", NAMES(name), NO_ATTRS), type);
}

static void return_result(Writer *inner, int index)
{
    Value value = inner->graph->outputs.items[index].value;
    add_output(inner, inner->names[value->id], &value->type);
}

/* Operand i is parameter i + offset. */
static void pass_operands(const Writer *writer, const Node *node, int first, int offset, Writer *inner)
{
    for (int i = first; i < node->operand_count; i++)
        inner->names[inner->graph->inputs.items[i + offset]->id] = operand_name(writer, node, i);
}

static void emit_if_node(Writer *writer, const char *condition, const Writer branches[2], OnnxNames results)
{
    emit(writer, "If", NAMES(condition), NO_ATTRS);
    set_last_outputs(writer, results);
    add_graph_attribute(writer, "then_branch", &branches[0]);
    add_graph_attribute(writer, "else_branch", &branches[1]);
}

static void emit_if(Writer *writer, const Node *node)
{
    Writer branches[2];
    for (int side = 0; side < 2; side++) {
        Writer *branch = &branches[side];
        *branch = writer_inside(writer, if_branch(node, side == 0));
        pass_operands(writer, node, 1, -1, branch);
        record_constraints(branch, branch->graph->facts);
        emit_nodes(branch);
        for (int i = 0; i < node->result_count; i++)
            return_result(branch, i);
    }
    NameVec results = {0};
    for (int i = 0; i < node->result_count; i++)
        PUSH(writer->arena, &results, writer->names[node->results[i]->id]);
    emit_if_node(writer, operand_name(writer, node, 0), branches, names_of(results));
    note_defined_symbols(writer, node, results.items);
}

/* How a result leaves ONNX's Loop, which can carry and stack, but not join. */
typedef enum Exit {
    EXIT_CARRIED,
    EXIT_STACKED,
    /* Stacked, and then reshaped. That joins parts of one length. It also restores the sizes that a runtime
     * cannot know if no trip is made. */
    EXIT_RESHAPED,
    EXIT_LISTED, /* parts of any length, in a carried sequence that is joined afterwards */
} Exit;

typedef struct LoopWriter {
    Writer *outer, body;
    const Node *node;
    LoopParts parts;
    Exit *exits;             /* for each result */
    const char **given;      /* for each result: the tensor or the sequence that the Loop gives */
    NameVec inputs, outputs; /* of the Loop */
} LoopWriter;

static bool surely_runs(const LoopWriter *loop)
{
    return facts_prove(loop->outer->graph->facts, pred_at_least(loop_trips(loop->node), 1));
}

static Exit exit_of(const LoopWriter *loop, int index)
{
    Value part = loop->parts.body->outputs.items[index].value;
    Tensor fixed;
    int result, axis;
    if (index < loop->parts.carried)
        return EXIT_CARRIED;
    if (index < loop->parts.carried + loop->parts.stacked)
        return type_is_static(part->type, &fixed) || surely_runs(loop) ? EXIT_STACKED : EXIT_RESHAPED;
    /* A size that the loop measures in the run is read from the first result that has it. Parts that are all
     * alike have no such size. */
    for (int i = 0; i < loop->node->defines.count; i++)
        if (node_find_axis(loop->node, loop->node->defines.items[i], &result, &axis) && result == index &&
            axis > 0)
            return EXIT_LISTED;
    Instance steady = loop_steady_sizes(loop->outer->arena, loop->node);
    return instance_dim(&steady, dim_of(part, 0)) ? EXIT_RESHAPED : EXIT_LISTED;
}

static void add_loop_output(LoopWriter *loop, int index)
{
    Writer *outer = loop->outer;
    bool is_final = loop->exits[index] == EXIT_CARRIED || loop->exits[index] == EXIT_STACKED;
    loop->given[index] = is_final ? outer->names[loop->node->results[index]->id] : claim_name(outer, "Loop");
    PUSH(outer->arena, &loop->outputs, loop->given[index]);
}

/* The trip number, and the size parameter bool[i, 0] if an op reads that. */
static void pass_trip(Writer *body, const char *number)
{
    Value trip = body->graph->inputs.items[0];
    Nodes order = graph_order(body->graph, body->arena);
    bool is_read = false;
    for (int n = 0; n < order.count; n++)
        for (int i = 0; i < order.items[n]->operand_count; i++)
            is_read |= order.items[n]->operands[i] == trip;
    for (int i = 0; i < body->graph->outputs.count; i++)
        is_read |= body->graph->outputs.items[i].value == trip;
    note_size(body, dim_of(trip, 0), emit_reshape(body, number, DIMS(dim_const(body->graph, 1))));
    if (!is_read)
        return;
    const char *nothing = emit_scalar(body, BOOL, (Scalar){0});
    body->names[trip->id] = emit(body, "Expand", NAMES(nothing, emit_dims(body, shape_of(trip))), NO_ATTRS);
}

/* Loop takes the limit and the first condition. Its body gets the trip number and the condition, and gives
 * the next condition. That of a conditional loop is carried as well, since it is a result. */
static const char *begin_body(LoopWriter *loop)
{
    Writer *outer = loop->outer, *body = &loop->body;
    LoopParts parts = loop->parts;
    PUSH(outer->arena, &loop->inputs, parts.limit ? emit_dim_scalar(outer, parts.limit) : "");
    PUSH(outer->arena, &loop->inputs,
         parts.conditional ? emit_reshape(outer, operand_name(outer, loop->node, 0), NO_DIMS) : "");
    const char *number = add_input(body, "trip", &(Type){.dtype = I64});
    const char *goes_on = add_input(body, "condition", &(Type){.dtype = BOOL});
    for (int i = 0; i < parts.carried; i++) {
        Value parameter = parts.body->inputs.items[i + 1];
        PUSH(outer->arena, &loop->inputs, operand_name(outer, loop->node, i));
        body->names[parameter->id] = add_input(body, parameter->name, &parameter->type);
    }
    pass_operands(outer, loop->node, parts.carried, 1, body);
    pass_trip(body, number);
    record_constraints(body, parts.body->facts);
    emit_nodes(body);
    if (parts.conditional)
        goes_on = emit_reshape(body, body->names[parts.body->outputs.items[0].value->id], NO_DIMS);
    add_output(body, goes_on, &(Type){.dtype = BOOL});
    return number;
}

static void carry_list(LoopWriter *loop, int index)
{
    Writer *outer = loop->outer, *body = &loop->body;
    Value part = loop->parts.body->outputs.items[index].value;
    PUSH(outer->arena, &loop->inputs,
         emit(outer, "SequenceEmpty", (OnnxNames){0}, ATTRS(A_INT("dtype", onnx_type_code(dtype_of(part))))));
    const char *list = add_input(body, "parts", NULL);
    add_info(body, &body->outputs, emit(body, "SequenceInsert", NAMES(list, body->names[part->id]), NO_ATTRS),
             NULL);
    add_loop_output(loop, index);
}

/* Carries the number of trips so far, and gives the name that it has after the loop. */
static const char *carry_count(LoopWriter *loop, const char *number)
{
    Writer *outer = loop->outer, *body = &loop->body;
    Type type = type_with(I64, DIMS(dim_const(outer->graph, 1)));
    PUSH(outer->arena, &loop->inputs, emit_ints(outer, INTS(0)));
    add_input(body, "trips", &type);
    add_info(body, &body->outputs, emit(body, "Add", NAMES(number, emit_ints(body, INTS(1))), NO_ATTRS),
             &type);
    const char *count = claim_name(outer, "trips");
    PUSH(outer->arena, &loop->outputs, count);
    return count;
}

static const char *emit_joined(Writer *writer, const char *list)
{
    return emit(writer, "ConcatFromSequence", NAMES(list), ATTRS(A_INT("axis", 0)));
}

static Dim zero_if_defined(void *node, Dim symbol)
{
    return graph_definer(((const Node *)node)->graph, symbol) == node ? dim_like(symbol, 0) : NULL;
}

/* ConcatFromSequence refuses an empty list. Without a trip, each size that the loop measures is 0. */
static void join_list(LoopWriter *loop, int index)
{
    Writer *outer = loop->outer;
    Value result = loop->node->results[index];
    const char *list = loop->given[index], *name = loop->given[index] = outer->names[result->id];
    if (surely_runs(loop)) {
        emit_joined(outer, list);
        rename_last_output(outer, name);
        return;
    }
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank_of(result); axis++)
        dims[axis] = dim_substitute(dim_of(result, axis), zero_if_defined, (void *)loop->node);
    const char *shape = emit_dims(outer, (Dims){dims, rank_of(result)});
    const char *nothing =
        emit_tensor(outer, claim_name(outer, "nothing"), &(Tensor){dtype_of(result), 1, {0}, NULL});
    Writer branches[] = {writer_inside(outer, loop->parts.body), writer_inside(outer, loop->parts.body)};
    add_output(&branches[0], emit_joined(&branches[0], list), &result->type);
    add_output(&branches[1],
               emit(&branches[1], "Reshape", NAMES(nothing, shape), ATTRS(A_INT("allowzero", 1))),
               &result->type);
    const char *length = emit(outer, "SequenceLength", NAMES(list), NO_ATTRS);
    emit_if_node(outer, emit_cast(outer, length, I64, BOOL), branches, NAMES(name));
}

static void finish_results(LoopWriter *loop)
{
    Writer *outer = loop->outer;
    const Node *node = loop->node;
    for (int i = 0; i < node->result_count; i++)
        if (loop->exits[i] == EXIT_LISTED)
            join_list(loop, i);
    note_defined_symbols(outer, node, loop->given);
    for (int i = 0; i < node->result_count; i++) {
        if (loop->exits[i] != EXIT_RESHAPED)
            continue;
        emit_reshape(outer, loop->given[i], shape_of(node->results[i]));
        rename_last_output(outer, outer->names[node->results[i]->id]);
    }
}

/* ONNX wants all that is carried ahead of all that is stacked. */
static void emit_loop(Writer *writer, const Node *node)
{
    LoopWriter loop = {.outer = writer, .node = node, .parts = loop_parts(node)};
    loop.body = writer_inside(writer, loop.parts.body);
    loop.exits = NEW_ARRAY(writer->arena, Exit, node->result_count);
    loop.given = NEW_ARRAY(writer->arena, const char *, node->result_count);
    const char *number = begin_body(&loop);
    for (int i = 0; i < node->result_count; i++) {
        loop.exits[i] = exit_of(&loop, i);
        if (loop.exits[i] == EXIT_CARRIED) {
            return_result(&loop.body, i);
            add_loop_output(&loop, i);
        } else if (loop.exits[i] == EXIT_LISTED) {
            carry_list(&loop, i);
        }
    }
    if (loop.parts.conditional)
        note_size(writer, loop_trips(node), carry_count(&loop, number));
    for (int i = 0; i < node->result_count; i++) {
        if (loop.exits[i] == EXIT_STACKED || loop.exits[i] == EXIT_RESHAPED) {
            return_result(&loop.body, i);
            add_loop_output(&loop, i);
        }
    }
    emit(writer, "Loop", names_of(loop.inputs), NO_ATTRS);
    set_last_outputs(writer, names_of(loop.outputs));
    add_graph_attribute(writer, "body", &loop.body);
    finish_results(&loop);
}

void emit_control(Writer *writer, const Node *node)
{
    (node->op->primitive == PRIM_IF ? emit_if : emit_loop)(writer, node);
}
