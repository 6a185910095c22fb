"""The few machine operations that Numba does not offer: raw memory, calls by address, hashing.

Every value in the kernel is a signed 64-bit integer, so that Numba never mixes in a float.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from poolcheck.engines.native.abi import BUCKET_ENTRIES

F = TypeVar("F", bound=Callable[..., Any])
Words = Any
"""A pointer to 64-bit integers."""

_WORD, _BYTE_POINTER = ir.IntType(64), ir.IntType(8).as_pointer()
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True}


def compiled(function: F) -> F:
    return cast(F, numba.njit(**_OPTIONS)(function))


def inlined(function: F) -> F:
    return cast(F, numba.njit(forceinline=True, **_OPTIONS)(function))


def _operation(
    result: Any, count: int, build: Callable[..., Any], given: Any = types.int64
) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *arguments)

    typed = result(*[given] * count), generate
    typers = {
        1: lambda context, a: typed,
        2: lambda context, a, b: typed,
        5: lambda context, a, b, c, d, e: typed,
    }
    return cast(Callable[..., Any], intrinsic(typers[count]))


def _call(builder: Any, address: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(_WORD, [_WORD] * len(arguments))
    return builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)


def _prefetch(builder: Any, address: Any, writes: int = 0) -> Any:
    # The hints: read or write, keep in every cache level (3), and data rather than code (1).
    hints = [ir.IntType(32)(hint) for hint in (writes, 3, 1)]
    signature = ir.FunctionType(ir.VoidType(), [_BYTE_POINTER, *(hint.type for hint in hints)])
    function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTE_POINTER], signature)
    builder.call(function, [builder.inttoptr(address, _BYTE_POINTER), *hints])
    return address


def _mix(builder: Any, left: Any, right: Any) -> Any:
    wide = ir.IntType(128)
    seed = builder.add(builder.add(left, right), _WORD(0x2545F4914F6CDD1D))
    product = builder.mul(builder.zext(seed, wide), wide(0x9E3779B97F4A7C15))
    return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _WORD)


def _matching(builder: Any, address: Any, wanted: Any) -> Any:
    tags = ir.VectorType(ir.IntType(8), 16)
    first = builder.insert_element(tags(None), builder.trunc(wanted, tags.element), _WORD(0))
    spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 16)(None))
    found = builder.load(builder.inttoptr(address, tags.as_pointer()), align=1)
    equal = builder.zext(
        builder.bitcast(builder.icmp_unsigned("==", found, spread), ir.IntType(16)), _WORD
    )
    return builder.and_(equal, _WORD((1 << BUCKET_ENTRIES) - 1))


def _pointer(element: Any, bits: int) -> Callable[..., Any]:
    target = ir.IntType(bits).as_pointer()
    return _operation(
        types.CPointer(element), 1, lambda builder, word: builder.inttoptr(word, target)
    )


words: Callable[[int], Words] = _pointer(types.int64, 64)
halves: Callable[[int], Any] = _pointer(types.uint32, 32)
octets: Callable[[int], Any] = _pointer(types.uint8, 8)
address_of: Callable[[Words], int] = _operation(
    types.int64, 1, lambda b, x: b.ptrtoint(x, _WORD), types.CPointer(types.int64)
)
call: Callable[[int, int, int, int, int], int] = _operation(types.int64, 5, _call)
prefetch: Callable[[int], int] = _operation(types.int64, 1, _prefetch)
prefetch_to_write: Callable[[int], int] = _operation(types.int64, 1, partial(_prefetch, writes=1))
matching: Callable[[int, int], int] = _operation(types.int64, 2, _matching)
"""Compares all of a bucket's tags with a value in one SIMD operation, and returns a bit mask."""
mix: Callable[[int, int], int] = _operation(types.int64, 2, _mix)
plus: Callable[[int, int], int] = _operation(types.int64, 2, lambda b, x, y: b.add(x, y))
"""Addition that wraps on overflow. Numba's own `+` lets LLVM assume that there is none."""
times: Callable[[int, int], int] = _operation(types.int64, 2, lambda b, x, y: b.mul(x, y))
shift_down: Callable[[int, int], int] = _operation(types.int64, 2, lambda b, x, y: b.lshr(x, y))
lowest_bit: Callable[[int], int] = _operation(
    types.int64, 1, lambda b, x: b.cttz(x, ir.IntType(1)(1))
)


@inlined
def row(table: int, index: int, size: int) -> Words:
    return words(table + 8 * size * index)


@inlined
def bits_at(state: Words, offset: int, mask: int) -> int:
    return shift_down(state[offset >> 6], offset & 63) & mask
