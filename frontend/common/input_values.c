#include "frontend/common/input_values.h"

#include "frontend/syntax/element.h"
#include "frontend/tensors/convert.h"
#include "ir/build/builder.h"

#include <string.h>

typedef struct ValueReader {
    Resolver resolver;
    Arena *arena;
    Tensor tensor;
    VEC(Scalar) elements;
} ValueReader;

/* Besides what a constant takes, a truth value is 1 or 0 in any type, and may be spelled as in Python. */
static Scalar read_number(ValueReader *reader, const Syntax *syntax)
{
    Token token = syntax->token;
    bool is_word = syntax->kind == SYNTAX_BOOL || syntax->kind == SYNTAX_WORD;
    bool is_true = token_is(token, "true") || token_is(token, "True");
    if (is_word && (is_true || token_is(token, "false") || token_is(token, "False")))
        return scalar_cast((Scalar){.u = is_true}, BOOL, reader->tensor.dtype);
    Scalar element = {0};
    if (is_word || read_element(&reader->resolver, syntax, reader->tensor.dtype, &element))
        fail_at(&reader->resolver, syntax, "expected a number, true, false, a list or a .npy file");
    return element;
}

static void read_nested(ValueReader *reader, const Syntax *syntax, int axis)
{
    bool is_list = syntax->kind == SYNTAX_LIST;
    if (is_list != (axis < reader->tensor.rank) || (is_list && syntax->count != reader->tensor.shape[axis]))
        fail_at(&reader->resolver, syntax, "the items of a list must all have the shape of its first");
    if (!is_list) {
        Scalar element = read_number(reader, syntax);
        PUSH(reader->arena, &reader->elements, element);
        return;
    }
    EACH_CHILD (item, syntax)
        read_nested(reader, item, axis + 1);
}

/* The outermost list needs no brackets: 1,2,3. */
static void take_value(void *user, Arena *arena, const Syntax *items)
{
    ValueReader *reader = user;
    Tensor *tensor = &reader->tensor;
    reader->resolver.arena = arena;
    const Syntax *value = items->count == 1 && items->first ? items->first : items;
    for (const Syntax *list = value; list && list->kind == SYNTAX_LIST; list = list->first) {
        if (tensor->rank == MAX_RANK)
            fail_at(&reader->resolver, list, "the lists nest past the limit of %d on a rank", MAX_RANK);
        tensor->shape[tensor->rank++] = list->count;
    }
    read_nested(reader, value, 0);
}

static Tensor parse_value(Context *context, Arena *arena, const char *text, DType dtype)
{
    const Source *source = context_add_source(context, "--value", text, strlen(text));
    ValueReader reader = {{.context = context, .source = source}, arena, {.dtype = dtype}, {0}};
    syntax_parse(context->env, source, GOAL_EXPRESSIONS, take_value, &reader);
    reader.tensor.data = arena_alloc(arena, tensor_checked_bytes(context->env, &reader.tensor), 1);
    for (int i = 0; i < reader.elements.count; i++)
        scalar_store(dtype, reader.tensor.data, i, reader.elements.items[i]);
    return reader.tensor;
}

static _Noreturn void fail_misfit(Arena *arena, const InputValue *value, Type type)
{
    fail(arena->env, "the value for the input '%.200s' is %s, but must be %s", value->input,
         tensor_type_string(arena, &value->tensor), type_string(arena, type));
}

/* As for the inputs of a run, a float converts to another float, and an integer to another integer. */
static void convert_elements(Arena *arena, InputValue *value, Type type)
{
    Tensor from = value->tensor, *to = &value->tensor;
    if (from.dtype == type.dtype)
        return;
    if (from.dtype == BOOL || type.dtype == BOOL || dtype_is_float(from.dtype) != dtype_is_float(type.dtype))
        fail_misfit(arena, value, type);
    to->dtype = type.dtype;
    to->data = arena_alloc(arena, tensor_checked_bytes(arena->env, to), 1);
    if (!tensor_convert(&from, to))
        fail(arena->env, "the value for the input '%.200s' holds %s elements that do not fit its %s",
             value->input, dtype_name(from.dtype), dtype_name(type.dtype));
}

/* A flat list may spell a constant shape in row-major order. Otherwise leading axes of size 1 are added. */
static void fit_rank(Arena *arena, DimPool *pool, InputValue *value, Type type)
{
    Tensor *tensor = &value->tensor, wanted;
    int missing = type.rank - tensor->rank;
    if (tensor->rank == 0 || missing == 0)
        return;
    if (tensor->rank == 1 && type_is_static(type, &wanted)) {
        if (!dim_is(dim_product(pool, (Dims){type.dims, type.rank}), tensor->shape[0]))
            fail_misfit(arena, value, type);
        wanted.data = tensor->data;
        *tensor = wanted;
        return;
    }
    if (missing < 0)
        fail_misfit(arena, value, type);
    memmove(tensor->shape + missing, tensor->shape, (size_t)tensor->rank * sizeof *tensor->shape);
    for (int axis = 0; axis < missing; axis++)
        tensor->shape[axis] = 1;
    tensor->rank = type.rank;
}

typedef struct SizeFinder {
    Arena *arena;
    NamedSizes *sizes;
    Map given_by_inputs; /* the symbols of the inputs that stay */
} SizeFinder;

static Dim found_size(void *user, Dim symbol)
{
    const NamedSizes *sizes = ((SizeFinder *)user)->sizes;
    return fixed_size_of((FixedSizes){sizes->items, sizes->count}, symbol);
}

static void note_given(void *user, Dim symbol)
{
    SizeFinder *finder = user;
    map_put(finder->arena, &finder->given_by_inputs, symbol, symbol);
}

/* A symbol of `dim` that neither an input nor a fixed size gives, or NULL. */
static Dim open_symbol(SizeFinder *finder, Dim dim)
{
    Dims symbols = dim_symbols(dim);
    for (int i = 0; i < symbols.count; i++)
        if (!map_get(&finder->given_by_inputs, symbols.items[i]) && !found_size(finder, symbols.items[i]))
            return symbols.items[i];
    return NULL;
}

/* Fixes the one symbol that is left in `dim`, if it is linear in that. False if `dim` cannot be `size`. */
static bool solve_dim(SizeFinder *finder, Dim dim, int64_t size)
{
    Dim excess = dim_add_int(dim_substitute(dim, found_size, finder), -size), rest;
    int64_t coefficient, solution;
    if (dim_is_constant(excess))
        return dim_is(excess, 0);
    Dim symbol = dim_symbols(excess).items[0];
    if (!dim_linear_in(excess, symbol, &coefficient, &rest) || !dim_is_constant(rest))
        return true;
    if (!dim_is(dim_mod(rest, dim_like(rest, coefficient)), 0) ||
        !dim_as_int(dim_floordiv_int(dim_neg(rest), coefficient), &solution) || solution < 0)
        return false;
    PUSH(finder->arena, finder->sizes, (NamedSize){dim_symbol_name(symbol), solution, NULL});
    return true;
}

/* A misfit is reported with the sizes that earlier values have fixed. */
static void solve_shape(SizeFinder *finder, const InputValue *value, Type type)
{
    Dim dims[MAX_RANK] = {NULL};
    for (int axis = 0; axis < type.rank; axis++)
        dims[axis] = dim_substitute(type.dims[axis], found_size, finder);
    for (int axis = 0; axis < value->tensor.rank; axis++)
        if (!solve_dim(finder, dims[axis], value->tensor.shape[axis]))
            fail_misfit(finder->arena, value, (Type){type.dtype, type.rank, dims});
}

/* A number fills any shape that the other inputs give. Where they give none of it, it is one element. */
static void solve_filled_shape(SizeFinder *finder, const InputValue *value, Type type)
{
    Dim first_open = NULL;
    bool is_one_element = true;
    for (int axis = 0; axis < type.rank; axis++) {
        Dim open = open_symbol(finder, type.dims[axis]);
        first_open = first_open ? first_open : open;
        is_one_element &= open == type.dims[axis] || dim_is(type.dims[axis], 1);
    }
    for (int axis = 0; axis < type.rank && is_one_element; axis++)
        solve_dim(finder, type.dims[axis], 1);
    if (!first_open || is_one_element)
        return;
    Env *env = finder->arena->env;
    fail_begin(env, STATUS_INVALID,
               "a single number for the input '%.200s', which is %s, gives %.200s no size", value->input,
               type_string(finder->arena, type), dim_symbol_name(first_open));
    error_note(&env->error, "help", "give a list, or add --dim %.200s=SIZE", dim_symbol_name(first_open));
    fail_raise(env);
}

static bool has_value(const InputValue *values, int count, const char *input)
{
    for (int i = 0; i < count; i++)
        if (strcmp(values[i].input, input) == 0)
            return true;
    return false;
}

void input_values_fit(Graph *graph, Arena *arena, InputValue *values, int count, NamedSizes *sizes)
{
    Type *types = NEW_ARRAY(arena, Type, count);
    for (int i = 0; i < count; i++) {
        if (has_value(values, i, values[i].input))
            fail_as(graph->env, STATUS_USAGE, "the input '%.200s' is given two values", values[i].input);
        types[i] = graph_find_input(graph, values[i].input)->type;
        if (values[i].text)
            values[i].tensor = parse_value(graph->context, arena, values[i].text, types[i].dtype);
        convert_elements(arena, &values[i], types[i]);
        fit_rank(arena, graph->pool, &values[i], types[i]);
    }
    SizeFinder finder = {arena, sizes, {0}};
    for (int before = -1; before != sizes->count;) { /* one size may leave another dim with one symbol */
        before = sizes->count;
        for (int i = 0; i < count; i++)
            solve_shape(&finder, &values[i], types[i]);
    }
    for (int i = 0; i < graph->inputs.count; i++) {
        Value input = graph->inputs.items[i];
        for (int axis = 0; axis < rank_of(input) && !has_value(values, count, input->name); axis++)
            dim_visit_symbols(dim_of(input, axis), note_given, &finder);
    }
    for (int i = 0; i < count; i++)
        if (values[i].tensor.rank == 0)
            solve_filled_shape(&finder, &values[i], types[i]);
}

/* A dim in several symbols, such as past + S, fixes none of them, and becomes a constraint. */
Value input_value_build(Graph *graph, const InputValue *value, Type type)
{
    const Tensor *tensor = &value->tensor;
    if (tensor->rank != type.rank)
        return ConstantFilled(graph, type, scalar_load(tensor->dtype, tensor->data, 0));
    for (int axis = 0; axis < type.rank; axis++)
        require_equal(graph, type.dims[axis], dim_const(graph, tensor->shape[axis]),
                      "the value that the input was given must have its shape");
    return Constant(graph, tensor);
}
