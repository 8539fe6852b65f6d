"""Reductions: jobs whose result is one number or bool, or one for each row."""

from typing import Any

from . import _core, _session
from ._array import Array, memory_order
from ._elements import BOOL, INDEX
from ._inputs import as_array
from ._job import Fields, Job
from ._options import Options, has_rows
from ._preparing import prepared, prepared_pair

# The output that holds each row's answer.
_ROW_OUTPUTS = {
    **dict.fromkeys([_core.COUNT, _core.UNIQUE_COUNT, _core.DISTINCT], ("row_counts", INDEX)),
    **dict.fromkeys([_core.FIND, _core.MISMATCH, _core.ADJACENT_FIND], ("row_indices", INDEX)),
    _core.EQUAL: ("row_equal", BOOL),
}
_ORDER_FREE = (_core.COUNT, _core.DISTINCT, _core.EQUAL)


def reduce(fields: Fields, a: Any, options: Options) -> Any:
    answer = _core.reduce(_session.connected, fields, options, a)
    return reduce_array(fields, as_array(a), None, options) if answer is NotImplemented else answer


def in_memory_order(array: Array, other: Array | None) -> tuple[Array, Array | None]:
    """For a job that may visit elements in any order, so that it needs no copy."""
    if len(array.shape) > 1:
        order = memory_order(array)
        if other is None or memory_order(other) == order or not any(other.strides() or (1,)):
            return array.transposed(order), other and other.transposed(order)
    return array, other


def reduce_array(fields: Fields, array: Array, other: Array | None, options: Options) -> Any:
    if fields["operation"] in _ORDER_FREE and not has_rows(options):
        array, other = in_memory_order(array, other)
    if other:
        array, other = prepared_pair(fields, array, other)
    else:
        array = prepared(fields, array, options)
    job = Job(fields, array, options)
    if other:
        job.read_other(other)
    rows = job.write_rows(*_ROW_OUTPUTS[fields["operation"]])
    answer = job.run()
    return rows.result() if rows else answer
