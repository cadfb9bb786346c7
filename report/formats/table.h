/* Aligned tables under headings, for the reports in plain text. */
#ifndef DIMC_REPORT_FORMATS_TABLE_H
#define DIMC_REPORT_FORMATS_TABLE_H

#include "report/inspection.h"

enum { COLUMNS = 4 };

typedef enum Style { PLAIN, BOLD, FAINT, CYAN, YELLOW } Style;

typedef struct Cells {
    const char *cells[COLUMNS];
} Cells;

/* A report that is being printed. */
typedef struct Sheet {
    Text *text;
    Arena *arena;
    const Inspection *inspection;
    bool colour;
    size_t start;    /* where it begins in the text */
    VEC(Cells) rows; /* of the table that is being filled */
} Sheet;

#define ADD_ROW(sheet, ...) PUSH((sheet)->arena, &(sheet)->rows, (Cells){{__VA_ARGS__}})
#define STYLES(...) ((const Style[COLUMNS]){__VA_ARGS__})

/* Prints the rows so far under a heading, if there are any. */
void end_section(Sheet *sheet, const char *heading, const Style *styles);
void add_wrapped(Sheet *sheet, Text *line, const char *item); /* to a list that wraps into rows */
int width_of(const char *string);                             /* in characters */

#endif
