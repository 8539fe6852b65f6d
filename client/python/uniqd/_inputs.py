"""Converting arguments: arrays of any library, and numbers."""

import sys
from typing import Any

import numpy as np

from . import _narrow
from ._array import Array
from ._cupy import from_cupy
from ._elements import COMPLEX, FLOATS, PLAIN, Element
from ._host import SwappedArray, from_numpy
from ._nested import is_many
from ._options import Options, waits
from ._remote import InDaemon, RemoteArray
from ._tensors import from_dlpack, is_on_cuda
from ._torch import from_torch

Number = int | float
_TIMES = (np.datetime64, np.timedelta64)


class NotAnArrayError(TypeError):
    """The object is no array at all, as opposed to an array that uniqd cannot take."""


def refuse_masked(a: Any) -> None:
    # Importing numpy.ma takes milliseconds, and whoever has such an array has done so.
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(a, masked.MaskedArray):
        raise TypeError("uniqd does not take masked arrays; pass a.compressed() or a.filled()")


def _as_numpy(a: Any) -> Any:
    refuse_masked(a)
    if is_many(a):
        raise NotAnArrayError(
            f"uniqd takes one array here, not objects of the type {type(a).__name__}; many are for "
            "counts of a value or an expression with no axis, array_equal, allclose and compare"
        )
    if hasattr(a, "__cuda_array_interface__") and not hasattr(a, "__array__"):
        raise TypeError(
            f"uniqd takes CUDA memory by DLPack, but this {type(a).__name__} offers only "
            "__cuda_array_interface__; pass it through cupy.asarray or torch.as_tensor"
        )
    # NumPy would take bytes for one string.
    native = np.asarray(memoryview(a) if type(a) is bytes else a)
    if native.dtype.kind == "O" and not native.ndim and native[()] is a:
        raise NotAnArrayError(f"uniqd takes arrays, not objects of the type {type(a).__name__}")
    return native


def as_array(a: Any) -> Array:
    if type(a) is np.ndarray:
        return from_numpy(a)
    if isinstance(a, RemoteArray):
        return InDaemon(a, a._element)
    torch = sys.modules.get("torch")
    if torch and isinstance(a, torch.Tensor):
        return from_torch(a, torch)
    cupy = sys.modules.get("cupy")
    if cupy and isinstance(a, cupy.ndarray):
        return from_cupy(a, cupy)
    if hasattr(a, "__dlpack_device__") and not isinstance(a, np.ndarray):
        return from_dlpack(a)
    return from_numpy(_as_numpy(a))


def as_output(out: Any, like: Array) -> Array:
    """Refuses whatever would be converted, and so written only as a copy."""
    array = as_array(out)
    if isinstance(array, SwappedArray):
        raise TypeError("an output must be in the machine's byte order")
    if array.native is not out and getattr(array.native, "base", None) is None:
        raise TypeError(f"this {type(out).__name__} cannot be written as an output")
    if (array.element.fields, array.element.codes) != (like.element.fields, like.element.codes):
        raise TypeError(
            f"the output is {array.element.name}, but its source is {like.element.name}"
        )
    return array


def as_number(value: Any, options: Options | None = None) -> Number:
    """Keeps the exact value."""
    if type(value) is float or (type(value) is int and -(2**63) <= value < 2**64):
        return value
    if isinstance(value, np.ndarray) and not value.ndim:
        value = _as_numpy(value)[()]
    if isinstance(value, _TIMES):
        raise TypeError(
            "a time is compared as a count of the array's units: "
            "give time.astype(a.dtype).view('i8')"
        )
    if getattr(value, "ndim", None) == 0:
        if options and not waits(options) and is_on_cuda(value):
            raise TypeError("wait=False takes no number in CUDA memory, as reading it would wait")
        value = value.item()
    if isinstance(value, float):
        return value
    if not isinstance(value, int):
        raise TypeError(
            f"a value must be a bool, an integer or a float, not {type(value).__name__}"
        )
    if -(2**63) <= value < 2**64:
        return value
    if float(value) != value:
        raise OverflowError(f"neither 64 bits nor a float can hold {value} exactly")
    return float(value)


def rounded_to(value: complex, element: Element) -> Any:
    """A NumPy scalar with the nearest float of that type, or None if that is not finite."""
    if not abs(value) < 1e39:
        return None
    with np.errstate(over="ignore", under="ignore"):
        if element.type in _narrow.NAMES:
            rounded = np.float32(_narrow.nearest(value.real, element.type))
        else:
            rounded = element.dtype.type(value)
    return rounded if np.isfinite(rounded) else None


def _scalar_beside(value: complex, other: Array) -> Array:
    """As in libuniqd, it is rounded to the type of a float, unless it would overflow."""
    rounds = other.element.type in COMPLEX
    if type(value) is not complex:
        value, rounds = as_number(value), rounds or other.element.type in FLOATS
    rounded = rounded_to(value, other.element) if rounds else None
    return as_array(value if rounded is None else rounded)


def _moved_if_number(given: Any, array: Array, other: Array) -> Array:
    is_number = (
        isinstance(given, int | float | complex | np.generic) and array.element.dtype in PLAIN
    )
    if is_number and other.origin:
        return other.temporary((), array.element, array.native.item())
    return array


def as_pair(a: Any, b: Any, options: Options | None = None) -> tuple[Array, Array]:
    if type(b) in (int, float, complex):
        first = as_array(a)
        second = _scalar_beside(b, first)
    else:
        second = as_array(b)
        first = _scalar_beside(a, second) if type(a) in (int, float, complex) else as_array(a)
    if not options or waits(options):
        return first, second
    return _moved_if_number(a, first, second), _moved_if_number(b, second, first)
