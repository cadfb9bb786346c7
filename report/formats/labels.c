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
    bool is_parameter = row->body && row->site.op && strcmp(row->site.op, "input") == 0;
    return is_parameter ? "parameter" : row->is_input ? "input" : row->site.op ? row->site.op : "const";
}

const char *row_type(Arena *arena, const ValueRow *row)
{
    return row->value ? type_string(arena, row->type) : "?";
}

const char *site_string(Arena *arena, Site site)
{
    const char *name = site.node && *site.node ? site.node : site.value;
    const char *line = site.line ? arena_format(arena, "line %d", site.line) : NULL;
    if (!site.op)
        return line ? line : site.source ? shown_name(arena, site.source->name) : "";
    const char *op = shown_name(arena, site.op);
    if (!name && !line)
        return op;
    return arena_format(arena, "%s (%s%s%s)", op, name ? shown_name(arena, name) : "",
                        name && line ? ", " : "", line ? line : "");
}

const char *amount_string(Arena *arena, int64_t amount)
{
    static const char prefixes[] = "kMGTPE";
    if (amount < 10000)
        return arena_format(arena, "%lld", (long long)amount);
    int prefix = 0;
    int64_t tenth = 100;
    for (; amount / tenth >= 10000; tenth *= 1000)
        prefix++;
    long long tenths = (amount / (tenth / 2) + 1) / 2;
    return arena_format(arena, "%lld (%lld.%lld %c)", (long long)amount, tenths / 10, tenths % 10,
                        prefixes[prefix]);
}

const char *formula_string(Arena *arena, Dim formula)
{
    int64_t amount;
    return dim_as_int(formula, &amount) ? amount_string(arena, amount) : dim_string(arena, formula);
}

const char *flops_bound(const Cost *cost)
{
    return cost->omits_flops      ? (cost->takes_costlier ? "about " : "at least ")
           : cost->takes_costlier ? "at most "
                                  : "";
}

const char *body_string(Arena *arena, const Body *body)
{
    const char *owner = shown_name(arena, body->owner);
    if (body->trip)
        return arena_format(arena, "the loop of %s, for %s < %s", owner, dim_symbol_name(body->trip),
                            dim_string(arena, body->trips));
    if (strcmp(body->role, "call") == 0)
        return arena_format(arena, "the call of %s", owner);
    return arena_format(arena, "the %s branch of %s%s%s", body->role, owner,
                        body->condition ? ", where " : "",
                        body->condition ? pred_string(arena, body->condition) : "");
}
