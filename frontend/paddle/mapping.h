/* All that a file in ops/ needs. A mapping is a function that reads one Paddle op and builds dimc's ops for
 * it; import.h has an example. Each file defines one table `const PaddleOp NAME[]` and has a line in
 * groups.def. */
#ifndef DIMC_FRONTEND_PADDLE_MAPPING_H
#define DIMC_FRONTEND_PADDLE_MAPPING_H

#include "frontend/common/idioms.h"
#include "frontend/common/lists.h"
#include "frontend/paddle/attributes.h"
#include "frontend/paddle/operands.h"

#endif
