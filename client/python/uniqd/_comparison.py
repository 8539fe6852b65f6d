"""What `compare` gives."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from . import _core
from ._view import Place

#: The fields that are arrays with wait=False, in order, and their types.
NUMBERS = {
    **{"count": "int64", "index": "int64", "max_abs": "float64", "max_abs_index": "int64"},
    **{"max_rel": "float64", "max_rel_index": "int64", "nans": "int64", "finite": "int64"},
    **dict.fromkeys(["mean_abs", "rmse", "rel_l2", "cosine"], "float64"),
    "max_ulps": "uint64",
}
#: What stands for a max_ulps of None among those.
NO_ULPS = 2**64 - 1


@dataclass(slots=True)
class Comparison:
    """How two arrays differ. Indices are flat, and None where there is nothing to point at.

    With wait=False each number is an array with no axes. The size then stands for an index of None,
    and 2**64 - 1 for a max_ulps of None.
    """

    size: int
    count: int  #: the elements that differ
    index: int | None  #: the first of those
    max_abs: float  #: their largest |a - b|
    max_abs_index: int | None
    max_rel: float  #: their largest |a - b| / |b|
    max_rel_index: int | None
    nans: int  #: those with a NaN on either side, which the largest errors leave out
    finite: int = 0  #: the pairs of finite values, which the next five cover whatever the tolerance
    # The last digits of these sums depend on the order of their terms, so == leaves them out.
    mean_abs: float = field(default=math.nan, compare=False)
    rmse: float = field(default=math.nan, compare=False)
    rel_l2: float = field(default=math.nan, compare=False)  #: |a - b| / |b| in the 2-norm
    cosine: float = field(default=math.nan, compare=False)
    max_ulps: int | None = None  #: for floats of one type, the most steps from one to the other
    ran_on: Place | None = field(default=None, compare=False)
    _rms: tuple[float, float] = field(default=(math.nan, math.nan), compare=False, repr=False)
    indices: Any = None  #: with return_index, of the differences; with rows, within their row
    offsets: Any = None  #: with return_index and rows, where each row's indices start
    row_counts: Any = None
    row_indices: Any = None  #: each row's first difference, or its length
    unpaired: str | None = None  #: among many arrays, why this one has no counterpart

    @property
    def equal(self) -> bool:
        return self.count == 0 if self.unpaired is None else False

    def __bool__(self) -> bool:
        raise TypeError("a Comparison is neither true nor false; use .equal")


#: Of no elements.
EMPTY = Comparison(0, 0, None, 0.0, None, 0.0, None, 0)


def with_relative_errors(comparison: Comparison, source: Comparison) -> Comparison:
    """To leave out those of dates, which would only tell how far they are from 1970."""
    names = "max_rel", "max_rel_index", "rel_l2", "cosine"
    return replace(comparison, **{name: getattr(source, name) for name in names})


def _as_result(part: Comparison) -> tuple[float, ...]:
    numbers = {name: getattr(part, name) for name in NUMBERS}
    if part.max_ulps is None:
        numbers["max_ulps"] = NO_ULPS
    return part.size, *(part.size if n is None else n for n in numbers.values()), *part._rms


def concatenated(parts: Sequence[Comparison]) -> Comparison:
    """The numbers for arrays that are made of these parts, end to end."""
    return Comparison(*_core.merge_diffs([_as_result(part) for part in parts]))


def total_of(parts: Sequence[Comparison]) -> Comparison:
    """As `concatenated`, but each index tells which part."""
    total = concatenated(parts or [EMPTY])
    ends = list(itertools.accumulate(part.size for part in parts))
    for name in "index", "max_abs_index", "max_rel_index":
        if (flat := getattr(total, name)) is not None:
            setattr(total, name, bisect.bisect_right(ends, flat))
    return total
