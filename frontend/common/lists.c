#include "frontend/common/lists.h"

#include "frontend/common/importing.h"

int list_length(Value list)
{
    Graph *graph = list->graph;
    int64_t length;
    if (!dtype_is_integer(dtype_of(list)))
        fail(graph->env, "%s needs a list of integers, not %s", graph->env->site.op,
             type_string(builder_arena(graph), list->type));
    if (!dim_as_int(facts_simplify(graph->facts, element_count(list)), &length))
        fail_unsupported(graph->env, "with a list of sizes whose length is not constant");
    if (length > MAX_UNROLLED_ITERATIONS)
        fail(graph->env, "a list of %lld sizes passes the limit of %d", (long long)length,
             MAX_UNROLLED_ITERATIONS);
    return (int)length;
}

Value list_element(Value list, int index)
{
    Graph *graph = list->graph;
    Value flat = Reshape(list, DIMS(element_count(list)));
    return Cast(Reshape(Slice(flat, 0, dim_const(graph, index), dim_const(graph, index + 1), 1), NO_DIMS),
                I64);
}

Dim list_known_element(Value list, int index)
{
    Dims known;
    if (known_dims(list, &known))
        return known.items[index];
    return size_if_known(list_element(list, index));
}

static Dims elements_as_dims(Value list, Dim (*as_dim)(Value element))
{
    int length = list_length(list);
    Dims known;
    if (known_dims(list, &known))
        return known;
    Dim *dims = NEW_ARRAY(builder_arena(list->graph), Dim, length);
    for (int i = 0; i < length; i++) {
        dims[i] = list_known_element(list, i);
        if (!dims[i])
            dims[i] = as_dim(list_element(list, i));
    }
    return (Dims){dims, length};
}

Dims list_as_dims(Value list)
{
    return elements_as_dims(list, SizeFrom);
}

/* Symbols are never negative, so n is max(n, 0) - max(-n, 0). */
static Dim signed_size_from(Value n)
{
    Dim above = SizeFrom(Maximum(n, Like(n, 0)));
    return dim_sub(above, SizeFrom(Maximum(Neg(n), Like(n, 0))));
}

Dims list_as_signed_dims(Value list)
{
    return elements_as_dims(list, signed_size_from);
}

Ints list_as_ints(Value list, const char *name)
{
    Env *env = list->graph->env;
    Ints ints;
    if (list_length(list) > MAX_KNOWN_ELEMENTS)
        fail(env, "the input '%s' passes the limit of %d entries", name, MAX_KNOWN_ELEMENTS);
    if (!known_ints(list, &ints))
        fail_unsupported(env, "whose input '%s' is not constant", name);
    return ints;
}

bool is_constant_int(Value x, int64_t *value)
{
    Dims elements;
    if (!dim_is(element_count(x), 1) || !known_dims(x, &elements))
        return false;
    Facts *facts = x->graph->facts;
    if (dim_as_int(facts_simplify(facts, elements.items[0]), value))
        return true;
    if (dtype_of(x) != BOOL)
        return false;
    Truth is_zero = facts_decide(facts, pred_is(elements.items[0], 0));
    *value = is_zero == TRUTH_FALSE;
    return is_zero != TRUTH_UNKNOWN;
}
