"""Python's objects as a column of one type, with no value changed."""

import contextlib
import datetime
import itertools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._column import Column, if_any
from ._elements import BINARY, NULL, TEXT, DType, element_of, with_zone
from ._host import NDArray
from ._joining import text_of_strings

TIMES = (np.datetime64, np.timedelta64, datetime.date, datetime.timedelta)
# The first that fits counts, since NumPy's durations are integers.
_KINDS = {
    "durations": (np.timedelta64, datetime.timedelta),
    "times": (np.datetime64, datetime.date),
    "numbers": (int, float, complex, np.number, np.bool_),
    "str": (str,),
    "bytes": (bytes,),
}


def missing_types() -> set[type]:
    """Those of None, and of what stands for it in the libraries that are loaded."""
    names = ("pandas", "NA"), ("pandas", "NaT"), ("numpy.ma", "masked")
    return {type(None), *(type(getattr(sys.modules.get(m), name, None)) for m, name in names)}


def _kind(type_: type) -> str:
    for kind, types in _KINDS.items():
        if issubclass(type_, types) and not issubclass(type_, np.longdouble | np.clongdouble):
            return kind
    raise TypeError(f"uniqd does not take Python objects of the type {type_.__name__}")


def is_exact_float(value: complex) -> bool:
    """Whether an f64, or two, has this exact value."""
    return not isinstance(value, int) or (
        abs(value) <= sys.float_info.max and float(value) == value
    )


def _numbers(items: list[Any], types: set[type]) -> NDArray:
    if not types <= {bool, int, float, complex}:
        items = [each.item() if isinstance(each, np.generic) else each for each in items]
        types = set(map(type, items))
    if types == {bool}:
        return np.array(items, bool)
    if all(issubclass(each, int) for each in types):
        for dtype in "i8", "u8":
            with contextlib.suppress(OverflowError):
                return np.array(items, dtype)
    for each in itertools.filterfalse(is_exact_float, items):
        raise ValueError(f"no one integer type holds these numbers, and a float would round {each}")
    return np.array(items, complex if any(issubclass(t, complex) for t in types) else float)


def _time(value: Any) -> Any:
    """As NumPy's, in UTC if it has a zone."""
    if isinstance(value, np.generic):
        return value
    if hasattr(value, "to_numpy"):  # pandas', which may have nanoseconds
        return value.to_numpy()
    if isinstance(value, datetime.timedelta):
        if abs(value) // datetime.timedelta(microseconds=1) >= 2**63:  # NumPy would wrap around
            raise ValueError(f"{value} does not fit in timedelta64[us]")
        return np.timedelta64(value)
    if getattr(value, "tzinfo", None):
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(value.utcoffset())
    return np.datetime64(value)


def require_held_times(times: Iterable[Any], dtype: DType) -> None:
    """NumPy brings times to their finest unit, and lets those that overflow it wrap around."""
    for given in times:
        if given.dtype == dtype:
            continue
        is_lost = given.astype(dtype).astype(given.dtype).view("i8") != given.view("i8")
        if is_lost.any():
            raise ValueError(
                f"{given[is_lost][0]} does not fit in {dtype}, which other values need"
            )


def _times(items: list[Any]) -> Column:
    zones = {getattr(each, "tzinfo", None) is not None for each in items}
    if len(zones) > 1:
        raise TypeError("times with a zone and times without cannot be in one array")
    times = list(map(_time, items))
    values = np.array(times)
    require_held_times(times, values.dtype)
    element = element_of(values.dtype)
    return Column(len(items), with_zone(element) if True in zones else element, values)


def _present(items: list[Any], types: set[type], kind: str) -> Column:
    if kind == "str":
        text, _ = text_of_strings(np.array(items, np.dtypes.StringDType()))
        return Column(len(items), TEXT, *text)
    if kind == "bytes":
        offsets = np.fromiter(itertools.accumulate(map(len, items), initial=0), np.int64)
        return Column(len(items), BINARY, np.frombuffer(b"".join(items), "u1"), offsets)
    if kind != "numbers":
        return _times(items)
    values = _numbers(items, types)
    return Column(len(items), element_of(values.dtype), values)


def _find_missing(items: list[Any]) -> NDArray:
    """Among what is no number, a NaN is missing too, as pandas leaves them."""
    types, absent = set(map(type, items)), missing_types()
    has_nans = float in types and any(_kind(each) != "numbers" for each in types - absent)
    if not (has_nans or types & absent):
        return np.zeros(len(items), bool)
    return np.array([type(v) in absent or (has_nans and v != v) for v in items], bool)


def column_of_objects(
    objects: NDArray, missing: NDArray | None = None, *, is_text: bool = False
) -> Column:
    """In C order. With no value to tell its type, it is NULL unless `is_text`."""
    flat = objects.reshape(-1)
    missing = if_any(_find_missing(flat.tolist()) if missing is None else missing)
    items = (flat if missing is None else flat[~missing]).tolist()
    types = set(map(type, items))
    kinds = sorted({_kind(each) for each in types})
    if not kinds:
        return Column.all_missing(len(flat), TEXT if is_text else NULL)
    if len(kinds) > 1:
        raise TypeError(f"one array cannot mix kinds of value, but has {' and '.join(kinds)}")
    present = _present(items, types, kinds[0])
    if missing is None:
        return present
    return present.indexed_by(np.where(missing, -1, np.cumsum(~missing) - 1)).decoded()
