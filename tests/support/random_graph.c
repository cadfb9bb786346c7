#include "support/random_graph.h"

#include "support/random_control.h"
#include "support/random_formulas.h"
#include "support/random_movement.h"
#include "support/random_products.h"

#include <stdlib.h>

enum { MOST_MOVES = 24 };

long test_seed(void)
{
    const char *seed = getenv("DIMC_TEST_SEED");
    return seed ? strtol(seed, NULL, 10) : 0;
}

Dice seeded_dice(int series)
{
    return (Dice){frozen_mix((uint64_t)test_seed(), (uint64_t)series)};
}

int dice_below(Dice *dice, int count)
{
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    return (int)((dice->state >> 33) % (uint64_t)count);
}

double dice_between(Dice *dice, double low, double high)
{
    return low + (high - low) * dice_below(dice, 1 << 20) / (1 << 20);
}

Graph *random_graph(Context *context, Dice *dice)
{
    static const Move moves[] = {move_unary,         move_unary,           move_binary,
                                 move_binary,        move_binary,          move_reduction,
                                 move_normalisation, move_sorting,         move_whole_numbers,
                                 move_along_axes,    move_along_axes,      move_transpose,
                                 move_reshape,       move_reshape,         move_along_one_axis,
                                 move_thin,          move_retyped,         move_scatter,
                                 move_matmul,        move_attention,       move_half_precision,
                                 move_spatial,       move_integer_product, move_branch,
                                 move_loop};
    Graph *graph = graph_begin(context, "main", NULL);
    Maker maker = {
        .dice = dice, .graph = graph, .arena = &graph->arena, .moves = moves, .move_count = COUNT(moves)};
    DimPool *pool = context->pool;
    random_input(&maker,
                 DIMS(dim_symbol(pool, "A"), dim_symbol(pool, "B"), dim_symbol(pool, "C"), size(&maker, 0)));
    while (!maker.items.count) {
        Dim dims[MOST_AXES];
        int rank = 1 + below(&maker, 4);
        for (int i = 0; i < rank; i++)
            dims[i] = random_dim(&maker);
        Value x = Full(graph, F32, (Dims){dims, rank}, 0);
        if (is_modest(&maker, x))
            PUSH(maker.arena, &maker.items, (Item){random_input(&maker, shape_of(x)), true});
    }
    for (int count = 1 + below(&maker, MOST_MOVES); count > 0; count--)
        make_move(&maker);
    for (int i = 0; i < maker.items.count; i++) {
        Item item = maker.items.items[i];
        DType dtype = item.exact && below(&maker, 4) == 0 ? random_dtype(&maker, DTYPE_COUNT) : F32;
        if (i == maker.items.count - 1 || below(&maker, 5) == 0)
            graph_add_output(graph, arena_format(maker.arena, "y%d", i), Cast(item.value, dtype));
    }
    return graph_keep(graph);
}
