#include "frontend/text/attribute.h"

#include "base/nearest.h"

static int64_t read_int(Resolver *resolver, const Syntax *syntax, const char *name)
{
    Dim dim = read_dim(resolver, syntax);
    int64_t value;
    if (dim_as_int(dim, &value) ||
        (resolver->facts && dim_as_int(facts_simplify(resolver->facts, dim), &value)))
        return value;
    fail_at(resolver, syntax, "'%s' takes %s, not %.200s", name,
            dim_is_constant(dim) ? "integers within the limit of 64 bits" : "constant integers",
            dim_string(resolver->arena, dim));
}

/* One number stands for a list of one. */
static void read_list(Resolver *resolver, const Syntax *syntax, Attr *attr)
{
    int count = syntax->kind == SYNTAX_LIST ? syntax->count : 1;
    const Syntax *item = syntax->kind == SYNTAX_LIST ? syntax->first : syntax;
    if (attr->kind == ATTR_INTS) {
        int64_t *items = NEW_ARRAY(resolver->arena, int64_t, count);
        for (int i = 0; i < count; i++, item = item->next)
            items[i] = read_int(resolver, item, attr->name);
        attr->ints = (Ints){items, count};
    } else if (attr->kind == ATTR_DIMS) {
        Dim *items = NEW_ARRAY(resolver->arena, Dim, count);
        for (int i = 0; i < count; i++, item = item->next)
            items[i] = read_dim(resolver, item);
        attr->dims = (Dims){items, count};
    } else {
        double *items = NEW_ARRAY(resolver->arena, double, count);
        for (int i = 0; i < count; i++, item = item->next)
            items[i] = read_float(resolver, item);
        attr->floats = (Floats){items, count};
    }
}

static bool can_be(const Syntax *syntax, AttrKind kind)
{
    switch (syntax->kind) {
    case SYNTAX_BOOL: return kind == ATTR_BOOL;
    case SYNTAX_STRING: return kind == ATTR_STRING || kind == ATTR_DTYPE;
    case SYNTAX_FLOAT: return kind == ATTR_FLOAT || kind == ATTR_FLOATS;
    case SYNTAX_LIST: return kind == ATTR_INTS || kind == ATTR_DIMS || kind == ATTR_FLOATS;
    case SYNTAX_REFERENCE: return kind == ATTR_FUNCTION;
    default: return kind != ATTR_BOOL && kind != ATTR_STRING && kind != ATTR_FUNCTION;
    }
}

Attr read_attr(Resolver *resolver, const Syntax *attribute, const Attr *spec)
{
    const Syntax *syntax = attribute->first;
    Attr attr = {.name = spec->name, .kind = spec->kind};
    if (!can_be(syntax, attr.kind))
        fail_at(resolver, syntax, "'%s' takes %s, not %s", attr.name, attr_kind_name(attr.kind),
                syntax_kind_name(syntax));
    switch (attr.kind) {
    case ATTR_INT: attr.integer = read_int(resolver, syntax, attr.name); break;
    case ATTR_DIM: attr.dim = read_dim(resolver, syntax); break;
    case ATTR_FLOAT: attr.real = read_float(resolver, syntax); break;
    case ATTR_BOOL: attr.flag = token_is(syntax->token, "true"); break;
    case ATTR_STRING: attr.string = syntax_string(resolver, syntax); break;
    case ATTR_DTYPE: attr.dtype = read_dtype(resolver, syntax); break;
    case ATTR_FUNCTION: break;
    default: read_list(resolver, syntax, &attr); break;
    }
    return attr;
}

void match_attributes(const Resolver *resolver, const Syntax *list, const char *const *names,
                      const Syntax **found)
{
    EACH_CHILD (attribute, list) {
        int at = 0;
        while (names[at] && !token_is(attribute->token, names[at]))
            at++;
        if (!names[at]) {
            Nearest nearest = {.wanted = syntax_string(resolver, attribute)};
            for (at = 0; names[at]; at++)
                nearest_offer(&nearest, names[at]);
            move_site(resolver, attribute);
            fail_unknown(resolver->context->env, STATUS_INVALID, "attribute", &nearest);
        }
        if (found[at])
            fail_at(resolver, attribute, "the attribute '%s' is given twice", names[at]);
        found[at] = attribute;
    }
}

const char *read_string(const Resolver *resolver, const Syntax *attribute)
{
    if (attribute && attribute->first->kind != SYNTAX_STRING)
        fail_at(resolver, attribute->first, "'%s' takes a string, not %s", syntax_string(resolver, attribute),
                syntax_kind_name(attribute->first));
    return attribute ? syntax_string(resolver, attribute->first) : NULL;
}
