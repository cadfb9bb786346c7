/* The table of mappings, which joins those of the files in ops/. */
#ifndef DIMC_FRONTEND_PADDLE_TABLE_H
#define DIMC_FRONTEND_PADDLE_TABLE_H

#include "frontend/paddle/importer.h"

/* The ops that can be read, one for each index from 0 on, and then NULL. */
const char *paddle_op_name(int index);

void paddle_index_ops(Importer *importer);
/* NULL if dimc lacks the op. `*in_place` says whether it writes to its input `changed`. */
const PaddleOp *paddle_find_op(const Importer *importer, const char *name, bool *in_place);

#endif
