/* Signed integers between the host and dims. A symbol is never negative, so such a dim is the difference of
 * two, of which one is 0. */
#include "api/dlpack.h"
#include "api/rule.h"
#include "ir/build/shorthands.h"

dimc_dim dimc_input_scalar(dimc_graph *graph, const char *name)
{
    ENTER_BUILDING(graph, NULL);
    need(call.env, name, "the name of an input");
    stamp_origin(graph, "input");
    Dim above = graph_declare_fresh(graph, false), below = graph_declare_fresh(graph, false);
    graph_add_input(graph, name, type_with(BOOL, DIMS(dim_const(graph, 0), above, below)));
    return dim_sub(above, below);
}

DLTensor dimc_scalar_tensor(int64_t value, int64_t shape[3])
{
    shape[0] = 0;
    shape[1] = MAX(value, 0);
    shape[2] = value == INT64_MIN ? value : MAX(-value, 0); /* a negative size is refused */
    return (DLTensor){
        .device = HOST_MEMORY, .ndim = 3, .dtype = dimc_dtype_to_dlpack(DIMC_BOOL), .shape = shape};
}

dimc_value dimc_constant_dim(dimc_graph *graph, dimc_dim dim)
{
    ENTER_BUILDING(graph, NULL);
    stamp_origin(graph, "const");
    Dim element = need_dim(graph->context, dim);
    return ConstantDims(graph, (Type){.dtype = I64}, &element);
}

static Dim positive_part(Value n)
{
    return dim_of(Op("extent", VALUES(Maximum(n, Like(n, 0))), NO_ATTRS), 0);
}

dimc_dim dimc_dim_of_value(dimc_graph *graph, dimc_value value)
{
    ENTER_BUILDING(graph, NULL);
    stamp_origin(graph, "extent");
    require_integers(need_value(graph, value), "a value that becomes a dim");
    Value n = Cast(value, I64);
    Dims known;
    if (known_dims(n, &known) && known.count == 1)
        return known.items[0];
    Dim above = positive_part(n);
    return dim_sub(above, positive_part(Neg(n)));
}
