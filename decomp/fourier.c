/* Cooley and Tukey's method splits a transform of length r * m into m transforms of length r, a product with
 * twiddle factors, and r transforms of length m. The radix r is small, so the first are one product with a
 * small matrix. The batch is always the last axis, and each stage moves its radix into the batch, which
 * leaves the frequencies in their natural order (Stockham's arrangement).
 *
 * A length that is symbolic, or that has a large prime factor, goes through Bluestein's method, which turns
 * the transform into a convolution of any length that is convenient. */
#include "decomp/fourier.h"

#include <math.h>

enum {
    BEST_RADIX = 32,
    LARGEST_RADIX = 64, /* its matrix is still small enough to be folded to a constant */
    MOST_STAGES = 64,
    SYMBOLIC_STAGES = 4, /* past BEST_RADIX^4 the last radix grows with the length */
};

/* exp(sign * 2 pi i * steps / period) for integer steps. They are reduced exactly, so the error does not grow
 * with them, and a sine that is 0 is exactly 0. */
static Complex rotation(Value steps, Dim period, int sign, DType dtype)
{
    Value whole = DimLike(steps, period);
    Value turns = Div(Cast(Rem(steps, whole), F64), Cast(whole, F64));
    turns = Sub(turns, Round(turns));
    Value angle = Cast(Times(turns, sign * 2 * M_PI), dtype);
    return (Complex){Cos(angle), OrZero(Less(Abs(turns), Like(turns, 0.5)), Sin(angle))};
}

/* The second factor is not real. */
static Complex product(Complex a, Complex b)
{
    Complex result = {Mul(a.real, b.real), Mul(a.real, b.imaginary)};
    if (!a.imaginary)
        return result;
    return (Complex){Sub(result.real, Mul(a.imaginary, b.imaginary)),
                     Add(result.imaginary, Mul(a.imaginary, b.real))};
}

static Complex reshaped(Complex z, Dims shape)
{
    return (Complex){Reshape(z.real, shape), z.imaginary ? Reshape(z.imaginary, shape) : NULL};
}

/* Cut or padded with zeros. */
static Complex with_rows(Complex z, Dim rows)
{
    return (Complex){Resized(z.real, 0, rows), z.imaginary ? Resized(z.imaginary, 0, rows) : NULL};
}

/* j * k at row k and column j. */
static Value products_of_positions(Graph *graph, Dim rows, Dim columns)
{
    return Mul(InsertAxis(Iota(graph, rows), 1), Iota(graph, columns));
}

/* The transform by its definition. The matrix c + i s acts on the stacked parts as [[c, -s], [s, c]]. */
static Complex small_transform(Complex z, Dim wanted, int sign)
{
    Graph *graph = z.real->graph;
    Dim length = dim_of(z.real, 0);
    Complex w = rotation(products_of_positions(graph, wanted, length), length, sign, dtype_of(z.real));
    Value matrix = Concat(VALUES(w.real, w.imaginary), 0), stacked = z.real;
    if (z.imaginary) {
        matrix = Concat(VALUES(matrix, Concat(VALUES(Neg(w.imaginary), w.real), 0)), 1);
        stacked = Concat(VALUES(z.real, z.imaginary), 0);
    }
    Value y = Reshape(MatMul(matrix, stacked), DIMS(dim_const(graph, 2), wanted, dim_of(stacked, 1)));
    return (Complex){Pick(y, 0, 0), Pick(y, 0, 1)};
}

/* The length is the product of the radices. The result has at least `wanted` rows. */
static Complex staged_transform(Complex z, Dims radices, Dim wanted, int sign)
{
    Graph *graph = z.real->graph;
    if (radices.count == 1)
        return small_transform(z, wanted, sign);
    Dims later = {radices.items + 1, radices.count - 1};
    Dim radix = radices.items[0], rest = dim_product(graph->pool, later), batch = dim_of(z.real, 1);
    bool is_whole = wanted == dim_of(z.real, 0);
    z = small_transform(reshaped(z, DIMS(radix, dim_mul(rest, batch))), radix, sign);
    Value steps = InsertAxis(products_of_positions(graph, radix, rest), -1);
    z = product(reshaped(z, DIMS(radix, rest, batch)),
                rotation(steps, dim_mul(radix, rest), sign, dtype_of(z.real)));
    z = reshaped((Complex){MoveAxis(z.real, 0, 1), MoveAxis(z.imaginary, 0, 1)},
                 DIMS(rest, dim_mul(radix, batch)));
    z = staged_transform(z, later, is_whole ? rest : dim_ceildiv(wanted, radix), sign);
    return reshaped(z, DIMS(dim_mul(dim_of(z.real, 0), radix), batch));
}

/* Returns their number, or 0 if the length is symbolic or has a large prime factor. */
static int find_radices(Dim length, Dim *radices)
{
    int64_t rest;
    int count = 0;
    if (!dim_as_int(length, &rest))
        return 0;
    while (rest > LARGEST_RADIX) {
        int radix = 1;
        for (int divisor = 2; divisor <= (radix > 1 ? BEST_RADIX : LARGEST_RADIX); divisor++)
            radix = rest % divisor ? radix : divisor;
        if (radix == 1)
            return 0;
        radices[count++] = dim_like(length, radix);
        rest /= radix;
    }
    radices[count++] = dim_like(length, rest);
    return count;
}

/* Radices whose product is from `least` up to twice that. Returns their number. */
static int covering_radices(Dim least, Dim *radices)
{
    int count = 0;
    for (int64_t covered = 1;; covered *= BEST_RADIX) {
        Dim rest = dim_add_int(dim_floordiv_int(dim_add_int(least, -1), covered), 1);
        int64_t known;
        bool is_last = dim_as_int(rest, &known) ? known <= BEST_RADIX : count + 1 == SYMBOLIC_STAGES;
        radices[count++] = is_last ? rest : dim_min(rest, dim_like(rest, BEST_RADIX));
        if (is_last)
            return count;
    }
}

static Complex chirp(Value positions, Dim length, int sign, DType dtype)
{
    return rotation(InsertAxis(Square(positions), 1), dim_mul_int(length, 2), sign, dtype);
}

/* As 2jk = j^2 + k^2 - (k - j)^2, the transform is c * (z c convolved with 1 / c), where c[j] = exp(sign * pi
 * i * j^2 / n). A circular convolution of 2n - 1 elements or more gives that. */
static Complex transform_by_convolving(Complex z, Dim wanted, int sign)
{
    Graph *graph = z.real->graph;
    DType dtype = dtype_of(z.real);
    Dim length = dim_of(z.real, 0), items[MOST_STAGES];
    Dims radices = {items, covering_radices(dim_add_int(dim_mul_int(length, 2), -1), items)};
    Dim circle = dim_product(graph->pool, radices);
    Value position = Iota(graph, circle),
          distance = Minimum(position, Sub(DimLike(position, circle), position));
    Complex filter = staged_transform(chirp(distance, length, -sign, dtype), radices, circle, -1);
    z = with_rows(product(z, chirp(Iota(graph, length), length, sign, dtype)), circle);
    z = staged_transform(product(staged_transform(z, radices, circle, -1), filter), radices, circle, 1);
    Complex last = chirp(Iota(graph, wanted), length, sign, dtype);
    Value count = DimLike(z.real, circle);
    return product(with_rows(z, wanted), (Complex){Div(last.real, count), Div(last.imaginary, count)});
}

Complex fourier_transform(Complex z, Dim wanted, int sign)
{
    Dim items[MOST_STAGES];
    Dims radices = {items, find_radices(dim_of(z.real, 0), items)};
    return radices.count ? with_rows(staged_transform(z, radices, wanted, sign), wanted)
                         : transform_by_convolving(z, wanted, sign);
}
