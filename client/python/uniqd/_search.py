"""Operations with a predicate on single elements."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import _core, _session
from ._array import Array
from ._compaction import compact, compact_array
from ._core import COUNT, FIND, NANS_EQUAL, SELECT
from ._each import count_each, goes_by_column
from ._elements import PLAIN
from ._inputs import as_array, as_number
from ._job import Fields, with_expression
from ._members import as_members
from ._nested import is_many
from ._options import ListingOptions, Options, chosen_axis, has_rows, waits
from ._reductions import reduce_array
from ._sought import SOUGHT, is_missing, with_sought


def _with_value(fields: Fields, value: Any, options: Options) -> Fields:
    if (type(value) is int and -(2**63) <= value < 2**63) or type(value) is float:
        fields["value"] = value
    elif isinstance(value, (complex, np.complexfloating)):  # which libuniqd has no scalar for
        if fields.pop("equality", None) and value != value:
            return with_expression(fields, "isnan(x)", (), options)
        parts = value.real, value.imag
        return with_expression(fields, "x.real == $0 and x.imag == $1", parts, options)
    elif isinstance(value, np.generic) and value.dtype in PLAIN:
        fields["value"] = as_number(value.item())
    elif is_missing(value):
        return {"operation": fields["operation"], "text": "isnull(x)"}
    elif isinstance(value, SOUGHT):
        fields["sought"] = value
    else:
        fields["value"] = as_number(value, options)
    return fields


def _reduce(fields: Fields, a: Any, options: Options) -> Any:
    if "sought" not in fields:
        answer = _core.reduce(_session.connected, fields, options, a)
        if answer is not NotImplemented:
            return answer
    is_count = fields["operation"] == COUNT
    if is_count and is_many(a):
        return count_each(fields, a, options)
    array = as_array(a)
    if is_count and goes_by_column(fields, array):
        return count_each(fields, array, options)
    return reduce_array(with_sought(fields, array), array, None, options)


def _predicate(
    operation: int, where: Any, parameters: Sequence[Any], equal_nan: bool, options: Options
) -> Fields:
    fields: Fields = {"operation": operation}
    if equal_nan:
        fields["equality"] = NANS_EQUAL
    if isinstance(where, str):
        return with_expression(fields, where, parameters, options)
    if parameters:
        raise TypeError("only an expression takes parameters")
    if type(where) is not int and (callable(where) or getattr(where, "ndim", 0) > 0):
        raise TypeError(
            f"where must be a number or an expression such as 'x > 0', not {type(where).__name__}; "
            "a[mask] is select(mask, carry=a)[1]"
        )
    return fields if where is None else _with_value(fields, where, options)


def _with_set(fields: Fields, a: Any, isin: Any, notin: Any, options: Options) -> Array:
    """Adds the set to the job, and gives its input."""
    if fields.keys() & {"value", "text", "sought"} or (isin is not None and notin is not None):
        raise TypeError("give one of a value, an expression, isin and notin")
    array, given = as_array(a), notin if isin is None else isin
    fields["set"] = as_members(given, array, enqueues=not waits(options))
    fields["invert"] = isin is None
    return array


def kept_axes(rank: int, axis: Any, dim: Any) -> list[int]:
    """Those that count_nonzero does not sum over."""
    chosen = chosen_axis(axis, dim)
    # An empty sequence is all axes to PyTorch, and none to NumPy.
    if chosen is None or (isinstance(dim, Sequence) and not dim):
        return []
    # Both let axis 0 or -1 stand for the one element of an array with no axes.
    summed = normalize_axis_tuple(chosen, rank or 1)
    return [each for each in range(rank) if each not in summed]


def count_nonzero(
    a: Any,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    dim: int | Sequence[int] | None = None,
    **options: Unpack[Options],
) -> Any:
    """How many elements are not zero, as numpy.count_nonzero and torch.count_nonzero."""
    if axis is None and dim is None and not keepdims:
        return _reduce({"operation": COUNT}, a, options)
    if has_rows(options):
        raise ValueError("rows and offsets contradict axis, dim and keepdims")
    array = as_array(a)
    every = range(len(array.shape))
    kept = kept_axes(len(every), axis, dim)
    options["rows"] = len(kept)
    moved = array.transposed(kept + [each for each in every if each not in kept])
    counts = reduce_array({"operation": COUNT}, moved, None, options)
    if keepdims and every:
        return counts.reshape([array.shape[each] if each in kept else 1 for each in every])
    return counts if kept else counts[()]


def count(
    a: Any,
    value: Any = ...,
    *,
    isin: Any = None,
    notin: Any = None,
    equal_nan: bool = False,
    **options: Unpack[Options],
) -> Any:
    """How many elements equal `value`, or are in the set `isin`, or not in `notin`.

    The value is a number, text, a time, or None for what is missing.
    """
    fields: Fields = {"operation": COUNT}
    if equal_nan:
        fields["equality"] = NANS_EQUAL
    if isin is not None or notin is not None:
        if value is not ... and value is not None:
            fields = _with_value(fields, value, options)
        return reduce_array(fields, _with_set(fields, a, isin, notin, options), None, options)
    if value is ...:
        raise TypeError("count needs a value, isin or notin")
    return _reduce(_with_value(fields, value, options), a, options)


def count_if(a: Any, expr: str, *parameters: Any, **options: Unpack[Options]) -> Any:
    """How many elements make an expression in x true, as in count_if(a, "x > $0", 3)."""
    return _reduce(with_expression({"operation": COUNT}, expr, parameters, options), a, options)


def find(
    a: Any,
    where: Any = None,
    *parameters: Any,
    isin: Any = None,
    notin: Any = None,
    equal_nan: bool = False,
    **options: Unpack[Options],
) -> Any:
    """The flat index of the first element that passes, or None.

    `where` is a number, a time or bytes to look for, an expression in x, or None for what is not
    zero. In its place, `isin` is a set that the element must be in, and `notin` one that it must
    not be in. A row with no such element gets its length.
    """
    fields = _predicate(FIND, where, parameters, equal_nan, options)
    if isin is None and notin is None:
        return _reduce(fields, a, options)
    return reduce_array(fields, _with_set(fields, a, isin, notin, options), None, options)


def find_if(a: Any, expr: str, *parameters: Any, **options: Unpack[Options]) -> Any:
    """`find`, for an expression alone."""
    return _reduce(with_expression({"operation": FIND}, expr, parameters, options), a, options)


def select(
    a: Any,
    where: Any = None,
    *parameters: Any,
    isin: Any = None,
    notin: Any = None,
    equal_nan: bool = False,
    return_index: bool = False,
    carry: Any = None,
    out: Any = None,
    carry_out: Any = None,
    **options: Unpack[ListingOptions],
) -> Any:
    """The elements that pass, in order. `where`, `isin` and `notin` are as in `find`.

    They are followed by whichever of these apply: their indices, the elements of `carry` from the
    same places, and the rows' offsets. `out` and `carry_out` receive the two kinds of elements,
    and may be `a` and `carry` themselves.
    """
    fields = _predicate(SELECT, where, parameters, equal_nan, options)
    aux = ("indices",) if return_index else ()
    if isin is not None or notin is not None:
        array = _with_set(fields, a, isin, notin, options)
    elif "sought" in fields:
        fields = with_sought(fields, array := as_array(a))
    else:
        return compact(fields, a, aux, options, out, carry, carry_out)
    return compact_array(fields, array, aux, options, out, carry, carry_out)
