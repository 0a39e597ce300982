"""Eight float32 lanes as one value inside a kernel.

LLVM does not vectorise loops as short as a row of labels or topics, so the kernels say what they
mean. These operations are portable LLVM IR; a narrower processor splits each into several.
Arrays are C-contiguous, are indexed as if flat, and are not checked for bounds.

numba's cache sees only the file that a kernel stands in: after editing this one, delete the
__pycache__ folders.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .arrays import Floats

LANES = 8

_F32, _I32 = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_F32, LANES), ir.VectorType(_I32, LANES)


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(rows: int, width: int) -> Floats:
    """A table whose rows never straddle more cache lines than they must."""
    buffer = np.zeros(rows * width + 16, np.float32)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip + rows * width].reshape(rows, width)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _FLOATS))
# Eight rows of eight lanes, which stay in registers.
_square = types.UniTuple(_lanes, LANES)


def _operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a function of kernels. None stands for any array."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                operands = (
                    context.make_array(kind)(context, builder, value).data
                    if isinstance(kind, types.Array)
                    else value
                    for kind, value in zip(signature.args, values, strict=True)
                )
                value = emit(builder, *operands)
                return context.get_dummy_value() if result is types.void else value

            if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in given):
                return None
            kinds = (wanted or kind for wanted, kind in zip(parameters, given, strict=True))
            return result(*kinds), generate

        # numba reads the number of arguments from the signature.
        by_arity = (
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        )
        return intrinsic(by_arity[len(parameters) - 1])

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _constant(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _shuffle(builder: Any, lanes: Any, order: list[int]) -> Any:
    """Lane i of the result is lane order[i], or zero where that is LANES."""
    return builder.shuffle_vector(lanes, _constant(0.0), ir.Constant(_INTS, order))


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "llvm.fmuladd.v8f32", _FLOATS, a, b, c)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """All lanes combined, in every lane."""
    for distance in (4, 2, 1):
        lanes = combine(lanes, _shuffle(builder, lanes, [i ^ distance for i in range(LANES)]))
    return lanes


def _load(builder: Any, data: Any, index: Any) -> Any:
    """Eight values of a float32 or int32 array."""
    element = builder.gep(data, [index])
    kind = ir.VectorType(data.type.pointee, LANES)
    values = builder.load(builder.bitcast(element, kind.as_pointer()), align=4)
    return values if kind == _FLOATS else builder.sitofp(values, _FLOATS)


def _store(builder: Any, data: Any, index: Any, lanes: Any) -> None:
    element = builder.gep(data, [index])
    builder.store(lanes, builder.bitcast(element, _FLOATS.as_pointer()), align=4)


@_operation(types.void, None, types.intp)
def prefetch(builder: Any, data: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(data, [index]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


def _splat(builder: Any, value: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_constant(0.0), value, _I32(0)), [0] * LANES)


def _splat_at(builder: Any, data: Any, index: Any) -> Any:
    """One value of a float32 array, in every lane."""
    return _splat(builder, builder.load(builder.gep(data, [index])))


load = _operation(_lanes, None, types.intp)(_load)
store = _operation(types.void, None, types.intp, _lanes)(_store)
splat_at = _operation(_lanes, None, types.intp)(_splat_at)
splat = _operation(_lanes, types.float32)(_splat)
fma = _operation(_lanes, _lanes, _lanes, _lanes)(_fma)
larger = _operation(_lanes, _lanes, _lanes)(_larger)


@_operation(_lanes, _lanes, _lanes)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(types.float32, _lanes)
def total(builder: Any, lanes: Any) -> Any:
    return builder.extract_element(_fold(builder, lanes, builder.fadd), _I32(0))


@_operation(_lanes, _lanes)
def splat_total(builder: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, builder.fadd)


@_operation(types.float32, _lanes)
def largest(builder: Any, lanes: Any) -> Any:
    return builder.extract_element(_fold(builder, lanes, partial(_larger, builder)), _I32(0))


@_operation(types.intp, _lanes, types.intp)
def tally_in(builder: Any, tallies: Any, lane: Any) -> Any:
    """One lane of what `tally_at_most` has counted."""
    value = builder.extract_element(builder.bitcast(tallies, _INTS), lane)
    return builder.sext(value, ir.IntType(types.intp.bitwidth))


@_operation(_lanes, _lanes)
def running_total(builder: Any, lanes: Any) -> Any:
    # Within each half first, since a shuffle across the halves is slow.
    for shift in (1, 2):
        earlier = [i - shift if i % 4 >= shift else LANES for i in range(LANES)]
        lanes = builder.fadd(lanes, _shuffle(builder, lanes, earlier))
    return builder.fadd(lanes, _shuffle(builder, lanes, [LANES] * 4 + [3] * 4))


@_operation(_lanes, _lanes, _lanes, _lanes)
def tally_at_most(builder: Any, tallies: Any, a: Any, b: Any) -> Any:
    """One more in the lanes where a <= b. Tallies start as zeros and hold integers' bits, since
    those add in a quarter of the time."""
    ones = builder.zext(builder.fcmp_ordered("<=", a, b), _INTS)
    return builder.bitcast(builder.add(builder.bitcast(tallies, _INTS), ones), _FLOATS)


@_operation(_lanes, _lanes, _lanes, _lanes, _lanes)
def where_equal(builder: Any, a: Any, b: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where a == b."""
    return builder.select(builder.fcmp_ordered("==", a, b), chosen, otherwise)


@_operation(types.intp, _lanes, _lanes)
def count_at_most(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES))
    return builder.zext(builder.ctpop(bits), ir.IntType(types.intp.bitwidth))


@_operation(_lanes, _lanes)
def exp(builder: Any, x: Any) -> Any:
    """e^x for -87 < x <= 0, as 2^n · e^r with r = x - n·ln 2 and a Taylor series for e^r."""
    nearest = _fma(builder, x, _constant(1 / math.log(2)), _constant(-0.5))
    n = builder.fptosi(nearest, _INTS)
    # ln 2 in two parts, the first short enough for its product with n to be exact.
    head = 355 / 512
    r = _fma(builder, builder.sitofp(n, _FLOATS), _constant(-head), x)
    r = _fma(builder, builder.sitofp(n, _FLOATS), _constant(head - math.log(2)), r)
    series = _constant(1 / math.factorial(7))
    for power in range(6, -1, -1):
        series = _fma(builder, series, r, _constant(1 / math.factorial(power)))
    exponent = builder.shl(builder.add(n, _constant(127, _INTS)), _constant(23, _INTS))
    return builder.fmul(series, builder.bitcast(exponent, _FLOATS))


def _spaced(builder: Any, index: Any, step: Any) -> list[Any]:
    return [builder.add(index, builder.mul(step, step.type(row))) for row in range(LANES)]


def _rows(builder: Any, square: Any) -> list[Any]:
    return list(cgutils.unpack_tuple(builder, square, LANES))


@_operation(_square, types.float32)
def splat_square(builder: Any, value: Any) -> Any:
    return cgutils.pack_array(builder, [_splat(builder, value)] * LANES)


@_operation(_square, None, types.intp, types.intp)
def load_square(builder: Any, data: Any, index: Any, step: Any) -> Any:
    """Row i is the eight values from index + i·step on."""
    rows = [_load(builder, data, at) for at in _spaced(builder, index, step)]
    return cgutils.pack_array(builder, rows)


@_operation(types.void, None, types.intp, types.intp, _square)
def store_square(builder: Any, data: Any, index: Any, step: Any, square: Any) -> None:
    for at, row in zip(_spaced(builder, index, step), _rows(builder, square), strict=True):
        _store(builder, data, at, row)


@_operation(_square, None, types.intp, types.intp)
def splat_each(builder: Any, data: Any, index: Any, step: Any) -> Any:
    """Row i has the value at index + i·step in every lane."""
    rows = [_splat_at(builder, data, at) for at in _spaced(builder, index, step)]
    return cgutils.pack_array(builder, rows)


@_operation(_square, _square, _lanes, _square)
def fma_each(builder: Any, factors: Any, lanes: Any, sums: Any) -> Any:
    """Row i is factors[i] · lanes + sums[i]."""
    rows = zip(_rows(builder, factors), _rows(builder, sums), strict=True)
    return cgutils.pack_array(builder, [_fma(builder, a, lanes, c) for a, c in rows])


def _overload_arithmetic(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    apply = _operation(_lanes, _lanes, _lanes)(lambda b, x, y: getattr(b, instruction)(x, y))
    overload(symbol)(lambda x, y: (lambda x, y: apply(x, y)) if x == y == _lanes else None)


_overload_arithmetic(operator.add, "fadd")
_overload_arithmetic(operator.sub, "fsub")
_overload_arithmetic(operator.mul, "fmul")
