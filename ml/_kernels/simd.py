"""Short vectors for numba kernels, which LLVM maps to whatever the processor has (AVX2, NEON, or plain scalars).

A vector is 32 bytes: four float64, eight float32 or 32 uint8. Arithmetic and comparisons work lane by lane, and a
scalar operand stands for a vector full of it. Positions are tuples of indices, never negative. As with ordinary
indexing, they are checked only under NUMBA_BOUNDSCHECK=1.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

BYTES = 32

intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic  # callers leave out the first argument


def aligned(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.__array_interface__["data"][0] % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


class Vector(types.Type):
    """The numba type of a vector of numbers, or of the booleans that comparing two gives."""

    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or 8 * BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any, down: int = 0, across: int = 0) -> Any:
    """Point at array[position], the first two arguments, moved along the first and the last axis."""
    array_type, position_type = signature.args[:2]
    values = cgutils.unpack_tuple(builder, args[1])
    indices = [
        context.cast(builder, value, kind, types.intp) for value, kind in zip(values, position_type, strict=True)
    ]
    indices[0] = builder.add(indices[0], indices[0].type(down))
    indices[-1] = builder.add(indices[-1], indices[-1].type(across))
    array = context.make_array(array_type)(context, builder, args[0])
    return cgutils.get_item_pointer(
        context, builder, array_type, array, indices, boundscheck=context.enable_boundscheck
    )


def _span(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    """Point at the vector that starts at array[position]."""
    _address(context, builder, signature, args, across=vector.count - 1)  # for the bounds check alone
    return builder.bitcast(_address(context, builder, signature, args), vector.as_pointer())


def _pack(builder: Any, lanes: list[Any]) -> Any:
    vector = ir.VectorType(lanes[0].type, len(lanes))(ir.Undefined)
    for index, lane in enumerate(lanes):
        vector = builder.insert_element(vector, lane, cgutils.int32_t(index))
    return vector


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    return _pack(builder, [context.cast(builder, value, kind, vector.dtype)] * vector.lanes)


@intrinsic
def full(typing: Any, value: Any) -> Any:
    """A vector with `value` in every lane, of that value's precision."""
    vector = Vector(value)
    return vector(value), lambda context, builder, _, args: _spread(context, builder, args[0], value, vector)


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    """The vector that starts at `array[position]` and runs along the last axis."""
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_span(context, builder, signature, args, context.get_value_type(vector)), align=1)

    return vector(array, position), build


@intrinsic
def load_down(typing: Any, array: Any, position: Any) -> Any:
    """The vector that starts at `array[position]` and runs along the first axis."""
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = [_address(context, builder, signature, args, down=lane) for lane in range(vector.lanes)]
        return _pack(builder, [builder.load(address) for address in addresses])

    return vector(array, position), build


@intrinsic
def store(typing: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write a vector where `load` would read it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _span(context, builder, signature, args, args[2].type), align=1)

    return (types.void(array, position, vector), build) if vector == Vector(array.dtype) else None


@intrinsic
def take_flags(typing: Any, array: Any, position: Any) -> Any:
    """Clear the 64 bytes from `array[position]` on, and return a bit for each: set if the byte was 128 or more."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = ir.VectorType(ir.IntType(8), 64)(None)
        address = _span(context, builder, signature, args, zeros.type)
        flags = builder.icmp_signed("<", builder.load(address, align=1), zeros)
        builder.store(zeros, address, align=1)
        return builder.bitcast(flags, ir.IntType(64))

    return types.int64(array, position), build


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an integer that is not zero."""
    return bits(bits), lambda context, builder, _, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def low_half(typing: Any, value: Any) -> Any:
    """The low 32 bits of a float64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.trunc(builder.bitcast(args[0], ir.IntType(64)), ir.IntType(32))

    return types.uint32(types.float64), build


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Lanes of `chosen` where `mask` holds, and of `otherwise` (a vector or a scalar) elsewhere."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], args[1], _spread(context, builder, args[2], otherwise, chosen))

    return chosen(mask, chosen, otherwise), build


@intrinsic
def unpack_bytes(typing: Any, word: Any) -> Any:
    """The eight bytes of a 64-bit word as float32, from the lowest up."""
    vector = Vector(types.float32)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.bitcast(args[0], ir.VectorType(ir.IntType(8), 8))  # numba's platforms are little-endian
        return builder.uitofp(lanes, context.get_value_type(vector))

    return vector(types.uint64), build


@intrinsic
def count(typing: Any, mask: Any) -> Any:
    """The number of lanes in which a comparison held."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64)))

    return types.int64(mask), build


@intrinsic
def count_below(typing: Any, array: Any, position: Any, value: Any) -> Any:
    """How many of the 16 floats from `array[position]` on are less than `value`."""
    vector = Vector(array.dtype, 16)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.load(_span(context, builder, signature, args, context.get_value_type(vector)), align=1)
        below = builder.fcmp_ordered("<", lanes, _spread(context, builder, args[2], value, vector))
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(16)), ir.IntType(64)))

    return types.int64(array, position, value), build


@intrinsic
def as_bits(typing: Any, mask: Any) -> Any:
    """A comparison of up to 32 lanes as an integer, with the first lane in the lowest bit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(32))

    return types.uint32(mask), build


@intrinsic
def as_mask(typing: Any, bits: Any) -> Any:
    """The bits of an integer as the lanes of a comparison."""
    mask = Vector(types.boolean, bits.bitwidth)
    return mask(bits), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(mask))


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = [builder.extract_element(args[0], cgutils.int32_t(lane)) for lane in range(vector.lanes)]
        while len(lanes) > 1:
            pairs = zip(lanes[::2], lanes[1::2], strict=True)
            lanes = [builder.select(builder.fcmp_ordered(">", a, b), a, b) for a, b in pairs]
        return lanes[0]

    return vector.dtype(vector), build


@intrinsic
def log(typing: Any, vector: Any) -> Any:
    """The natural logarithm of positive float64 lanes. LLVM's own would call the C library once for each.

    With x = 2ᵉ m and m within a factor of √2 of 1, log m = 2 (z + z³/3 + z⁵/5 + ...) for z = (m - 1) / (m + 1).
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, integers = args[0].type, ir.VectorType(ir.IntType(64), vector.lanes)
        bits = builder.bitcast(args[0], integers)
        exponent = builder.ashr(builder.sub(bits, builder.bitcast(floats(math.sqrt(0.5)), integers)), integers(52))
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, integers(52))), floats)
        z = builder.fdiv(builder.fsub(m, floats(1.0)), builder.fadd(m, floats(1.0)))
        square, series = builder.fmul(z, z), floats(2 / 17)
        for power in range(15, 0, -2):
            series = builder.fadd(builder.fmul(series, square), floats(2 / power))
        exponent = builder.sitofp(builder.trunc(exponent, ir.VectorType(ir.IntType(32), vector.lanes)), floats)
        return builder.fadd(builder.fmul(exponent, floats(math.log(2))), builder.fmul(series, z))

    return vector(vector), build


def _define(operation: Any, on_floats: str, on_integers: str, comparison: str | None = None) -> None:
    """Give vectors an operator that is one LLVM instruction."""

    @type_callable(operation)
    def _result(typing: Any) -> Any:
        def typer(a: Any, b: Any) -> Vector | None:
            vector = a if isinstance(a, Vector) else b
            if isinstance(vector, Vector):
                return Vector(types.boolean, vector.lanes) if comparison else vector
            return None

        return typer

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    @lower_builtin(operation, types.Number, Vector)
    def _build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        instruction = getattr(builder, on_floats if isinstance(vector.dtype, types.Float) else on_integers)
        a, b = (_spread(context, builder, arg, kind, vector) for arg, kind in zip(args, signature.args, strict=True))
        return instruction(comparison, a, b) if comparison else instruction(a, b)


_define(operator.add, "fadd", "add")
_define(operator.iadd, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", "udiv")
_define(operator.and_, "and_", "and_")
_define(operator.or_, "or_", "or_")
_define(operator.xor, "xor", "xor")
for _operation, _symbol in [(operator.lt, "<"), (operator.gt, ">"), (operator.ge, ">="), (operator.eq, "==")]:
    _define(_operation, "fcmp_ordered", "icmp_unsigned", _symbol)
