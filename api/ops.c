/* The op reference, from the op table. */
#include "api/call.h"

#include <stdlib.h>
#include <string.h>

typedef struct OpSection {
    const char *title, *introduction;
    bool primitive;
} OpSection;

static const OpSection sections[] = {
    {"Composites", "Each decomposes into primitives, unless `--keep` or `--only` leaves it whole.", false},
    {"Primitives", "These are all that is left after `dimc compile`, and all that an engine runs.", true},
};

static const char legend[] =
    "`?` marks an optional operand, and `...` one that may repeat. An attribute marked `*`\n"
    "may instead come as a last operand whose values are known symbolically.\n";

static void print_signature(Text *text, const OpDef *op)
{
    text_format(text, "%s = %s(%s)", op->results ? op->results : "y", op->name,
                op->operands ? op->operands : "");
}

static void print_attr(Text *text, const OpDef *op, const AttrSpec *spec, const char *quote)
{
    const Attr *attr = &spec->fallback;
    bool as_operand = op->operand_attr && strcmp(op->operand_attr, attr->name) == 0;
    text_format(text, "%s%s%s", quote, attr->name, as_operand ? "*" : "");
    if (spec->presence == ATTR_HAS_DEFAULT) {
        text_add(text, " = ");
        attr_print(text, attr);
    }
    text_format(text, "%s: %s", quote, attr_kind_name(attr->kind));
    if (spec->presence != ATTR_HAS_DEFAULT)
        text_add(text, spec->presence == ATTR_REQUIRED ? ", required" : ", optional");
    text_add(text, "\n");
}

/* Keeps the formulas in a summary from reading as emphasis or as HTML. */
static void print_markdown_text(Text *text, const char *words)
{
    for (bool in_code = false; *words; words++) {
        in_code ^= *words == '`';
        if (!in_code && strchr("*<", *words))
            text_add(text, "\\");
        text_add_bytes(text, words, 1);
    }
}

static void print_op(Text *text, const OpDef *op, bool markdown)
{
    const char *summary = op->summary ? op->summary : "";
    if (markdown) {
        text_format(text, "\n### %s\n\n`", op->name);
        print_signature(text, op);
        text_add(text, "`\n\n");
        print_markdown_text(text, summary);
        text_add(text, op->attr_count ? "\n\n" : "\n");
    } else {
        print_signature(text, op);
        text_format(text, "\n  %s\n  It is a %s.\n", summary, op->primitive ? "primitive" : "composite");
    }
    for (int i = 0; i < op->attr_count; i++) {
        text_add(text, markdown ? "- " : "    ");
        print_attr(text, op, &op->attrs[i], markdown ? "`" : "");
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const OpDef *const *)a)->name, (*(const OpDef *const *)b)->name);
}

static void print_section(Text *text, const OpSection *section, const OpDef *const *ops, int count,
                          bool markdown)
{
    text_format(text, markdown ? "\n## %s\n\n%s\n" : "%s. %s\n", section->title, section->introduction);
    for (int i = 0; i < count; i++) {
        const OpDef *op = ops[i];
        if ((op->primitive != PRIM_NONE) != section->primitive || op->primitive == PRIM_INPUT)
            continue;
        if (markdown)
            print_op(text, op, true);
        else
            text_format(text, "  %s(%s)\n", op->name, op->operands ? op->operands : "");
    }
}

static void print_all(Text *text, Arena *arena, const Context *context, bool markdown)
{
    int count = context->ops.count;
    const OpDef **ops = COPY_ARRAY(arena, const OpDef *, context->ops.items, count);
    qsort((void *)ops, (size_t)count, sizeof(const OpDef *), by_name);
    if (markdown)
        text_format(text, "# Ops\n\n`make docs/ops.md` writes this page from the op table.\n\n%s", legend);
    for (int i = 0; i < COUNT(sections); i++) {
        text_add(text, i && !markdown ? "\n" : "");
        print_section(text, &sections[i], ops, count, markdown);
    }
}

const char *dimc_print_ops(dimc_context *context, const char *op, dimc_format format)
{
    ENTER(context, "");
    bool markdown = format == DIMC_FORMAT_MARKDOWN;
    if (!markdown && format != DIMC_FORMAT_TEXT && format != DIMC_FORMAT_COLOUR)
        fail_as(call.env, STATUS_USAGE, "the op reference comes as text or Markdown");
    Text text = begin_printing(context);
    if (op)
        print_op(&text, context_op(context->ir, op), markdown);
    else
        print_all(&text, call.arena, context->ir, markdown);
    return text_string(&text);
}
