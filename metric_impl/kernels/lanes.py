"""Vectors of `WIDTH` floats for compiled kernels, which LLVM keeps in registers on any processor."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from metric_impl.kernels.compiling import FEATURES
from metric_impl.kernels.threads import CACHE_LINE_BYTES

# Six such vectors take 24 of AVX-512's or NEON's 32 registers, or 12 of AVX2's 16.
WIDTH = 64 if "+avx512f" in FEATURES else 16
MULTIPLIES_PAIRS = "+avx512bf16" in FEATURES
# 2ˣ on [−½, ½], to within float32's rounding.
POWER_SERIES = (1.0, 0.69314720, 0.24022648, 0.055503325, 0.0096184374, 0.0013398874, 0.00015353362)
# Lower powers count for nothing beside 2⁰, and their products would be slow subnormal numbers.
LEAST_POWER = -64.0
PREFETCH_BYTES = 1024

_WORD = cgutils.int32_t
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_WORD, WIDTH)


class _Lanes(types.Type):
    pass


class _Bfloat16(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


_LANES, _PAIRS = _Lanes("Lanes"), ir.VectorType(_Bfloat16(), 32)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


class _Emitter(ir.IRBuilder):  # type: ignore[misc]
    """Writes an operation's instructions."""

    def spread(self, value: Any) -> Any:
        """A number stands for a vector full of it."""
        if isinstance(value, float):
            return _FLOATS(value)
        if value.type == _FLOATS:
            return value
        lane = self.insert_element(_FLOATS(None), value, _WORD(0))
        return self.shuffle_vector(lane, lane, _WORDS(None))

    def at(self, array: Any, kind: Any, *indices: Any) -> Any:
        offsets = map(self.mul, cgutils.unpack_tuple(self, array.strides), indices)
        return cgutils.pointer_add(self, array.data, reduce(self.add, offsets), kind.as_pointer())

    def llvm(self, name: str, result: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        return self.call(cgutils.get_or_insert_function(self.module, kind, f"llvm.{name}"), operands)

    def at_least(self, a: Any, floor: Any) -> Any:
        return self.select(self.fcmp_ordered("<", a, self.spread(floor)), self.spread(floor), a)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.llvm(f"fmuladd.v{WIDTH}f32", _FLOATS, *map(self.spread, (a, b, c)))

    def multiply_add_pairs(self, a: Any, b: Any, c: Any) -> Any:
        """Each lane of `a` and `b` holds two bfloat16. The instruction takes one register at a time."""

        def lanes(first: Any, second: Any, start: int, count: int) -> Any:
            return self.shuffle_vector(
                first, second, ir.VectorType(_WORD, count)([*range(start, start + count)])
            )

        sums = []
        for start in range(0, WIDTH, 16):
            total, *factors = (lanes(each, each, start, 16) for each in map(self.spread, (c, a, b)))
            pairs = (self.bitcast(factor, _PAIRS) for factor in factors)
            sums.append(self.llvm("x86.avx512bf16.dpbf16ps.512", total.type, total, *pairs))
        return lanes(lanes(sums[0], sums[1], 0, 32), lanes(sums[2], sums[3], 0, 32), 0, WIDTH)

    def prefetch(self, pointer: Any, offset: Any) -> None:
        to_read_from_the_nearest_data_cache = map(_WORD, (0, 3, 1))
        address = cgutils.pointer_add(self, pointer, offset, cgutils.voidptr_t)
        self.llvm("prefetch.p0", ir.VoidType(), address, *to_read_from_the_nearest_data_cache)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """From a function that emits instructions to one that kernels call, without the first argument."""

    def define(write: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            emitter = _Emitter(builder.block)

            def operand(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, emitter, value)
                if isinstance(kind, types.Float):
                    return context.cast(emitter, value, kind, types.float32)
                return None if kind == types.none else value

            value = write(
                emitter, *map(operand, signature.args[0], cgutils.unpack_tuple(emitter, arguments[0]))
            )
            builder.position_at_end(emitter.block)
            return value

        return intrinsic(lambda _, *kinds: (result(types.StarArgTuple.from_types(kinds)), emit))

    return define


@_operation(_LANES)
def spread(emit: _Emitter, value: Any) -> Any:
    return emit.spread(value)


@_operation(_LANES)
def load(emit: _Emitter, array: Any, row: Any) -> Any:
    return emit.load(emit.at(array, _FLOATS, row), align=4)


@_operation(types.void)
def store(emit: _Emitter, array: Any, row: Any, value: Any) -> None:
    emit.store(emit.spread(value), emit.at(array, _FLOATS, row), align=4)


adjacent: Any = intrinsic(lambda _, row: (row.copy(layout="C")(row), lambda *given: given[-1][0]))
"""The same row, known to have no gaps, so that a plain loop over it is vectorised."""
multiply_add = _operation(_LANES)(_Emitter.multiply_add)
at_least = _operation(_LANES)(_Emitter.at_least)


@_operation(_LANES)
def exp_below(emit: _Emitter, x: Any, top: Any) -> Any:
    """exp(x − top), where that is at most 1."""
    power = emit.at_least(emit.fmul(emit.fsub(x, top), _FLOATS(math.log2(math.e))), LEAST_POWER)
    # The sum has no bits left for a fraction, and its lowest ones are the whole power's exponent field.
    rounder = _FLOATS(2.0**23 + 127)
    whole = emit.fadd(power, rounder)
    fraction = emit.fsub(power, emit.fsub(whole, rounder))
    series = reduce(lambda total, term: emit.multiply_add(total, fraction, term), POWER_SERIES[::-1])
    return emit.fmul(series, emit.bitcast(emit.shl(emit.bitcast(whole, _WORDS), _WORDS(23)), _FLOATS))


@_operation(_LANES)
def pair(emit: _Emitter, first: Any, second: Any) -> Any:
    """Both rounded to bfloat16, and side by side in each lane."""
    low, high = (emit.add(emit.bitcast(each, _WORDS), _WORDS(0x8000)) for each in (first, second))
    return emit.bitcast(emit.or_(emit.lshr(low, _WORDS(16)), emit.and_(high, _WORDS(-(2**16)))), _FLOATS)


def product_block(rows: int, tall: bool) -> Callable[..., None]:
    """out = max(left @ right + start, floor), for `rows` rows and `WIDTH` columns from a given corner.

    Integers stand for pairs of bfloat16. `start` is a row, a matrix or None, and `floor` a number or None.
    The next block is further down `left` in a `tall` product, and otherwise further along `right`.
    """

    def write(emit: _Emitter, *operands: Any) -> None:
        left, right, out, start, floor, first, column = operands
        *indices, below = (emit.add(first, first.type(offset)) for offset in range(rows + 1))
        step = emit.multiply_add_pairs if left.data.type.pointee == _WORD else emit.multiply_add

        def initial(row: Any) -> Any:
            if start is None:
                return _FLOATS(None)
            return emit.load(emit.at(start, _FLOATS, *(row, column)[-start.shape.type.count :]), align=4)

        sums = [cgutils.alloca_once_value(emit, initial(row)) for row in indices]
        with cgutils.for_range(emit, emit.extract_value(left.shape, 1)) as loop:
            source = emit.at(right, _FLOATS, loop.index, column)
            if tall:
                emit.prefetch(emit.at(left, _WORD, below), emit.mul(loop.index, first.type(4 * rows)))
            else:
                for offset in range(0, 4 * WIDTH, CACHE_LINE_BYTES):
                    emit.prefetch(source, PREFETCH_BYTES + offset)
            values = emit.load(source, align=4)
            for row, total in zip(indices, sums, strict=True):
                factor = emit.load(emit.at(left, ir.FloatType(), row, loop.index))
                emit.store(step(factor, values, emit.load(total)), total)
        for row, total in zip(indices, map(emit.load, sums), strict=True):
            kept = total if floor is None else emit.at_least(total, floor)
            emit.store(kept, emit.at(out, _FLOATS, row, column), align=4)

    return _operation(types.void)(write)
