/* The names, the sources and the op table of a context. */
#include "ir/context.h"

#include "base/nearest.h"

#include <string.h>

static void free_deferred(void *context)
{
    context_free(context);
}

Context *context_new(Env *env, const OpDef *primitives, ConstantEvaluator evaluate)
{
    Context *context = env_alloc(env, sizeof *context);
    *context = (Context){.env = env, .arena = {.env = env}, .evaluate = evaluate};
    Cleanup cleanup;
    defer(env, &cleanup, free_deferred, context);
    context->pool = dim_pool_new(env);
    for (const OpDef *op = primitives; op->name; op++)
        context->primitives[op->primitive] = context_add_op(context, op);
    defer_cancel(env, &cleanup);
    context->loaded.arena = &context->arena;
    env->loaded = &context->loaded;
    return context;
}

void context_free(Context *context)
{
    context->env->loaded = NULL;
    dim_pool_free(context->pool);
    arena_free(&context->arena);
    env_free(context->env, context);
}

const char *intern(Context *context, const char *string)
{
    if (!string)
        return NULL;
    const char *copy = map_get_string(&context->strings, string);
    if (!copy) {
        copy = arena_string(&context->arena, string, strlen(string));
        map_put_string(&context->arena, &context->strings, copy, copy);
    }
    return copy;
}

static bool sources_equal(const void *stored, const void *wanted)
{
    const Source *a = stored, *b = wanted;
    return a->name == b->name && a->size == b->size && !a->text == !b->text &&
           (!a->text || memcmp(a->text, b->text, a->size) == 0);
}

/* A text that is loaded again is kept once. */
const Source *context_add_source(Context *context, const char *name, const char *text, size_t size)
{
    Source wanted = {intern(context, name), text, text ? size : 0};
    uint64_t hash = hash_bytes((uintptr_t)wanted.name, text, wanted.size);
    Source *source = map_get_hashed(&context->sources, hash, &wanted, sources_equal);
    if (!source) {
        source = COPY_ARRAY(&context->arena, Source, &wanted, 1);
        source->text = text ? arena_string(&context->arena, text, size) : NULL;
        map_put_hashed(&context->arena, &context->sources, hash, source, sources_equal, source);
    }
    return source;
}

static void read_operand_list(Env *env, OpDef *op)
{
    op->operand_count = op->required_operands = 0;
    op->optional_operands = 0;
    op->variadic = false;
    for (const char *at = op->operands; *(at += strspn(at, ", "));) {
        if (op->operand_count == MAX_NAMED_OPERANDS)
            fail_as(env, STATUS_USAGE, "the op '%s' passes the limit of %d operands", op->name,
                    MAX_NAMED_OPERANDS);
        at += strcspn(at, ", ");
        bool may_be_empty = strcmp(at - 1, "?") == 0 && at - op->operands > 1 && at[-2] == '.';
        op->variadic = at[-1] == '.' || may_be_empty;
        if (may_be_empty)
            return;
        if (at[-1] == '?')
            op->optional_operands |= 1U << op->operand_count;
        else
            op->required_operands = op->operand_count + 1;
        op->operand_count++;
    }
}

OpDef *context_add_op(Context *context, const OpDef *op)
{
    if (context_find_op(context, op->name))
        fail_as(context->env, STATUS_USAGE, "there is an op '%s' already", op->name);
    if (!op->primitive && !op->infer && !op->decompose && !op->decompose_many)
        fail_as(context->env, STATUS_USAGE, "the op '%s' needs a shape rule or a decomposition", op->name);
    OpDef *copy = COPY_ARRAY(&context->arena, OpDef, op, 1);
    copy->operands = op->operands ? op->operands : "";
    copy->results = op->results ? op->results : "y";
    read_operand_list(context->env, copy);
    for (copy->attr_count = 0; op->attrs && op->attrs[copy->attr_count].fallback.name;)
        copy->attr_count++;
    PUSH(&context->arena, &context->ops, copy);
    map_put_string(&context->arena, &context->ops_by_name, copy->name, copy);
    return copy;
}

void context_add_ops(Context *context, const OpDef *ops)
{
    for (; ops->name; ops++)
        context_add_op(context, ops);
}

OpDef *context_find_op(const Context *context, const char *name)
{
    return map_get_string(&context->ops_by_name, name);
}

void fail_unknown_op(const Context *context, Status status, const char *name)
{
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < context->ops.count; i++)
        nearest_offer(&nearest, context->ops.items[i]->name);
    fail_unknown(context->env, status, "op", &nearest);
}

OpDef *context_op(const Context *context, const char *name)
{
    OpDef *op = context_find_op(context, name);
    if (!op)
        fail_unknown_op(context, STATUS_INVALID, name);
    return op;
}

int op_attr_index(Env *env, const OpDef *op, const char *name)
{
    for (int i = 0; i < op->attr_count; i++)
        if (strcmp(op->attrs[i].fallback.name, name) == 0)
            return i;
    if (op->attr_count == 0)
        fail(env, "unknown attribute '%.200s': %s takes none", name, op->name);
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < op->attr_count; i++)
        nearest_offer(&nearest, op->attrs[i].fallback.name);
    fail_unknown(env, STATUS_INVALID, "attribute", &nearest);
}
