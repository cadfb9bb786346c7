/* The report as one web page. */
#ifndef DIMC_REPORT_FORMATS_HTML_H
#define DIMC_REPORT_FORMATS_HTML_H

#include "report/inspection.h"

void report_html(Text *text, const Inspection *inspection);

#endif
