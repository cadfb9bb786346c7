/* The inputs of a Paddle program. It stores -1 for a dynamic size, so the symbols are named here. */
#ifndef DIMC_FRONTEND_PADDLE_INPUTS_H
#define DIMC_FRONTEND_PADDLE_INPUTS_H

#include "frontend/paddle/importer.h"

bool paddle_is_input(const char *op);
void paddle_import_inputs(Importer *importer, const json_t *ops);

#endif
