"""Operations on groups of elements that are the same: runs of neighbours, and distinct values."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from ._compaction import compact, compact_sequences
from ._core import ADJACENT_FIND, DISTINCT, NANS_UNEQUAL, UNIQUE, UNIQUE_COUNT
from ._job import Fields, with_equality
from ._numpy_rules import keep_least_nan, refuse_as_numpy
from ._options import ListingOptions, Options, chosen_axis, has_rows, non_negative
from ._pairs import pair_predicate
from ._reductions import reduce
from ._slices import compact_slices


def _aux_outputs(index: bool, inverse: bool, counts: bool) -> tuple[str, ...]:
    roles: tuple[str, ...] = ("indices",) if index else ()
    if inverse:
        roles += ("inverse",)
    return roles + ("counts",) if counts else roles


def _with_minimum(fields: Fields, name: str, minimum: int) -> Fields:
    if minimum != 1:
        fields[name] = non_negative(minimum, name)
    return fields


def _with_whole_rows(fields: Fields, options: Options) -> Fields:
    if not has_rows(options):
        raise ValueError("whole_rows needs rows or offsets")
    fields["whole_rows"] = True
    return fields


def _refuse_outputs(*outputs: Any) -> None:
    if any(each is not None for each in outputs):
        raise ValueError(
            "along an axis or for whole rows, the result cannot go into a given output"
        )


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool | None = None,
    sorted: bool = True,
    dim: int | None = None,
    bitwise: bool = False,
    min_count: int = 1,
    whole_rows: bool = False,
    out: Any = None,
    **options: Unpack[ListingOptions],
) -> Any:
    """The different values in ascending order, as numpy.unique. `dim` is PyTorch's `axis`.

    With `sorted` False they are in order of first appearance, which takes less time. Values that
    occur fewer than `min_count` times are left out, and have -1 in the inverse. All NaNs are one
    value unless `equal_nan` is False. With rows, their offsets come last. With `whole_rows` each
    row is one value, whatever its length, and the different ones come end to end. A frame, or a
    mapping of columns, takes `axis=0` and gives its different rows.
    """
    fields = with_equality({"operation": DISTINCT}, equal_nan, bitwise)
    if not sorted:
        fields["unsorted"] = True
    _with_minimum(fields, "min_count", min_count)
    aux = _aux_outputs(return_index, return_inverse, return_counts)
    along = chosen_axis(axis, dim)
    keeps_nans_apart = fields.get("equality") == NANS_UNEQUAL
    if along is not None or keeps_nans_apart:
        refuse_as_numpy(ar, along, sorted and keeps_nans_apart)
    if along is None and not whole_rows:
        results = compact(fields, ar, aux, options, out)
        if return_index and type(values := results[0]) is np.ndarray and values.dtype.kind == "c":
            if sorted and not (keeps_nans_apart or bitwise or has_rows(options)):
                keep_least_nan(ar, *results[:2])
        return results
    _refuse_outputs(out)
    if along is None:
        return compact_sequences(_with_whole_rows(fields, options), ar, aux, options)
    return compact_slices(fields, ar, along, aux, options)


def count_distinct(
    a: Any,
    *,
    equal_nan: bool | None = None,
    bitwise: bool = False,
    min_count: int = 1,
    whole_rows: bool = False,
    **options: Unpack[Options],
) -> Any:
    """How many values `unique` would give."""
    fields = with_equality({"operation": DISTINCT}, equal_nan, bitwise)
    if whole_rows:
        _with_whole_rows(fields, options)
    return reduce(_with_minimum(fields, "min_count", min_count), a, options)


def unique_consecutive(
    input: Any,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
    *,
    return_index: bool = False,
    equal_nan: bool = False,
    bitwise: bool = False,
    same: str | None = None,
    parameters: Sequence[Any] = (),
    min_length: int = 1,
    carry: Any = None,
    out: Any = None,
    carry_out: Any = None,
    **options: Unpack[ListingOptions],
) -> Any:
    """The first element of each run, as torch.unique_consecutive.

    They are followed by whichever of these apply: where each run starts, the inverse, the runs'
    lengths, the elements of `carry` from the same places, and the rows' offsets. Runs shorter than
    `min_length` are left out, and have -1 in the inverse. `out` and `carry_out` receive the two
    kinds of elements, and may be `input` and `carry` themselves.
    """
    fields = pair_predicate(UNIQUE, equal_nan, bitwise, same, parameters, options)
    _with_minimum(fields, "min_length", min_length)
    aux = _aux_outputs(return_index, return_inverse, return_counts)
    if dim is None:
        return compact(fields, input, aux, options, out, carry, carry_out)
    _refuse_outputs(out, carry_out)
    return compact_slices(fields, input, dim, aux, options, carry)


def count_runs(
    a: Any,
    *,
    equal_nan: bool = False,
    bitwise: bool = False,
    same: str | None = None,
    parameters: Sequence[Any] = (),
    min_length: int = 1,
    **options: Unpack[Options],
) -> Any:
    """How many elements `unique_consecutive` would give."""
    fields = pair_predicate(UNIQUE_COUNT, equal_nan, bitwise, same, parameters, options)
    return reduce(_with_minimum(fields, "min_length", min_length), a, options)


def adjacent_find(
    a: Any,
    *,
    equal_nan: bool = False,
    bitwise: bool = False,
    same: str | None = None,
    parameters: Sequence[Any] = (),
    **options: Unpack[Options],
) -> Any:
    """The flat index of the first element that is the same as the next, or None.

    A row with no such element gets its length.
    """
    return reduce(
        pair_predicate(ADJACENT_FIND, equal_nan, bitwise, same, parameters, options), a, options
    )
