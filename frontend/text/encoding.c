#include "frontend/text/encoding.h"

#include "frontend/syntax/syntax.h"

#include <iconv.h>
#include <string.h>

static const char *marked_encoding(const Blob *content)
{
    static const struct {
        const char *name, *mark;
        size_t size;
    } encodings[] = {{"UTF-32LE", "\xFF\xFE\0\0", 4},
                     {"UTF-32BE", "\0\0\xFE\xFF", 4},
                     {"UTF-16LE", "\xFF\xFE", 2},
                     {"UTF-16BE", "\xFE\xFF", 2}};
    for (int i = 0; i < COUNT(encodings); i++)
        if (content->size >= encodings[i].size &&
            memcmp(content->data, encodings[i].mark, encodings[i].size) == 0)
            return encodings[i].name;
    return NULL;
}

const Source *decode_source(Context *context, const ModelFile *file)
{
    const Blob *content = file->content;
    check_text_size(context->env, content->size);
    const char *encoding = marked_encoding(content);
    if (!encoding)
        return context_add_source(context, file->name, content->size ? content->data : "", content->size);

    Blob *decoded = blob_begin(context->env, 2 * content->size);
    char *in = content->data, *out = decoded->data;
    size_t in_left = content->size, out_left = decoded->size;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        fail(context->env, "'%.400s' is %s, which this system cannot convert; save it as UTF-8", file->name,
             encoding);
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    if (in_left)
        fail(context->env, "'%.400s' starts as %s, but is damaged at byte %zu", file->name, encoding,
             content->size - in_left);
    const Source *source = context_add_source(context, file->name, decoded->data, decoded->size - out_left);
    blob_end(decoded);
    return source;
}
