/* Parsing JSON with jansson, whose trees lie outside the Env and so must be released after a failure too. */
#ifndef DIMC_FRONTEND_JSON_H
#define DIMC_FRONTEND_JSON_H

#include "base/env.h"

#include <jansson.h>

/* The tree lasts until `defer_run(env, cleanup)` or a failure. `flags` are those of `json_loadb`.
 * For text that is no JSON it gives NULL, sets `error`, and defers nothing. */
json_t *parse_json(Env *env, Cleanup *cleanup, const void *text, size_t size, size_t flags,
                   json_error_t *error);

#endif
