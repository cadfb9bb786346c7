/* The report as aligned text. */
#ifndef DIMC_REPORT_FORMATS_TEXT_H
#define DIMC_REPORT_FORMATS_TEXT_H

#include "report/inspection.h"

void report_text(Text *text, const Inspection *inspection, bool colour);

#endif
