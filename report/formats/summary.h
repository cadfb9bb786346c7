/* The report on one screen: the accepted sizes with their reasons, the inputs and outputs, and the cost at
 * typical sizes. A model whose whole report is that short gets the whole. */
#ifndef DIMC_REPORT_FORMATS_SUMMARY_H
#define DIMC_REPORT_FORMATS_SUMMARY_H

#include "report/inspection.h"

void report_summary(Text *text, const Inspection *inspection, bool colour);

#endif
