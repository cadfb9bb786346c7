/* FLOPs are counted on the primitives of the decomposed graph, so no composite needs a formula of its own. A
 * branch costs what the side that is taken does, and a loop the sum of its body over the trips. */
#ifndef DIMC_REPORT_FLOPS_H
#define DIMC_REPORT_FLOPS_H

#include "report/estimate.h"

void count_flops(Estimate *estimate, const Graph *primitives); /* the total, and the heaviest ops */

#endif
