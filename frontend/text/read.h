/* Reading the `.ir` format, which docs/ir.md describes.
 *
 * The parser (frontend/syntax/) knows the grammar and no op. It hands over one statement at a time as a
 * syntax tree, and the reader gives that tree its meaning. For the second line of
 *
 *     func @main(%x: f32[N, L]) {
 *       %pairs = reshape(%x) {shape = [N, L // 2, 2]} : f32[N, ?, 2]
 *       return %pairs
 *     }
 *
 * the reader looks up the op `reshape` and the value `%x`. The op table says that `shape` holds dims, so
 * each item of that list is read as an expression in the function's symbols. The builder then infers the
 * type f32[N, L // 2, 2], and adds a constraint that keeps the number of elements. A written type is only
 * compared with the inferred one. Since the op table drives all this, a new op needs no code here.
 *
 * The entry is built with the functions that it uses; any others have their syntax checked. print.h goes the
 * other way. */
#ifndef DIMC_FRONTEND_TEXT_READ_H
#define DIMC_FRONTEND_TEXT_READ_H

#include "frontend/common/load.h"

/* A ModelReader. The text is UTF-8, or UTF-16 or UTF-32 with a byte order mark. */
Graph *text_load(Context *context, const ModelFile *model, const LoadOptions *options);

#endif
