/* The report as JSON. */
#ifndef DIMC_REPORT_FORMATS_JSON_H
#define DIMC_REPORT_FORMATS_JSON_H

#include "report/inspection.h"

void report_json(Text *text, const Inspection *inspection);

#endif
