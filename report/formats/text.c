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

void add_example_rows(Page *page)
{
    const Inspection *inspection = page->inspection;
    Text example = {.arena = page->arena};
    const SymbolRow *empty = NULL;
    if (!inspection->accepts.count)
        ADD_ROW(page, has_input_symbols(inspection) ? "any size" : "the fixed sizes of its inputs");
    for (int i = 0, shown = 0; i < inspection->symbols.count && inspection->has_example; i++) {
        const SymbolRow *symbol = &inspection->symbols.items[i];
        if (symbol->source != FROM_INPUT)
            continue;
        add_wrapped(page, &example,
                    arena_format(page->arena, "%s%s = %lld", shown++ ? "" : "for example ", symbol->name,
                                 (long long)symbol->example));
        empty = !symbol->example && (!empty || symbol->uses > empty->uses) ? symbol : empty;
    }
    if (has_input_symbols(inspection))
        ADD_ROW(page, inspection->has_example      ? text_string(&example)
                      : inspection->search_gave_up ? "the search for an example gave up; --dim can try sizes"
                                                   : "no example was found");
    if (empty)
        ADD_ROW(page,
                arena_format(page->arena, "no sizes were found at which %s is above 0 too", empty->name));
    if (empty && empty->uses > 1)
        ADD_ROW(page, arena_format(page->arena,
                                   "the model calls several dims %s; if they differ, rename one with --input",
                                   empty->name));
}

const char *accepts_heading(const Inspection *inspection)
{
    return inspection->unsupported_count ? "Accepts at most" : "Accepts";
}

static void print_accepts(Page *page)
{
    const Inspection *inspection = page->inspection;
    Text line = {.arena = page->arena};
    for (int i = 0; i < inspection->accepts.count; i++)
        add_wrapped(page, &line, pred_string(page->arena, inspection->accepts.items[i]));
    if (line.size)
        ADD_ROW(page, text_string(&line));
    add_example_rows(page);
    end_section(page, accepts_heading(inspection), STYLES(YELLOW));
}

void print_unsupported(Page *page, int most)
{
    int count = page->inspection->unsupported_count;
    for (int i = 0; i < MIN(count, most); i++) {
        const Unsupported *item = &page->inspection->unsupported[i];
        ADD_ROW(page, shown_name(page->arena, item->what), arena_format(page->arena, "(%d)", item->count));
    }
    if (count > most)
        ADD_ROW(page, arena_format(page->arena, "and %d more", count - most));
    end_section(page, "Unsupported, so the shapes and constraints behind these are missing", STYLES(YELLOW));
}

static void print_interface(Page *page)
{
    const Inspection *inspection = page->inspection;
    for (int i = 0; i < inspection->inputs.count; i++) {
        const ValueRow *input = inspection->inputs.items[i];
        ADD_ROW(page, shown_name(page->arena, input->name), row_type(page->arena, input));
    }
    end_section(page, "Inputs", STYLES(PLAIN, CYAN));
    for (int i = 0; i < inspection->outputs.count; i++) {
        const OutputRow *output = &inspection->outputs.items[i];
        ADD_ROW(page, shown_name(page->arena, output->name), row_type(page->arena, output->value),
                output->is_update ? "updates the input" : NULL);
    }
    end_section(page, "Outputs", STYLES(PLAIN, CYAN, FAINT));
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

void print_data_symbols(Page *page, int most)
{
    int count = 0;
    for (int i = 0; i < page->inspection->symbols.count; i++) {
        const SymbolRow *symbol = &page->inspection->symbols.items[i];
        if (symbol->source == FROM_DATA && count++ < most)
            ADD_ROW(page, symbol->name, symbol->value ? site_string(page->arena, symbol->value->site) : NULL);
    }
    if (count > most)
        ADD_ROW(page, arena_format(page->arena, "and %d more", count - most));
    end_section(page, "Sizes that depend on the data", STYLES(CYAN));
}

/* The heading of a loop's body names its trip. */
static void print_local_symbols(Page *page)
{
    for (int i = 0; i < page->inspection->local_symbols.count; i++) {
        const SymbolRow *symbol = &page->inspection->local_symbols.items[i];
        if (symbol->source != FROM_TRIP)
            ADD_ROW(page, symbol->name, symbol_origin(page->arena, symbol));
    }
    end_section(page, "Sizes inside branches and loops", STYLES(CYAN));
}

static void print_constraint_rows(Page *page, const char *heading, const ConstraintRow *rows, int count)
{
    Arena *arena = page->arena;
    for (int i = 0; i < count; i++) {
        const Fact *fact = rows[i].fact;
        ADD_ROW(page, pred_string(arena, fact->pred), fact_kind_name(fact->kind),
                site_string(arena, fact->origin), fact->reason ? shown_name(arena, fact->reason) : NULL);
    }
    end_section(page, heading, STYLES(YELLOW, PLAIN, PLAIN, FAINT));
}

static void print_constraints(Page *page)
{
    const Inspection *inspection = page->inspection;
    print_constraint_rows(page, "Constraints", inspection->constraints.items, inspection->constraints.count);
    print_constraint_rows(page, "Constraints that a branch or a loop checks when it runs",
                          inspection->inner_constraints.items, inspection->inner_constraints.count);
}

static void add_peak_rows(Page *page, const Cost *cost)
{
    Arena *arena = page->arena;
    Dims peaks = cost->peaks;
    const char *peak = peaks.count > 1 ? "the largest of" : formula_string(arena, peaks.items[0]);
    ADD_ROW(page, "activation bytes",
            arena_format(arena, "%s%s", cost->is_lower_bound ? "at least " : "", peak));
    for (int i = 0; peaks.count > 1 && i < MIN(peaks.count, PEAKS_SHOWN); i++)
        ADD_ROW(page, "", arena_format(arena, "  %s", dim_string(arena, peaks.items[i])));
    if (peaks.count > PEAKS_SHOWN)
        ADD_ROW(page, "",
                arena_format(arena, "  and %d more, which the JSON report lists", peaks.count - PEAKS_SHOWN));
}

static void print_cost(Page *page)
{
    Arena *arena = page->arena;
    const Cost *cost = &page->inspection->cost;
    if (cost->problem) {
        ADD_ROW(page, arena_format(arena, "unknown: %s", cost->problem));
    } else {
        ADD_ROW(page, "FLOPs",
                arena_format(arena, "%s%s", flops_bound(cost), formula_string(arena, cost->flops)));
        ADD_ROW(page, "parameters", amount_string(arena, cost->parameters));
        add_peak_rows(page, cost);
    }
    end_section(page, "Cost", STYLES(PLAIN, CYAN));
    for (int i = 0; i < cost->heaviest.count; i++)
        ADD_ROW(page, site_string(arena, cost->heaviest.items[i].site),
                formula_string(arena, cost->heaviest.items[i].flops));
    end_section(page, "Heaviest ops, in FLOPs", STYLES(PLAIN, CYAN));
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
static void add_body_headings(Page *page, const Body *before, const Body *body)
{
    while (before && body && before->depth > body->depth)
        before = before->outer;
    if (!body || body == before)
        return;
    add_body_headings(page, before, body->outer);
    ADD_ROW(page, indented(page->arena, body->outer,
                           arena_format(page->arena, "%s:", body_string(page->arena, body))));
}

/* `last` is the body of the row before. */
static void add_value_row(Page *page, const ValueRow *row, const char *op, const Body **last)
{
    Arena *arena = page->arena;
    add_body_headings(page, *last, row->body);
    *last = row->body;
    ADD_ROW(page, indented(arena, row->body, shown_name(arena, row->name)), op, row_type(arena, row),
            data_string(arena, row));
}

static void print_values(Page *page)
{
    const Body *last = NULL;
    for (int i = 0; i < page->inspection->values.count; i++) {
        const ValueRow *row = page->inspection->values.items[i];
        add_value_row(page, row, shown_name(page->arena, row_op(row)), &last);
    }
    end_section(page, "Values", STYLES(PLAIN, PLAIN, CYAN, FAINT));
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
static void print_chain(Page *page)
{
    const Inspection *inspection = page->inspection;
    Map origins = {0};
    for (int i = 0; i < count_all_constraints(inspection); i++)
        if (any_constraint(inspection, i)->value)
            map_put(page->arena, &origins, any_constraint(inspection, i)->value, page);
    const Body *last = NULL;
    bool is_whole = inspection->values.count <= LONGEST_WHOLE_CHAIN;
    int left_out = 0;
    for (int i = 0; i < inspection->values.count; i++) {
        const ValueRow *row = inspection->values.items[i];
        if (is_whole || row == inspection->value || map_get(&origins, row) ||
            !(row->is_constant || repeats_a_shape(row)))
            add_value_row(page, row, call_string(page->arena, row, is_whole), &last);
        else
            left_out++;
    }
    if (left_out)
        ADD_ROW(page, arena_format(page->arena, "(and %d constants and ops that keep a shape)", left_out));
    end_section(page, "Ops", STYLES(PLAIN, PLAIN, CYAN, FAINT));
}

static void print_cause(Page *page)
{
    Arena *arena = page->arena;
    const Inspection *inspection = page->inspection;
    if (inspection->symbol)
        text_format(page->text, "%s %s\n", inspection->symbol->name,
                    symbol_origin(arena, inspection->symbol));
    else
        text_format(page->text, "%s is %s, from %s\n", shown_name(arena, inspection->value->name),
                    row_type(arena, inspection->value), site_string(arena, inspection->value->site));
    print_chain(page);
    print_local_symbols(page);
    print_constraints(page);
}

void report_text(Text *text, const Inspection *inspection, bool colour)
{
    Scratch scratch;
    Page page = {text, scratch_begin(text->arena->env, &scratch), inspection, colour, text->size, {0}};
    print_unsupported(&page, inspection->unsupported_count);
    if (inspection->symbol || inspection->value) {
        print_cause(&page);
    } else {
        print_accepts(&page);
        print_interface(&page);
        print_data_symbols(&page, inspection->symbols.count);
        print_local_symbols(&page);
        print_constraints(&page);
        print_cost(&page);
        print_values(&page);
    }
    scratch_end(&scratch);
}
