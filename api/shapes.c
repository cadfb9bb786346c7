/* The report on a graph's shapes. */
#include "api/call.h"
#include "frontend/common/respell.h"
#include "passes/decompose.h"
#include "report/formats/report.h"
#include "report/inspect.h"

const char *dimc_print_shapes(const dimc_graph *graph, dimc_format format, const char *why)
{
    static const ReportFormat formats[] = {[DIMC_FORMAT_TEXT] = REPORT_TEXT,
                                           [DIMC_FORMAT_COLOUR] = REPORT_TEXT,
                                           [DIMC_FORMAT_JSON] = REPORT_JSON,
                                           [DIMC_FORMAT_DOT] = REPORT_DOT,
                                           [DIMC_FORMAT_HTML] = REPORT_HTML,
                                           [DIMC_FORMAT_SUMMARY] = REPORT_SUMMARY,
                                           [DIMC_FORMAT_COLOUR_SUMMARY] = REPORT_SUMMARY};
    ENTER(context_of(graph), "");
    if ((unsigned)format >= COUNT(formats) || format == DIMC_FORMAT_MARKDOWN)
        fail_as(call.env, STATUS_USAGE, "the report on shapes comes as text, JSON, DOT or HTML");
    const char *symbol = why && *why != '%' ? respell_symbol(call.arena, why) : NULL;
    Inspection *inspection = inspect(
        call.arena, graph, symbol && facts_find_symbol(graph->facts, symbol) ? symbol : why, decompose_all);
    if (formats[format] == REPORT_SUMMARY && !why)
        inspect_reasons(call.arena, graph, inspection);
    Text text = begin_printing(call.context);
    report_print(&text, inspection, formats[format],
                 format == DIMC_FORMAT_COLOUR || format == DIMC_FORMAT_COLOUR_SUMMARY);
    return text_string(&text);
}
