"""The floats that NumPy lacks. ml_dtypes has them, but a checkout may run without it."""

import functools
import math
from typing import Any

import numpy as np

from . import _core

#: As ml_dtypes, PyTorch and JAX call them.
NAMES = {_core.BF16: "bfloat16", _core.F8E4M3: "float8_e4m3fn", _core.F8E5M2: "float8_e5m2"}
_FORMATS = {type_: (size, *bits) for type_, _, size, _, *bits in _core.TYPES if type_ in NAMES}


def _dtype(type_: int) -> np.dtype[Any]:
    try:
        import ml_dtypes
    except ImportError:  # NumPy casts two fields to no number
        return np.dtype([(NAMES[type_], f"u{_FORMATS[type_][0]}"), ("needs ml_dtypes", "V0")])
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, NAMES[type_]))
    return dtype


DTYPES = {type_: _dtype(type_) for type_ in NAMES}


@functools.cache
def values(type_: int) -> np.ndarray[Any, np.dtype[np.float32]]:
    """Of each bit pattern, in order."""
    _, exponent_bits, mantissa_bits, has_infinity = _FORMATS[type_]
    patterns, one = np.arange(1 << (exponent_bits + mantissa_bits)), 1 << mantissa_bits
    exponents, fractions = np.divmod(patterns, one)
    bias = (1 << (exponent_bits - 1)) - 1
    powers = np.maximum(exponents, 1) - bias - mantissa_bits
    positive = np.ldexp(fractions + one * (exponents > 0.0), powers, dtype="f8")
    positive[-one if has_infinity else -1 :] = math.nan
    if has_infinity:
        positive[-one] = math.inf
    return np.concatenate([positive, -positive]).astype(np.float32)


def bits_of(value: float, type_: int) -> int:
    """Of a value that the type holds."""
    every = values(type_)
    if math.isnan(value):
        return every.size // 2 - 1
    return int(np.flatnonzero(every.view("u4") == np.float32(value).view("u4"))[0])


def nearest(value: float, type_: int) -> float:
    """To a finite value, with ties to even. Past the largest it is infinite."""
    _, exponent_bits, mantissa_bits, has_infinity = _FORMATS[type_]
    top = 1 << (exponent_bits - 1)
    unit = 2.0 ** (max(math.frexp(value)[1], 3 - top) - mantissa_bits - 1)
    limit = 2.0**top * (1 if has_infinity else 2 - 2.0**-mantissa_bits)
    magnitude = round(abs(value) / unit) * unit
    return math.copysign(magnitude if magnitude < limit else math.inf, value)
