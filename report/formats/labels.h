/* The printer of each format of a report. */
#ifndef DIMC_FRONTEND_REPORT_FORMATS_H
#define DIMC_FRONTEND_REPORT_FORMATS_H

#include "report/inspection.h"

void report_text(Text *text, const Inspection *inspection, bool colour);
void report_json(Text *text, const Inspection *inspection);
void report_dot(Text *text, const Inspection *inspection);
void report_html(Text *text, const Inspection *inspection);

/* A name from a model, safe to show: itself, or a JSON string if it holds what a terminal would obey. */
const char *shown_name(Arena *arena, const char *name);
const char *constraint_reason(const Fact *fact);
const char *row_op(const ValueRow *row);
const char *row_type(Arena *arena, const ValueRow *row); /* "?" if it is not resolved */

#endif
