#include "frontend/onnx/tidy/sizes.h"

#include <string.h>

/* `editor->sizes` and `editor->shapes` have these keys. The first gives a tensor with those elements, and the
 * second one of that shape. `editor->holders` gives the first tensor that has a dim on some axis. */
typedef struct SizeList {
    Dims dims;
    int rank;
} SizeList;

static uint64_t hash_list(const SizeList *list)
{
    uint64_t hash = (uint64_t)list->rank;
    for (int i = 0; i < list->dims.count; i++)
        hash = hash_mix(hash, dim_hash(list->dims.items[i]));
    return hash;
}

static bool same_list(const void *stored, const void *wanted)
{
    const SizeList *a = stored, *b = wanted;
    return a->rank == b->rank && type_same(type_with(I64, a->dims), type_with(I64, b->dims));
}

static void put_first(Editor *editor, Map *map, SizeList list, DocValue *value)
{
    if (!map_get_hashed(map, hash_list(&list), &list, same_list))
        map_put_hashed(editor->arena, map, hash_list(&list), COPY_ARRAY(editor->arena, SizeList, &list, 1),
                       same_list, value);
}

static DocValue *find_sizes(const Editor *editor, Dims dims, int rank)
{
    SizeList list = {dims, rank};
    return doc_resolve(map_get_hashed(&editor->sizes, hash_list(&list), &list, same_list));
}

/* A branch may read the shapes of the graphs around it. */
static DocValue *find_holder(const Editor *editor, Dim dim)
{
    DocValue *outer = editor->outer ? find_holder(editor->outer, dim) : NULL;
    return outer ? outer : doc_resolve(map_get(&editor->holders, dim));
}

bool holds_sizes(const DocValue *value, Dims *dims)
{
    int64_t count = 1;
    if (!value || !value->elements || value->type.dtype != I64 || value->type.rank > 1 ||
        (value->type.rank && !dim_as_int(value->type.dims[0], &count)))
        return false;
    *dims = (Dims){value->elements, (int)count};
    return true;
}

void offer_sizes(Editor *editor, DocValue *value)
{
    Dims dims;
    if (!value || !value->has_type || value->replacement || value->is_constant)
        return;
    if (holds_sizes(value, &dims))
        put_first(editor, &editor->sizes, (SizeList){dims, value->type.rank}, value);
    if (value->declared && value->declared->type && !value->declared->type->tensor_type)
        return; /* an optional, which has a tensor's type here, but which Shape does not take */
    if (value->producer && strncmp(value->producer->proto->op_type, "Optional", 8) == 0)
        return;
    put_first(editor, &editor->shapes, (SizeList){{value->type.dims, value->type.rank}, 1}, value);
    for (int axis = 0; axis < value->type.rank; axis++)
        if (!map_get(&editor->holders, value->type.dims[axis]))
            map_put(editor->arena, &editor->holders, value->type.dims[axis], value);
}

static DocValue *add_size_node(Editor *editor, const char *op, DocValues inputs, Attrs attrs, Dims dims,
                               int rank)
{
    Dim length = dim_int(editor_pool(editor), dims.count);
    DocValue *value = add_node(editor, op, inputs, attrs, &(Type){I64, rank, &length});
    value->elements = COPY_ARRAY(editor->arena, Dim, dims.items, dims.count);
    offer_sizes(editor, value);
    return value;
}

static bool find_axes(const DocValue *tensor, Dims dims, int64_t *axes)
{
    for (int i = 0; tensor && tensor->has_type && i < dims.count; i++) {
        axes[i] =
            i && axes[i - 1] + 1 < tensor->type.rank && tensor->type.dims[axes[i - 1] + 1] == dims.items[i]
                ? axes[i - 1] + 1
                : 0;
        while (axes[i] < tensor->type.rank && tensor->type.dims[axes[i]] != dims.items[i])
            axes[i]++;
        if (axes[i] == tensor->type.rank)
            return false;
    }
    return tensor && tensor->has_type;
}

/* A tensor that has all the dims, and their axes in it. */
static DocValue *common_holder(const Editor *editor, Dims dims, int64_t *axes)
{
    SizeList list = {dims, 1};
    if (dims.count > MAX_RANK)
        return NULL;
    DocValue *holder = doc_resolve(map_get_hashed(&editor->shapes, hash_list(&list), &list, same_list));
    for (int i = 0; !find_axes(holder, dims, axes); i++) {
        if (i == dims.count)
            return NULL;
        holder = dim_is_constant(dims.items[i]) ? NULL : find_holder(editor, dims.items[i]);
    }
    return holder;
}

static DocValue *read_shape(Editor *editor, DocValue *holder, const int64_t *axes, Dims dims, int rank)
{
    bool is_run = rank == 1;
    for (int i = 1; i < dims.count; i++)
        is_run &= axes[i] == axes[0] + i;
    Dims all = {holder->type.dims, holder->type.rank};
    if (is_run && dims.count < all.count && editor->document->opset >= 15)
        return add_size_node(editor, "Shape", DOC_VALUES(holder),
                             ATTRS(A_INT("start", axes[0]), A_INT("end", axes[0] + dims.count)), dims, rank);
    DocValue *shape = find_sizes(editor, all, 1);
    if (!shape)
        shape = add_size_node(editor, "Shape", DOC_VALUES(holder), NO_ATTRS, all, 1);
    if (is_run && dims.count == all.count)
        return shape;
    return add_size_node(editor, "Gather",
                         DOC_VALUES(shape, add_ints(editor, (Ints){axes, dims.count}, rank)), NO_ATTRS, dims,
                         rank);
}

/* The length of the longest piece at the start that is all numbers, exists, or lies in one shape; or 0. */
static int piece_length(const Editor *editor, Dims dims, bool is_whole)
{
    int64_t axes[MAX_RANK];
    int numbers = 0;
    while (numbers < dims.count && dim_is_constant(dims.items[numbers]))
        numbers++;
    for (int length = MIN(dims.count - is_whole, MAX_RANK); length > numbers; length--)
        if (find_sizes(editor, (Dims){dims.items, length}, 1))
            return length;
    if (numbers)
        return numbers;
    return common_holder(editor, (Dims){dims.items, 1}, axes) || find_sizes(editor, (Dims){dims.items, 1}, 0);
}

static bool has_all_pieces(const Editor *editor, Dims dims)
{
    for (int at = 0, length; at < dims.count; at += length)
        if (!(length = piece_length(editor, (Dims){dims.items + at, dims.count - at}, at == 0)))
            return false;
    return true;
}

static DocValue *join_pieces(Editor *editor, Dims dims)
{
    DocValues pieces = {0};
    for (int at = 0, length; at < dims.count; at += length) {
        length = MAX(piece_length(editor, (Dims){dims.items + at, dims.count - at}, at == 0), 1);
        DocValue *piece = add_sizes(editor, (Dims){dims.items + at, length}, 1);
        PUSH(editor->arena, &pieces, piece);
    }
    return add_size_node(editor, "Concat", pieces, ATTRS(A_INT("axis", 0)), dims, 1);
}

static DocValue *add_binary(Editor *editor, const char *op, Dim a, Dim b, Dim result, int rank)
{
    DocValue *left = add_sizes(editor, DIMS(a), rank), *right = add_sizes(editor, DIMS(b), rank);
    return add_size_node(editor, op, DOC_VALUES(left, right), NO_ATTRS, DIMS(result), rank);
}

/* A symbol that no tensor has alone, from an input's dim such as 2*N + 1. NULL if there is none. */
static DocValue *solve_symbol(Editor *editor, Dim symbol, int rank)
{
    DocValues inputs = editor->document->graph->inputs;
    for (int i = 0; i < inputs.count; i++) {
        for (int axis = 0; inputs.items[i]->has_type && axis < inputs.items[i]->type.rank; axis++) {
            Dim whole = inputs.items[i]->type.dims[axis], rest;
            int64_t factor;
            if (!find_holder(editor, whole) || !dim_linear_in(whole, symbol, &factor, &rest) ||
                !(dim_is_constant(rest) || find_holder(editor, rest)))
                continue;
            DocValue *multiple = add_binary(editor, "Sub", whole, rest, dim_sub(whole, rest), rank);
            return add_size_node(editor, "Div", DOC_VALUES(multiple, add_ints(editor, INTS(factor), rank)),
                                 NO_ATTRS, DIMS(symbol), rank);
        }
    }
    return NULL;
}

/* ONNX's Div truncates, so a dividend that may be negative first loses its remainder. */
static DocValue *compute_dim(Editor *editor, Dim dim, int rank)
{
    static const char *const ops[] = {
        [DIM_ADD] = "Add", [DIM_SUB] = "Sub", [DIM_MUL] = "Mul", [DIM_FLOORDIV] = "Div",
        [DIM_MOD] = "Mod", [DIM_MIN] = "Min", [DIM_MAX] = "Max"};
    Dim a, b;
    DimOp op = dim_split(dim, &a, &b);
    DocValue *solved = op == DIM_SYMBOL ? solve_symbol(editor, dim, rank) : NULL;
    if (solved)
        return solved;
    int since = op == DIM_MIN || op == DIM_MAX ? 12 : op == DIM_MOD ? 10 : 7;
    bool truncates = op == DIM_FLOORDIV && !editor_proves(editor, pred_at_least(a, 0));
    if (op < DIM_ADD || op > DIM_MAX || editor->document->opset < (truncates ? 10 : since))
        fail_as(editor->arena->env, STATUS_UNSUPPORTED, "computing the size %s in this model",
                dim_string(editor->arena, dim));
    if (!truncates)
        return add_binary(editor, ops[op], a, b, dim, rank);
    DocValue *rest = add_binary(editor, "Mod", a, b, dim_mod(a, b), rank),
             *whole = add_sizes(editor, DIMS(a), rank);
    DocValue *even =
        add_size_node(editor, "Sub", DOC_VALUES(whole, rest), NO_ATTRS, DIMS(dim_mul(dim, b)), rank);
    return add_size_node(editor, "Div", DOC_VALUES(even, add_sizes(editor, DIMS(b), rank)), NO_ATTRS,
                         DIMS(dim), rank);
}

DocValue *add_sizes(Editor *editor, Dims dims, int rank)
{
    int64_t *numbers = NEW_ARRAY(editor->arena, int64_t, dims.count), axes[MAX_RANK];
    int count = 0;
    while (count < dims.count && dim_as_int(dims.items[count], &numbers[count]))
        count++;
    if (count == dims.count)
        return add_ints(editor, (Ints){numbers, count}, rank);
    DocValue *found = find_sizes(editor, dims, rank),
             *holder = found ? NULL : common_holder(editor, dims, axes);
    if (found || holder)
        return found ? found : read_shape(editor, holder, axes, dims, rank);
    if (dims.count > 1)
        return join_pieces(editor, dims);
    DocValue *scalar = rank ? find_sizes(editor, dims, 0) : NULL;
    if (scalar)
        return add_size_node(editor, "Reshape", DOC_VALUES(scalar, add_ints(editor, INTS(1), 1)), NO_ATTRS,
                             dims, 1);
    return compute_dim(editor, dims.items[0], rank);
}

/* The nodes that `compute_dim` would add, or more than `most`. */
static int formula_cost(const Editor *editor, Dim dim, int most)
{
    if (dim_is_constant(dim) || find_holder(editor, dim))
        return 0;
    Dim a, b;
    DimOp op = dim_split(dim, &a, &b);
    if (most == 0 || op < DIM_ADD || op > DIM_MAX || editor->document->opset < 12 ||
        (op == DIM_FLOORDIV && !editor_proves(editor, pred_at_least(a, 0))))
        return most + 1;
    return 1 + formula_cost(editor, a, most - 1) + formula_cost(editor, b, most - 1);
}

/* A size that went through floats, as TensorFlow's "same" padding does, has cost two casts and at least one
 * op. So a formula in integers of that many nodes is no longer. */
static bool has_shorter_formula(const Editor *editor, const DocNode *node, Dim dim)
{
    enum { MOST_NODES = 3 };
    const DocValue *x = input_of(node, 0);
    return doc_node_is(node, "Cast") && x && x->has_type && dtype_is_float(x->type.dtype) &&
           formula_cost(editor, dim, MOST_NODES) <= MOST_NODES;
}

bool shorten_sizes(Editor *editor, DocNode *node)
{
    DocValue *value = only_output(node);
    Dims dims;
    int64_t axes[MAX_RANK];
    if (!holds_sizes(value, &dims) || editor->document->opset < 5)
        return false;
    int rank = value->type.rank;
    if (find_sizes(editor, dims, rank))
        return replace_value(editor, value, find_sizes(editor, dims, rank));
    if (node->is_settled || value->is_output)
        return false;
    node->is_settled = true;
    DocValue *holder = common_holder(editor, dims, axes);
    if (holder && doc_node_is(node, "Shape") && holder == input_of(node, 0))
        return false;
    bool is_shorter = holder || (dims.count == 1 ? has_shorter_formula(editor, node, dims.items[0])
                                                 : has_all_pieces(editor, dims));
    return is_shorter && replace_value(editor, value, add_sizes(editor, dims, rank));
}
