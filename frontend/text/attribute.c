#include "frontend/text/attribute.h"

#include "base/nearest.h"

static int64_t read_int(Scope *scope, const Syntax *syntax, const char *name)
{
    Dim dim = read_dim(scope, syntax);
    int64_t value;
    if (dim_as_int(dim, &value) || (scope->facts && dim_as_int(facts_simplify(scope->facts, dim), &value)))
        return value;
    fail_at(scope, syntax, "'%s' takes %s, not %.200s", name,
            dim_is_constant(dim) ? "integers within the limit of 64 bits" : "constant integers",
            dim_string(scope->arena, dim));
}

/* One number stands for a list of one. */
static void read_list(Scope *scope, const Syntax *syntax, Attr *attr)
{
    int count = syntax->kind == SYNTAX_LIST ? syntax->count : 1;
    const Syntax *item = syntax->kind == SYNTAX_LIST ? syntax->first : syntax;
    if (attr->kind == ATTR_INTS) {
        int64_t *items = NEW_ARRAY(scope->arena, int64_t, count);
        for (int i = 0; i < count; i++, item = item->next)
            items[i] = read_int(scope, item, attr->name);
        attr->ints = (Ints){items, count};
    } else if (attr->kind == ATTR_DIMS) {
        Dim *items = NEW_ARRAY(scope->arena, Dim, count);
        for (int i = 0; i < count; i++, item = item->next)
            items[i] = read_dim(scope, item);
        attr->dims = (Dims){items, count};
    } else {
        double *items = NEW_ARRAY(scope->arena, double, count);
        for (int i = 0; i < count; i++, item = item->next)
            items[i] = read_float(scope, item);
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
    default: return kind != ATTR_BOOL && kind != ATTR_STRING;
    }
}

Attr read_attr(Scope *scope, const Syntax *attribute, const Attr *spec)
{
    const Syntax *syntax = attribute->first;
    Attr attr = {.name = spec->name, .kind = spec->kind};
    if (!can_be(syntax, attr.kind))
        fail_at(scope, syntax, "'%s' takes %s, not %s", attr.name, attr_kind_name(attr.kind),
                syntax_kind_name(syntax));
    switch (attr.kind) {
    case ATTR_INT: attr.integer = read_int(scope, syntax, attr.name); break;
    case ATTR_DIM: attr.dim = read_dim(scope, syntax); break;
    case ATTR_FLOAT: attr.real = read_float(scope, syntax); break;
    case ATTR_BOOL: attr.flag = token_is(syntax->token, "true"); break;
    case ATTR_STRING: attr.string = syntax_string(scope, syntax); break;
    case ATTR_DTYPE: attr.dtype = read_dtype(scope, syntax); break;
    default: read_list(scope, syntax, &attr); break;
    }
    return attr;
}

void match_attributes(const Scope *scope, const Syntax *list, const char *const *names, const Syntax **found)
{
    EACH_CHILD (attribute, list) {
        int at = 0;
        while (names[at] && !token_is(attribute->token, names[at]))
            at++;
        if (!names[at]) {
            Nearest nearest = {.wanted = syntax_string(scope, attribute)};
            for (at = 0; names[at]; at++)
                nearest_offer(&nearest, names[at]);
            scope_move(scope, attribute);
            fail_unknown(scope->context->env, STATUS_INVALID, "attribute", &nearest);
        }
        if (found[at])
            fail_at(scope, attribute, "the attribute '%s' is given twice", names[at]);
        found[at] = attribute;
    }
}

const char *read_string(const Scope *scope, const Syntax *attribute)
{
    if (attribute && attribute->first->kind != SYNTAX_STRING)
        fail_at(scope, attribute->first, "'%s' takes a string, not %s", syntax_string(scope, attribute),
                syntax_kind_name(attribute->first));
    return attribute ? syntax_string(scope, attribute->first) : NULL;
}
