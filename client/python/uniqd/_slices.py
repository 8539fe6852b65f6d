"""unique and unique_consecutive along an axis, where each slice across it counts as one element."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._array import Array
from ._compaction import Compaction, as_results
from ._elements import INDEX
from ._errors import LimitError
from ._inputs import as_array
from ._job import Fields, Job, Options, has_rows


def _most_columns(table: Array) -> int:
    return 1 if table.element.layout else _core.MAX_RECORD_BYTES // table.element.dtype.itemsize


def _run_on_rows(
    fields: Fields, table: Array, roles: Sequence[str], options: Options, carry: Any = None
) -> list[Array]:
    """Each row of the table, which must be narrow enough, is one record."""
    length, width = table.shape
    column = table.wrap(table.native[:, 0])
    job = Job(dict(fields), column, options)
    if width > 1:
        view = table.view(packed=True)
        size = width * view.stride
        layout = (size, (("", view.type, 0, width),))
        job.fields["input"] = view._replace(
            type=_core.RECORD, layout=layout, length=length, stride=size
        )
    return Compaction(job, column, roles, carry=carry).run()[1]


def _narrowed(fields: Fields, table: Array, options: Options) -> Array:
    """Replaces each block of columns with its rank or run number, until a row fits a record."""
    while table.shape[1] > (step := _most_columns(table)):
        if "text" in fields:
            raise LimitError(f"with an expression, a slice may have at most {step} elements")
        predicate = {key: value for key, value in fields.items() if key != "min_length"}
        blocks = (table.wrap(table.native[:, i : i + step]) for i in range(0, table.shape[1], step))
        ranks = [_run_on_rows(predicate, block, ["inverse"], options)[0] for block in blocks]
        table = ranks[0].wrap(table.library.stack([each.native for each in ranks], 1))
    return table


def compact_slices(
    fields: Fields, a: Any, axis: int, aux: Sequence[str], options: Options, carry: Any = None
) -> Any:
    if has_rows(options):
        raise ValueError("an axis compares whole slices, so it takes no rows or offsets")
    array = as_array(a).local()
    axis = normalize_axis_index(axis, len(array.shape))
    moved = array.transposed([axis, *(each for each in range(len(array.shape)) if each != axis)])
    table = moved.reshaped((moved.shape[0], math.prod(moved.shape[1:])))
    if not table.shape[1]:  # empty slices are all the same
        table = array.empty(table.shape[0], INDEX).reshaped((table.shape[0], 1))
        table.native[...] = 0
    roles = ["indices", *(role for role in aux if role != "indices")]
    indices, *rest = _run_on_rows(fields, _narrowed(fields, table, options), roles, options, carry)
    values = array.slices(axis, indices)
    return as_results([values, indices, *rest] if "indices" in aux else [values, *rest])
