/* Builds one op of a model that is being thawed.
 *
 * The op is first built as it is. If that pins the model to its frozen sizes, it is taken back, and built
 * again with its frozen operands stretched to the dims that the others have on the same axes. So the concat
 * of a class token f32[1, 1, 32] with patches f32[N, 35, 32] needs N == 1 at first, and then gets a token
 * f32[N, 1, 32]. If the pin stays, that is an error which names the op. */
#ifndef DIMC_FRONTEND_DYNAMIC_BUILD_H
#define DIMC_FRONTEND_DYNAMIC_BUILD_H

#include "frontend/dynamic/thaw.h"

typedef struct ThawedOp {
    Graph *graph;
    Value *operands; /* NULL for an absent one; stretched ones are put in */
    int operand_count;
    int joined_axis; /* of a concat, where the operands need not agree; else -1 */
    void (*build)(void *user, const Value *operands);
    void *user;
} ThawedOp;

void thaw_build(Thaw *thaw, const ThawedOp *op);
void thaw_see_result(Thaw *thaw, Value value); /* takes NULL too */

#endif
