#include "report/formats/table.h"

#include <string.h>

enum { WIDEST_COLUMN = 56, LINE_WIDTH = 100 };

static void add_styled(const Sheet *sheet, Style style, const char *string)
{
    static const char *const codes[] = {[BOLD] = "1", [FAINT] = "2", [CYAN] = "36", [YELLOW] = "33"};
    if (sheet->colour && style != PLAIN && *string)
        text_format(sheet->text, "\x1b[%sm%s\x1b[0m", codes[style], string);
    else
        text_add(sheet->text, string);
}

int width_of(const char *string)
{
    int width = 0;
    for (; *string; string++)
        width += !continues_character(*string);
    return width;
}

/* A cell that is too wide pushes the rest of its own row aside, and no other. */
static void print_row(const Sheet *sheet, const Cells *row, const int *widths, const Style *styles)
{
    int position = 0, start = 2;
    for (int i = 0; i < COLUMNS; start += widths[i++] + 2) {
        if (!row->cells[i] || !*row->cells[i])
            continue;
        int gap = MAX(start - position, 2);
        text_format(sheet->text, "%*s", gap, "");
        add_styled(sheet, styles[i], row->cells[i]);
        position += gap + width_of(row->cells[i]);
    }
    text_add(sheet->text, "\n");
}

void end_section(Sheet *sheet, const char *heading, const Style *styles)
{
    if (!sheet->rows.count)
        return;
    int widths[COLUMNS] = {0};
    for (int row = 0; row < sheet->rows.count; row++)
        for (int i = 0; i + 1 < COLUMNS && sheet->rows.items[row].cells[i + 1]; i++) {
            int width = width_of(sheet->rows.items[row].cells[i]);
            widths[i] = width <= WIDEST_COLUMN ? MAX(widths[i], width) : widths[i];
        }
    text_add(sheet->text, sheet->text->size > sheet->start ? "\n" : "");
    add_styled(sheet, BOLD, heading);
    text_add(sheet->text, "\n");
    for (int row = 0; row < sheet->rows.count; row++)
        print_row(sheet, &sheet->rows.items[row], widths, styles);
    sheet->rows.count = 0;
}

void add_wrapped(Sheet *sheet, Text *line, const char *item)
{
    if (line->size && line->size + strlen(item) > LINE_WIDTH) {
        text_add(line, ",");
        ADD_ROW(sheet, text_string(line));
        *line = (Text){.arena = sheet->arena};
    }
    text_format(line, "%s%s", line->size ? ", " : "", item);
}
