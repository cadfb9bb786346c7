/* The report as a Graphviz graph. */
#ifndef DIMC_REPORT_FORMATS_DOT_H
#define DIMC_REPORT_FORMATS_DOT_H

#include "report/inspection.h"

void report_dot(Text *text, const Inspection *inspection);

#endif
