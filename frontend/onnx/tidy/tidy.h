/* `dimc tidy`: the user's own ONNX model, without what its shapes prove needless. docs/tools.md is the
 * manual.
 *
 * The model is read as a document (edit/document.h), and analysed once. Then rounds of rules run until
 * nothing changes. Each rule keeps the type and the elements of every value that stays, so the analysis stays
 * true. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_TIDY_H
#define DIMC_FRONTEND_ONNX_TIDY_TIDY_H

#include "frontend/common/load.h"

/* Writes the result to `path`, and adds a report for people to `report`. */
void onnx_tidy(Context *context, const ModelFile *file, LoadOptions options, const char *path, Text *report);

#endif
