"""Special functions, from series and continued fractions. They are computed in f64."""

import math
from collections.abc import Callable
from functools import partial

import torch

from ..term import Term, where
from .table import Call, aten, lowers

BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B(2), B(4), ...
SHIFT = 10  # from here on, the asymptotic series with those numbers are as exact as f64
TAIL = 2.5  # from here on, 1 - erf(x) has lost digits, and the continued fraction converges quickly


def scaled_tail(x: Term) -> Term:
    """exp(x^2) erfc(x) = 1 / sqrt(pi) / (x + (1/2) / (x + (2/2) / (x + (3/2) / ...)))"""
    denominator = x
    for k in range(40, 0, -1):
        denominator = x + (k / 2) / denominator
    return (1 / math.sqrt(math.pi)) / denominator


def erfc(x: Term) -> Term:
    return where(x > TAIL, (-x * x).op("exp") * scaled_tail(x), 1 - x.op("erf"))


def erfcx(x: Term) -> Term:
    return where(x > TAIL, scaled_tail(x), (x * x).op("exp") * (1 - x.op("erf")))


def inverse_erfc(tail: Term) -> Term:
    """The y >= 0 with erfc(y) = tail, by Newton's method on log(erfc(y)), which is concave."""
    target = tail.op("log")
    y = (-target).op("sqrt")
    for _ in range(6):
        scaled = erfcx(y)
        y = y + (scaled.op("log") - y * y - target) * scaled * (math.sqrt(math.pi) / 2)
    return where(tail.eq(0), math.inf, y)


def erfinv(x: Term) -> Term:
    """Near 0, where 1 - x has lost the digits of x, a step of Newton's method on erf restores them."""
    y = inverse_erfc(1 - abs(x))
    y = where(y < 1, y - (y.op("erf") - abs(x)) * (y * y).op("exp") * (math.sqrt(math.pi) / 2), y)
    return where(x < 0, -y, y)


def normal_quantile(p: Term) -> Term:
    y = inverse_erfc(2 * p.op("minimum", 1 - p)) * math.sqrt(2)
    return where(p < 0.5, -y, y)


def even_series(z: Term, coefficients: list[float]) -> Term:
    """c[0] / z^2 + c[1] / z^4 + ..."""
    total, inverse_square = z.like(0), 1 / (z * z)
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * inverse_square
    return total


def half_turns(x: Term) -> Term:
    """pi x, less a multiple of pi."""
    return (x - x.op("round")) * math.pi


def lgamma(x: Term) -> Term:
    """Stirling's series after a shift by gamma(z + 1) = z gamma(z). Below 0, gamma(x) gamma(1 - x) = pi / sin(pi x)."""
    z = where(x < 0, 1 - x, x)
    far = z + SHIFT
    series = even_series(far, [b / (2 * k * (2 * k - 1)) for k, b in enumerate(BERNOULLI, 1)]) * far
    y = (far - 0.5) * far.op("log") - far + math.log(2 * math.pi) / 2 + series
    for k in range(SHIFT):
        y = y - abs(z + k).op("log")
    y = where(x < 0, (math.pi / abs(half_turns(x).op("sin"))).op("log") - y, y)
    return where(x.op("is_inf"), math.inf, where(x.eq(1) | x.eq(2), 0, y))


def digamma(x: Term) -> Term:
    """The derivative of each step of `lgamma`."""
    z = where(x < 0, 1 - x, x)
    far = z + SHIFT
    y = far.op("log") - 0.5 / far - even_series(far, [b / (2 * k) for k, b in enumerate(BERNOULLI, 1)])
    for k in range(SHIFT):
        y = y - 1 / (z + k)
    angle = half_turns(x)
    return where(x < 0, where(angle.eq(0), math.nan, y - math.pi / angle.op("tan")), y)


def hurwitz_zeta(s: int, q: Term) -> Term:
    """The sum of (q + k)^-s over k from 0 up, whose tail comes from the Euler-Maclaurin formula."""
    far = q + 2 * SHIFT
    tail = [b * math.perm(s + 2 * k - 2, 2 * k - 1) / math.factorial(2 * k) for k, b in enumerate(BERNOULLI, 1)]
    total = far.op("pow", 1 - s) * (1 / (s - 1) + 0.5 / far + even_series(far, tail))
    for k in range(2 * SHIFT):
        total = total + (q + k).op("pow", -s)
    return total


@lowers(aten.polygamma)
def polygamma(call: Call, order: int, x: Term) -> Term:
    """Below 0, the terms of all integers k sum to a derivative of the cotangent, and those of k < 0 are taken away."""
    x, s = x.to(torch.float64), order + 1
    if order == 0:
        return digamma(x)
    polynomial = [0, 1]  # in c = cot(t), of its n-th derivative: p' becomes -(1 + c^2) p'
    for _ in range(order):
        slope = [k * coefficient for k, coefficient in enumerate(polynomial)][1:]
        polynomial = [-a - b for a, b in zip([*slope, 0, 0], [0, 0, *slope], strict=True)]
    cotangent, derivative = 1 / half_turns(x).op("tan"), x.like(polynomial[-1])
    for coefficient in reversed(polynomial[:-1]):
        derivative = derivative * cotangent + coefficient
    zeta = hurwitz_zeta(s, where(x < 0, 1 - x, x)) * math.factorial(order)
    return where(x < 0, -derivative * math.pi**s - zeta, zeta if order % 2 else -zeta)


def scaled_bessel(order: int, x: Term) -> Term:
    """exp(-|x|) I(x), of order 0 or 1: by the power series up to 20, and by the asymptotic one from there."""
    z = abs(x)
    near, far = z.like(1), z.like(1)
    for k in range(40, 0, -1):
        near = 1 + near * (z * z) / (4 * k * (k + order))
    for k in range(20, 0, -1):
        far = 1 + far * (((2 * k - 1) ** 2 - 4 * order) / (8 * k)) / z
    y = where(z < 20, (near * z / 2 if order else near) * (-z).op("exp"), far / (2 * math.pi * z).op("sqrt"))
    return where(x < 0, -y, y) if order else y


def bessel(order: int, x: Term) -> Term:
    return scaled_bessel(order, x) * abs(x).op("exp")


def in_f64(function: Callable[[Term], Term], call: Call, x: Term) -> Term:
    return function(x.to(torch.float64))


lowers(aten.erfc)(partial(in_f64, erfc))
lowers(aten.special_erfcx)(partial(in_f64, erfcx))
lowers(aten.erfinv)(partial(in_f64, erfinv))
lowers(aten.special_ndtri)(partial(in_f64, normal_quantile))
lowers(aten.lgamma)(partial(in_f64, lgamma))
lowers(aten.digamma)(partial(in_f64, digamma))
lowers(aten.i0, aten.special_modified_bessel_i0)(partial(in_f64, partial(bessel, 0)))
lowers(aten.special_i1, aten.special_modified_bessel_i1)(partial(in_f64, partial(bessel, 1)))
lowers(aten.special_i0e)(partial(in_f64, partial(scaled_bessel, 0)))
lowers(aten.special_i1e)(partial(in_f64, partial(scaled_bessel, 1)))
