/* The report as one web page: page.html with the JSON report inside. The page builds itself from that, and
 * puts names into text nodes only. */
#include "report/formats/html.h"

#include "report/formats/json.h"

#include <string.h>

static const unsigned char page[] = {
#include "report/formats/page.inc"
    0};

void report_html(Text *text, const Inspection *inspection)
{
    static const char marker[] = "@REPORT@";
    Scratch scratch;
    Text json = {.arena = scratch_begin(text->arena->env, &scratch)};
    text_add(&json, "{\"model\": ");
    text_add_quoted(&json, inspection->model);
    text_add(&json, ", \"report\": ");
    report_json(&json, inspection);
    text_add(&json, "}");

    const char *start = (const char *)page, *gap = strstr(start, marker);
    text_add_bytes(text, start, (size_t)(gap - start));
    /* Without a '<', nothing in the JSON can end the element that holds it. */
    for (const char *at = text_string(&json); *at;) {
        size_t plain = strcspn(at, "<");
        text_add_bytes(text, at, plain);
        text_add(text, at[plain] ? "\\u003c" : "");
        at += plain + (at[plain] != '\0');
    }
    text_add(text, gap + strlen(marker));
    scratch_end(&scratch);
}
