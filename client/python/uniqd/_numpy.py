"""NumPy's arrays that need a zip: masked ones, objects, StringDType, and fixed-width strings where
their codes will not do.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._array import Array
from ._column import Column, if_any
from ._columnar import ColumnArray, Frame, Take, column_of
from ._elements import BINARY, TEXT, DType
from ._host import ConvertedArray, NDArray, from_numpy, numpy_at
from ._joining import text_of_strings
from ._objects import column_of_objects


def _take(native: NDArray, indices: NDArray) -> Any:
    if native.ndim > 1:
        return native[np.unravel_index(indices, native.shape)]
    return native.reshape(-1)[indices]


def _from_strings(native: NDArray) -> Column:
    if isinstance(getattr(native.dtype, "na_object", None), str):  # which a null then equals
        native = native.astype(np.dtypes.StringDType())
    text, nulls = text_of_strings(native)
    missing = if_any(nulls) if hasattr(native.dtype, "na_object") else None
    return Column(native.size, TEXT, *text, missing)


def _from_fixed_strings(native: NDArray) -> Column:
    from . import _readers

    flat, is_str = native.reshape(-1), native.dtype.kind == "U"
    layout = flat.ctypes.data, flat.size, flat.strides[0], flat.itemsize
    owners, addresses = _readers.text_of(*layout, is_str, not flat.dtype.isnative)
    offsets = numpy_at(
        addresses[1], np.dtype("i8"), (flat.size + 1,), None, owner=owners, writable=False
    )
    size = int(offsets[-1])
    data = numpy_at(addresses[0], np.dtype("u1"), (size,), None, owner=owners, writable=False)
    return Column(flat.size, TEXT if is_str else BINARY, data, offsets)


def _fields(native: NDArray, prefix: str = "") -> Iterator[tuple[str, Array]]:
    for name in native.dtype.names or ():
        part = native[name]
        axes = part.shape[native.ndim :]
        if not axes and part.dtype.names:
            yield from _fields(part, f"{prefix}{name}.")
        elif not axes:
            yield prefix + name, as_text(from_any_numpy(part))
        elif np.ma.is_masked(part):
            raise TypeError(f"the field {prefix + name!r} is an array, so it cannot be masked")
        elif part.size or not native.size:
            record = np.zeros(native.shape, [("items", part.dtype, axes)])
            record["items"] = part
            yield prefix + name, from_numpy(record)


def _by_field(native: NDArray, take: Take) -> Array:
    return Frame(dict(_fields(native)), native.shape, take, is_table=False)


def as_frame(array: Array) -> Array:
    """Records with a column for each field. Any other array stays as it is."""
    if isinstance(array, Frame) or not array.element.is_structured:
        return array
    local = array.local()
    return local if isinstance(local, Frame) else _by_field(local.native, local.take)


def as_text(array: Array) -> Array:
    """Fixed-width strings, in records too, as text and not as their characters' codes."""
    if not array.element.has_fixed_strings:
        return array
    if isinstance(array, Frame):
        return array.with_columns({name: as_text(each) for name, each in array.columns.items()})
    if array.element.is_structured:
        return as_frame(array)
    local = array.local()
    return ColumnArray(_from_fixed_strings(local.native), local.take, array.shape)


def _has_strings(dtype: DType) -> bool:
    return any(_has_strings(dtype[n]) for n in dtype.names) if dtype.names else dtype.kind in "SU"


def _from_masked(native: Any) -> Array:
    take = functools.partial(_take, native)
    if native.dtype.names:
        return _by_field(native, take)
    data, mask = np.asarray(native), if_any(np.ma.getmaskarray(native).reshape(-1))
    if mask is not None and data.dtype.kind == "O":  # what lies under the mask has no say
        data = np.where(native.mask, np.array(None), data)
    array = from_any_numpy(data)
    if mask is None and not array.is_columnar:
        like = functools.partial(np.ma.array, dtype=native.dtype, fill_value=native.fill_value)
        return ConvertedArray(array.native, array.element, like)
    column = column_of(as_text(array))
    if mask is not None:
        column = replace(column, missing=mask if column.missing is None else mask | column.missing)
    return ColumnArray(column, take, native.shape)


def from_any_numpy(native: NDArray) -> Array:
    if type(native) is not np.ndarray:
        if not hasattr(native, "mask"):
            return from_any_numpy(np.asarray(native))
        if not isinstance(native, np.ma.MaskedArray):  # as Astropy's
            native = np.ma.array(np.asarray(native), mask=native.mask)
        return _from_masked(native)
    dtype = native.dtype
    if not (dtype.hasobject or (dtype.itemsize > _core.MAX_RECORD_BYTES and _has_strings(dtype))):
        return from_numpy(native)
    take = functools.partial(_take, native)
    if dtype.names:
        return _by_field(native, take)
    convert: Any = {"T": _from_strings, "O": column_of_objects}.get(dtype.kind, _from_fixed_strings)
    return ColumnArray(convert(native), take, native.shape)
