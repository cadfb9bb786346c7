/* The report as aligned text. The answers come first, and the long table of values last. */
#include "report/formats/text.h"

#include "report/formats/labels.h"

enum { LONGEST_WHOLE_CHAIN = 20, PEAKS_SHOWN = 3, DEEPEST_INDENT = 8 };

static bool has_input_symbols(const Inspection *inspection)
{
    for (int i = 0; i < inspection->symbols.count; i++)
        if (inspection->symbols.items[i].source == FROM_INPUT)
            return true;
    return false;
}

void add_example_rows(Sheet *sheet)
{
    const Inspection *inspection = sheet->inspection;
    Text example = {.arena = sheet->arena};
    const SymbolRow *empty = NULL;
    if (!inspection->accepts.count)
        ADD_ROW(sheet, has_input_symbols(inspection) ? "any size" : "the fixed sizes of its inputs");
    for (int i = 0, shown = 0; i < inspection->symbols.count && inspection->has_example; i++) {
        const SymbolRow *symbol = &inspection->symbols.items[i];
        if (symbol->source != FROM_INPUT)
            continue;
        add_wrapped(sheet, &example,
                    arena_format(sheet->arena, "%s%s = %lld", shown++ ? "" : "for example ", symbol->name,
                                 (long long)symbol->example));
        empty = !symbol->example && (!empty || symbol->uses > empty->uses) ? symbol : empty;
    }
    if (has_input_symbols(inspection))
        ADD_ROW(sheet, inspection->has_example      ? text_string(&example)
                       : inspection->search_gave_up ? "the search for an example gave up; --dim can try sizes"
                                                    : "no example was found");
    if (empty)
        ADD_ROW(sheet,
                arena_format(sheet->arena, "no sizes were found at which %s is above 0 too", empty->name));
    if (empty && empty->uses > 1)
        ADD_ROW(sheet,
                arena_format(sheet->arena,
                             "the model calls several dims %s; if they differ, rename one with --input",
                             empty->name));
}

const char *accepts_heading(const Inspection *inspection)
{
    return inspection->unsupported_count ? "Accepts at most" : "Accepts";
}

static void print_accepts(Sheet *sheet)
{
    const Inspection *inspection = sheet->inspection;
    Text line = {.arena = sheet->arena};
    for (int i = 0; i < inspection->accepts.count; i++)
        add_wrapped(sheet, &line, pred_string(sheet->arena, inspection->accepts.items[i]));
    if (line.size)
        ADD_ROW(sheet, text_string(&line));
    add_example_rows(sheet);
    end_section(sheet, accepts_heading(inspection), STYLES(YELLOW));
}

void print_unsupported(Sheet *sheet, int most)
{
    int count = sheet->inspection->unsupported_count;
    for (int i = 0; i < MIN(count, most); i++) {
        const Unsupported *item = &sheet->inspection->unsupported[i];
        ADD_ROW(sheet, shown_name(sheet->arena, item->what), arena_format(sheet->arena, "(%d)", item->count));
    }
    if (count > most)
        ADD_ROW(sheet, arena_format(sheet->arena, "and %d more", count - most));
    end_section(sheet, "Unsupported, so the shapes and constraints behind these are missing", STYLES(YELLOW));
}

static void print_interface(Sheet *sheet)
{
    const Inspection *inspection = sheet->inspection;
    for (int i = 0; i < inspection->inputs.count; i++) {
        const ValueRow *input = inspection->inputs.items[i];
        ADD_ROW(sheet, shown_name(sheet->arena, input->name), row_type(sheet->arena, input));
    }
    end_section(sheet, "Inputs", STYLES(PLAIN, CYAN));
    for (int i = 0; i < inspection->outputs.count; i++) {
        const OutputRow *output = &inspection->outputs.items[i];
        ADD_ROW(sheet, shown_name(sheet->arena, output->name), row_type(sheet->arena, output->value),
                output->is_update ? "updates the input" : NULL);
    }
    end_section(sheet, "Outputs", STYLES(PLAIN, CYAN, FAINT));
}

static const char *symbol_origin(Arena *arena, const SymbolRow *symbol)
{
    if (symbol->definition)
        return arena_format(arena, "stands for %s", dim_string(arena, symbol->definition));
    if (!symbol->value)
        return symbol->source == FROM_DATA ? "depends on the data" : "changes from trip to trip";
    const char *site = site_string(arena, symbol->value->site);
    switch (symbol->source) {
    case FROM_DATA: return arena_format(arena, "depends on the data, in %s", site);
    case FROM_TRIP: return arena_format(arena, "counts the trips of %s from 0", site);
    case FROM_CARRIED: return arena_format(arena, "changes from trip to trip, in %s", site);
    default:
        return arena_format(arena, "is bound by axis %d of the input %s", symbol->axis,
                            shown_name(arena, symbol->value->name));
    }
}

void print_data_symbols(Sheet *sheet, int most)
{
    int count = 0;
    for (int i = 0; i < sheet->inspection->symbols.count; i++) {
        const SymbolRow *symbol = &sheet->inspection->symbols.items[i];
        if (symbol->source == FROM_DATA && count++ < most)
            ADD_ROW(sheet, symbol->name,
                    symbol->value ? site_string(sheet->arena, symbol->value->site) : NULL);
    }
    if (count > most)
        ADD_ROW(sheet, arena_format(sheet->arena, "and %d more", count - most));
    end_section(sheet, "Sizes that depend on the data", STYLES(CYAN));
}

/* The heading of a loop's body names its trip. */
static void print_local_symbols(Sheet *sheet)
{
    for (int i = 0; i < sheet->inspection->local_symbols.count; i++) {
        const SymbolRow *symbol = &sheet->inspection->local_symbols.items[i];
        if (symbol->source != FROM_TRIP)
            ADD_ROW(sheet, symbol->name, symbol_origin(sheet->arena, symbol));
    }
    end_section(sheet, "Sizes inside branches and loops", STYLES(CYAN));
}

static void print_constraint_rows(Sheet *sheet, const char *heading, const ConstraintRow *rows, int count)
{
    Arena *arena = sheet->arena;
    for (int i = 0; i < count; i++) {
        const Fact *fact = rows[i].fact;
        ADD_ROW(sheet, pred_string(arena, fact->pred), fact_kind_name(fact->kind),
                site_string(arena, fact->origin), fact->reason ? shown_name(arena, fact->reason) : NULL);
    }
    end_section(sheet, heading, STYLES(YELLOW, PLAIN, PLAIN, FAINT));
}

static void print_constraints(Sheet *sheet)
{
    const Inspection *inspection = sheet->inspection;
    print_constraint_rows(sheet, "Constraints", inspection->constraints.items, inspection->constraints.count);
    print_constraint_rows(sheet, "Constraints that a branch or a loop checks when it runs",
                          inspection->inner_constraints.items, inspection->inner_constraints.count);
}

static void add_peak_rows(Sheet *sheet, const Cost *cost)
{
    Arena *arena = sheet->arena;
    Dims peaks = cost->peaks;
    const char *peak = peaks.count > 1 ? "the largest of" : formula_string(arena, peaks.items[0]);
    ADD_ROW(sheet, "activation bytes",
            arena_format(arena, "%s%s", cost->is_lower_bound ? "at least " : "", peak));
    for (int i = 0; peaks.count > 1 && i < MIN(peaks.count, PEAKS_SHOWN); i++)
        ADD_ROW(sheet, "", arena_format(arena, "  %s", dim_string(arena, peaks.items[i])));
    if (peaks.count > PEAKS_SHOWN)
        ADD_ROW(sheet, "",
                arena_format(arena, "  and %d more, which the JSON report lists", peaks.count - PEAKS_SHOWN));
}

static void print_cost(Sheet *sheet)
{
    Arena *arena = sheet->arena;
    const Cost *cost = &sheet->inspection->cost;
    if (cost->problem) {
        ADD_ROW(sheet, arena_format(arena, "unknown: %s", cost->problem));
    } else {
        ADD_ROW(sheet, "FLOPs",
                arena_format(arena, "%s%s", flops_bound(cost), formula_string(arena, cost->flops)));
        ADD_ROW(sheet, "parameters", amount_string(arena, cost->parameters));
        add_peak_rows(sheet, cost);
    }
    end_section(sheet, "Cost", STYLES(PLAIN, CYAN));
    for (int i = 0; i < cost->heaviest.count; i++)
        ADD_ROW(sheet, site_string(arena, cost->heaviest.items[i].site),
                formula_string(arena, cost->heaviest.items[i].flops));
    end_section(sheet, "Heaviest ops, in FLOPs", STYLES(PLAIN, CYAN));
}

static const char *data_string(Arena *arena, const ValueRow *row)
{
    if (!row->data.items)
        return NULL;
    Text text = {.arena = arena};
    text_add(&text, row->type.rank ? "= [" : "= ");
    for (int i = 0; i < row->data.count; i++) {
        text_add(&text, i ? ", " : "");
        dim_print(&text, row->data.items[i]);
    }
    text_add(&text, row->type.rank ? "]" : "");
    return text_string(&text);
}

static const char *indented(Arena *arena, const Body *body, const char *string)
{
    return body ? arena_format(arena, "%*s%s", 2 * MIN(body->depth, DEEPEST_INDENT), "", string) : string;
}

/* Names each body that the rows enter on their way from `before` to `body`. */
static void add_body_headings(Sheet *sheet, const Body *before, const Body *body)
{
    while (before && body && before->depth > body->depth)
        before = before->outer;
    if (!body || body == before)
        return;
    add_body_headings(sheet, before, body->outer);
    ADD_ROW(sheet, indented(sheet->arena, body->outer,
                            arena_format(sheet->arena, "%s:", body_string(sheet->arena, body))));
}

/* `last` is the body of the row before. */
static void add_value_row(Sheet *sheet, const ValueRow *row, const char *op, const Body **last)
{
    Arena *arena = sheet->arena;
    add_body_headings(sheet, *last, row->body);
    *last = row->body;
    ADD_ROW(sheet, indented(arena, row->body, shown_name(arena, row->name)), op, row_type(arena, row),
            data_string(arena, row));
}

static void print_values(Sheet *sheet)
{
    const Body *last = NULL;
    for (int i = 0; i < sheet->inspection->values.count; i++) {
        const ValueRow *row = sheet->inspection->values.items[i];
        add_value_row(sheet, row, shown_name(sheet->arena, row_op(row)), &last);
    }
    end_section(sheet, "Values", STYLES(PLAIN, PLAIN, CYAN, FAINT));
}

static bool repeats_a_shape(const ValueRow *row)
{
    for (int i = 0; i < row->operands.count; i++) {
        Type type = row->operands.items[i]->type;
        type.dtype = row->type.dtype;
        if (type_same(type, row->type))
            return true;
    }
    return false;
}

static const char *call_string(Arena *arena, const ValueRow *row, bool with_operands)
{
    Text call = {.arena = arena};
    text_add(&call, shown_name(arena, row_op(row)));
    for (int i = 0; with_operands && i < row->operands.count; i++)
        text_format(&call, "%s%s%s", i ? ", " : "(", shown_name(arena, row->operands.items[i]->name),
                    i + 1 == row->operands.count ? ")" : "");
    return text_string(&call);
}

/* A long chain leaves out the constants, and the ops that neither change a shape nor constrain one. */
static void print_chain(Sheet *sheet)
{
    const Inspection *inspection = sheet->inspection;
    Map origins = {0};
    for (int i = 0; i < count_all_constraints(inspection); i++)
        if (any_constraint(inspection, i)->value)
            map_put(sheet->arena, &origins, any_constraint(inspection, i)->value, sheet);
    const Body *last = NULL;
    bool is_whole = inspection->values.count <= LONGEST_WHOLE_CHAIN;
    int left_out = 0;
    for (int i = 0; i < inspection->values.count; i++) {
        const ValueRow *row = inspection->values.items[i];
        if (is_whole || row == inspection->value || map_get(&origins, row) ||
            !(row->is_constant || repeats_a_shape(row)))
            add_value_row(sheet, row, call_string(sheet->arena, row, is_whole), &last);
        else
            left_out++;
    }
    if (left_out)
        ADD_ROW(sheet, arena_format(sheet->arena, "(and %d constants and ops that keep a shape)", left_out));
    end_section(sheet, "Ops", STYLES(PLAIN, PLAIN, CYAN, FAINT));
}

static void print_cause(Sheet *sheet)
{
    Arena *arena = sheet->arena;
    const Inspection *inspection = sheet->inspection;
    if (inspection->symbol)
        text_format(sheet->text, "%s %s\n", inspection->symbol->name,
                    symbol_origin(arena, inspection->symbol));
    else
        text_format(sheet->text, "%s is %s, from %s\n", shown_name(arena, inspection->value->name),
                    row_type(arena, inspection->value), site_string(arena, inspection->value->site));
    print_chain(sheet);
    print_local_symbols(sheet);
    print_constraints(sheet);
}

void report_text(Text *text, const Inspection *inspection, bool colour)
{
    Scratch scratch;
    Sheet sheet = {.text = text,
                   .arena = scratch_begin(text->arena->env, &scratch),
                   .inspection = inspection,
                   .colour = colour,
                   .start = text->size};
    print_unsupported(&sheet, inspection->unsupported_count);
    if (inspection->symbol || inspection->value) {
        print_cause(&sheet);
    } else {
        print_accepts(&sheet);
        print_interface(&sheet);
        print_data_symbols(&sheet, inspection->symbols.count);
        print_local_symbols(&sheet);
        print_constraints(&sheet);
        print_cost(&sheet);
        print_values(&sheet);
    }
    scratch_end(&scratch);
}
