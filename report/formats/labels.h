/* The words for names, ops, types and reasons that all formats of a report share. */
#ifndef DIMC_REPORT_FORMATS_LABELS_H
#define DIMC_REPORT_FORMATS_LABELS_H

#include "report/inspection.h"

/* A name from a model, safe to show: itself, or a JSON string if it holds what a terminal would obey. */
const char *shown_name(Arena *arena, const char *name);
const char *constraint_reason(const Fact *fact);
const char *row_op(const ValueRow *row);
const char *row_type(Arena *arena, const ValueRow *row); /* "?" if it is not resolved */

#endif
