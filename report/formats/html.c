/* The report as one web page: the files of page/, with the JSON report and the edges of the graph inside. The
 * page builds itself from that, and puts names into text nodes only. */
#include "report/formats/html.h"

#include "report/formats/json.h"
#include "report/formats/labels.h"

#include <string.h>

static const unsigned char page[] = {
#include "report/formats/page.inc"
    0};

/* Rows and bodies are named by their positions in the page's lists. -1 stands for none. */
typedef struct Positions {
    Arena *arena;
    Map of;
    VEC(const Body *) bodies;
} Positions;

static int position_of(const Positions *positions, const void *item)
{
    const int *position = item ? map_get(&positions->of, item) : NULL;
    return position ? *position : -1;
}

static void set_position(Positions *positions, const void *item, int position)
{
    map_put(positions->arena, &positions->of, item, COPY_ARRAY(positions->arena, int, &position, 1));
}

static const char *kind_of(const ValueRow *row, const ValueRow *before)
{
    if (before && !row->is_input && row->site.value && row->site.value == before->site.value &&
        row->site.line == before->site.line && row->site.op == before->site.op && row->body == before->body)
        return "further result";
    return row->is_input ? "input" : row->is_constant ? "constant" : "op";
}

/* [kind, whether it is among the local values, body, node, operands] */
static void add_row(Text *json, Positions *positions, const ValueRow *row, const char *kind)
{
    for (const Body *body = row->body; body && position_of(positions, body) < 0; body = body->outer) {
        set_position(positions, body, positions->bodies.count);
        PUSH(positions->arena, &positions->bodies, body);
    }
    text_format(json, "[\"%s\", %d, %d, ", kind, row->is_local, position_of(positions, row->body));
    text_add_quoted(json, row->site.node ? row->site.node : "");
    text_add(json, ", [");
    for (int i = 0, shown = 0; i < row->operands.count; i++)
        if (position_of(positions, row->operands.items[i]) >= 0)
            text_format(json, "%s%d", shown++ ? ", " : "", position_of(positions, row->operands.items[i]));
    text_add(json, "]]");
}

static void add_graph(Text *json, const Inspection *inspection)
{
    Positions positions = {.arena = json->arena};
    text_add(json, "{\"rows\": [");
    for (int i = 0; i < inspection->values.count; i++) {
        text_add(json, i ? ",\n" : "");
        const ValueRow *row = inspection->values.items[i];
        add_row(json, &positions, row, kind_of(row, i ? inspection->values.items[i - 1] : NULL));
        set_position(&positions, row, i);
    }
    text_add(json, "], \"bodies\": [");
    for (int i = 0; i < positions.bodies.count; i++) {
        text_add(json, i ? ", [" : "[");
        text_add_quoted(json, body_string(json->arena, positions.bodies.items[i]));
        text_format(json, ", %d]", position_of(&positions, positions.bodies.items[i]->outer));
    }
    text_add(json, "], \"origins\": [");
    for (int i = 0; i < count_all_constraints(inspection); i++)
        text_format(json, "%s%d", i ? ", " : "",
                    position_of(&positions, any_constraint(inspection, i)->value));
    text_add(json, "], \"outputs\": [");
    for (int i = 0; i < inspection->outputs.count; i++)
        text_format(json, "%s%d", i ? ", " : "", position_of(&positions, inspection->outputs.items[i].value));
    text_add(json, "]}");
}

void report_html(Text *text, const Inspection *inspection)
{
    static const char marker[] = "@REPORT@";
    Scratch scratch;
    Text json = {.arena = scratch_begin(text->arena->env, &scratch)};
    text_add(&json, "{\"model\": ");
    text_add_quoted(&json, inspection->model);
    text_add(&json, ", \"report\": ");
    report_json(&json, inspection);
    text_add(&json, ", \"graph\": ");
    add_graph(&json, inspection);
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
    text_add(text, "</script>\n</body>\n</html>\n");
    scratch_end(&scratch);
}
