/* What the blocks of an op do to the values around them, found by a walk that builds nothing. */
#ifndef DIMC_FRONTEND_PADDLE_SURVEY_H
#define DIMC_FRONTEND_PADDLE_SURVEY_H

#include "frontend/paddle/scope.h"

typedef struct Survey {
    VEC(Item *) changed;           /* the scope's items that an op in place writes to */
    VEC(const char *) lacking_ops; /* once for each use */
    bool reads_unknown;            /* a value behind an unsupported op */
} Survey;

Survey paddle_survey(Scope *scope, const json_t *op); /* empty for an op without blocks */

#endif
