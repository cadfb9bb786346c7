/* The parameters of a Paddle program, as constants whose bytes stay in the file of weights. */
#ifndef DIMC_FRONTEND_PADDLE_WEIGHTS_H
#define DIMC_FRONTEND_PADDLE_WEIGHTS_H

#include "frontend/paddle/importer.h"

/* Missing weights are reported after the walk, since unsupported ops are the more useful message. */
void paddle_open_weights(Importer *importer, const json_t *ops);
Value paddle_weight(const Importer *importer, const PaddleNode *node); /* NULL if its type is unsupported */

#endif
