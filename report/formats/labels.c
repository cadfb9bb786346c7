#include "report/formats/labels.h"

#include <string.h>

const char *shown_name(Arena *arena, const char *name)
{
    Text quoted = {.arena = arena};
    text_add_quoted(&quoted, name);
    size_t added = 2;
    for (const char *at = name; *at; at++)
        added += *at == '"' || *at == '\\';
    return *name && quoted.size == strlen(name) + added ? name : text_string(&quoted);
}

const char *constraint_reason(const Fact *fact)
{
    return fact->reason ? fact->reason : "it is declared";
}

const char *row_op(const ValueRow *row)
{
    return row->is_input ? "input" : row->site.op ? row->site.op : "const";
}

const char *row_type(Arena *arena, const ValueRow *row)
{
    return row->value ? type_string(arena, row->type) : "?";
}
