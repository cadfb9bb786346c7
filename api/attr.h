/* Between the host's attributes and the IR's. Neither way copies what they point to, except a host's
 * function. */
#ifndef DIMC_API_ATTR_H
#define DIMC_API_ATTR_H

#include "api/call.h"

Attr attr_from_host(const Context *context, const dimc_attr *attr);
dimc_attr attr_to_host(const Attr *attr);

#endif
