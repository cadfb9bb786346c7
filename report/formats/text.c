/* The report as aligned text. The answers come first, and the long table of values last. */
#include "report/formats/text.h"

#include "report/formats/labels.h"

#include <string.h>

enum { COLUMNS = 4, WIDEST_COLUMN = 56, LINE_WIDTH = 100, LONGEST_WHOLE_CHAIN = 20, PEAKS_SHOWN = 3 };

typedef enum Style { PLAIN, BOLD, FAINT, CYAN, YELLOW } Style;

typedef struct Cells {
    const char *cells[COLUMNS];
} Cells;

typedef struct Page {
    Text *text;
    Arena *arena;
    const Inspection *inspection;
    bool colour;
    size_t start;
    VEC(Cells) rows; /* of the table that is being filled */
} Page;

static void add_styled(const Page *page, Style style, const char *string)
{
    static const char *const codes[] = {[BOLD] = "1", [FAINT] = "2", [CYAN] = "36", [YELLOW] = "33"};
    if (page->colour && style != PLAIN && *string)
        text_format(page->text, "\x1b[%sm%s\x1b[0m", codes[style], string);
    else
        text_add(page->text, string);
}

static int width_of(const char *string)
{
    int width = 0;
    for (; *string; string++)
        width += !continues_character(*string);
    return width;
}

#define ADD_ROW(page, ...) PUSH((page)->arena, &(page)->rows, (Cells){{__VA_ARGS__}})
#define STYLES(...) ((const Style[COLUMNS]){__VA_ARGS__})

/* A cell that is too wide pushes the rest of its own row aside, and no other. */
static void print_row(const Page *page, const Cells *row, const int *widths, const Style *styles)
{
    int position = 0, start = 2;
    for (int i = 0; i < COLUMNS; start += widths[i++] + 2) {
        if (!row->cells[i] || !*row->cells[i])
            continue;
        int gap = MAX(start - position, 2);
        text_format(page->text, "%*s", gap, "");
        add_styled(page, styles[i], row->cells[i]);
        position += gap + width_of(row->cells[i]);
    }
    text_add(page->text, "\n");
}

/* Prints the rows so far under a heading, if there are any. */
static void end_section(Page *page, const char *heading, const Style *styles)
{
    if (!page->rows.count)
        return;
    int widths[COLUMNS] = {0};
    for (int row = 0; row < page->rows.count; row++)
        for (int i = 0; i + 1 < COLUMNS && page->rows.items[row].cells[i + 1]; i++) {
            int width = width_of(page->rows.items[row].cells[i]);
            widths[i] = width <= WIDEST_COLUMN ? MAX(widths[i], width) : widths[i];
        }
    text_add(page->text, page->text->size > page->start ? "\n" : "");
    add_styled(page, BOLD, heading);
    text_add(page->text, "\n");
    for (int row = 0; row < page->rows.count; row++)
        print_row(page, &page->rows.items[row], widths, styles);
    page->rows.count = 0;
}

/* Adds an item to a list that wraps into rows. */
static void add_wrapped(Page *page, Text *line, const char *item)
{
    if (line->size && line->size + strlen(item) > LINE_WIDTH) {
        text_add(line, ",");
        ADD_ROW(page, text_string(line));
        *line = (Text){.arena = page->arena};
    }
    text_format(line, "%s%s", line->size ? ", " : "", item);
}

static void print_accepts(Page *page)
{
    const Inspection *inspection = page->inspection;
    Text line = {.arena = page->arena}, example = {.arena = page->arena};
    for (int i = 0; i < inspection->accepts.count; i++)
        add_wrapped(page, &line, pred_string(page->arena, inspection->accepts.items[i]));
    int open_symbols = 0;
    for (int i = 0; i < inspection->symbols.count; i++)
        open_symbols += !inspection->symbols.items[i].from_data;
    ADD_ROW(page, line.size      ? text_string(&line)
                  : open_symbols ? "any size"
                                 : "the fixed sizes of its inputs");
    for (int i = 0, shown = 0; i < inspection->symbols.count && inspection->has_example; i++) {
        const SymbolRow *symbol = &inspection->symbols.items[i];
        if (!symbol->from_data)
            add_wrapped(page, &example,
                        arena_format(page->arena, "%s%s = %lld", shown++ ? "" : "for example ", symbol->name,
                                     (long long)symbol->example));
    }
    if (open_symbols)
        ADD_ROW(page, inspection->has_example ? text_string(&example) : "no example was found");
    end_section(page, inspection->unsupported_count ? "Accepts at most" : "Accepts", STYLES(YELLOW));
}

static void print_unsupported(Page *page)
{
    for (int i = 0; i < page->inspection->unsupported_count; i++) {
        const Unsupported *item = &page->inspection->unsupported[i];
        ADD_ROW(page, shown_name(page->arena, item->what), arena_format(page->arena, "(%d)", item->count));
    }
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

/* "reshape (patches, line 6)", "Conv (/stem/Conv)", "line 3", "--assume". */
static const char *site_string(Arena *arena, Site site)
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

static const char *symbol_origin(Arena *arena, const SymbolRow *symbol)
{
    if (!symbol->value)
        return "depends on the data";
    if (symbol->from_data)
        return arena_format(arena, "depends on the data, in %s", site_string(arena, symbol->value->site));
    return arena_format(arena, "is bound by axis %d of the input %s", symbol->axis,
                        shown_name(arena, symbol->value->name));
}

static void print_data_symbols(Page *page)
{
    for (int i = 0; i < page->inspection->symbols.count; i++) {
        const SymbolRow *symbol = &page->inspection->symbols.items[i];
        if (symbol->from_data)
            ADD_ROW(page, symbol->name, symbol->value ? site_string(page->arena, symbol->value->site) : NULL);
    }
    end_section(page, "Sizes that depend on the data", STYLES(CYAN));
}

static void print_constraints(Page *page)
{
    Arena *arena = page->arena;
    for (int i = 0; i < page->inspection->constraints.count; i++) {
        const Fact *fact = page->inspection->constraints.items[i].fact;
        ADD_ROW(page, pred_string(arena, fact->pred), fact_kind_name(fact->kind),
                site_string(arena, fact->origin), fact->reason ? shown_name(arena, fact->reason) : NULL);
    }
    end_section(page, "Constraints", STYLES(YELLOW, PLAIN, PLAIN, FAINT));
}

/* A large number is followed by its rough size: "3628146688 (3.6 G)". */
static const char *amount_string(Arena *arena, int64_t amount)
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

static const char *formula_string(Arena *arena, Dim formula)
{
    int64_t amount;
    return dim_as_int(formula, &amount) ? amount_string(arena, amount) : dim_string(arena, formula);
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
        ADD_ROW(page, "FLOPs", formula_string(arena, cost->flops));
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

static void add_value_row(Page *page, const ValueRow *row, const char *op)
{
    Arena *arena = page->arena;
    ADD_ROW(page, shown_name(arena, row->name), op, row_type(arena, row), data_string(arena, row));
}

static void print_values(Page *page)
{
    for (int i = 0; i < page->inspection->values.count; i++) {
        const ValueRow *row = page->inspection->values.items[i];
        add_value_row(page, row, shown_name(page->arena, row_op(row)));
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
    for (int i = 0; i < inspection->constraints.count; i++)
        if (inspection->constraints.items[i].value)
            map_put(page->arena, &origins, inspection->constraints.items[i].value, page);
    bool is_whole = inspection->values.count <= LONGEST_WHOLE_CHAIN;
    int left_out = 0;
    for (int i = 0; i < inspection->values.count; i++) {
        const ValueRow *row = inspection->values.items[i];
        if (is_whole || row == inspection->value || map_get(&origins, row) ||
            !(row->is_constant || repeats_a_shape(row)))
            add_value_row(page, row, call_string(page->arena, row, is_whole));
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
    print_constraints(page);
}

void report_text(Text *text, const Inspection *inspection, bool colour)
{
    Scratch scratch;
    Page page = {text, scratch_begin(text->arena->env, &scratch), inspection, colour, text->size, {0}};
    print_unsupported(&page);
    if (inspection->symbol || inspection->value) {
        print_cause(&page);
    } else {
        print_accepts(&page);
        print_interface(&page);
        print_data_symbols(&page);
        print_constraints(&page);
        print_cost(&page);
        print_values(&page);
    }
    scratch_end(&scratch);
}
