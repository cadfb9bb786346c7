#include "frontend/common/lists.h"

#include "frontend/common/importing.h"
#include "ir/build/idioms.h"

int list_length(Value list)
{
    Graph *graph = list->graph;
    int64_t length;
    if (!dtype_is_integer(dtype_of(list)))
        fail(graph->env, "%s needs a list of integers, not %s", graph->env->site.op,
             type_string(builder_arena(graph), list->type));
    if (!dim_as_int(facts_simplify(graph->facts, element_count(list)), &length))
        fail_unsupported(graph->env, "with a list of sizes whose length is not constant");
    if (length > MAX_LIST_LENGTH)
        fail(graph->env, "a list of %lld sizes passes the limit of %d", (long long)length, MAX_LIST_LENGTH);
    return (int)length;
}

Value list_element(Value list, int index)
{
    Graph *graph = list->graph;
    Value flat = Flattened(list);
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

Dims list_as_dims(Value list)
{
    int length = list_length(list);
    Dims known;
    if (known_dims(list, &known))
        return known;
    Dim *dims = NEW_ARRAY(builder_arena(list->graph), Dim, length);
    for (int i = 0; i < length; i++) {
        dims[i] = list_known_element(list, i);
        if (!dims[i])
            dims[i] = SizeFrom(list_element(list, i));
    }
    return (Dims){dims, length};
}

/* An amount that only a run gives may be negative, and a symbol cannot be. But it cannot cut more than
 * `size`, so `size + amount` becomes the symbol. */
static Dim pad_amount(Value amount, Dim size)
{
    Dim known = size_if_known(amount);
    return known ? known : dim_sub(SizeFrom(Add(amount, DimScalar(amount->graph, size))), size);
}

/* Where both are unknown and differ, the first may cut more than the axis has, and the second make up for it.
 * The result is then all padding. So the first is clamped to cut just the whole axis, and the second gets the
 * rest. */
void pad_amounts(Value before, Value after, Dim size, Dim *low, Dim *high)
{
    Dim known_high = size_if_known(after), difference = size_if_known(Sub(before, after));
    if (known_high || size_if_known(before) || (difference && dim_is(difference, 0))) {
        *low = pad_amount(before, known_high ? dim_add(size, known_high) : size);
        *high = pad_amount(after, dim_add(size, *low));
        return;
    }
    *low = pad_amount(Maximum(before, DimScalar(before->graph, dim_neg(size))), size);
    *high = dim_sub(pad_amount(Add(before, after), size), *low);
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
