/* The report as aligned text. */
#ifndef DIMC_REPORT_FORMATS_TEXT_H
#define DIMC_REPORT_FORMATS_TEXT_H

#include "report/formats/table.h"

void report_text(Text *text, const Inspection *inspection, bool colour);

/* The parts that the summary shares. Each list ends after `most` rows. */
const char *accepts_heading(const Inspection *inspection);
void add_example_rows(Sheet *sheet);
void print_unsupported(Sheet *sheet, int most);
void print_data_symbols(Sheet *sheet, int most);

#endif
