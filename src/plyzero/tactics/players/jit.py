"""How the host-side players are compiled, and the machine operations that numba lacks."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from envs_jax.extras import needs_extra
from envs_jax.tactics import units

with needs_extra("tactics", "the tactics solver, like m-uct and monte-carlo,"):
    import numba
    from numba.core import cgutils
    from numba.extending import intrinsic, register_jitable

# Without numba's runtime nothing can allocate, and no call pays for counting references.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
#: For functions that Python calls.
compiled: Any = numba.njit(cache=True, nogil=True, **_OPTIONS)
#: For functions that only compiled code calls.
inlined: Any = register_jitable(forceinline=True, **_OPTIONS)
_intrinsic: Any = intrinsic

_SHARED = ("jit", "position", "kernel", "playouts", "passive", "table")
_FILES = [Path(units.__file__), *(Path(__file__).with_name(f"{name}.py") for name in _SHARED)]
#: numba's cache misses a change in a file that a function calls into. A type named after this
#: checksum, among the function's arguments, makes it notice.
SOURCE_CHECKSUM = zlib.crc32(b"".join(file.read_bytes() for file in _FILES))

#: 64 bits of a set of cells, or of a hash.
Word = np.uint64
# numba turns a mix of signed and unsigned words into floats, so these constants are typed.
ZERO, ONE = np.uint64(0), np.uint64(1)


@_intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """The number of set bits of a 64-bit word."""
    return numba.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@_intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest set bit of a 64-bit word."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return numba.int64(word), emit


@_intrinsic
def copy_record(_: Any, target: Any, source: Any) -> Any:
    """Overwrites one record with another of the same type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cgutils.raw_memcpy(builder, args[0], args[1], cgutils.intp_t(source.size), 1)
        return context.get_dummy_value()

    return (numba.void(target, source), emit) if target == source else None


@inlined
def nth_bit(word: Word, n: int) -> int:
    """The place of the set bit that has `n` set bits below it."""
    word, place = np.uint64(word), 0
    for level in range(6):
        half = 32 >> level
        below = count_bits((word >> place) & ((ONE << half) - ONE))
        beyond = n >= below
        n -= below * beyond
        place += half * beyond
    return place


@inlined
def scramble(word: Word) -> Word:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). Every bit affects every bit."""
    word = (word ^ (word >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> 27)) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> 31)


@inlined
def random_below(seed: np.ndarray, count: int) -> np.int64:
    """A uniform draw from `range(count)`, which advances the uint64[1] `seed`."""
    seed[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(((scramble(seed[0]) >> 32) * np.uint64(count)) >> 32)
