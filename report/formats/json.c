/* The report as JSON, with one value or constraint a line. It is streamed: a dim may pass 64 bits, and a
 * model may have a million values. */
#include "report/formats/json.h"

#include "report/formats/labels.h"

static void add_string(Text *text, const char *key, const char *string)
{
    text_format(text, "\"%s\": ", key);
    if (string)
        text_add_quoted(text, string);
    else
        text_add(text, "null");
}

/* Neither a dim nor a predicate holds a character that needs an escape. */
static void add_dim(Text *text, Dim dim)
{
    const char *quote = dim_is_constant(dim) ? "" : "\"";
    text_add(text, quote);
    dim_print(text, dim);
    text_add(text, quote);
}

static void add_pred(Text *text, Pred pred)
{
    text_add(text, "\"");
    pred_print(text, pred);
    text_add(text, "\"");
}

static void add_dims(Text *text, const char *key, const Dim *dims, int count)
{
    text_format(text, ", \"%s\": [", key);
    for (int i = 0; i < count; i++) {
        text_add(text, i ? ", " : "");
        add_dim(text, dims[i]);
    }
    text_add(text, "]");
}

static void add_type(Text *text, const ValueRow *row)
{
    if (!row->value) {
        text_add(text, ", \"dtype\": null, \"shape\": null");
        return;
    }
    text_format(text, ", \"dtype\": \"%s\"", dtype_name(row->type.dtype));
    add_dims(text, "shape", row->type.dims, row->type.rank);
}

static void add_place(Text *text, Site site)
{
    if (site.line)
        text_format(text, ", \"line\": %d", site.line);
    if (site.node && *site.node) {
        text_add(text, ", ");
        add_string(text, "node", site.node);
    }
}

static void add_origin(Text *text, Site site)
{
    add_string(text, "op", site.op);
    text_add(text, ", ");
    add_string(text, "value", site.value);
    add_place(text, site);
}

/* A list of objects, of which `begin_item` opens each. */
static void begin_list(Text *text, const char *key)
{
    text_format(text, ",\n  \"%s\": [", key);
}

static void begin_item(Text *text, int index)
{
    text_add(text, index ? "},\n    {" : "\n    {");
}

static void end_list(Text *text, bool is_empty)
{
    text_add(text, is_empty ? "]" : "}\n  ]");
}

static void add_interface(Text *text, const Inspection *inspection)
{
    begin_list(text, "symbols");
    for (int i = 0; i < inspection->symbols.count; i++) {
        const SymbolRow *symbol = &inspection->symbols.items[i];
        begin_item(text, i);
        add_string(text, "name", symbol->name);
        text_format(text, ", \"source\": \"%s\"", symbol->source == FROM_DATA ? "data" : "input");
        if (symbol->definition)
            text_format(text, ", \"definition\": \"%s\"", dim_string(text->arena, symbol->definition));
    }
    end_list(text, !inspection->symbols.count);
    begin_list(text, "inputs");
    for (int i = 0; i < inspection->inputs.count; i++) {
        begin_item(text, i);
        add_string(text, "name", inspection->inputs.items[i]->name);
        add_type(text, inspection->inputs.items[i]);
    }
    end_list(text, !inspection->inputs.count);
}

static void add_outputs(Text *text, const Inspection *inspection, bool updates)
{
    int count = 0;
    begin_list(text, updates ? "updates" : "outputs");
    for (int i = 0; i < inspection->outputs.count; i++) {
        const OutputRow *output = &inspection->outputs.items[i];
        if (output->is_update != updates)
            continue;
        begin_item(text, count++);
        add_string(text, "name", output->name);
        add_type(text, output->value);
    }
    end_list(text, !count);
}

static void add_body(Text *text, const Body *body)
{
    if (!body)
        return;
    text_add(text, ", \"within\": {");
    add_string(text, "value", body->owner);
    text_format(text, ", \"role\": \"%s\"}", body->role);
}

/* The lists that only models with bodies have are left out where they are empty. */
static void add_values(Text *text, const Inspection *inspection, bool local)
{
    int count = 0;
    if (!local)
        begin_list(text, "values");
    for (int i = 0; i < inspection->values.count; i++) {
        const ValueRow *row = inspection->values.items[i];
        if (row->is_local != local)
            continue;
        if (local && !count)
            begin_list(text, "local_values");
        begin_item(text, count++);
        add_string(text, "name", row->name);
        text_add(text, ", ");
        add_string(text, "op", row_op(row));
        add_type(text, row);
        if (row->data.items)
            add_dims(text, "data", row->data.items, row->data.count);
        add_body(text, row->body);
    }
    if (count || !local)
        end_list(text, !count);
}

static void add_local_symbols(Text *text, const Inspection *inspection)
{
    static const char *const sources[] = {
        [FROM_DATA] = "data", [FROM_TRIP] = "trip", [FROM_CARRIED] = "carried"};
    if (!inspection->local_symbols.count)
        return;
    begin_list(text, "local_symbols");
    for (int i = 0; i < inspection->local_symbols.count; i++) {
        const SymbolRow *symbol = &inspection->local_symbols.items[i];
        begin_item(text, i);
        add_string(text, "name", symbol->name);
        text_format(text, ", \"source\": \"%s\"", sources[symbol->source]);
        if (symbol->source == FROM_TRIP) {
            text_add(text, ", \"trips\": ");
            add_dim(text, symbol->body->trips);
        }
        add_body(text, symbol->body);
    }
    end_list(text, false);
}

static void add_constraints(Text *text, const char *key, const ConstraintRow *rows, int count)
{
    begin_list(text, key);
    for (int i = 0; i < count; i++) {
        const Fact *fact = rows[i].fact;
        begin_item(text, i);
        text_add(text, "\"expr\": ");
        add_pred(text, fact->pred);
        text_format(text, ", \"kind\": \"%s\", ", fact_kind_name(fact->kind));
        add_string(text, "reason", constraint_reason(fact));
        text_add(text, ", \"origin\": {");
        add_origin(text, fact->origin);
        text_add(text, "}");
        add_body(text, rows[i].body);
    }
    end_list(text, !count);
}

static void add_sizes(Text *text, const Inspection *inspection, bool typical)
{
    text_format(text, ",\n  \"%s\": %s", typical ? "typical" : "example",
                inspection->has_example ? "{" : "null");
    for (int i = 0, shown = 0; i < inspection->symbols.count && inspection->has_example; i++) {
        const SymbolRow *symbol = &inspection->symbols.items[i];
        if (symbol->source == FROM_INPUT)
            text_format(text, "%s\"%s\": %lld", shown++ ? ", " : "", symbol->name,
                        (long long)(typical ? symbol->typical : symbol->example));
    }
    text_add(text, inspection->has_example ? "}" : "");
}

static void add_accepted_sizes(Text *text, const Inspection *inspection)
{
    text_add(text, ",\n  \"accepts\": [");
    for (int i = 0; i < inspection->accepts.count; i++) {
        text_add(text, i ? ", " : "");
        add_pred(text, inspection->accepts.items[i]);
    }
    text_add(text, "]");
    add_sizes(text, inspection, false);
    add_sizes(text, inspection, true);
}

static void add_largest(Text *text, Dims dims)
{
    if (dims.count == 1) {
        add_dim(text, dims.items[0]);
        return;
    }
    for (int i = 0; i < dims.count; i++) {
        text_add(text, i ? ", " : "\"max(");
        dim_print(text, dims.items[i]);
    }
    text_add(text, ")\"");
}

static void add_cost(Text *text, const Cost *cost)
{
    if (!cost->flops) {
        text_add(text, ",\n  \"cost\": null");
        return;
    }
    text_add(text, ",\n  \"cost\": {\"flops\": ");
    add_dim(text, cost->flops);
    text_format(text, ", \"parameters\": %lld, \"activation_bytes\": ", (long long)cost->parameters);
    add_largest(text, cost->peaks);
    text_add(text, cost->omits_flops ? ", \"flops_omit_ops\": true" : "");
    text_add(text, cost->takes_costlier ? ", \"flops_take_costlier_branch\": true" : "");
    text_add(text, cost->is_lower_bound ? ", \"activation_bytes_is_lower_bound\": true}" : "}");
    begin_list(text, "heaviest_ops");
    for (int i = 0; i < cost->heaviest.count; i++) {
        begin_item(text, i);
        add_origin(text, cost->heaviest.items[i].site);
        text_add(text, ", \"flops\": ");
        add_dim(text, cost->heaviest.items[i].flops);
    }
    end_list(text, !cost->heaviest.count);
}

static void add_unsupported(Text *text, const Inspection *inspection)
{
    if (!inspection->unsupported_count)
        return;
    begin_list(text, "unsupported");
    for (int i = 0; i < inspection->unsupported_count; i++) {
        begin_item(text, i);
        add_string(text, "name", inspection->unsupported[i].what);
        text_format(text, ", \"count\": %d", inspection->unsupported[i].count);
    }
    end_list(text, false);
}

void report_json(Text *text, const Inspection *inspection)
{
    text_add(text, "{\n  \"format\": 1");
    add_interface(text, inspection);
    add_outputs(text, inspection, false);
    add_outputs(text, inspection, true);
    add_values(text, inspection, false);
    add_local_symbols(text, inspection);
    add_values(text, inspection, true);
    add_constraints(text, "constraints", inspection->constraints.items, inspection->constraints.count);
    if (inspection->inner_constraints.count)
        add_constraints(text, "inner_constraints", inspection->inner_constraints.items,
                        inspection->inner_constraints.count);
    add_accepted_sizes(text, inspection);
    add_cost(text, &inspection->cost);
    add_unsupported(text, inspection);
    text_add(text, "\n}\n");
}
