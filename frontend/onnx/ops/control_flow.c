/* Control flow, which is resolved while the graph is built: an If is folded, a Loop or a Scan unrolled. */
#include "frontend/onnx/bodies.h"
#include "frontend/onnx/mapping.h"

typedef VEC(Value) ScanOutput; /* its value in each iteration so far */

static bool decided(const OnnxNode *node, Item condition)
{
    Value value = Reshape(onnx_tensor_of(node, condition, "the condition"), NO_DIMS);
    int64_t truth;
    Dims elements;
    if (is_constant_int(value, &truth))
        return truth;
    if (known_dims(value, &elements))
        fail_unsupported(node->env, "whose condition depends on sizes that are not fixed or assumed");
    fail_unsupported(node->env, "whose condition depends on data");
}

static void map_if(OnnxNode *node)
{
    const char *branch = decided(node, onnx_item(node, 0)) ? "then_branch" : "else_branch";
    const GraphProto *body = onnx_body(node, branch, 0, node->output_count);
    Item *outputs = NEW_ARRAY(node->arena, Item, body->n_output);
    onnx_run_body(node, body, -1, NULL, outputs);
    for (int i = 0; i < node->output_count; i++)
        onnx_set_item(node, i, outputs[i]);
}

static void check_iterations(const OnnxNode *node, int64_t iterations)
{
    if (iterations > MAX_UNROLLED_ITERATIONS)
        fail_unsupported(node->env, "with more steps than the limit of %d", MAX_UNROLLED_ITERATIONS);
}

static void collect_outputs(const OnnxNode *node, ScanOutput *collected, const Item *outputs, int count)
{
    for (int i = 0; i < count; i++)
        PUSH(node->arena, &collected[i], onnx_tensor_of(node, outputs[i], "a scan output"));
}

/* After no iterations, only the body's declaration can say what type a scan output has. */
static Value empty_scan_output(const OnnxNode *node, const ValueInfoProto *declared, int64_t axis)
{
    const Onnx__Shape *shape = onnx_declared_shape(declared);
    if (!shape || shape->n_dim >= MAX_RANK)
        fail_unsupported(node->env, "with no steps and a scan output of no declared shape");
    Dim dims[MAX_RANK] = {dim_const(node->graph, 0)};
    int rank = (int)shape->n_dim + 1;
    for (int i = 1; i < rank; i++)
        dims[i] = dim_const(node->graph, MAX(shape->dim[i - 1]->dim_value, 0));
    DType dtype = onnx_dtype_of_code(node->env, declared->type->tensor_type->elem_type);
    Value empty = Full(node->graph, dtype, (Dims){dims, rank}, 0);
    return MoveAxis(empty, 0, normal_axis(node->graph, axis, rank));
}

static Value stacked(const OnnxNode *node, ScanOutput iterations, const ValueInfoProto *declared,
                     int64_t axis)
{
    return iterations.count ? Stack((Values){iterations.items, iterations.count}, axis)
                            : empty_scan_output(node, declared, axis);
}

/* The body takes the iteration's number, the condition and the state. It gives the condition, the state and
 * the scan outputs. */
static void map_loop(OnnxNode *node)
{
    int carried = MAX(node->input_count - 2, 0);
    const GraphProto *body = onnx_body(node, "body", carried + 2, MAX(node->output_count, carried) + 1);
    int scanned = (int)body->n_output - 1 - carried;
    Value count = onnx_optional(node, 0), condition = onnx_optional(node, 1);
    int64_t iterations = INT64_MAX;
    if (count && !is_constant_int(count, &iterations))
        fail_unsupported(node->env, "whose count is not constant");
    Item *inputs = NEW_ARRAY(node->arena, Item, body->n_input),
         *outputs = NEW_ARRAY(node->arena, Item, body->n_output);
    for (int i = 0; i < carried; i++)
        inputs[2 + i] = onnx_item(node, 2 + i);
    inputs[1] = tensor_item(condition ? condition : Number(node->graph, BOOL, 1));
    ScanOutput *collected = NEW_ARRAY(node->arena, ScanOutput, scanned);
    for (int64_t iteration = 0; iteration < iterations && decided(node, inputs[1]); iteration++) {
        check_iterations(node, iteration + 1);
        inputs[0] = tensor_item(DimScalar(node->graph, dim_const(node->graph, iteration)));
        onnx_run_body(node, body, iteration, inputs, outputs);
        for (int i = 0; i <= carried; i++)
            inputs[1 + i] = outputs[i];
        collect_outputs(node, collected, outputs + 1 + carried, scanned);
    }
    for (int i = 0; i < carried; i++)
        onnx_set_item(node, i, inputs[2 + i]);
    for (int i = 0; i < scanned; i++)
        onnx_set_output(node, carried + i, stacked(node, collected[i], body->output[1 + carried + i], 0));
}

static int64_t scan_setting(const OnnxNode *node, const char *name, int index)
{
    Ints settings = onnx_ints(node, name);
    return index < settings.count ? settings.items[index] : 0;
}

static Value part_at(Value x, int axis, int64_t index)
{
    return Gather(x, DimScalar(x->graph, dim_const(x->graph, index)), axis);
}

static int64_t constant_length(const OnnxNode *node, Dim length)
{
    int64_t iterations;
    if (!dim_as_int(facts_simplify(node->graph->facts, length), &iterations))
        fail_unsupported(node->env, "over an axis whose size is not constant");
    check_iterations(node, iterations);
    return iterations;
}

/* The scanned inputs with the scanned axis first, in the order of the iterations. */
static Value *scan_sequences(const OnnxNode *node, const Value *given, int count)
{
    Value *sequences = NEW_ARRAY(node->arena, Value, count);
    for (int i = 0; i < count; i++) {
        int axis = normal_axis(node->graph, scan_setting(node, "scan_input_axes", i), rank_of(given[i]));
        sequences[i] = MoveAxis(given[i], axis, 0);
        if (scan_setting(node, node->opset < 9 ? "directions" : "scan_input_directions", i))
            sequences[i] = Flip(sequences[i], 0);
        require_equal(node->graph, dim_of(sequences[0], 0), dim_of(sequences[i], 0),
                      "scanned inputs must have one length");
    }
    return sequences;
}

/* The operands are the state and then the scanned inputs. The results are the state and the scan outputs. */
static Values scan(const OnnxNode *node, Values operands)
{
    int64_t sequence_count = onnx_required_int(node, "num_scan_inputs");
    if (sequence_count < 1 || sequence_count > operands.count)
        fail(node->env, "Scan cannot scan %lld of its %d inputs", (long long)sequence_count, operands.count);
    int carried = operands.count - (int)sequence_count;
    const GraphProto *body = onnx_body(node, "body", operands.count, MAX(node->output_count, carried));
    int result_count = (int)body->n_output;
    Value *sequences = scan_sequences(node, operands.items + carried, (int)sequence_count);
    int64_t iterations = constant_length(node, dim_of(sequences[0], 0));
    Item *inputs = NEW_ARRAY(node->arena, Item, operands.count),
         *outputs = NEW_ARRAY(node->arena, Item, result_count);
    Value *results = NEW_ARRAY(node->arena, Value, result_count);
    for (int i = 0; i < carried; i++)
        results[i] = operands.items[i];
    ScanOutput *collected = NEW_ARRAY(node->arena, ScanOutput, result_count - carried);
    for (int64_t iteration = 0; iteration < iterations; iteration++) {
        for (int i = 0; i < operands.count; i++)
            inputs[i] = tensor_item(i < carried ? results[i] : part_at(sequences[i - carried], 0, iteration));
        onnx_run_body(node, body, iteration, inputs, outputs);
        for (int i = 0; i < carried; i++)
            results[i] = onnx_tensor_of(node, outputs[i], "the state");
        collect_outputs(node, collected, outputs + carried, result_count - carried);
    }
    for (int i = 0; carried + i < result_count; i++) {
        int64_t axis = scan_setting(node, "scan_output_axes", i);
        Value all = stacked(node, collected[i], body->output[carried + i], axis);
        bool reversed = scan_setting(node, "scan_output_directions", i);
        results[carried + i] = reversed ? Flip(all, normal_axis(node->graph, axis, rank_of(all))) : all;
    }
    return (Values){results, result_count};
}

/* In opset 8 the first input holds lengths, and all the others have a batch axis in front. */
static void map_batched_scan(OnnxNode *node)
{
    if (onnx_optional(node, 0))
        fail_unsupported(node->env, "with sequence lengths");
    int64_t batch = constant_length(node, dim_of(onnx_input(node, 1), 0));
    if (!batch)
        fail_unsupported(node->env, "over an empty batch");
    int count = node->input_count - 1;
    Value *operands = NEW_ARRAY(node->arena, Value, count);
    ScanOutput *collected = NEW_ARRAY(node->arena, ScanOutput, node->output_count);
    for (int64_t row = 0; row < batch; row++) {
        for (int i = 0; i < count; i++)
            operands[i] = part_at(onnx_input(node, 1 + i), 0, row);
        Values results = scan(node, (Values){operands, count});
        for (int i = 0; i < node->output_count; i++)
            PUSH(node->arena, &collected[i], results.items[i]);
    }
    for (int i = 0; i < node->output_count; i++)
        onnx_set_output(node, i, Stack((Values){collected[i].items, collected[i].count}, 0));
}

static void map_scan(OnnxNode *node)
{
    if (node->opset < 9)
        map_batched_scan(node);
    else
        onnx_set_outputs(node, scan(node, onnx_required_inputs(node)));
}

const OnnxOp onnx_control_flow_ops[] = {
    {"If", .map_many = map_if, .ignored = CHOICES("then_branch", "else_branch")},
    {"Loop", .map_many = map_loop},
    {"Scan", .map_many = map_scan, .ignored = CHOICES("scan_output_axes", "scan_output_directions")},
    {.name = NULL},
};
