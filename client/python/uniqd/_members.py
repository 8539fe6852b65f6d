"""Converting the argument that stands for a set, so that no value changes."""

import contextlib
from collections.abc import Collection, Iterator, Set
from typing import Any

import numpy as np

from . import _core, _narrow
from ._array import Array
from ._column import Column
from ._columnar import ColumnArray, Frame, column_of
from ._elements import COMPLEX, FLOATS, NULL, DType, Element, integer_range
from ._errors import LimitError
from ._host import HostArray, NDArray
from ._inputs import as_array, as_number
from ._matching import converted_times, differ_only_in_unit
from ._numpy import as_frame
from ._objects import TIMES, is_exact_float, missing_types
from ._remote import RemoteSet

_COLLECTIONS = (list, tuple, range, Set)
_MAX_SET_LENGTH = 2**31
#: Each takes a launch to write, but unlike a copy from the host that never waits.
MAX_MOVED_NUMBERS = 16


def _flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "Mm":
        value = list(value)  # which keeps their unit
    elif isinstance(value, np.void) or getattr(value, "ndim", 0) > 0:
        value = value.tolist()
    if isinstance(value, _COLLECTIONS):
        for item in value:
            yield from _flattened(item)
    else:
        yield value


def _number(value: Any) -> complex:
    if isinstance(value, complex | np.complexfloating):
        return complex(value)
    return value if type(value) is int else as_number(value)


def _numbers(values: Collection[Any], element: Element) -> NDArray:
    """Those that the element's type can hold. No element could equal the others."""
    dtype: DType = np.dtype("f4") if element.type in _narrow.NAMES else element.dtype
    types = {int} if isinstance(values, range) else set(map(type, values))
    if types == {int} and dtype.kind in "iu":
        with contextlib.suppress(OverflowError):
            return np.fromiter(values, dtype, len(values))
    if not types <= {int, float}:
        values = [_number(each) for each in _flattened(values)]
        if element.type not in COMPLEX:
            values = [each.real for each in values if not each.imag]
    if element.type in FLOATS | COMPLEX:
        exact = np.fromiter(filter(is_exact_float, values), np.promote_types(dtype, "f8"))
        with np.errstate(all="ignore"):
            rounded = exact.astype(dtype)
        held: NDArray = rounded[(rounded == exact) | np.isnan(exact)]
        return held
    least, most = integer_range(dtype)
    return np.fromiter((int(v) for v in values if least <= v <= most and v == int(v)), dtype)


def _records(values: Collection[Any], element: Element) -> NDArray:
    given = list(values)
    records = np.array(given, element.dtype)
    for before, after in zip(_flattened(given), _flattened(records), strict=False):
        before = before.item() if isinstance(before, np.generic) else before
        if before != after and (before == before or after == after):
            raise ValueError(f"the set has {before!r}, which {element.name} would make {after!r}")
    return records


def _texts_or_times(values: Collection[Any], element: Element) -> NDArray:
    items = list(_flattened(values))
    one_of_each = {(type(each), getattr(each, "dtype", None)): each for each in items}.values()
    if len({np.asarray(each).dtype.kind for each in one_of_each}) > 1:  # NumPy would make 1 a "1"
        raise TypeError(f"a set for {element.name} cannot mix kinds of value")
    return np.array(items, None if items else element.dtype)


def _in_units_of(members: Array, element: Element) -> Array:
    """Strings of the element's width or times of its unit, without those that it cannot hold."""
    given, wanted = members.element.dtype, element.dtype
    if differ_only_in_unit(members.element, element):
        times, is_held = converted_times(members, wanted)
        return times.wrap(times.native[is_held])
    are_fixed = members.element.has_fixed_strings and element.has_fixed_strings
    if given == wanted or given.kind != wanted.kind or given.kind not in "SU" or not are_fixed:
        return members
    before = members.local().native
    after = before.astype(wanted, casting="same_kind")
    return HostArray(after[after.astype(given) == before], element)


def from_python(values: Collection[Any], element: Element) -> NDArray:
    if isinstance(values, range) and values[_MAX_SET_LENGTH:]:
        raise LimitError(f"{values} is past a set's limit of 2^31 elements")
    if element.is_structured:
        return _records(values, element)
    return (_texts_or_times if any(element.codes) else _numbers)(values, element)


def _moved(numbers: NDArray, array: Array) -> Array:
    element = as_array(numbers).element
    moved = array.temporary(numbers.shape, element, numbers[0].item() if numbers.size else 0)
    for i in range(1, numbers.size):
        moved = moved.assigned(slice(i, i + 1), numbers[i].item())
    return moved


def _rows(values: Collection[Any], frame: Frame) -> Array:
    rows = [row.tolist() if isinstance(row, np.void) else row for row in values]
    if any(not isinstance(row, tuple | list) or len(row) != len(frame.columns) for row in rows):
        raise TypeError(f"a set for {frame.element.name} has tuples with a value for each column")
    columns, is_held = {}, np.ones(len(rows), bool)
    for i, (name, each) in enumerate(frame.columns.items()):
        columns[name] = _as_column([row[i] for row in rows], each.element)
        if differ_only_in_unit(columns[name].element, each.element):
            columns[name], holds = converted_times(columns[name], each.element.dtype)
            is_held &= holds
    members = Frame(columns, (len(rows),), None, is_table=False)
    return members if is_held.all() else members.subset(np.flatnonzero(is_held))


def _as_column(items: list[Any], element: Element) -> Array:
    """In the type that they need, unless all are missing, as a NaN is beside text or times."""
    absent, takes_nans = missing_types(), any(element.codes)
    if all(type(v) in absent or (takes_nans and isinstance(v, float) and v != v) for v in items):
        return ColumnArray(Column.all_missing(len(items), element), None)
    return as_array(np.array(items, object))


def _from_collection(values: Collection[Any], array: Array) -> Array:
    element = array.element
    if array.is_columnar and isinstance(frame := as_frame(array), Frame):
        return _rows(values, frame)
    if element.type in (_core.TEXT, _core.TIME, _core.DURATION) or element is NULL:
        return _as_column(list(_flattened(values)), element)
    try:
        return as_array(from_python(values, element))
    except TypeError:
        absent = missing_types()
        present = [each for each in values if type(each) not in absent]
        if len(present) == len(values):
            raise
    held = as_array(from_python(present, element))
    if not array.is_columnar:
        return held
    return ColumnArray(column_of(held).indexed_by(np.r_[: held.size, -1]).decoded(), None)


def as_members(given: Any, array: Array, *, enqueues: bool) -> Array:
    """The set in which the array's elements are to be looked up."""
    element = array.element
    if isinstance(given, RemoteSet):
        element.require_comparable(given._keys._element)
        return as_array(given._keys)
    is_text = isinstance(given, str | bytes) and (element.has_text or element is NULL)
    if is_text or isinstance(given, (int, float, complex, np.number, np.bool_, *TIMES)):
        given = [given]
    if not isinstance(given, _COLLECTIONS):
        return _in_units_of(as_array(given), element)
    members = _from_collection(given, array)
    if enqueues and array.is_on_cuda and array.origin and members.size <= MAX_MOVED_NUMBERS:
        return _moved(members.native, array)
    return _in_units_of(members, element)


def as_probes(given: Any, members: Any) -> Array:
    """The elements to look up. A number goes beside a tensor or a CuPy array, as its mask must."""
    array = as_array(given)
    if isinstance(given, list | tuple) and isinstance(members, RemoteSet):
        own, wanted = array.element.dtype, members._keys.dtype
        if own.kind in "SU" and own.kind == wanted.kind and own.itemsize < wanted.itemsize:
            return as_array(from_python(given, array.element).astype(wanted).reshape(array.shape))
    elif isinstance(given, int | float) and hasattr(members, "__dlpack_device__"):
        beside = as_array(members)
        if beside.origin:
            return beside.temporary((), array.element, given)
    return array
