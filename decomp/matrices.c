/* Ops on the matrices in the last two axes. */
#include "decomp/reading.h"
#include "ir/build/loop.h"

static Value bmm(Node *node)
{
    Value a = node->operands[0], b = node->operands[1];
    require_rank(a, 3, 3, "a");
    require_rank(b, 3, 3, "b");
    require_equal(node->graph, dim_of(a, 0), dim_of(b, 0), "the batch sizes of bmm must be equal");
    return MatMul(a, b);
}

/* column - row */
static Value diagonal_numbers(Value x)
{
    return Sub(Positions(x, rank_of(x) - 1), Positions(x, rank_of(x) - 2));
}

static Value triangle(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 2, MAX_RANK, "x");
    Value diagonal = node->operands[1] ? Reshape(index_operand(node, 1, "diagonal"), NO_DIMS)
                                       : Number(node->graph, I64, 0);
    Value offsets = diagonal_numbers(x);
    return OrZero(attr_bool(node, "upper") ? LessEqual(diagonal, offsets) : LessEqual(offsets, diagonal), x);
}

static Value eye_like(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 2, 2, "x");
    Dim diagonal = attr_given(node, "diagonal") ? attr_dim(node, "diagonal") : dim_const(node->graph, 0);
    return Equal(diagonal_numbers(x), DimScalar(node->graph, diagonal));
}

/* The decomposition would give the same type, but would have to build a loop for it. */
static void infer_determinant(Node *node)
{
    Value x = node->operands[0];
    require_float(x, "x");
    require_rank(x, 2, MAX_RANK, "x");
    require_equal(node->graph, dim_of(x, -2), dim_of(x, -1), "a matrix must be square");
    node_add_result(node, type_with(dtype_of(x), dims_between(x, 0, rank_of(x) - 2)));
}

/* One step of Gaussian elimination with partial pivoting. It carries the matrices x[rows, columns, batch] and
 * the product of their pivots so far. Row k is not read again, so it only moves to the place of the best. */
static Trip eliminate_column(void *unused, Graph *body, Dim k, Values carried)
{
    (void)unused;
    Value x = carried.items[0], row = Positions(x, 0), here = DimScalar(body, k);
    Value best = ArgMax(Where(Less(row, here), Like(x, -1), Abs(Slice(x, 1, k, dim_add_int(k, 1), 1))), 0);
    Value is_best = Equal(row, best), pivot_row = Sum(OrZero(is_best, x), INTS(0), false);
    Value pivot = PickAt(pivot_row, 0, k);
    Value product = Mul(carried.items[1], Where(Equal(RemoveAxis(best, 0), here), pivot, Neg(pivot)));

    Value top = PickAt(x, 0, k);
    Value column = Where(is_best, PickAt(top, 0, k), Slice(x, 1, k, dim_add_int(k, 1), 1));
    Value ratios = Div(OrZero(Less(here, row), column), WithoutZeros(pivot));
    return trip_results(body, NULL, VALUES(Sub(Where(is_best, top, x), Mul(ratios, pivot_row)), product),
                        NO_VALUES);
}

/* The batch goes last, since matrices are mostly many and small. */
static Value determinant(Node *node)
{
    Graph *graph = node->graph;
    Value x = float_operand(node);
    Dims batch = dims_between(x, 0, rank_of(x) - 2);
    Dim size = dim_of(x, -1), count = dim_product(graph->pool, batch);
    Value product = Full(graph, dtype_of(x), DIMS(count), 1);
    if (!facts_prove(graph->facts, pred_is(size, 0))) {
        Value matrices = MoveAxis(Reshape(x, DIMS(count, size, size)), 0, 2);
        LoopRule rule = {.trip = eliminate_column,
                         .name = "eliminate",
                         .trips = size,
                         .initial = VALUES(matrices, product)};
        product = build_loop(graph, &rule).items[1];
    }
    return as_first_operand(node, Reshape(product, batch));
}

const OpDef matrix_ops[] = {
    {"determinant", "x", .summary = "The determinant of each matrix x[..., n, n].",
     .infer = infer_determinant, .decompose = determinant},
    {"bmm", "a, b", .summary = "[B, M, K] times [B, K, N]. The batch does not broadcast.", .decompose = bmm},
    {"triangle", "x, diagonal?",
     .summary = "Keeps the upper or lower triangle of each matrix, up to that diagonal (or 0).",
     .attrs = SPECS(DEFAULT(A_BOOL("upper", true))), .decompose = triangle},
    {"eye_like", "x",
     .summary = "Booleans of the shape of a matrix, true where column - row is `diagonal` (or 0).",
     .attrs = SPECS(OPTIONAL("diagonal", ATTR_DIM)), .decompose = eye_like},
    {.name = NULL},
};
