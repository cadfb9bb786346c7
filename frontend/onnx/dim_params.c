#include "frontend/onnx/dim_params.h"

#include "frontend/syntax/snippet.h"

#include <string.h>

typedef struct Parse {
    Context *context;
    const char *text;
    Dim dim;
} Parse;

static void parse_dim(void *argument)
{
    Parse *parse = argument;
    parse->dim = text_parse_dim(parse->context, (Snippet){.label = "dim_param", .text = parse->text});
}

bool onnx_dim_is_unnamed(const char *text)
{
    static const char *const marks[] = {"", "?", "*", "-1", "None", "<unknown>"};
    for (int i = 0; text && i < COUNT(marks); i++)
        if (strcmp(text, marks[i]) == 0)
            return true;
    return !text;
}

Dim onnx_parse_dim(Context *context, const char *text)
{
    Parse parse = {context, text, NULL};
    if (!protect(context->env, parse_dim, &parse) && context->env->error.status == STATUS_NO_MEMORY)
        fail_raise(context->env);
    return strchr(text, '#') ? NULL : parse.dim;
}

Dim onnx_dim_expression(Context *context, const char *text)
{
    Dim dim = strpbrk(text, "+*/%(") || strstr(text, " - ") ? onnx_parse_dim(context, text) : NULL;
    return dim && !dim_is_constant(dim) ? dim : NULL;
}

int onnx_unknown_symbols(Dim dim, const Map *known, Dim *symbol)
{
    Dims symbols = dim_symbols(dim);
    int count = 0;
    for (int i = 0; i < symbols.count; i++) {
        if (!map_get(known, symbols.items[i])) {
            *symbol = symbols.items[i];
            count++;
        }
    }
    return count;
}
