"""Lists and tuples as arrays. NumPy's own conversion rounds large integers beside floats, makes
text of numbers beside text and durations of numbers beside durations, wraps times around in a finer
unit, and drops the masks of rows.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ._array import Array
from ._columnar import ColumnArray
from ._elements import DType
from ._host import NDArray, from_numpy
from ._numpy import from_any_numpy
from ._objects import require_held_times


def _rows(items: Sequence[Any], depth: int) -> Iterator[Any]:
    """Those that are arrays of some library, and no plain ones."""
    if set(map(type, items)) <= ({np.ndarray} if depth > 1 else {np.ndarray, list, tuple}):
        return
    for item in items:
        if not isinstance(item, list | tuple):
            yield item
        elif depth > 1:
            yield from _rows(item, depth - 1)


def _leaves(items: Sequence[Any]) -> Iterator[NDArray]:
    for item in items:
        if isinstance(item, list | tuple):
            yield from _leaves(item)
        else:
            yield np.asarray(item)


def _check_times(items: Sequence[Any], dtype: DType) -> None:
    others = [leaf for leaf in _leaves(items) if leaf.dtype != dtype]
    if any(leaf.dtype.kind != dtype.kind for leaf in others):
        raise TypeError(f"one array cannot mix kinds of value, but has {dtype} and another kind")
    require_held_times(others, dtype)


def _may_have_changed(native: NDArray, items: Sequence[Any]) -> bool:
    kind = native.dtype.kind
    if native.dtype.char in "dD":
        if not (np.abs(native) >= 2.0**53).any():
            return False
        return not set(map(type, np.array(items, object).flat)) <= {float, complex}
    if kind not in "SU":
        return False
    flat = items if native.ndim == 1 else np.array(items, object).reshape(-1).tolist()
    if not all(issubclass(each, str if kind == "U" else bytes) for each in set(map(type, flat))):
        return True
    return sum(map(len, flat)) != int(np.strings.str_len(native).sum())  # as NULs at the end go


def from_list(items: Sequence[Any], convert: Callable[[Any], Array]) -> Array:
    """`convert` is for rows that are arrays."""
    try:
        native = np.asarray(items)
    except (RuntimeError, TypeError, ValueError) as error:
        error.add_note("A list is one array, as NumPy makes it. For many, use uniqd.each(list).")
        raise
    if native.ndim > 1:
        for row in _rows(items, native.ndim - 1):
            convert(row).plain("a list of arrays")
    if native.dtype.kind in "Mm":
        _check_times(items, native.dtype)
    if native.dtype.kind != "O" and not _may_have_changed(native, items):
        return from_any_numpy(native)
    array = from_any_numpy(np.array(items, object))
    assert isinstance(array, ColumnArray)
    column = array.column
    if column.missing is None and column.element.dtype.kind in "biufc":
        return from_numpy(column.values.reshape(array.shape))
    return array
