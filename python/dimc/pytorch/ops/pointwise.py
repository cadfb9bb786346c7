"""Arithmetic, comparisons, logic and activations, with PyTorch's type promotion."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..term import Operand, Term, where
from .table import Call, aten, lowers, prims

SAME_NAME = (
    "abs acos acosh asin asinh atan atan2 atanh cos cosh erf exp expm1 log log1p maximum minimum mish neg reciprocal "
    "relu sigmoid silu sin sinh sqrt tan tanh mul"
).split()


def directly(name: str, call: Call, first: Operand, *others: Operand) -> Term:
    return call.promote(first).op(name, *map(call.promote, others))


for name in SAME_NAME:
    lowers(getattr(aten, name))(partial(directly, name))
lowers(aten.hardswish)(partial(directly, "hard_swish"))
lowers(aten.hardtanh)(partial(directly, "clip"))
lowers(aten.div.Tensor, aten.div.Scalar, aten.true_divide)(partial(directly, "div"))


def times(x: Term, factor: Operand) -> Term:
    return x if isinstance(factor, int | float) and factor == 1 else x * factor


@lowers(aten.add)
def add(call: Call, a: Operand, b: Operand, alpha: Operand) -> Term:
    return call.promote(a) + times(call.promote(b), alpha)


@lowers(aten.sub)
def sub(call: Call, a: Operand, b: Operand, alpha: Operand) -> Term:
    return call.promote(a) - times(call.promote(b), alpha)


def divide(name: str, call: Call, a: Operand, b: Operand) -> Term:
    """A quotient or a remainder. PyTorch refuses an integer divisor of 0, for which dimc has a result."""
    dividend, divisor = call.promote(a), call.promote(b)
    if not call.dtype.is_floating_point and not (isinstance(b, int) and b != 0):
        call.builder.forbid(divisor.eq(0).expand(call.shape), "ZeroDivisionError")
    return dividend.op(name, divisor)


lowers(aten.fmod)(partial(divide, "rem"))
lowers(aten.remainder)(partial(divide, "mod"))
lowers(aten.floor_divide)(partial(divide, "floor_div"))


@lowers(aten.div.Tensor_mode, aten.div.Scalar_mode, prims.div)
def rounded_division(call: Call, a: Operand, b: Operand, rounding_mode: str | None = None) -> Term:
    quotient = divide("floor_div" if rounding_mode == "floor" else "div", call, a, b)
    return trunc(call, quotient) if rounding_mode == "trunc" else quotient


@lowers(aten.pow)
def power(call: Call, base: Operand, exponent: Operand) -> Term:
    x = call.promote(base)
    if isinstance(exponent, int | float) and exponent in SIMPLE_POWERS:
        return SIMPLE_POWERS[exponent](x)
    return x.op("pow", call.promote(exponent))


SIMPLE_POWERS: dict[float, Callable[[Term], Term]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: lambda x: x.op("sqrt"),
    -0.5: lambda x: 1 / x.op("sqrt"),
}


@lowers(aten.rsqrt)
def rsqrt(call: Call, x: Term) -> Term:
    return 1 / call.promote(x).op("sqrt")


@lowers(aten.exp2)
def exp2(call: Call, x: Term) -> Term:
    return power(call, 2, x)


def logarithm(base: int, call: Call, x: Term) -> Term:
    """Exact at the powers of the base, so that floor(log2(8)) is 3."""
    x = call.promote(x)
    y = x.op("log") / math.log(base)
    whole = y.op("round")
    return where(x.like(base).op("pow", whole).eq(x) & (x >= torch.finfo(x.dtype).tiny), whole, y)


lowers(aten.log2)(partial(logarithm, 2))
lowers(aten.log10)(partial(logarithm, 10))


@lowers(aten.hypot)
def hypot(call: Call, a: Term, b: Term) -> Term:
    a, b = abs(call.promote(a)), abs(call.promote(b))
    large = a.op("maximum", b)
    ratio = where(large.eq(0), 0, a.op("minimum", b) / large)
    return where(a.eq(math.inf) | b.eq(math.inf), math.inf, large * (1 + ratio * ratio).op("sqrt"))


@lowers(aten.ldexp)
def ldexp(call: Call, x: Term, exponent: Term) -> Term:
    return call.promote(x) * power(call, 2, exponent)


def to_whole(name: str, call: Call, x: Term) -> Term:
    return x.op(name) if x.dtype.is_floating_point else x


lowers(aten.floor)(partial(to_whole, "floor"))
lowers(aten.ceil)(partial(to_whole, "ceil"))
lowers(aten.round.default)(partial(to_whole, "round"))


@lowers(aten.trunc)
def trunc(call: Call, x: Term) -> Term:
    return where(x < 0, x.op("ceil"), x.op("floor")) if x.dtype.is_floating_point else x


@lowers(aten.round.decimals)
def round_to_decimals(call: Call, x: Term, decimals: int) -> Term:
    x, unit = call.promote(x), 10 ** abs(decimals)
    return (x * unit).op("round") / unit if decimals >= 0 else (x / unit).op("round") * unit


@lowers(aten.sign)
def sign(call: Call, x: Term) -> Term:
    """The sign of NaN is 0."""
    x = call.promote(x)
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


def bits_of(x: Term) -> Term:
    return x.op("bitcast", to=getattr(torch, f"int{8 * x.dtype.itemsize}"))


@lowers(aten.signbit)
def signbit(call: Call, x: Term) -> Term:
    return (bits_of(x) if x.dtype.is_floating_point else x.widened()) < 0


@lowers(aten.nextafter)
def nextafter(call: Call, x: Term, target: Term) -> Term:
    """Floats of one sign are ordered as their bits are."""
    x, target = x.to(call.dtype), target.to(call.dtype)
    bits = bits_of(x)
    stepped = where((x < target).eq(x > 0), bits + 1, bits - 1).op("bitcast", to=x.dtype)
    least = bits.like(1).op("bitcast", to=x.dtype)
    y = where(x.eq(target), target, where(x.eq(0), where(target < 0, -least, least), stepped))
    return where(x.is_nan() | target.is_nan(), math.nan, y)


@lowers(aten.frexp.Tensor)
def frexp(call: Call, x: Term) -> list[Term]:
    """Reads the exponent's field of an f64, and sets it to that of 1/2. A subnormal number is scaled up first."""
    x = x.to(torch.float64)
    is_subnormal = abs(x) < torch.finfo(x.dtype).tiny
    bits = bits_of(where(is_subnormal, x * 2.0**64, x))
    exponent = (bits.op("shift_right", 52) & 0x7FF) - 1022 - is_subnormal.to(bits.dtype) * 64
    mantissa = (bits & ~(0x7FF << 52) | 1022 << 52).op("bitcast", to=x.dtype)
    is_plain = x.ne(0) & (abs(x) < math.inf)
    return [where(is_plain, mantissa, x), where(is_plain, exponent, 0)]


@lowers(aten.copysign)
def copysign(call: Call, x: Term, source: Operand) -> Term:
    magnitude = abs(call.promote(x))
    return where(signbit(call, call.promote(source)), -magnitude, magnitude)


@lowers(aten.angle)
def angle(call: Call, x: Term) -> Term:
    x = call.promote(x)
    return where(x.is_nan(), x, (x < 0).to(x.dtype) * math.pi)


@lowers(aten.clamp, aten.clamp_min)
def clamp(call: Call, x: Term, low: Operand | None, high: Operand | None = None) -> Term:
    x = call.promote(x)
    x = x if low is None else x.op("maximum", call.promote(low))
    return x if high is None else x.op("minimum", call.promote(high))


lowers(aten.clamp_max)(partial(directly, "minimum"))


def ignoring_nan(name: str, call: Call, a: Term, b: Term) -> Term:
    a, b = call.promote(a), call.promote(b)
    return where(a.is_nan(), b, where(b.is_nan(), a, a.op(name, b)))


lowers(aten.fmax)(partial(ignoring_nan, "maximum"))
lowers(aten.fmin)(partial(ignoring_nan, "minimum"))


@lowers(aten.where.self)
def choose(call: Call, condition: Term, a: Term, b: Term) -> Term:
    return where(condition.to(torch.bool), a.to(call.dtype), b.to(call.dtype))


def compare(relation: Callable[[Term, Term], Term], call: Call, a: Operand, b: Operand) -> Term:
    dtype = common_dtype(*(arg.meta["val"] if isinstance(arg, torch.fx.Node) else arg for arg in call.node.args))
    return relation(call.builder.term(a, dtype).widened(), call.builder.term(b, dtype).widened())


def common_dtype(*traced: Any) -> torch.dtype:
    kind = torch._prims_common.ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    return torch._prims_common.elementwise_dtypes(*traced, type_promotion_kind=kind)[1]


for name in ("lt", "le", "gt", "ge"):
    lowers(getattr(aten, name))(partial(compare, getattr(operator, name)))
lowers(aten.eq)(partial(compare, Term.eq))
lowers(aten.ne)(partial(compare, Term.ne))


@lowers(aten.isnan)
def isnan(call: Call, x: Term) -> Term:
    return x.is_nan()


@lowers(aten.isinf)
def isinf(call: Call, x: Term) -> Term:
    return x.op("is_inf") if x.dtype.is_floating_point else call.builder.full(x.shape, False, torch.bool)


def bitwise(name: str, call: Call, *operands: Operand) -> Term:
    """Logic too, where the result is a bool."""
    first, *others = (call.builder.term(operand, call.dtype) for operand in operands)
    return first.op(name, *others)


for name in ("and", "or", "xor", "not"):
    lowers(getattr(aten, f"logical_{name}"), getattr(aten, f"bitwise_{name}"))(partial(bitwise, f"logical_{name}"))
lowers(aten.bitwise_left_shift, aten.__lshift__)(partial(bitwise, "shift_left"))
lowers(aten.bitwise_right_shift, aten.__rshift__)(partial(bitwise, "shift_right"))


@lowers(aten.gelu)
def gelu(call: Call, x: Term, approximate: str) -> Term:
    return x.op("gelu", approximate=approximate == "tanh")


@lowers(aten.leaky_relu)
def leaky_relu(call: Call, x: Term, slope: Operand) -> Term:
    x = call.promote(x)
    return where(x > 0, x, x * slope)


@lowers(aten.elu)
def elu(call: Call, x: Term, alpha: Operand, scale: Operand, input_scale: Operand) -> Term:
    x = call.promote(x)
    return times(where(x > 0, x, times(times(x, input_scale).op("expm1"), alpha)), scale)


@lowers(aten.hardshrink_backward, aten.softshrink_backward)
def shrink_backward(call: Call, grad: Term, x: Term, threshold: Operand) -> Term:
    return where(abs(x) <= threshold, 0, grad)
