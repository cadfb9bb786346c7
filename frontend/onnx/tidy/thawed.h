/* `dimc tidy --dynamic`: puts the inputs that were thawed into the user's own nodes. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_THAWED_H
#define DIMC_FRONTEND_ONNX_TIDY_THAWED_H

#include "frontend/onnx/edit/analysis.h"
#include "frontend/onnx/tidy/editor.h"

typedef struct Thawed {
    const Analysis *analysis;
    Map written; /* a Value of the analysis, to the DocValue that holds it */
} Thawed;

void offer_thawed(Editor *editor, Thawed *thawed, DocValues values); /* of the document, as they are passed */
void put_thawed_inputs(Editor *editor, Thawed *thawed, DocNode *node);
_Noreturn void refuse_thawed(Env *env, const char *what);

#endif
