/* The words for names, ops, types and reasons that all formats of a report share. */
#ifndef DIMC_REPORT_FORMATS_LABELS_H
#define DIMC_REPORT_FORMATS_LABELS_H

#include "report/inspection.h"

/* A name from a model, safe to show: itself, or a JSON string if it holds what a terminal would obey. */
const char *shown_name(Arena *arena, const char *name);
const char *constraint_reason(const Fact *fact);
const char *row_op(const ValueRow *row);
const char *row_type(Arena *arena, const ValueRow *row); /* "?" if it is not resolved */
/* "reshape (patches, line 6)", "Conv (/stem/Conv)", "line 3", "--assume". */
const char *site_string(Arena *arena, Site site);
const char *body_string(Arena *arena, const Body *body); /* "the then branch of y, where N >= 5" */
const char *amount_string(Arena *arena, int64_t amount); /* with its rough size: "3628146688 (3.6 G)" */
const char *formula_string(Arena *arena, Dim formula);   /* a constant as an amount */
const char *flops_bound(const Cost *cost);               /* "at most ", "at least ", "about " or "" */

#endif
