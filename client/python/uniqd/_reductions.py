"""Reductions: jobs whose result is one number or bool, or one for each row."""

from typing import Any

from . import _core
from ._array import Array, memory_order
from ._core import run
from ._elements import BOOL, INDEX
from ._host import is_plain
from ._inputs import as_array
from ._job import Fields, Job, Options, has_rows
from ._session import current

# Which item of the result is the reduce, and the output that holds it for each row.
_NUMBER = (0, "row_counts", INDEX)
_FIRST = (1, "row_indices", INDEX)
_RESULTS = {
    _core.COUNT: _NUMBER,
    _core.UNIQUE_COUNT: _NUMBER,
    _core.DISTINCT: _NUMBER,
    _core.FIND: _FIRST,
    _core.MISMATCH: _FIRST,
    _core.ADJACENT_FIND: _FIRST,
    _core.EQUAL: (2, "row_equal", BOOL),
}
_ORDER_FREE = (_core.COUNT, _core.DISTINCT, _core.EQUAL)


def reduce(fields: Fields, a: Any, options: Options) -> Any:
    if not options and is_plain(a):
        fields["input"] = a
        return run(current(), fields)[_RESULTS[fields["operation"]][0]]
    return reduce_array(fields, as_array(a), None, options)


def are_plain(a: Any, b: Any) -> bool:
    return is_plain(a) and is_plain(b) and a.shape == b.shape


def reduce_plain(fields: Fields, a: Any, b: Any) -> _core.Result:
    fields["input"] = a
    fields["other"] = b
    return run(current(), fields)


def reduce_array(fields: Fields, array: Array, other: Array | None, options: Options) -> Any:
    item, role, element = _RESULTS[fields["operation"]]
    is_order_free = fields["operation"] in _ORDER_FREE and not has_rows(options)
    if is_order_free and len(array.shape) > 1:
        order = memory_order(array)
        if other is None or memory_order(other) == order or not any(other.strides() or (1,)):
            array, other = array.transposed(order), other and other.transposed(order)
    job = Job(fields, array, options)
    if other:
        job.read_other(other)
    rows = job.write_rows(role, element)
    result = job.run()
    return rows.result() if rows else result[item]
