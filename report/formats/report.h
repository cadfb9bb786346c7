/* Prints what `inspect` (report/inspect.h) found out about a graph. */
#ifndef DIMC_REPORT_FORMATS_REPORT_H
#define DIMC_REPORT_FORMATS_REPORT_H

#include "report/inspection.h"

typedef enum ReportFormat { REPORT_TEXT, REPORT_SUMMARY, REPORT_JSON, REPORT_DOT, REPORT_HTML } ReportFormat;

/* `colour` adds terminal escapes to the text and the summary. */
void report_print(Text *text, const Inspection *inspection, ReportFormat format, bool colour);

#endif
