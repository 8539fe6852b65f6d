"""What `compare` gives."""

from dataclasses import dataclass, field
from typing import Any

from ._core import Result
from ._view import Place


@dataclass(slots=True)
class Comparison:
    """How two arrays differ. Indices are flat, and None where there is nothing to point at."""

    size: int
    count: int  #: the elements that differ
    index: int | None  #: the first of those
    max_abs: float  #: their largest |a - b|
    max_abs_index: int | None
    max_rel: float  #: their largest |a - b| / |b|
    max_rel_index: int | None
    nans: int  #: those with a NaN on either side, which the largest errors leave out
    ran_on: Place | None = field(compare=False)
    indices: Any = None  #: with return_index, of the differences; with rows, within their row
    offsets: Any = None  #: with return_index and rows, where each row's indices start
    row_counts: Any = None
    row_indices: Any = None  #: each row's first difference, or its length

    @property
    def equal(self) -> bool:
        return not self.count

    def __bool__(self) -> bool:
        raise TypeError("a Comparison is neither true nor false; use .equal")


def from_result(result: Result, size: int, ran_on: Place | None) -> Comparison:
    max_abs, abs_index, max_rel, rel_index, nans = result.errors
    abs_at = abs_index if abs_index < size else None
    rel_at = rel_index if rel_index < size else None
    return Comparison(
        size, result.number, result.first, max_abs, abs_at, max_rel, rel_at, nans, ran_on
    )
