/* Takes an equation between two products apart. A reshape into 4 x 4 windows requires
 *
 *     h*w == 16*(h // 4)*(w // 4)
 *
 * Each factor on the left is at least its partner on the right: h >= 4*(h // 4), and likewise for w. So the
 * products are equal only if the partners are, or if a factor on the left is 0:
 *
 *     w == 0 or h % 4 == 0,    h == 0 or w % 4 == 0 */
#ifndef DIMC_SYMSHAPE_PRODUCTS_H
#define DIMC_SYMSHAPE_PRODUCTS_H

#include "symshape/facts/record.h"

/* Adds predicates that together say the same as `pred` wherever `known` holds. That is just `pred`, unless it
 * is such an equation, or an OR that has one. */
void split_products(Facts *known, Arena *arena, Pred pred, PredVec *clauses);

#endif
