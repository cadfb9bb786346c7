/* Reading one element of a tensor that is written as text. */
#ifndef DIMC_FRONTEND_SYNTAX_ELEMENT_H
#define DIMC_FRONTEND_SYNTAX_ELEMENT_H

#include "frontend/syntax/expression.h"

/* Stores a number, or returns the dim that stands in its place if that holds symbols. A number that is out of
 * the type's range fails. */
Dim read_element(Resolver *resolver, const Syntax *syntax, DType dtype, Scalar *element);

#endif
