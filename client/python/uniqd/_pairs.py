"""Operations that compare two arrays, element by element."""

import operator
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from . import _core, _session
from ._array import Array
from ._columnar import is_table
from ._compaction import Compaction
from ._comparison import EMPTY, Comparison, with_relative_errors
from ._core import DIFF, EQUAL, MISMATCH
from ._each import compare_each, goes_by_column
from ._elements import INDEX, IncomparableError
from ._inputs import as_number, as_pair
from ._job import Fields, Job, with_equality, with_expression
from ._nested import is_many
from ._options import ListingOptions, Options, has_rows, refuse_unknown, waits
from ._padding import Padding, take_padding
from ._preparing import prepared_pair
from ._reductions import reduce_array


def pair_predicate(
    operation: int,
    equal_nan: bool,
    bitwise: bool,
    same: str | None,
    parameters: Sequence[Any],
    options: Options,
    rtol: float = 0.0,
    atol: float = 0.0,
) -> Fields:
    """When two elements are the same, whether of two arrays or neighbours in one."""
    fields: Fields = {"operation": operation}
    if equal_nan or bitwise:
        with_equality(fields, equal_nan or None, bitwise)
    if same is not None:
        with_expression(fields, same, parameters, options)
    elif len(parameters):
        raise TypeError("only an expression takes parameters")
    if not (type(rtol) is type(atol) is float):
        rtol, atol = as_number(rtol, options), as_number(atol, options)
    if rtol or atol:
        fields["rtol"], fields["atol"] = rtol, atol
    return fields


def _aligned(first: Array, second: Array) -> tuple[Array, Array]:
    """Only a scalar is broadcast."""
    if first.shape and second.shape and first.shape != second.shape:
        raise ValueError(f"the shapes {first.shape} and {second.shape} differ")
    shape = first.shape or second.shape
    return first.broadcast_to(shape), second.broadcast_to(shape)


def _by_column(fields: Fields, a: Any, b: Any, pair: tuple[Array, Array]) -> tuple[Any, Any] | None:
    """The sides for compare_each(), if one is a frame."""
    if not (pair[0].is_columnar or pair[1].is_columnar):
        return None
    if not any(goes_by_column(fields, each) for each in pair):
        return None
    return pair[0] if is_table(pair[0]) else a, pair[1] if is_table(pair[1]) else b


def array_equal(
    a1: Any,
    a2: Any,
    equal_nan: bool = False,
    *,
    bitwise: bool = False,
    same: str | None = None,
    parameters: Sequence[Any] = (),
    **options: Unpack[Options],
) -> Any:
    """Whether two arrays have the same shape and elements, as numpy.array_equal."""
    fields = pair_predicate(EQUAL, equal_nan, bitwise, same, parameters, options)
    answer = _core.reduce(_session.connected, fields, options, a1, a2)
    if answer is not NotImplemented:
        return answer
    if is_many(a1) or is_many(a2):
        return compare_each(fields, a1, a2, options)
    first, second = as_pair(a1, a2, options)
    if sides := _by_column(fields, a1, a2, (first, second)):
        return compare_each(fields, *sides, options)
    if first.shape != second.shape and not has_rows(options):
        refuse_unknown(options)
        if not waits(options):
            raise ValueError(f"wait=False needs one shape, not {first.shape} and {second.shape}")
        return False
    try:
        return reduce_array(fields, *_aligned(first, second), options)
    except IncomparableError:
        if has_rows(options) or first.element.has_text == second.element.has_text:
            raise
        return False  # as in NumPy, text equals no number


def allclose(
    a: Any,
    b: Any,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Whether |a - b| <= atol + rtol * |b| throughout, as numpy.allclose and torch.allclose.

    Dates take no rtol.
    """
    fields = pair_predicate(EQUAL, equal_nan, False, None, (), options, rtol, atol)
    answer = _core.reduce(_session.connected, fields, options, a, b)
    if answer is not NotImplemented:
        return answer
    if is_many(a) or is_many(b):
        return compare_each(fields, a, b, options)
    first, second = as_pair(a, b, options)
    if sides := _by_column(fields, a, b, (first, second)):
        return compare_each(fields, *sides, options)
    shape = np.broadcast_shapes(first.shape, second.shape)
    first, second = first.broadcast_to(shape), second.broadcast_to(shape)
    return reduce_array(fields, first, second, options)


def mismatch(
    a: Any,
    b: Any,
    *,
    rtol: float = 0.0,
    atol: float = 0.0,
    equal_nan: bool = False,
    bitwise: bool = False,
    same: str | None = None,
    parameters: Sequence[Any] = (),
    **options: Unpack[Options],
) -> Any:
    """The flat index of the first difference, or None.

    With one axis the lengths may differ, and a prefix mismatches at its length. A row with no
    difference gets its length.
    """
    fields = pair_predicate(MISMATCH, equal_nan, bitwise, same, parameters, options, rtol, atol)
    answer = _core.reduce(_session.connected, fields, options, a, b)
    if answer is not NotImplemented:
        return answer
    first, second = as_pair(a, b, options)
    if "rtol" in fields and (is_table(first) or is_table(second)):
        raise TypeError(
            "a frame's tolerance is by column; use compare, whose entries have an index"
        )
    if not len(first.shape) == len(second.shape) == 1:
        first, second = _aligned(first, second)
    return reduce_array(fields, first, second, options)


def compare(
    a: Any,
    b: Any,
    *,
    rtol: float = 0.0,
    atol: float = 0.0,
    equal_nan: bool = False,
    bitwise: bool = False,
    same: str | None = None,
    parameters: Sequence[Any] = (),
    return_index: bool = False,
    limit: int | None = None,
    size: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """A Comparison: how many elements differ, the first of them, and statistics of the errors.

    For many arrays or two frames it gives Comparisons or a ComparisonList.

    `return_index` also lists their indices, and `limit` cuts that list, or `size` pads it too.
    """
    fields = pair_predicate(DIFF, equal_nan, bitwise, same, parameters, options, rtol, atol)
    if limit is not None and (not return_index or operator.index(limit) < 0):
        raise ValueError("limit needs return_index, and must not be negative")
    if size is not None and (not return_index or limit is not None):
        raise ValueError("size needs return_index, and takes the place of limit")
    padding = None
    if return_index:
        if is_many(a) or is_many(b):
            raise TypeError("return_index is for one pair of arrays, not for many")
        padding = take_padding(ListingOptions(size=size, wait=waits(options)))
    elif (answer := _core.reduce(_session.connected, fields, options, a, b)) is not NotImplemented:
        return Comparison(*answer)
    elif is_many(a) or is_many(b):
        return compare_each(fields, a, b, options)
    first, second = as_pair(a, b, options)
    if sides := _by_column(fields, a, b, (first, second)):
        if return_index:
            raise TypeError("return_index is for one pair of columns, not for frames")
        return compare_each(fields, *sides, options)
    return compare_arrays(fields, *_aligned(first, second), return_index, limit, options, padding)


def compare_arrays(
    fields: Fields,
    first: Array,
    second: Array,
    return_index: bool,
    limit: int | None,
    options: Options,
    padding: Padding | None = None,
) -> Comparison:
    first, second = prepared_pair(fields, first, second)
    job = Job(fields, first, options)
    job.read_other(second)
    row_counts = job.write_rows("row_counts", INDEX)
    row_indices = job.write_rows("row_indices", INDEX)
    answer, lists = (
        Compaction(job, first, ["indices"], padding).run(limit) if return_index else (job.run(), [])
    )
    comparison = Comparison(*answer)
    if first.element.is_date:
        comparison = with_relative_errors(comparison, EMPTY)
    if lists:
        comparison.indices = lists[0].result()
    if row_counts and row_indices:
        comparison.row_counts, comparison.row_indices = row_counts.result(), row_indices.result()
        comparison.offsets = lists[1].result() if lists else None
    return comparison
