#include "ir/attr.h"

#include "base/float_text.h"
#include "base/map.h"
#include "ir/graph.h"

#include <string.h>

const char *attr_kind_name(AttrKind kind)
{
    static const char *const names[] = {
        "an integer",        "a dim",           "a number",           "true or false",
        "a string",          "an element type", "a list of integers", "a list of dims",
        "a list of numbers", "a function",
    };
    return names[kind];
}

static bool is_list(AttrKind kind)
{
    return kind == ATTR_INTS || kind == ATTR_DIMS || kind == ATTR_FLOATS;
}

/* Any other attribute counts as a list of one. */
static int item_count(const Attr *attr)
{
    switch (attr->kind) {
    case ATTR_INTS: return attr->ints.count;
    case ATTR_DIMS: return attr->dims.count;
    case ATTR_FLOATS: return attr->floats.count;
    default: return 1;
    }
}

static Attr item_at(const Attr *attr, int index)
{
    switch (attr->kind) {
    case ATTR_INTS: return (Attr)A_INT(attr->name, attr->ints.items[index]);
    case ATTR_DIMS: return (Attr)A_DIM(attr->name, attr->dims.items[index]);
    case ATTR_FLOATS: return (Attr)A_FLOAT(attr->name, attr->floats.items[index]);
    default: return *attr;
    }
}

Attr attr_copy(Arena *arena, const Attr *attr)
{
    Attr copy = *attr;
    if (attr->kind == ATTR_STRING && attr->string)
        copy.string = arena_string(arena, attr->string, strlen(attr->string));
    else if (attr->kind == ATTR_INTS)
        copy.ints.items = COPY_ARRAY(arena, int64_t, attr->ints.items, attr->ints.count);
    else if (attr->kind == ATTR_DIMS)
        copy.dims.items = COPY_ARRAY(arena, Dim, attr->dims.items, attr->dims.count);
    else if (attr->kind == ATTR_FLOATS)
        copy.floats.items = COPY_ARRAY(arena, double, attr->floats.items, attr->floats.count);
    return copy;
}

static bool convert_item(DimPool *pool, Attr *item, AttrKind kind)
{
    int64_t integer = item->integer;
    if (item->kind == kind)
        return true;
    if (item->kind != ATTR_INT && !(item->kind == ATTR_DIM && dim_as_int(item->dim, &integer)))
        return false;
    item->kind = kind;
    if (kind == ATTR_DIM)
        item->dim = dim_int(pool, integer);
    else if (kind == ATTR_FLOAT)
        item->real = (double)integer;
    else
        item->integer = integer;
    return kind == ATTR_INT || kind == ATTR_DIM || kind == ATTR_FLOAT;
}

static bool convert_list(Arena *arena, DimPool *pool, Attr *list, AttrKind kind)
{
    int count = item_count(list);
    AttrKind item_kind = kind == ATTR_INTS ? ATTR_INT : kind == ATTR_DIMS ? ATTR_DIM : ATTR_FLOAT;
    void *items = arena_alloc(arena, (size_t)count, kind == ATTR_DIMS ? sizeof(Dim) : sizeof(int64_t));
    for (int i = 0; i < count; i++) {
        Attr item = item_at(list, i);
        if (!convert_item(pool, &item, item_kind))
            return false;
        if (kind == ATTR_INTS)
            ((int64_t *)items)[i] = item.integer;
        else if (kind == ATTR_DIMS)
            ((Dim *)items)[i] = item.dim;
        else
            ((double *)items)[i] = item.real;
    }
    list->kind = kind;
    if (kind == ATTR_INTS)
        list->ints = (Ints){items, count};
    else if (kind == ATTR_DIMS)
        list->dims = (Dims){items, count};
    else
        list->floats = (Floats){items, count};
    return true;
}

Attr attr_convert(Arena *arena, DimPool *pool, const Attr *attr, AttrKind kind)
{
    if (attr->kind == kind)
        return attr_copy(arena, attr);
    Attr converted = *attr;
    if (is_list(kind) ? convert_list(arena, pool, &converted, kind) : convert_item(pool, &converted, kind))
        return converted;
    Text text = {.arena = arena};
    attr_print(&text, attr);
    fail(arena->env, "the attribute '%s' must be %s, not %.200s", attr->name, attr_kind_name(kind),
         text_string(&text));
}

/* The bits of an item that is not a string; a dim or a function gives its address. */
static uint64_t item_bits(const Attr *item)
{
    switch (item->kind) {
    case ATTR_BOOL: return item->flag;
    case ATTR_DTYPE: return item->dtype;
    case ATTR_DIM: return (uintptr_t)item->dim;
    case ATTR_FUNCTION: return (uintptr_t)item->function;
    default: return (uint64_t)item->integer;
    }
}

static const char *string_or_empty(const Attr *attr)
{
    return attr->string ? attr->string : "";
}

bool attr_equal(const Attr *a, const Attr *b)
{
    if (a->kind != b->kind || item_count(a) != item_count(b))
        return false;
    if (a->kind == ATTR_STRING)
        return strcmp(string_or_empty(a), string_or_empty(b)) == 0;
    for (int i = 0; i < item_count(a); i++) {
        Attr left = item_at(a, i), right = item_at(b, i);
        if (item_bits(&left) != item_bits(&right))
            return false;
    }
    return true;
}

uint64_t attr_hash(const Attr *attr)
{
    uint64_t hash = attr->kind;
    if (attr->kind == ATTR_STRING)
        return hash_bytes(hash, string_or_empty(attr), strlen(string_or_empty(attr)));
    for (int i = 0; attr->kind != ATTR_FUNCTION && i < item_count(attr); i++) {
        Attr item = item_at(attr, i);
        hash = hash_mix(hash, item.kind == ATTR_DIM && item.dim ? dim_hash(item.dim) : item_bits(&item));
    }
    return hash;
}

static void print_item(Text *text, const Attr *item)
{
    char number[FLOAT_TEXT_SIZE];
    switch (item->kind) {
    case ATTR_DIM: dim_print(text, item->dim); break;
    case ATTR_FLOAT: text_add(text, format_float(number, item->real, false)); break;
    case ATTR_BOOL: text_add(text, item->flag ? "true" : "false"); break;
    case ATTR_STRING: text_add_quoted(text, string_or_empty(item)); break;
    case ATTR_DTYPE: text_add(text, dtype_name(item->dtype)); break;
    case ATTR_FUNCTION: text_format(text, "@%s", item->function->name); break;
    default: text_format(text, "%lld", (long long)item->integer); break;
    }
}

void attr_print(Text *text, const Attr *attr)
{
    text_add(text, is_list(attr->kind) ? "[" : "");
    for (int i = 0; i < item_count(attr); i++) {
        Attr item = item_at(attr, i);
        text_add(text, i ? ", " : "");
        print_item(text, &item);
    }
    text_add(text, is_list(attr->kind) ? "]" : "");
}
