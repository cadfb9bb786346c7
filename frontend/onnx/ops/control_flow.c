/* ONNX's If, Loop and Scan, as a branch (frontend/onnx/branches.h) and a loop (frontend/onnx/loops.h). */
#include "frontend/onnx/bodies.h"
#include "frontend/onnx/branches.h"
#include "frontend/onnx/loops.h"
#include "frontend/onnx/mapping.h"
#include "ir/build/body.h"

#include <string.h>

static void map_branch(OnnxNode *node, bool is_then, const void *user)
{
    (void)user;
    const GraphProto *body = onnx_body(node, is_then ? "then_branch" : "else_branch", 0, node->output_count);
    Item *outputs = NEW_ARRAY(node->arena, Item, body->n_output);
    onnx_run_body(node, body, NULL, 0, outputs);
    for (int i = 0; i < node->output_count; i++)
        onnx_set_item(node, i, outputs[i]);
}

/* Whoever writes `x.squeeze(1)` expects that axis to have size 1. */
static bool is_around_a_squeeze(const OnnxNode *node)
{
    const AttributeProto *then = onnx_attribute(node, "then_branch", ATTRIBUTE_GRAPH);
    return then && then->g->n_node && strcmp(then->g->node[then->g->n_node - 1]->op_type, "Squeeze") == 0;
}

static void map_if(OnnxNode *node)
{
    onnx_branch(node, onnx_input(node, 0), &(OnnxBranches){map_branch, NULL, is_around_a_squeeze(node)});
}

/* Where no trip is built, only the body's declaration can say what type a scan output has. */
static Value scan_output(const OnnxNode *node, Value stacked, const ValueInfoProto *declared)
{
    if (stacked)
        return stacked;
    const Onnx__Shape *shape = onnx_declared_shape(declared);
    if (!shape || shape->n_dim >= MAX_RANK)
        fail_unsupported(node->env, "with no trips and a scan output of no declared shape");
    Dim dims[MAX_RANK] = {dim_const(node->graph, 0)};
    int rank = (int)shape->n_dim + 1;
    for (int i = 1; i < rank; i++)
        dims[i] = dim_const(node->graph, MAX(shape->dim[i - 1]->dim_value, 0));
    DType dtype = onnx_dtype_of_code(node->env, onnx_declared_tensor(declared)->elem_type);
    return Full(node->graph, dtype, (Dims){dims, rank}, 0);
}

/* The body of a Loop or a Scan. Its results end with the carried values and then the scan outputs. */
typedef struct Body {
    const GraphProto *proto;
    int carried, emitted;
    Values scanned; /* the inputs of a Scan, with the trips as their first axis */
} Body;

/* Gives all the results of the body. */
static const Item *run_body(const OnnxNode *node, const OnnxTrip *trip, const Item *inputs, int input_count)
{
    const Body *body = trip->user;
    Item *outputs = NEW_ARRAY(node->arena, Item, body->proto->n_output);
    onnx_run_body(node, body->proto, inputs, input_count, outputs);
    const Item *next = outputs + body->proto->n_output - body->carried - body->emitted;
    for (int i = 0; i < body->carried; i++)
        trip->carried[i] = *next++;
    for (int i = 0; i < body->emitted; i++)
        trip->emitted[i] = onnx_tensor_of(node, *next++, "a scan output");
    return outputs;
}

/* Some exporters declare the trip number and the condition as lists of one, and ONNX Runtime obliges. */
static Item as_declared(Value scalar, const ValueInfoProto *declared)
{
    const Onnx__Shape *shape = onnx_declared_shape(declared);
    return tensor_item(shape && shape->n_dim == 1 ? InsertAxis(scalar, 0) : scalar);
}

/* The body takes the trip number, the condition and the carried values. It first gives the condition. */
static void map_loop_trip(const OnnxNode *node, const OnnxTrip *trip)
{
    const Body *body = trip->user;
    Item *inputs = NEW_ARRAY(node->arena, Item, body->carried + 2);
    inputs[0] = as_declared(trip->number, body->proto->input[0]);
    inputs[1] = as_declared(*trip->goes_on, body->proto->input[1]);
    for (int i = 0; i < body->carried; i++)
        inputs[2 + i] = trip->carried[i];
    *trip->goes_on =
        onnx_tensor_of(node, run_body(node, trip, inputs, body->carried + 2)[0], "the condition");
}

static void map_loop(OnnxNode *node)
{
    int carried = MAX(node->input_count - 2, 0);
    const GraphProto *proto = onnx_body(node, "body", carried + 2, MAX(node->output_count, carried) + 1);
    Body body = {proto, carried, .emitted = (int)proto->n_output - 1 - carried};
    Item *initial = NEW_ARRAY(node->arena, Item, carried);
    for (int i = 0; i < carried; i++)
        initial[i] = onnx_item(node, 2 + i);
    OnnxLoop loop = {map_loop_trip, &body,   onnx_optional(node, 0),       onnx_optional(node, 1),
                     initial,       carried, .emitted_count = body.emitted};
    OnnxLoopResults results = onnx_loop(node, &loop);
    for (int i = 0; i < node->output_count; i++)
        if (i < carried)
            onnx_set_item(node, i, results.carried[i]);
        else if (onnx_wants(node, i))
            onnx_set_output(node, i, scan_output(node, results.emitted[i - carried], proto->output[1 + i]));
}

static int64_t scan_setting(const OnnxNode *node, const char *name, int index)
{
    Ints settings = onnx_ints(node, name);
    return index < settings.count ? settings.items[index] : 0;
}

/* The scanned inputs with the scanned axis first, in the order of the trips. */
static Value *scanned_inputs(const OnnxNode *node, const Value *given, int count)
{
    Value *scanned = NEW_ARRAY(node->arena, Value, count);
    for (int i = 0; i < count; i++) {
        int axis = normal_axis(node->graph, scan_setting(node, "scan_input_axes", i), rank_of(given[i]));
        scanned[i] = MoveAxis(given[i], axis, 0);
        if (scan_setting(node, node->opset < 9 ? "directions" : "scan_input_directions", i))
            scanned[i] = Flip(scanned[i], 0);
        require_equal(node->graph, dim_of(scanned[0], 0), dim_of(scanned[i], 0),
                      "scanned inputs must have one length");
    }
    return scanned;
}

static void map_scan_trip(const OnnxNode *node, const OnnxTrip *trip)
{
    const Body *body = trip->user;
    Item *inputs = NEW_ARRAY(node->arena, Item, body->carried + body->scanned.count);
    for (int i = 0; i < body->carried; i++)
        inputs[i] = trip->carried[i];
    for (int i = 0; i < body->scanned.count; i++)
        inputs[body->carried + i] =
            tensor_item(Gather(capture(node->graph, body->scanned.items[i]), trip->number, 0));
    run_body(node, trip, inputs, body->carried + body->scanned.count);
}

/* How many of a Scan's operands are carried. The scanned inputs follow them. */
static int carried_by_scan(const OnnxNode *node, int operand_count)
{
    int64_t scanned = onnx_required_int(node, "num_scan_inputs");
    if (scanned < 1 || scanned > operand_count)
        fail(node->env, "Scan cannot scan %lld of its %d inputs", (long long)scanned, operand_count);
    return operand_count - (int)scanned;
}

/* The results are the carried values and the scan outputs. */
static Values scan(const OnnxNode *node, Values operands)
{
    int carried = carried_by_scan(node, operands.count), scanned = operands.count - carried;
    const GraphProto *proto = onnx_body(node, "body", operands.count, MAX(node->output_count, carried));
    Body body = {proto, carried, (int)proto->n_output - carried,
                 (Values){scanned_inputs(node, operands.items + carried, scanned), scanned}};
    Item *initial = NEW_ARRAY(node->arena, Item, carried);
    for (int i = 0; i < carried; i++)
        initial[i] = tensor_item(operands.items[i]);
    Value length = DimScalar(node->graph, dim_of(body.scanned.items[0], 0));
    OnnxLoopResults loop = onnx_loop(node, &(OnnxLoop){map_scan_trip, &body, length, NULL, initial, carried,
                                                       .emitted_count = body.emitted});
    Value *results = NEW_ARRAY(node->arena, Value, proto->n_output);
    for (int i = 0; i < carried; i++)
        results[i] = onnx_tensor_of(node, loop.carried[i], "the state");
    for (int i = 0; i < body.emitted; i++) {
        Value all = scan_output(node, loop.emitted[i], proto->output[carried + i]);
        all = scan_setting(node, "scan_output_directions", i) ? Flip(all, 0) : all;
        int axis = normal_axis(node->graph, scan_setting(node, "scan_output_axes", i), rank_of(all));
        results[carried + i] = MoveAxis(all, 0, axis);
    }
    return (Values){results, (int)proto->n_output};
}

/* In opset 8 the first input holds lengths, and all the others have a batch axis in front. A trip of an outer
 * loop scans one row of the batch as far as its length, and fills the scan outputs up with zeros. */
static void map_row_of_batch(const OnnxNode *node, const OnnxTrip *trip)
{
    int count = node->input_count - 1, carried = carried_by_scan(node, count);
    Value lengths = onnx_optional(node, 0), *operands = NEW_ARRAY(node->arena, Value, count);
    Dim longest = dim_of(onnx_input(node, count), 1);
    Dim length = lengths ? SizeFrom(Gather(lengths, trip->number, 0)) : longest;
    require(node->graph, pred_le(length, longest), "a length cannot pass the size of the scanned inputs");
    for (int i = 0; i < count; i++) {
        operands[i] = Gather(onnx_input(node, 1 + i), trip->number, 0);
        if (lengths && i >= carried)
            operands[i] = Slice(operands[i], 0, dim_const(node->graph, 0), length, 1);
    }
    Values results = scan(node, (Values){operands, count});
    for (int i = 0; i < node->output_count; i++)
        trip->emitted[i] = i < carried ? results.items[i] : Resized(results.items[i], 0, longest);
}

static void map_batched_scan(OnnxNode *node)
{
    Dim batch = dim_of(onnx_input(node, 1), 0);
    for (int i = 0; i < node->input_count; i++)
        if (onnx_optional(node, i))
            require_equal(node->graph, batch, dim_of(onnx_input(node, i), 0),
                          "the inputs must have one batch size");
    OnnxLoop loop = {map_row_of_batch, .count = DimScalar(node->graph, batch),
                     .emitted_count = node->output_count};
    const Value *rows = onnx_loop(node, &loop).emitted;
    if (node->output_count && !rows[0])
        fail_unsupported(node->env, "over an empty batch");
    onnx_set_outputs(node, (Values){rows, node->output_count});
}

static void map_scan(OnnxNode *node)
{
    if (node->opset < 9)
        map_batched_scan(node);
    else
        onnx_set_outputs(node, scan(node, onnx_required_inputs(node)));
}

const OnnxOp onnx_control_flow_ops[] = {
    {"If", .map_many = map_if, .ignored = "then_branch else_branch"},
    {"Loop", .map_many = map_loop},
    {"Scan", .map_many = map_scan, .ignored = "scan_output_axes scan_output_directions"},
    {.name = NULL},
};
