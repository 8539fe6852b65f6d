"""Listings along an axis, where each slice across it counts as one element."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core, _session
from ._array import Array
from ._columnar import is_table
from ._compaction import Compaction, as_results, compact_array
from ._elements import INDEX
from ._errors import LimitError
from ._inputs import as_array, as_frame_of_columns
from ._job import Fields, Job
from ._numpy import as_text
from ._options import ListingOptions, Options, has_rows, waits
from ._padding import Padding, take_padding
from ._preparing import ranks_of


def _most_columns(table: Array) -> int:
    return 1 if table.element.layout else _core.MAX_RECORD_BYTES // table.element.dtype.itemsize


def _lies_by_columns(fields: Fields, table: Array) -> bool:
    """As a 2 x E edge list does. An expression must see a row as one field, so it gets no zip."""
    if "text" in fields or not 1 < table.shape[1] <= min(_most_columns(table), _core.MAX_FIELDS):
        return False
    strides = table.strides()
    return bool(strides) and table.shape[0] > 1 and 0 < strides[0] < strides[1]


def _run_on_rows(
    fields: Fields,
    table: Array,
    roles: Sequence[str],
    options: Options,
    padding: Padding | None = None,
    carry: Any = None,
) -> tuple[Any, list[Array]]:
    """Each row of the table is one key. Only distinct takes those that are wider than a record.

    With no padding, the count may be None.
    """
    width, by_columns = table.shape[1], _lies_by_columns(fields, table)
    source = table.transposed((1, 0)) if by_columns else table
    if width > 1 and table.origin and not (options or padding) and carry is None:
        source = source.packed()
        listed = _core.compact_rows(
            _session.connected, fields, options, source.native, tuple(roles), by_columns
        )
        if listed is not NotImplemented:
            return None, [type(table)(each, INDEX) for each in (listed if roles[1:] else [listed])]
    column = table.wrap(table.native[:, 0])
    job = Job(dict(fields), column, options)
    if width > _most_columns(table):
        job.fields.update(input=source.view(), row_length=width, whole_rows=True)
    elif by_columns:
        job.fields["input"] = source.view()._replace(columns=width)
    elif width > 1:
        view = source.view(packed=True)
        size = width * view.stride
        layout = (size, (("", view.type, 0, width),))
        job.fields["input"] = view._replace(
            type=_core.RECORD, layout=layout, length=column.size, stride=size
        )
    return Compaction(job, column, roles, padding, carry=carry).run()


def _narrowed(fields: Fields, table: Array, options: Options) -> Array:
    """Replaces each block of columns with its run number, until a row fits a record."""
    while table.shape[1] > (step := _most_columns(table)):
        if "text" in fields:
            raise LimitError(f"with an expression, a slice may have at most {step} elements")
        predicate = {key: value for key, value in fields.items() if key != "min_length"}
        blocks = (table.wrap(table.native[:, i : i + step]) for i in range(0, table.shape[1], step))
        ranks = [_run_on_rows(predicate, block, ["inverse"], options)[1][0] for block in blocks]
        table = ranks[0].wrap(table.library.stack([each.native for each in ranks], axis=1))
    return table


def _compact_columnar_slices(
    fields: Fields, array: Array, axis: int, aux: Sequence[str], options: ListingOptions, carry: Any
) -> Any:
    """With several axes, it compares the elements' ranks in their place."""
    if is_table(array) and normalize_axis_index(axis, 2):
        raise ValueError("a frame's columns have types of their own; only its rows take an axis")
    if is_table(array) or (len(array.shape) == 1 and not normalize_axis_index(axis, 1)):
        return compact_array(fields, array, tuple(aux), options, None, carry, None)
    if "text" in fields or options.get("size") is not None:
        raise TypeError(f"slices of this array of {array.element.name} take no expression or size")
    roles = ["indices", *(role for role in aux if role != "indices")]
    ranks = ranks_of(array, fields, options)
    _, indices, *rest = compact_slices(fields, ranks, axis, roles, options, carry)
    flat = np.arange(array.size).reshape(array.shape).take(indices, axis)
    values = array.take(flat.reshape(-1)).reshape(flat.shape)
    results = (values, indices, *rest) if "indices" in aux else (values, *rest)
    return results if results[1:] else values


def compact_slices(
    fields: Fields,
    a: Any,
    axis: int,
    aux: Sequence[str],
    options: ListingOptions,
    carry: Any = None,
) -> Any:
    if has_rows(options):
        raise ValueError("an axis compares whole slices, so it takes no rows or offsets")
    array = as_frame_of_columns(a) if isinstance(a, Mapping) else as_array(a)
    if "text" in fields:
        array = as_text(array)
    if array.is_columnar:
        return _compact_columnar_slices(fields, array, axis, aux, options, carry)
    padding = take_padding(options, carry)
    if not waits(options):
        array.require_current_stream("input")
    array.before_slicing()
    array = array.local()
    fill = padding.fill("output", array.element) if padding else None
    axis = normalize_axis_index(axis, len(array.shape))
    moved = array.transposed([axis, *(each for each in range(len(array.shape)) if each != axis)])
    table = moved.reshaped((moved.shape[0], math.prod(moved.shape[1:])))
    if not table.shape[1]:  # empty slices are all the same
        table = array.empty((table.shape[0], 1), INDEX).assigned(..., 0)
    roles = ["indices", *(role for role in aux if role != "indices")]
    if fields["operation"] != _core.DISTINCT:
        table = _narrowed(fields, table, options)
    count, (indices, *rest) = _run_on_rows(fields, table, roles, options, padding, carry)
    values = array.slices(axis, indices, fill)
    arrays = [values, indices, *rest] if "indices" in aux else [values, *rest]
    return as_results(arrays, count, padding)
