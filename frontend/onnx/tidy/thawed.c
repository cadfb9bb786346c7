/* A thawed input is a list of sizes, or a few of dimc's primitives over values that the document has. */
#include "frontend/onnx/tidy/thawed.h"

#include "frontend/onnx/tidy/sizes.h"
#include "ir/folding.h"

#include <string.h>

typedef struct Writing {
    Editor *editor;
    Map *written;
} Writing;

static DocValue *write_value(Writing *writing, Value value);

void refuse_thawed(Env *env, const char *what)
{
    fail_begin(env, STATUS_UNSUPPORTED, "--dynamic must change %s, which tidy cannot write in this model",
               what);
    error_note(&env->error, "help", "use `dimc convert --dynamic`, and tidy its result");
    fail_raise(env);
}

static DocValue *write_op(Writing *writing, const char *op, Value value, Values operands, Attrs attrs)
{
    DocValues inputs = {0};
    for (int i = 0; i < operands.count; i++) {
        DocValue *input = write_value(writing, operands.items[i]);
        PUSH(writing->editor->arena, &inputs, input);
    }
    return add_node(writing->editor, op, inputs, attrs, &value->type);
}

static DocValue *write_shaped(Writing *writing, const char *op, DocValue *x, Value value)
{
    Editor *editor = writing->editor;
    return add_node(editor, op, DOC_VALUES(x, add_sizes(editor, shape_of(value), 1)), NO_ATTRS, &value->type);
}

static DocValue *write_constant(Writing *writing, Value value)
{
    Editor *editor = writing->editor;
    if (!value->known.filled)
        return add_constant(editor, "constant", fold_dense_tensor(editor->arena, value));
    Tensor element = {.dtype = dtype_of(value), .data = (void *)value->known.bytes};
    return write_shaped(writing, "Expand", add_constant(editor, "constant", element), value);
}

static DocValue *write_sizes(Writing *writing, Value value, Dims elements)
{
    Editor *editor = writing->editor;
    DocValue *sizes = add_sizes(editor, elements, MIN(rank_of(value), 1));
    if (rank_of(value) > 1)
        sizes = write_shaped(writing, "Reshape", sizes, value);
    if (dtype_of(value) == I64)
        return sizes;
    return add_node(editor, "Cast", DOC_VALUES(sizes), ATTRS(A_INT("to", onnx_type_code(dtype_of(value)))),
                    &value->type);
}

static DocValue *write_slice(Writing *writing, Value value)
{
    Editor *editor = writing->editor;
    const Node *node = value->node;
    DocValues inputs = DOC_VALUES(write_value(writing, node->operands[0]), NULL, NULL, NULL, NULL);
    inputs.items[1] = add_sizes(editor, attr_dims(node, "starts"), 1);
    inputs.items[2] = add_sizes(editor, attr_dims(node, "ends"), 1);
    inputs.items[3] = add_ints(editor, attr_ints(node, "axes"), 1);
    inputs.items[4] = add_ints(editor, attr_ints(node, "steps"), 1);
    return add_node(editor, "Slice", inputs, NO_ATTRS, &value->type);
}

static DocValue *write_pad(Writing *writing, Value value)
{
    Editor *editor = writing->editor;
    const Node *node = value->node;
    DocValues inputs = DOC_VALUES(write_value(writing, node->operands[0]), NULL, NULL);
    inputs.items[1] =
        add_sizes(editor, dims_join(value->graph, attr_dims(node, "low"), attr_dims(node, "high")), 1);
    inputs.items[2] = write_value(writing, node->operands[1]);
    return add_node(editor, "Pad", inputs, NO_ATTRS, &value->type);
}

static DocValue *write_node(Writing *writing, Value value)
{
    /* These have the same operands and attributes in both. */
    static const struct {
        const char *own, *onnx;
        int since;
    } ops[] = {{"add", "Add", 7},
               {"sub", "Sub", 7},
               {"mul", "Mul", 7},
               {"div", "Div", 7},
               {"where", "Where", 9},
               {"logical_and", "And", 7},
               {"less", "Less", 9},
               {"cos", "Cos", 7},
               {"sin", "Sin", 7},
               {"matmul", "MatMul", 1},
               {"less_equal", "LessOrEqual", 12},
               {"logical_not", "Not", 1},
               {"equal", "Equal", 11},
               {"gather", "Gather", 1},
               {"concat", "Concat", 4},
               {"gather_elements", "GatherElements", 11}};
    Editor *editor = writing->editor;
    const Node *node = value->node;
    Values operands = {node->operands, node->operand_count};
    if (node->op->only_reshapes || node->op->primitive == PRIM_EXPAND)
        return write_shaped(writing, node->op->only_reshapes ? "Reshape" : "Expand",
                            write_value(writing, operands.items[0]), value);
    switch (node->op->primitive) {
    case PRIM_CAST:
        return write_op(writing, "Cast", value, operands,
                        ATTRS(A_INT("to", onnx_type_code(dtype_of(value)))));
    case PRIM_TRANSPOSE:
        return write_op(writing, "Transpose", value, operands, (Attrs){node_attr(node, "perm"), 1});
    default: break;
    }
    if (node->op->primitive == PRIM_SLICE && editor->document->opset >= 10)
        return write_slice(writing, value);
    if (node->op->primitive == PRIM_PAD && editor->document->opset >= 11)
        return write_pad(writing, value);
    if (node->op->primitive == PRIM_IOTA && editor->document->opset >= 11) {
        DocValues bounds = DOC_VALUES(add_ints(editor, INTS(0), 0), NULL, NULL);
        bounds.items[1] = add_sizes(editor, shape_of(value), 0);
        bounds.items[2] = add_ints(editor, INTS(1), 0);
        return add_node(editor, "Range", bounds, NO_ATTRS, &value->type);
    }
    for (int i = 0; i < COUNT(ops); i++)
        if (strcmp(ops[i].own, node->op->name) == 0 && editor->document->opset >= ops[i].since)
            return write_op(writing, ops[i].onnx, value, operands,
                            (Attrs){node->attrs, node->op->attr_count});
    refuse_thawed(editor->arena->env,
                  arena_format(editor->arena, "a constant with the op %s", node->op->name));
}

static DocValue *write_value(Writing *writing, Value value)
{
    DocValue *done = map_get(writing->written, value);
    Dims elements;
    if (done)
        return done;
    if (known_dims(value, &elements) && !(value->known.bytes && rank_of(value) > 1))
        done = write_sizes(writing, value, elements);
    else
        done = value->known.bytes ? write_constant(writing, value) : write_node(writing, value);
    map_put(writing->editor->arena, writing->written, value, done);
    return done;
}

void offer_thawed(Editor *editor, Thawed *thawed, DocValues values)
{
    for (int i = 0; !editor->outer && i < values.count; i++)
        if (values.items[i] && values.items[i]->analysed &&
            !map_get(&thawed->written, values.items[i]->analysed))
            map_put(editor->arena, &thawed->written, values.items[i]->analysed, values.items[i]);
}

void put_thawed_inputs(Editor *editor, Thawed *thawed, DocNode *node)
{
    Map inner = {0}; /* what a body computes is its own */
    Writing writing = {editor, editor->outer ? &inner : &thawed->written};
    for (size_t i = 0; i < node->proto->n_input; i++) {
        Value value = map_get(&thawed->analysis->thawed, node->proto->input[i]);
        if (value)
            set_input(editor, node, (int)i, write_value(&writing, value));
    }
    if (map_get(&thawed->analysis->pads_same, node->proto)) {
        doc_drop_attribute(node, "pads");
        doc_set_attribute(editor->document, node, (Attr)A_STRING("auto_pad", "SAME_UPPER"));
    }
}
