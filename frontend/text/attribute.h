/* Reading the `name = value` pairs between braces. */
#ifndef DIMC_FRONTEND_TEXT_ATTRIBUTE_H
#define DIMC_FRONTEND_TEXT_ATTRIBUTE_H

#include "frontend/syntax/expression.h"

/* The result has the name and the kind of `spec`. */
Attr read_attr(Resolver *resolver, const Syntax *attribute, const Attr *spec);

/* Finds the attributes with these names in a list, where no other may stand. The names end with NULL. */
void match_attributes(const Resolver *resolver, const Syntax *list, const char *const *names,
                      const Syntax **found);
const char *read_string(const Resolver *resolver, const Syntax *attribute); /* NULL for NULL */

#endif
