"""Converting arguments: arrays of any library, and numbers."""

import sys
from collections.abc import Iterator, Mapping, ValuesView
from typing import Any

import numpy as np

from . import _narrow
from ._array import Array
from ._arrow import offers_arrow
from ._columnar import Frame, refusal_to_write
from ._cupy import from_cupy
from ._elements import COMPLEX, FLOATS, PLAIN, Element, element_of
from ._host import HostArray, SwappedArray
from ._lists import from_list
from ._nested import StoredTable, is_many
from ._numpy import from_any_numpy
from ._objects import TIMES, missing_types
from ._options import Options, waits
from ._pandas import from_pandas, is_pandas
from ._producers import from_producer
from ._remote import RemoteArray
from ._tensors import from_dlpack, is_on_cuda
from ._torch import from_torch

Number = int | float


class NotAnArrayError(TypeError):
    """The object is no array at all, as opposed to an array that uniqd cannot take."""


def _as_numpy(a: Any) -> Any:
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
    # NumPy would take bytes for one string. Only a subclass keeps its mask.
    native = np.asanyarray(memoryview(a) if type(a) is bytes else a)
    is_object = native.dtype.kind == "O" and not native.ndim and native[()] is a
    if is_object and (not isinstance(a, TIMES) or type(a) in missing_types()):
        hint = "; for many arrays, use uniqd.each()" * isinstance(a, Iterator | ValuesView)
        raise NotAnArrayError(
            f"uniqd takes arrays, not objects of the type {type(a).__name__}{hint}"
        )
    return native


def as_array(a: Any) -> Array:
    if type(a) is np.ndarray:
        return HostArray(a, element_of(a.dtype)) if a.dtype in PLAIN else from_any_numpy(a)
    if isinstance(a, RemoteArray):
        return a._as_array()
    torch = sys.modules.get("torch")
    if torch and isinstance(a, torch.Tensor):
        return from_torch(a, torch)
    cupy = sys.modules.get("cupy")
    if cupy and isinstance(a, cupy.ndarray):
        return from_cupy(a, cupy)
    if isinstance(a, int | float | np.generic):
        return from_any_numpy(_as_numpy(a))
    return a if isinstance(a, Array) else _from_other(a)


def _from_other(a: Any) -> Array:
    if isinstance(a, list | tuple):
        return from_list(a, as_array)
    if type(a) is StoredTable:
        return as_frame_of_columns(a)
    pandas, dask = sys.modules.get("pandas"), sys.modules.get("dask.base")
    if pandas and is_pandas(a, pandas):
        return from_pandas(a, pandas)
    if offers_arrow(a):
        return from_producer(a)
    if hasattr(a, "__dlpack_device__") and not isinstance(a, np.ndarray):
        return from_dlpack(a)
    if dask and isinstance(a, dask.DaskMethodsMixin):  # whose __array__ drops masks and types
        return as_array(a.compute())
    return from_any_numpy(_as_numpy(a))


def as_frame_of_columns(columns: Mapping[Any, Any]) -> Array:
    """A mapping of arrays with one axis, as get_members() gives. Its rows go back as a dict."""
    arrays = {name: as_array(each) for name, each in columns.items()}
    shapes = sorted({each.shape for each in arrays.values()})
    if len(shapes) != 1 or len(shapes[0]) != 1:
        raise TypeError(f"a mapping has rows only if its arrays have one axis and length: {shapes}")

    def take(indices: Any) -> Any:
        return {name: each.take(indices) for name, each in arrays.items()}

    return Frame(arrays, shapes[0], take, is_table=True)


def _is_copy(array: Array, given: Any) -> bool:
    """Even a view may be of a copy. Then a second conversion lies elsewhere."""
    if array.native is given:
        return False
    if getattr(array.native, "base", None) is None:
        return True
    return array.size > 0 and not np.may_share_memory(array.native, as_array(given).native)


def as_output(out: Any, like: Array) -> Array:
    """Refuses whatever would be converted, and so written only as a copy."""
    array = as_array(out)
    for each in (array, like):
        if each.is_columnar:
            raise refusal_to_write(each.element)
    if isinstance(array, SwappedArray):
        raise TypeError("an output must be in the machine's byte order")
    if _is_copy(array, out):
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
    if isinstance(value, np.ndarray) and not value.ndim and (value := value[()]) is np.ma.masked:
        raise TypeError("a value must be a bool, an integer or a float here, but it is masked")
    if isinstance(value, TIMES):
        raise TypeError(
            "here a time is a count of the array's units: give time.astype(a.dtype).view('i8')"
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
