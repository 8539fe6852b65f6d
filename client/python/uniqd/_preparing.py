"""What a job reads in place of an array: text for fixed-width strings, and numbers for a
dictionary's entries. The stand-in lists the same elements.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._array import Array
from ._column import Column, firsts_and_inverse, if_any
from ._columnar import ColumnArray, Frame
from ._elements import element_of
from ._host import NDArray, from_numpy
from ._job import Fields, Job
from ._joining import taken
from ._matching import matched
from ._numpy import as_text

_GROUPINGS = (_core.DISTINCT, _core.UNIQUE, _core.UNIQUE_COUNT, _core.ADJACENT_FIND)
_PREDICATE_KEYS = ("value", "text", "parameters", "set", "invert", "equality")
# With their offsets and masks, so many of any type fit in one zip.
_COLUMNS_PER_ZIP = 56


def _equality(fields: Fields) -> int:
    default = _core.NANS_EQUAL if fields["operation"] == _core.DISTINCT else _core.NANS_UNEQUAL
    equality: int = fields.get("equality", default)
    return equality


def _grouping(fields: Fields) -> Fields:
    """For ranks that are the same, and sort if the job does, as it would find the elements to."""
    sorts = fields["operation"] == _core.DISTINCT and not fields.get("unsorted")
    return {"equality": _equality(fields), "unsorted": not sorts}


def ranks_of(array: Array, fields: Fields, options: Mapping[str, Any]) -> Array:
    placement = {key: options.get(key) for key in ("on", "timeout")}
    _, ranks = firsts_and_inverse(array.view(), array.client, **_grouping(fields), **placement)
    return from_numpy(ranks.reshape(array.shape))


def _looked_up(array: ColumnArray, table: NDArray, missing: NDArray | None = None) -> Array:
    values = taken(table, array.column.values)
    column = Column(array.size, element_of(values.dtype), values, None, missing)
    return ColumnArray(column, array.take, array.shape)


def _as_ranks(array: Array, fields: Fields) -> Array:
    if not (isinstance(array, ColumnArray) and (dictionary := array.column.dictionary)):
        return array
    missing = None
    if _equality(fields) == _core.NANS_UNEQUAL:
        if dictionary.missing is None or dictionary.element.dtype.kind in "fMm":
            return array
        missing = if_any(taken(dictionary.missing, array.column.values))
    firsts, ranks = firsts_and_inverse(dictionary.view(), **_grouping(fields))
    return _looked_up(array, ranks.astype(np.min_scalar_type(len(firsts))), missing)


def _as_keys(frame: Frame, fields: Fields, options: Mapping[str, Any]) -> Array:
    columns = [_as_ranks(each, fields) for each in frame.columns.values()]
    while len(columns) > _COLUMNS_PER_ZIP:
        blocks = (columns[i:][:_COLUMNS_PER_ZIP] for i in range(0, len(columns), _COLUMNS_PER_ZIP))
        columns = [
            ranks_of(frame.with_columns(dict(enumerate(b))), fields, options) for b in blocks
        ]
    if len(columns) == 1 and isinstance(columns[0], ColumnArray):
        return ColumnArray(columns[0].column, frame.take, frame.shape)
    return frame.with_columns(dict(enumerate(columns)))


def _as_truths(array: ColumnArray, dictionary: Column, fields: Fields) -> Array:
    """Tests each entry once, and leaves the job to look for true."""
    predicate = {key: fields.pop(key) for key in _PREDICATE_KEYS if key in fields}
    job = Job({"operation": _core.SELECT, **predicate}, ColumnArray(dictionary, None), {})
    indices = job.write("indices", from_numpy(np.empty(dictionary.length, np.int64))).native
    passes = np.zeros(dictionary.length, bool)
    passes[indices[: job.run()]] = True
    if fields["operation"] == _core.ISIN:
        fields["set"] = from_numpy(np.ones(1, bool))
    return _looked_up(array, passes)


def prepared(fields: Fields, array: Array, options: Mapping[str, Any]) -> Array:
    """For a job with one input. It may change the job's predicate."""
    if not (array.is_columnar or any(array.element.codes) or "set" in fields):
        return array
    if "set" in fields:
        array, fields["set"] = matched(array, fields["set"], keeps_units=True)
        array.element.require_comparable(fields["set"].element)
    if "text" in fields:
        array = as_text(array)
    if fields["operation"] not in _GROUPINGS:
        if isinstance(array, ColumnArray) and array.column.dictionary:
            return _as_truths(array, array.column.dictionary, fields)
    elif "text" not in fields:
        if isinstance(array, Frame):
            return _as_keys(array, fields, options)
        return _as_ranks(array, fields)
    return array


def prepared_pair(fields: Fields, first: Array, second: Array) -> tuple[Array, Array]:
    if "text" in fields or fields["operation"] == _core.DIFF:  # codes have no errors
        first, second = as_text(first), as_text(second)
    # An expression or an atol counts in a unit, which only the caller can choose.
    return matched(first, second, keeps_units="text" in fields or bool(fields.get("atol")))
