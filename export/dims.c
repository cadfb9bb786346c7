#include "export/dims.h"

#include "ir/bindings.h"
#include "ir/control.h"

/* symbol = (the size of `tensor` along `axis` - rest) / coefficient */
typedef struct Origin {
    const char *tensor;
    int axis;
    Dim rest;
    int64_t coefficient;
} Origin;

static const char *emit_dim(Writer *writer, Dim dim);

static const char *emit_operation(Writer *writer, const char *op, const char *a, const char *b)
{
    return emit(writer, op, NAMES(a, b), NO_ATTRS);
}

static const char *emit_symbol(Writer *writer, Dim symbol)
{
    const Origin *origin = map_get(&writer->origins, symbol);
    if (!origin)
        fail(writer->graph->env, "no input and no op gives the size '%s'", dim_symbol_name(symbol));
    const char *size = emit(writer, "Shape", NAMES(origin->tensor),
                            ATTRS(A_INT("start", origin->axis), A_INT("end", origin->axis + 1)));
    if (!dim_is(origin->rest, 0))
        size = emit_operation(writer, "Sub", size, emit_dim(writer, origin->rest));
    if (origin->coefficient != 1)
        size = emit_operation(writer, "Div", size, emit_ints(writer, INTS(origin->coefficient)));
    return size;
}

/* ONNX's Div truncates, while its Mod has the sign of the divisor. So a // b is (a - a mod b) / b. */
static const char *emit_floor_division(Writer *writer, Dim left, Dim right, const char *a, const char *b)
{
    Facts *facts = writer->graph->facts;
    if (!facts_prove(facts, pred_at_least(left, 0)) || !facts_prove(facts, pred_at_least(right, 1)))
        a = emit_operation(writer, "Sub", a, emit_operation(writer, "Mod", a, b));
    return emit_operation(writer, "Div", a, b);
}

static const char *emit_expression(Writer *writer, Dim dim)
{
    static const char *const ops[] = {[DIM_ADD] = "Add", [DIM_SUB] = "Sub", [DIM_MUL] = "Mul",
                                      [DIM_MOD] = "Mod", [DIM_MIN] = "Min", [DIM_MAX] = "Max"};
    Dim left, right;
    DimOp op = dim_split(dim, &left, &right);
    if (op == DIM_SYMBOL)
        return emit_symbol(writer, dim);
    if (op == DIM_CONSTANT)
        return emit_dims(writer, DIMS(dim));
    const char *a = emit_dim(writer, left), *b = emit_dim(writer, right);
    if (op == DIM_FLOORDIV)
        return emit_floor_division(writer, left, right, a, b);
    if (op != DIM_BROADCAST)
        return emit_operation(writer, ops[op], a, b);
    const char *is_one = emit_operation(writer, "Equal", a, emit_ints(writer, INTS(1)));
    return emit(writer, "Where", NAMES(is_one, b, a), NO_ATTRS);
}

static const char *emit_dim(Writer *writer, Dim dim)
{
    const char *name = map_get(&writer->dims, dim);
    if (!name) {
        name = emit_expression(writer, dim);
        map_put(writer->arena, &writer->dims, dim, name);
    }
    return name;
}

static const char *emit_constant_list(Writer *writer, Dims dims)
{
    int64_t *numbers = NEW_ARRAY(writer->arena, int64_t, dims.count);
    for (int i = 0; i < dims.count; i++)
        if (!dim_as_int(dims.items[i], &numbers[i]))
            fail_as(writer->graph->env, STATUS_UNSUPPORTED,
                    "ONNX cannot hold the integer %.100s, which passes 64 bits",
                    dim_string(writer->arena, dims.items[i]));
    return emit_tensor(writer, claim_name(writer, "ints"), &(Tensor){I64, 1, {dims.count}, numbers});
}

static const char *emit_list(Writer *writer, Dims dims)
{
    bool constant = true;
    for (int i = 0; i < dims.count; i++)
        constant &= dim_is_constant(dims.items[i]);
    if (constant)
        return emit_constant_list(writer, dims);
    const char **parts = NEW_ARRAY(writer->arena, const char *, dims.count);
    for (int i = 0; i < dims.count; i++)
        parts[i] = emit_dim(writer, dims.items[i]);
    return dims.count == 1 ? parts[0]
                           : emit(writer, "Concat", (OnnxNames){parts, dims.count}, ATTRS(A_INT("axis", 0)));
}

static bool same_list(const void *stored, const void *wanted)
{
    return attr_equal(stored, wanted);
}

const char *emit_dims(Writer *writer, Dims dims)
{
    Attr key = A_DIMS("list", dims);
    const char *name = map_get_hashed(&writer->lists, attr_hash(&key), &key, same_list);
    if (!name) {
        name = emit_list(writer, dims);
        key = attr_copy(writer->arena, &key);
        map_put_hashed(writer->arena, &writer->lists, attr_hash(&key),
                       COPY_ARRAY(writer->arena, Attr, &key, 1), same_list, name);
    }
    return name;
}

const char *emit_ints(Writer *writer, Ints ints)
{
    Attr list = A_INTS("list", ints);
    return emit_dims(writer, attr_convert(writer->arena, writer->graph->pool, &list, ATTR_DIMS).dims);
}

const char *emit_reshape(Writer *writer, const char *x, Dims shape)
{
    return emit(writer, "Reshape", NAMES(x, emit_dims(writer, shape)), ATTRS(A_INT("allowzero", 1)));
}

static void note_origin(Writer *writer, Dim symbol, Origin origin)
{
    map_put(writer->arena, &writer->origins, symbol, COPY_ARRAY(writer->arena, Origin, &origin, 1));
}

void note_input_symbols(Writer *writer)
{
    Binding *bindings;
    int count = graph_bindings(writer->graph, writer->arena, &bindings);
    for (int i = 0; i < count; i++) {
        Binding binding = bindings[i];
        const char *input = writer->names[writer->graph->inputs.items[binding.input]->id];
        note_origin(writer, binding.symbol, (Origin){input, binding.axis, binding.rest, binding.coefficient});
        /* At once, so that a chain of symbols, each given through the one before, does not recurse. */
        if (!dim_is_constant(binding.rest))
            emit_dim(writer, binding.symbol);
    }
}

void note_defined_symbols(Writer *writer, const Node *node, const char *const *results)
{
    int result, axis;
    for (int i = 0; i < node->defines.count; i++)
        if (node_find_axis(node, node->defines.items[i], &result, &axis))
            note_origin(writer, node->defines.items[i],
                        (Origin){results[result], axis, dim_const(writer->graph, 0), 1});
}

void note_size(Writer *writer, Dim symbol, const char *size)
{
    map_put(writer->arena, &writer->dims, symbol, size);
}

const char *emit_dim_scalar(Writer *writer, Dim dim)
{
    return emit_reshape(writer, emit_dims(writer, DIMS(dim)), NO_DIMS);
}
