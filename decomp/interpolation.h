/* The filters that give a value between the elements of an axis. */
#ifndef DIMC_DECOMP_INTERPOLATION_H
#define DIMC_DECOMP_INTERPOLATION_H

#include "decomp/reading.h"

typedef enum Interpolation { NEAREST, LINEAR, CUBIC } Interpolation;

static inline Interpolation interpolation_attr(const Node *node)
{
    return (Interpolation)attr_choice(node, "mode", CHOICES("nearest", "linear", "cubic"));
}

/* A linear or cubic filter has this many taps on each side. */
static inline int interpolation_radius(Interpolation mode)
{
    return mode == CUBIC ? 2 : 1;
}

/* The weight of a tap at a signed distance: a triangle, or Keys's cubic with the slope `a` at distance 1. */
static inline Value interpolation_weight(Interpolation mode, Value distance, double a)
{
    Value d = AtMost(Abs(distance), interpolation_radius(mode));
    if (mode == LINEAR)
        return OneMinus(d);
    Value inner = Plus(Mul(Plus(Times(d, a + 2), -(a + 3)), Square(d)), 1);
    Value outer = Times(Mul(Plus(d, -1), Square(Plus(d, -2))), a);
    return Where(Less(d, Like(d, 1)), inner, outer);
}

#endif
