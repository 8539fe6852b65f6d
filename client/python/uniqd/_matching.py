"""Bringing two arrays to types that libuniqd compares, with no value changed."""

import numpy as np

from . import _core
from ._array import Array
from ._column import Column
from ._columnar import ColumnArray, Frame
from ._elements import NULL, TEXT, DType, Element, IncomparableError, element_of, with_zone
from ._host import HostArray, NDArray
from ._numpy import as_frame, as_text


def differ_only_in_unit(first: Element, second: Element) -> bool:
    is_time = first.type == second.type and first.type in (_core.TIME, _core.DURATION)
    return is_time and first.has_zone == second.has_zone and first.dtype != second.dtype


def converted_times(times: Array, dtype: DType) -> tuple[Array, NDArray]:
    """In another unit, and which of them it holds exactly."""
    before = times.local().plain("a change of unit").native
    after = before.astype(dtype, casting="same_kind")
    element = with_zone(element_of(dtype)) if times.element.has_zone else element_of(dtype)
    return HostArray(after, element), after.astype(before.dtype).view("i8") == before.view("i8")


def _in_unit(times: Array, dtype: DType) -> Array:
    if times.element.dtype == dtype:
        return times
    converted, is_held = converted_times(times, dtype)
    if not is_held.all():
        raise ValueError(f"{dtype} cannot hold all of the {times.element.name}; convert the other")
    return converted


def _typed_as(array: Array, other: Element) -> Array:
    """Only text and times need it, as a NULL column is read as bool."""
    if array.element is not NULL or not any(other.codes) or other.is_structured:
        return array
    column = Column.all_missing(array.size, TEXT if other.has_text else other)
    return ColumnArray(column, array.take, array.shape)


def _matched_frames(first: Frame, second: Frame, keeps_units: bool) -> tuple[Array, Array]:
    names = list(first.columns), list(second.columns)
    if set(names[0]) != set(names[1]):
        raise IncomparableError(f"cannot compare the columns {names[0]} with {names[1]}")
    pairs = {n: matched(a, second.columns[n], keeps_units) for n, a in first.columns.items()}
    ours, theirs = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    return first.with_columns(ours), second.with_columns(theirs)


def matched(first: Array, second: Array, keeps_units: bool = False) -> tuple[Array, Array]:
    """Strings of two kinds become text, columns pair by name, and times get the finer unit.

    What cannot be matched is left for require_comparable() to refuse.
    """
    ours, theirs = first.element, second.element
    if ours is theirs or not (any(ours.codes + theirs.codes) or ours.label or theirs.label):
        return first, second
    first, second = _typed_as(first, theirs), _typed_as(second, ours)
    ours, theirs = first.element, second.element
    if (ours.codes, ours.field_names) == (theirs.codes, theirs.field_names):
        return first, second
    if differ_only_in_unit(ours, theirs) and not keeps_units:
        dtype = np.result_type(ours.dtype, theirs.dtype)
        return _in_unit(first, dtype), _in_unit(second, dtype)
    if ours.has_text and theirs.has_text:
        first, second = as_text(first), as_text(second)
        if first.element.codes == second.element.codes == ("T",) and not ours.field_names[0]:
            return first, second
    frames = as_frame(first), as_frame(second)
    if isinstance(frames[0], Frame) and isinstance(frames[1], Frame):
        return _matched_frames(frames[0], frames[1], keeps_units)
    return first, second
