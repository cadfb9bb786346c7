#include "frontend/syntax/element.h"

#include "base/float_text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static Scalar read_float_element(Resolver *resolver, const Syntax *syntax, DType dtype)
{
    Scalar exact = {.f = read_float(resolver, syntax)}, rounded = scalar_cast(exact, F64, dtype);
    char text[FLOAT_TEXT_SIZE];
    if (isinf(rounded.f) && !isinf(exact.f))
        fail_at(resolver, syntax, "%s is out of the range of %s", format_float(text, exact.f, false),
                dtype_name(dtype));
    return rounded;
}

static Scalar integer_element(const Resolver *resolver, const Syntax *syntax, Dim constant, DType dtype)
{
    Scalar element;
    bool fits;
    if (dim_as_int(constant, &element.i)) {
        fits = scalar_cast(element, I64, dtype).i == element.i && (element.i >= 0 || dtype_is_signed(dtype));
    } else {
        const char *digits = dim_string(resolver->arena, constant);
        errno = 0;
        element.u = strtoull(digits, NULL, 10);
        fits = dtype == U64 && *digits != '-' && errno == 0;
    }
    if (!fits)
        fail_at(resolver, syntax, "%.60s is out of the range of %s", dim_string(resolver->arena, constant),
                dtype_name(dtype));
    return element;
}

Dim read_element(Resolver *resolver, const Syntax *syntax, DType dtype, Scalar *element)
{
    if (dtype_is_float(dtype)) {
        *element = read_float_element(resolver, syntax, dtype);
    } else if (dtype == BOOL && syntax->kind == SYNTAX_BOOL) {
        element->u = token_is(syntax->token, "true");
    } else {
        Dim dim = read_dim(resolver, syntax);
        if (!dim_is_constant(dim) && dtype == BOOL)
            fail_at(resolver, syntax, "a constant of type bool cannot hold symbols");
        if (!dim_is_constant(dim))
            return dim;
        *element = integer_element(resolver, syntax, dim, dtype);
    }
    return NULL;
}
