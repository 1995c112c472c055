"""Vectors of eight small integers, by which the forests' grower reads eight features of a row at once."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ml._kernels.simd import Vector, _address, intrinsic


@intrinsic
def pick(typing: Any, array: Any, row: Any, columns: Any) -> Any:
    """Eight lanes: the integers in a tuple of `columns` of one row of a matrix, then zeros."""
    vector = Vector(array.dtype, 8)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        matrix, lanes = context.make_array(array)(context, builder, args[0]), context.get_value_type(vector)(None)
        for lane, column in enumerate(cgutils.unpack_tuple(builder, args[2])):
            at = [context.cast(builder, *index, types.intp) for index in [(args[1], row), (column, columns.dtype)]]
            address = cgutils.get_item_pointer(
                context, builder, array, matrix, at, boundscheck=context.enable_boundscheck
            )
            lanes = builder.insert_element(lanes, builder.load(address), cgutils.int32_t(lane))
        return lanes

    return vector(array, row, columns), build


@intrinsic
def can_shuffle(typing: Any) -> Any:
    """Whether the processor has the instruction behind `shuffle`."""
    return types.boolean(), lambda context, *_: context.get_constant(types.boolean, _has_ssse3(context))


def _has_ssse3(context: Any) -> bool:
    return "+ssse3" in context.codegen().magic_tuple()[2]


@intrinsic
def shuffle(typing: Any, array: Any, position: Any, choice: Any) -> Any:
    """Like `pick`, among the 16 bytes from `array[position]` on, and only if `can_shuffle()`.

    Each byte of the word `choice` names one of them, or is 128 for a zero.
    """
    vector = Vector(types.uint8, 8)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sixteen, words = ir.VectorType(ir.IntType(8), 16), ir.VectorType(ir.IntType(64), 2)
        if not _has_ssse3(context):
            return context.get_value_type(vector)(None)
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(sixteen, [sixteen, sixteen]), "llvm.x86.ssse3.pshuf.b.128"
        )
        source = builder.load(
            builder.bitcast(_address(context, builder, signature, args), sixteen.as_pointer()), align=1
        )
        control = builder.bitcast(builder.insert_element(words(None), args[2], cgutils.int32_t(0)), sixteen)
        chosen = builder.call(function, [source, control])
        return builder.shuffle_vector(chosen, chosen, ir.VectorType(cgutils.int32_t, 8)(list(range(8))))

    return vector(array, position, choice), build


@intrinsic
def pack_bytes(typing: Any, vector: Any) -> Any:
    """The reverse of `unpack_bytes`, rounding down."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.fptosi(args[0], ir.VectorType(ir.IntType(32), 8))
        return builder.bitcast(builder.trunc(whole, ir.VectorType(ir.IntType(8), 8)), ir.IntType(64))

    return types.uint64(vector), build


@intrinsic
def as_word(typing: Any, vector: Any) -> Any:
    """Eight bytes from `pick` as one 64-bit word."""
    return types.uint64(vector), lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def floats(typing: Any, lanes: Any) -> Any:
    """Eight unsigned integers from `pick` as float32."""
    vector = Vector(types.float32)
    return vector(lanes), lambda context, builder, _, args: builder.uitofp(args[0], context.get_value_type(vector))
