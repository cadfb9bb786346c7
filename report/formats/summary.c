#include "report/formats/summary.h"

#include "report/formats/labels.h"
#include "report/formats/text.h"
#include "symshape/solved/accepts.h"

#include <string.h>

enum { SCREEN_LINES = 50, MOST_ROWS = 7, MOST_DATA_SYMBOLS = 3 };
enum { NAME_WIDTH = 44, SITE_WIDTH = 32, ACCEPTS_WIDTH = 40, REASON_WIDTH = 64, FORMULA_WIDTH = 64 };

/* The position of the character that has `count` others before it. */
static const char *after_characters(const char *string, int count)
{
    for (; *string && (count > 0 || continues_character(*string)); string++)
        count -= !continues_character(*string);
    return string;
}

static const char *head_of(Arena *arena, const char *string, int width)
{
    return width_of(string) <= width
               ? string
               : arena_format(arena, "%.*s...", (int)(after_characters(string, width - 3) - string), string);
}

/* The end of a path such as /model/layers.0/mlp/MatMul says the most. */
static const char *tail_of(Arena *arena, const char *string, int width)
{
    int excess = width_of(string) - width;
    return excess <= 0 ? string : arena_format(arena, "...%s", after_characters(string, excess + 3));
}

static const char *short_site(Arena *arena, Site site, int width)
{
    site.node = site.node ? tail_of(arena, site.node, width) : NULL;
    site.value = site.value ? tail_of(arena, site.value, width) : NULL;
    const char *dot = site.op ? strrchr(site.op, '.') : NULL; /* after a domain such as com.microsoft */
    site.op = site.op ? head_of(arena, dot && dot[1] ? dot + 1 : site.op, SITE_WIDTH) : NULL;
    return site_string(arena, site);
}

static void add_rest(Sheet *sheet, int count)
{
    if (count > 0)
        ADD_ROW(sheet, arena_format(sheet->arena, "and %d more", count));
}

typedef struct Exemptions {
    const Inspection *inspection;
    bool *is_exempt; /* for each symbol: whether its 0 was left out of a predicate */
} Exemptions;

/* `batch == 0 or width % 4 == 0` is written `width % 4 == 0`, if batch need not be 0. */
static Pred without_empty_cases(const Exemptions *exemptions, Pred pred)
{
    const Inspection *inspection = exemptions->inspection;
    for (int i = 0; i < inspection->symbols.count && inspection->has_example; i++) {
        const SymbolRow *symbol = &inspection->symbols.items[i];
        Pred rest = symbol->source == FROM_INPUT && symbol->example
                        ? pred_without_case(pred, pred_is(symbol->dim, 0))
                        : pred;
        exemptions->is_exempt[i] |= rest != pred;
        pred = rest;
    }
    return pred;
}

static void add_exemptions(Sheet *sheet, const Exemptions *exemptions)
{
    Text names = {.arena = sheet->arena};
    for (int i = 0; i < sheet->inspection->symbols.count; i++)
        if (exemptions->is_exempt[i])
            text_format(&names, "%s%s", names.size ? " or " : "", sheet->inspection->symbols.items[i].name);
    if (names.size)
        ADD_ROW(sheet, arena_format(sheet->arena, "and more where %s is 0",
                                    head_of(sheet->arena, text_string(&names), FORMULA_WIDTH)));
}

static bool same_words(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static const Fact *reason_of(const Inspection *inspection, int index)
{
    return index < inspection->reason_count ? inspection->reasons[index] : NULL;
}

static bool same_reason(const Fact *a, const Fact *b)
{
    return a && b ? same_words(a->reason, b->reason) && same_words(a->origin.op, b->origin.op) : a == b;
}

/* One row: the predicate at `first`, and later ones for the same reason as far as they fit. */
static void add_accepts_row(Sheet *sheet, const Exemptions *exemptions, int first, bool *is_shown)
{
    Arena *arena = sheet->arena;
    const Inspection *inspection = sheet->inspection;
    const Fact *reason = reason_of(inspection, first);
    Text preds = {.arena = arena};
    for (int i = first; i < inspection->accepts.count && preds.size < ACCEPTS_WIDTH; i++) {
        if (is_shown[i] || !same_reason(reason, reason_of(inspection, i)))
            continue;
        Exemptions tentative = {inspection,
                                COPY_ARRAY(arena, bool, exemptions->is_exempt, inspection->symbols.count)};
        const char *pred = pred_string(arena, without_empty_cases(&tentative, inspection->accepts.items[i]));
        if (i > first && preds.size + strlen(pred) > ACCEPTS_WIDTH)
            break;
        memcpy(exemptions->is_exempt, tentative.is_exempt, (size_t)inspection->symbols.count);
        text_format(&preds, "%s%s", i > first ? ", " : "", pred);
        is_shown[i] = true;
    }
    ADD_ROW(sheet, head_of(arena, text_string(&preds), 2 * FORMULA_WIDTH),
            reason ? short_site(arena, reason->origin, SITE_WIDTH * 3 / 4) : NULL,
            reason ? head_of(arena, shown_name(arena, constraint_reason(reason)), REASON_WIDTH) : NULL);
}

static void print_accepts(Sheet *sheet)
{
    const Inspection *inspection = sheet->inspection;
    Exemptions exemptions = {inspection, NEW_ARRAY(sheet->arena, bool, inspection->symbols.count)};
    bool *is_shown = NEW_ARRAY(sheet->arena, bool, inspection->accepts.count);
    int hidden = 0;
    for (int i = 0; i < inspection->accepts.count; i++) {
        if (!is_shown[i] && sheet->rows.count < MOST_ROWS)
            add_accepts_row(sheet, &exemptions, i, is_shown);
        hidden += !is_shown[i];
    }
    add_rest(sheet, hidden);
    add_exemptions(sheet, &exemptions);
    int most_rows = sheet->rows.count + 4;
    add_example_rows(sheet);
    if (sheet->rows.count > most_rows) {
        sheet->rows.count = most_rows - 1;
        ADD_ROW(sheet, "and so on");
    }
    end_section(sheet, accepts_heading(inspection), STYLES(YELLOW, PLAIN, FAINT));
}

/* Inputs or outputs of one type whose names differ only in their numbers, as the caches of a decoder's layers
 * do. */
typedef struct Ports {
    const char *name, *pattern, *type, *note;
    int count;
} Ports;

typedef struct PortList {
    VEC(Ports *) kinds;
    Map by_key;
} PortList;

/* "past.12.key" is "past.*.key". */
static const char *pattern_of(Arena *arena, const char *name)
{
    Text pattern = {.arena = arena};
    for (const char *at = name; *at;) {
        size_t digits = strspn(at, "0123456789");
        text_add_bytes(&pattern, digits ? "*" : at, 1);
        at += MAX(digits, 1);
    }
    return text_string(&pattern);
}

static void add_port(Arena *arena, PortList *list, const char *name, const ValueRow *row, const char *note,
                     bool folds)
{
    name = shown_name(arena, name);
    Ports port = {name, folds ? pattern_of(arena, name) : name, row_type(arena, row), note, 0};
    const char *key = arena_format(arena, "%s\n%s\n%s", port.pattern, port.type, note ? note : "");
    Ports *kind = map_get_string(&list->by_key, key);
    if (!kind) {
        kind = COPY_ARRAY(arena, Ports, &port, 1);
        map_put_string(arena, &list->by_key, key, kind);
        PUSH(arena, &list->kinds, kind);
    }
    kind->count++;
}

static void print_ports(Sheet *sheet, const PortList *list, const char *heading)
{
    Arena *arena = sheet->arena;
    int hidden = 0;
    for (int i = 0; i < list->kinds.count; i++) {
        const Ports *kind = list->kinds.items[i];
        const char *name = tail_of(arena, kind->count > 1 ? kind->pattern : kind->name, NAME_WIDTH);
        if (i < MOST_ROWS || list->kinds.count == MOST_ROWS + 1)
            ADD_ROW(sheet, kind->count > 1 ? arena_format(arena, "%s (%d)", name, kind->count) : name,
                    head_of(arena, kind->type, FORMULA_WIDTH + SITE_WIDTH), kind->note);
        else
            hidden += kind->count;
    }
    add_rest(sheet, hidden);
    end_section(sheet, heading, STYLES(PLAIN, CYAN, FAINT));
}

static void print_interface(Sheet *sheet)
{
    const Inspection *inspection = sheet->inspection;
    PortList inputs = {0}, outputs = {0};
    for (int i = 0; i < inspection->inputs.count; i++)
        add_port(sheet->arena, &inputs, inspection->inputs.items[i]->name, inspection->inputs.items[i], NULL,
                 inspection->inputs.count > MOST_ROWS);
    print_ports(sheet, &inputs, "Inputs");
    for (int i = 0; i < inspection->outputs.count; i++) {
        const OutputRow *output = &inspection->outputs.items[i];
        add_port(sheet->arena, &outputs, output->name, output->value,
                 output->is_update ? "updates the input" : NULL, inspection->outputs.count > MOST_ROWS);
    }
    print_ports(sheet, &outputs, "Outputs");
}

static Dim typical_size(void *sizes, Dim symbol)
{
    return map_get(sizes, symbol);
}

/* Without an example no sizes are known to be accepted, and the formulas stay as they are. */
static const char *cost_heading(const Sheet *sheet, Map *sizes)
{
    const Inspection *inspection = sheet->inspection;
    Text heading = {.arena = sheet->arena};
    text_add(&heading, "Cost");
    for (int i = 0; i < inspection->symbols.count && inspection->has_example; i++) {
        const SymbolRow *symbol = &inspection->symbols.items[i];
        map_put(sheet->arena, sizes, symbol->dim, dim_like(symbol->dim, symbol->typical));
        text_format(&heading, "%s%s = %lld", i ? ", " : " at ", symbol->name, (long long)symbol->typical);
    }
    return head_of(sheet->arena, text_string(&heading), 2 * FORMULA_WIDTH);
}

static const char *short_formula(Arena *arena, Dim formula)
{
    return head_of(arena, formula_string(arena, formula), FORMULA_WIDTH);
}

static void add_total(Sheet *sheet, const char *name, const char *bound, Dim amount, Dim formula)
{
    ADD_ROW(sheet, name, arena_format(sheet->arena, "%s%s", bound, short_formula(sheet->arena, amount)),
            formula && formula != amount ? short_formula(sheet->arena, formula) : NULL);
}

static void print_heaviest(Sheet *sheet, Map *sizes, Dim total)
{
    Arena *arena = sheet->arena;
    const Cost *cost = &sheet->inspection->cost;
    bool has_shares = dim_is_constant(total) && !dim_is(total, 0);
    for (int i = 0; i < cost->heaviest_kinds.count; i++) {
        const OpCost *kind = &cost->heaviest_kinds.items[i];
        Dim flops = dim_substitute(kind->flops, typical_size, sizes);
        const char *share = NULL, *site = short_site(arena, kind->site, SITE_WIDTH);
        if (has_shares)
            share = dim_string(arena,
                               dim_floordiv(dim_add(dim_mul_int(flops, 200), total), dim_mul_int(total, 2)));
        ADD_ROW(sheet, share ? arena_format(arena, "%3s%%", share) : "",
                kind->count > 1 ? arena_format(arena, "%d like %s", kind->count, site) : site,
                head_of(arena, formula_string(arena, kind->flops), NAME_WIDTH));
    }
    end_section(sheet,
                cost->takes_costlier ? "Heaviest ops, in FLOPs, on either side of a branch"
                                     : "Heaviest ops, in FLOPs",
                STYLES(PLAIN, PLAIN, CYAN));
}

static void print_cost(Sheet *sheet)
{
    const Cost *cost = &sheet->inspection->cost;
    if (cost->problem) {
        ADD_ROW(sheet, arena_format(sheet->arena, "unknown: %s",
                                    head_of(sheet->arena, cost->problem, FORMULA_WIDTH + SITE_WIDTH)));
        end_section(sheet, "Cost", STYLES(PLAIN));
        return;
    }
    Map sizes = {0};
    const char *heading = cost_heading(sheet, &sizes);
    Dim flops = dim_substitute(cost->flops, typical_size, &sizes);
    add_total(sheet, "FLOPs", flops_bound(cost), flops, cost->flops);
    ADD_ROW(sheet, "parameters", amount_string(sheet->arena, cost->parameters));
    Dim peak = cost->peaks.items[0]; /* the largest at these sizes */
    add_total(sheet, "activation bytes",
              cost->is_lower_bound || (!sizes.count && cost->peaks.count > 1) ? "at least " : "",
              dim_substitute(peak, typical_size, &sizes), cost->peaks.count == 1 ? peak : NULL);
    end_section(sheet, heading, STYLES(PLAIN, CYAN, FAINT));
    print_heaviest(sheet, &sizes, flops);
}

static bool fits_a_screen(Arena *arena, const Inspection *inspection)
{
    if (inspection->values.count > SCREEN_LINES)
        return false;
    Text whole = {.arena = arena};
    report_text(&whole, inspection, false);
    int lines = 0;
    for (size_t i = 0; i < whole.size; i++)
        lines += whole.bytes[i] == '\n';
    return lines <= SCREEN_LINES;
}

void report_summary(Text *text, const Inspection *inspection, bool colour)
{
    Scratch scratch;
    Sheet sheet = {.text = text,
                   .arena = scratch_begin(text->arena->env, &scratch),
                   .inspection = inspection,
                   .colour = colour,
                   .start = text->size};
    if (inspection->symbol || inspection->value || fits_a_screen(sheet.arena, inspection)) {
        report_text(text, inspection, colour);
    } else {
        print_unsupported(&sheet, MOST_ROWS);
        print_accepts(&sheet);
        print_interface(&sheet);
        print_data_symbols(&sheet, MOST_DATA_SYMBOLS);
        print_cost(&sheet);
        int constraints = count_all_constraints(inspection);
        text_format(
            text,
            "\n--all lists %d constraint%s and %d values. --why NAME explains a value, a node or a symbol.\n",
            constraints, constraints == 1 ? "" : "s", inspection->values.count);
    }
    scratch_end(&scratch);
}
