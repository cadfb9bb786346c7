#include "frontend/text/function.h"

#include "base/nearest.h"
#include "frontend/text/attribute.h"
#include "frontend/text/constant.h"

#include <string.h>

/* What a name stands for. An op that works in place changes that. */
typedef struct TextVariable {
    const char *name;
    Value value;
    int line;
    Value update; /* of an input that has become a constant: the new value that it would get */
} TextVariable;

typedef VEC(Dim) DimList;

static const char *interned_name(const FunctionReader *reader, const Syntax *syntax)
{
    return intern(reader->resolver.context, syntax_string(&reader->resolver, syntax));
}

static TextVariable *find_variable(const FunctionReader *reader, const Syntax *value)
{
    Nearest nearest = {.wanted = syntax_string(&reader->resolver, value)};
    TextVariable *variable = map_get_string(&reader->variables, nearest.wanted);
    if (variable)
        return variable;
    for (int i = reader->graph->source_values.count - 1; i >= 0; i--)
        nearest_offer(&nearest, reader->graph->source_values.items[i].name);
    move_site(&reader->resolver, value);
    fail_unknown(reader->env, STATUS_INVALID, "value", &nearest);
}

static TextVariable *define_variable(FunctionReader *reader, const Syntax *value)
{
    TextVariable *variable = NEW(reader->arena, TextVariable);
    *variable = (TextVariable){.name = interned_name(reader, value), .line = value->token.line};
    const TextVariable *earlier = map_get_string(&reader->variables, variable->name);
    if (earlier)
        fail_at(&reader->resolver, value, "the value '%.200s' is defined twice, first on line %d",
                variable->name, earlier->line);
    map_put_string(reader->arena, &reader->variables, variable->name, variable);
    return variable;
}

static void begin_site(const FunctionReader *reader, const Syntax *syntax, const char *op, const char *value)
{
    reader->env->site = token_site(reader->resolver.source, syntax->token);
    reader->env->site.op = op;
    reader->env->site.value = value;
}

static void bind_symbol(FunctionReader *reader, const Syntax *word, Dim dim)
{
    map_put_string(reader->arena, &reader->resolver.written, interned_name(reader, word), dim);
}

static bool is_unbound_word(const FunctionReader *reader, const Syntax *syntax)
{
    return syntax->kind == SYNTAX_WORD &&
           !map_get_string(&reader->resolver.written, syntax_string(&reader->resolver, syntax));
}

/* The written symbols come before those of `?`, whose names must avoid them. */
static void declare_input_symbols(FunctionReader *reader, const Syntax *syntax)
{
    if (is_unbound_word(reader, syntax))
        bind_symbol(reader, syntax, read_symbol(&reader->resolver, syntax));
    EACH_CHILD (child, syntax)
        declare_input_symbols(reader, child);
}

/* If the caller gives an input another type, a symbol that only its old type held stands for the new dim. */
static void keep_replaced_symbols(FunctionReader *reader, const Syntax *old, Type type)
{
    int axis = 0;
    EACH_CHILD (dim, old) {
        if (old->count == type.rank && is_unbound_word(reader, dim) &&
            !facts_find_symbol(reader->graph->facts, syntax_string(&reader->resolver, dim)))
            bind_symbol(reader, dim, type.dims[axis]);
        axis++;
    }
}

static bool is_replaced(const FunctionReader *reader, const Syntax *parameter)
{
    return load_input_type(reader->options, syntax_string(&reader->resolver, parameter)) != NULL;
}

static void read_parameters(FunctionReader *reader, const Syntax *parameters)
{
    Resolver *resolver = &reader->resolver;
    resolver->new_symbols = true;
    resolver->divisor_kind = FACT_DECLARED;
    EACH_CHILD (parameter, parameters)
        if (!is_replaced(reader, parameter))
            declare_input_symbols(reader, parameter->first);
    EACH_CHILD (parameter, parameters) {
        TextVariable *variable = define_variable(reader, parameter);
        begin_site(reader, parameter, "input", variable->name);
        Type type = is_replaced(reader, parameter) ? (Type){0} : read_type(resolver, parameter->first);
        variable->value = load_input(reader->graph, reader->options, variable->name, type);
        graph_name_value(reader->graph, variable->name, variable->value);
        if (load_has_value(reader->options, variable->name))
            PUSH(reader->arena, &reader->constant_inputs, variable);
    }
    EACH_CHILD (parameter, parameters)
        keep_replaced_symbols(reader, parameter->first, find_variable(reader, parameter)->value->type);
    resolver->new_symbols = false;
    resolver->divisor_kind = FACT_REQUIRED;
}

static void begin_function(FunctionReader *reader, const Syntax *head)
{
    reader->graph = graph_begin(reader->resolver.context, interned_name(reader, head), NULL);
    reader->resolver.facts = reader->graph->facts;
    read_parameters(reader, head->first);
    begin_site(reader, head, NULL, NULL);
    reader->assumptions = load_end_inputs(reader->graph, reader->options);
    add_constraints(&reader->resolver, head->last, FACT_DECLARED, NULL);
}

static bool is_defines(const OpDef *op, const Syntax *attribute)
{
    for (int i = 0; i < op->attr_count; i++)
        if (token_is(attribute->token, op->attrs[i].fallback.name))
            return false;
    return token_is(attribute->token, "defines");
}

static Attrs read_attributes(FunctionReader *reader, const OpDef *op, const Syntax *list)
{
    Resolver *resolver = &reader->resolver;
    Site site = reader->env->site;
    VEC(Attr) attrs = {0};
    bool *seen = NEW_ARRAY(resolver->arena, bool, op->attr_count + 1);
    EACH_CHILD (attribute, list) {
        const char *name = syntax_string(resolver, attribute);
        move_site(resolver, attribute);
        int index = is_defines(op, attribute) ? op->attr_count : op_attr_index(reader->env, op, name);
        if (seen[index])
            fail(reader->env, "the attribute '%s' is given twice", name);
        seen[index] = true;
        if (index == op->attr_count)
            continue;
        Attr attr = read_attr(resolver, attribute, &op->attrs[index].fallback);
        if (attr.kind == ATTR_FUNCTION) {
            move_site(resolver, attribute->first);
            attr.function = reader->find_function(reader->file, syntax_string(resolver, attribute->first));
        }
        PUSH(resolver->arena, &attrs, attr);
    }
    reader->env->site = site;
    return (Attrs){attrs.items, attrs.count};
}

/* Only a word that stands alone is a name: in `2*K`, naming the size K would demand K == 2*K. */
static void collect_new_symbol(const FunctionReader *reader, const Syntax *syntax, DimList *symbols,
                               Map *seen)
{
    const Resolver *resolver = &reader->resolver;
    if (is_unbound_word(reader, syntax)) {
        const char *name = syntax_string(resolver, syntax);
        if (is_symbol_name(name) && !facts_find_symbol(resolver->facts, name) &&
            !map_get_string(seen, name)) {
            map_put_string(resolver->arena, seen, name, name);
            PUSH(resolver->arena, symbols, dim_symbol(resolver->context->pool, name));
        }
    }
}

/* The names for the data-dependent symbols of an op: its `defines`, then the new ones in its result types. */
static Dims new_symbols(const FunctionReader *reader, const OpDef *op, const Syntax *attributes,
                        const Syntax *types)
{
    DimList symbols = {0};
    Map seen = {0};
    EACH_CHILD (attribute, attributes)
        if (is_defines(op, attribute)) {
            collect_new_symbol(reader, attribute->first, &symbols, &seen);
            EACH_CHILD (word, attribute->first)
                collect_new_symbol(reader, word, &symbols, &seen);
        }
    EACH_CHILD (type, types)
        EACH_CHILD (dim, type)
            collect_new_symbol(reader, dim, &symbols, &seen);
    return (Dims){symbols.items, symbols.count};
}

/* `?` accepts any dim. A word that the text has not used yet names the dim, if that depends on data.
 * It may name any dim of a loop, since the writer may not have known the formula that is found here. */
static Dim read_result_dim(FunctionReader *reader, const Syntax *syntax, Value value, int axis)
{
    Dim inferred = value->type.dims[axis];
    if (syntax->kind == SYNTAX_FRESH)
        return inferred;
    if (is_unbound_word(reader, syntax) && is_symbol_name(syntax_string(&reader->resolver, syntax))) {
        const Symbol *generated =
            facts_find_symbol(reader->graph->facts, syntax_string(&reader->resolver, syntax));
        bool can_be_named =
            graph_depends_on_data(reader->graph, inferred) || value->node->op->primitive == PRIM_LOOP;
        if (can_be_named && (!generated || generated->from_data))
            bind_symbol(reader, syntax, inferred);
        else if (generated && graph_definer(reader->graph, generated->dim) == value->node)
            fail_at(&reader->resolver, syntax,
                    "the new symbol '%.200s' cannot name axis %d, which does not depend on data",
                    dim_symbol_name(generated->dim), axis);
    }
    return read_dim(&reader->resolver, syntax);
}

static void check_result_type(FunctionReader *reader, const Syntax *syntax, Value value)
{
    Resolver *resolver = &reader->resolver;
    DType dtype = read_dtype(resolver, syntax);
    move_site(resolver, syntax);
    if (syntax->count != rank_of(value))
        fail(reader->env, "the result is %s, of rank %d, but its written type has rank %d",
             type_string(resolver->arena, value->type), rank_of(value), syntax->count);
    Dim dims[MAX_RANK];
    int axis = 0;
    EACH_CHILD (dim, syntax) {
        dims[axis] = read_result_dim(reader, dim, value, axis);
        axis++;
    }
    require_type(value, (Type){dtype, axis, dims}, "the result");
}

static void check_result_count(const FunctionReader *reader, const Syntax *list, int count, const char *what)
{
    if (list->count > count)
        fail_at(&reader->resolver, list->last, "%s gives %d result%s, but there are %d %s",
                reader->env->site.op, count, count == 1 ? "" : "s", list->count, what);
}

/* Later mentions of an operand that was changed in place mean its new value. */
static void rebind_in_place(const FunctionReader *reader, const Syntax *operands, Node *node)
{
    graph_apply_in_place(node);
    int index = 0;
    EACH_CHILD (operand, operands) {
        if (operand->kind == SYNTAX_VALUE && index < node->result_count &&
            (node->op->in_place >> index & 1)) {
            TextVariable *variable = find_variable(reader, operand);
            variable->value = variable->update = node->results[index];
        }
        index++;
    }
}

static Values read_operands(const FunctionReader *reader, const Syntax *operands)
{
    Value *values = NEW_ARRAY(reader->resolver.arena, Value, operands->count), *next = values;
    EACH_CHILD (operand, operands)
        *next++ = operand->kind == SYNTAX_VALUE ? find_variable(reader, operand)->value : NULL;
    return (Values){values, operands->count};
}

static Values build_written_op(FunctionReader *reader, const OpDef *op, const Syntax *operands, Values values)
{
    const Syntax *attributes = operands->next, *types = attributes->next;
    Attrs attrs = read_attributes(reader, op, attributes);
    builder_name_symbols(reader->graph, new_symbols(reader, op, attributes, types));
    Values results = build_op(reader->graph, op, values, attrs);
    builder_name_symbols(reader->graph, NO_DIMS);
    if (op->in_place)
        rebind_in_place(reader, operands, results.items[0]->node);

    Site site = reader->env->site;
    check_result_count(reader, types, results.count, "types");
    const Value *result = results.items;
    EACH_CHILD (type, types)
        check_result_type(reader, type, *result++);
    reader->env->site = site;
    return results;
}

static Value build_constant(FunctionReader *reader, const Syntax *operands)
{
    const Syntax *attributes = operands->next, *types = attributes->next;
    if (operands->count)
        fail_at(&reader->resolver, operands->first, "const takes no operands");
    if (!types->count)
        fail(reader->env, "const needs a result type, such as ': f32[2, 3]'");
    check_result_count(reader, types, 1, "types");
    Type type = read_type(&reader->resolver, types->first);
    return read_constant(&reader->resolver, reader->graph, reader->weights, attributes, type);
}

static void read_op(FunctionReader *reader, const Syntax *statement)
{
    const Syntax *names = statement->first, *first_name = names->first;
    while (first_name && first_name->kind != SYNTAX_VALUE)
        first_name = first_name->next;
    begin_site(reader, statement, NULL, NULL);
    const OpDef *op = context_op(reader->resolver.context, syntax_string(&reader->resolver, statement));
    begin_site(reader, statement, op->name, first_name ? interned_name(reader, first_name) : NULL);
    if (op->primitive == PRIM_INPUT)
        fail(reader->env, "an input is a parameter of the function, not an op");

    Values operands = read_operands(reader, names->next);
    Value constant = op->primitive == PRIM_CONST ? build_constant(reader, names->next) : NULL;
    Values results = constant ? (Values){&constant, 1} : build_written_op(reader, op, names->next, operands);
    check_result_count(reader, names, results.count, "names");
    int first = reader->graph->source_values.count;
    const Value *result = results.items;
    EACH_CHILD (name, names) {
        if (name->kind == SYNTAX_VALUE) {
            TextVariable *variable = define_variable(reader, name);
            variable->value = *result;
            graph_name_value(reader->graph, variable->name, *result);
        }
        result++;
    }
    graph_note_operands(reader->graph, first, operands);
    assumptions_update(reader->assumptions, &reader->resolver.written);
}

static void read_fact(FunctionReader *reader, const Syntax *statement)
{
    enum { REASON, OP, VALUE, ALL };
    Resolver *resolver = &reader->resolver;
    const Syntax *found[ALL] = {0};
    match_attributes(resolver, statement->last, CHOICES("reason", "op", "value"), found);
    bool is_required = statement->kind == SYNTAX_REQUIRE;
    const char *reason = read_string(resolver, found[REASON]), *op = read_string(resolver, found[OP]);
    if (!reason)
        reason = is_required ? "the model requires it" : "the model assumes it";
    begin_site(reader, statement,
               op && *op ? intern(resolver->context, op) : interned_name(reader, statement),
               intern(resolver->context, read_string(resolver, found[VALUE])));
    FactKind kind = is_required ? FACT_REQUIRED : FACT_ASSUMED;
    add_constraints(resolver, statement->first, kind, reason);
    /* A constraint on a data-dependent size is printed after its op, which may just have stated it again. */
    if (found[OP])
        facts_relabel(resolver->facts, read_pred(resolver, statement->first), kind, reason);
}

static void read_update(FunctionReader *reader, const Syntax *statement)
{
    TextVariable *variable = find_variable(reader, statement->first);
    const char *name = variable->name;
    if (load_has_value(reader->options, name)) {
        variable->update = find_variable(reader, statement->last)->value;
        return;
    }
    Value input = graph_find_input(reader->graph, name);
    if (!input)
        fail_at(&reader->resolver, statement->first, "only an input can be updated, and '%.200s' is none",
                name);
    begin_site(reader, statement, "update", name);
    graph_set_update(reader->graph, input, find_variable(reader, statement->last)->value);
}

/* The update of an input that has become a constant is a further output, under the input's name. */
static void read_return(const FunctionReader *reader, const Syntax *statement)
{
    EACH_CHILD (output, statement) {
        const TextVariable *variable = find_variable(reader, output);
        const char *name = output->first ? interned_name(reader, output->first) : variable->name;
        begin_site(reader, output, NULL, NULL);
        graph_add_output(reader->graph, name, variable->value);
    }
    for (int i = 0; i < reader->constant_inputs.count; i++) {
        const TextVariable *variable = reader->constant_inputs.items[i];
        if (variable->update)
            graph_add_output(reader->graph, variable->name, variable->update);
    }
    assumptions_end(reader->assumptions, &reader->resolver.written);
}

void read_statement(void *function_reader, Arena *arena, const Syntax *statement)
{
    FunctionReader *reader = function_reader;
    reader->resolver.arena = arena;
    if (statement->kind == SYNTAX_FUNCTION)
        begin_function(reader, statement);
    else if (statement->kind == SYNTAX_OP)
        read_op(reader, statement);
    else if (statement->kind == SYNTAX_UPDATE)
        read_update(reader, statement);
    else if (statement->kind == SYNTAX_RETURN)
        read_return(reader, statement);
    else
        read_fact(reader, statement);
}
