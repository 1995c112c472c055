"""The vector instructions that only boosting needs, beside those of `ml._kernels.simd`.

A quad is a bin's sums in one 16-byte vector: gradient, Hessian, count and a lane that is not used.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ml._kernels.simd import Vector, _span, intrinsic

QUAD, INTEGERS, FLOATS = Vector(types.int32, 4), Vector(types.int32), Vector(types.float32)
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_QUAD = ir.VectorType(_I32, 4)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a float's low bits


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(lanes))(lanes))


@intrinsic
def quad(typing: Any, pair: Any, count: Any) -> Any:
    """The quad of a packed gradient and Hessian, and a count."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = ir.VectorType(_I64, 2)(None)
        for lane, half in enumerate(args):
            halves = builder.insert_element(halves, half, _I32(lane))
        return builder.bitcast(halves, _QUAD)

    return QUAD(types.uint64, types.uint64), build


@intrinsic
def load_quad(typing: Any, array: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_span(context, builder, signature, args, _QUAD), align=4)

    return QUAD(array, position), build


@intrinsic
def store_quad(typing: Any, array: Any, position: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _span(context, builder, signature, args, _QUAD), align=4)

    return types.void(array, position, QUAD), build


@intrinsic
def add_to_bins(typing: Any, bins: Any, word: Any, addend: Any, width: Any) -> Any:
    """Add a quad to `bins[k, byte k of word]` for each k below `width`. Unrolled, which LLVM would not do."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array = context.make_array(bins)(context, builder, args[0])
        for place in range(8):
            with builder.if_then(builder.icmp_signed(">", args[3], _I64(place))):
                code = builder.and_(builder.lshr(args[1], _I64(8 * place)), _I64(255))
                first = cgutils.get_item_pointer(context, builder, bins, array, [_I64(place), code, _I64(0)])
                address = builder.bitcast(first, _QUAD.as_pointer())
                builder.store(builder.add(builder.load(address, align=4), args[2]), address, align=4)

    return types.void(bins, types.uint64, QUAD, types.int64), build


@intrinsic
def take_running_sums(typing: Any, array: Any, position: Any, carry: Any) -> Any:
    """Clear eight quads. Returns their running sums from `carry` on: gradients, Hessians, counts, and the last quad."""
    result = types.Tuple([INTEGERS, INTEGERS, INTEGERS, QUAD])

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, sums = _span(context, builder, signature, args, _QUAD), [args[2]]
        for index in range(8):
            sums.append(builder.add(sums[-1], builder.load(builder.gep(first, [_I32(index)]), align=4)))
        zeros = ir.VectorType(_I32, 32)(None)
        builder.store(zeros, builder.bitcast(first, zeros.type.as_pointer()), align=4)
        a, b, c, d = (_shuffle(builder, sums[index], sums[index + 4], list(range(8))) for index in range(1, 5))
        low, high = [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]
        fronts, backs = [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
        lanes = [
            _shuffle(builder, _shuffle(builder, a, b, halves), _shuffle(builder, c, d, halves), pairs)
            for halves, pairs in [(low, fronts), (low, backs), (high, fronts)]
        ]
        return context.make_tuple(builder, result, [*lanes, sums[-1]])

    return result(array, position, QUAD), build


@intrinsic
def to_floats(typing: Any, integers: Any) -> Any:
    return FLOATS(INTEGERS), lambda context, builder, _, args: builder.sitofp(args[0], context.get_value_type(FLOATS))


@intrinsic
def load_word(typing: Any, array: Any, position: Any) -> Any:
    """The eight bytes from `array[position]` on, the first of them lowest: numba's platforms are little-endian."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _span(context, builder, signature, args, ir.VectorType(ir.IntType(8), 8))
        return builder.bitcast(builder.load(address, align=1), _I64)

    return types.uint64(array, position), build


@intrinsic
def load_labels(typing: Any, array: Any, position: Any) -> Any:
    """Four uint16 as float64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _span(context, builder, signature, args, ir.VectorType(ir.IntType(16), 4))
        return builder.uitofp(builder.load(address, align=2), ir.VectorType(ir.DoubleType(), 4))

    return Vector(types.float64)(array, position), build


@intrinsic
def pack_pairs(typing: Any, gradients: Any, hessians: Any) -> Any:
    """Each lane's two float64, rounded to 32-bit integers, in one word."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low, high = [builder.bitcast(builder.fadd(arg, arg.type(_ROUNDER)), ir.VectorType(_I32, 8)) for arg in args]
        return builder.bitcast(_shuffle(builder, low, high, [0, 8, 2, 10, 4, 12, 6, 14]), ir.VectorType(_I64, 4))

    return Vector(types.uint64)(gradients, hessians), build


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of four float lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c, d = (builder.extract_element(args[0], _I32(lane)) for lane in range(4))
        return builder.fadd(builder.fadd(a, b), builder.fadd(c, d))

    return vector.dtype(vector), build


@intrinsic
def exp(typing: Any, vector: Any) -> Any:
    """eˣ to eight digits, for float64 lanes within ±700: 2ᵏ eʳ with |r| ≤ ln 2 / 2, and Taylor's series for eʳ."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, integers = args[0].type, ir.VectorType(_I64, vector.lanes)

        def times_plus(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

        rounded = times_plus(args[0], floats(1 / math.log(2)), floats(_ROUNDER))
        r = times_plus(builder.fsub(rounded, floats(_ROUNDER)), floats(-math.log(2)), args[0])
        terms = [floats(1 / math.factorial(power)) for power in range(8)]
        while len(terms) > 1:  # Estrin's scheme, whose chain is shorter than Horner's
            terms, r = [times_plus(b, r, a) for a, b in zip(terms[::2], terms[1::2], strict=True)], builder.fmul(r, r)
        exponent = builder.shl(builder.bitcast(rounded, integers), integers(52))
        return builder.bitcast(builder.add(builder.bitcast(terms[0], integers), exponent), floats)

    return vector(vector), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Begin to fetch an element of a one-dimensional array into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])  # to be read, kept in every cache, as data

    return types.void(array, types.uintp), build


@intrinsic
def shaped(typing: Any, array: Any, shape: Any) -> Any:
    """The array, with the shape that it already has given in constants, which then fold into its addresses."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.shape = args[1]
        return view._getvalue()

    return array(array, types.UniTuple(types.intp, array.ndim)), build


@intrinsic
def permute(typing: Any, vector: Any, order: Any) -> Any:
    """The lanes of `vector` that those of `order` name. Both hold eight 32-bit integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if "+avx2" in context.codegen().magic_tuple()[2]:  # LLVM does not find this instruction in the general form
            kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.permd"), args)
        result = args[0]
        for lane in map(_I32, range(vector.lanes)):
            chosen = builder.extract_element(args[0], builder.extract_element(args[1], lane))
            result = builder.insert_element(result, chosen, lane)
        return result

    return vector(vector, order), build


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, _, args: builder.ctpop(args[0])
