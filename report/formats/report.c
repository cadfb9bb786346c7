#include "report/formats/report.h"

#include "report/formats/dot.h"
#include "report/formats/html.h"
#include "report/formats/json.h"
#include "report/formats/summary.h"
#include "report/formats/text.h"

void report_print(Text *text, const Inspection *inspection, ReportFormat format, bool colour)
{
    switch (format) {
    case REPORT_TEXT: report_text(text, inspection, colour); break;
    case REPORT_SUMMARY: report_summary(text, inspection, colour); break;
    case REPORT_JSON: report_json(text, inspection); break;
    case REPORT_DOT: report_dot(text, inspection); break;
    case REPORT_HTML: report_html(text, inspection); break;
    }
}
