/* The peak of the bytes that are alive at once, if the ops of the graph as it was loaded run one by one. */
#ifndef DIMC_REPORT_ACTIVATIONS_H
#define DIMC_REPORT_ACTIVATIONS_H

#include "report/estimate.h"

void find_peak_activations(Estimate *estimate);

#endif
