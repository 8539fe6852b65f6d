"""Merging the results for consecutive chunks of an array into the result for the whole.

These are the tasks of uniqd.dask. Each `function` is one of uniqd's with its options bound, so
whether two elements are equal across a boundary is decided as it is within a chunk.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._comparison import EMPTY, Comparison, concatenated, with_relative_errors

Function = Callable[..., Any]


def call(
    function: Function, args: Sequence[Any], kwargs: dict[str, Any], /, *chunks: Any, **more: Any
) -> Any:
    return function(*chunks, *args, **kwargs, **more)


def starts(sizes: Sequence[int]) -> list[int]:
    return list(itertools.accumulate(sizes, initial=0))


# Searches and comparisons


def with_size(function: Function, *chunks: Any) -> tuple[int | None, int]:
    return function(*chunks), chunks[0].size


def first_hit(parts: Sequence[tuple[int | None, int]]) -> int | None:
    placed = zip(parts, starts([size for _, size in parts]), strict=False)
    return next((start + hit for (hit, _), start in placed if hit is not None), None)


def hit_or(hit: int | None, otherwise: int) -> int:
    return otherwise if hit is None else hit


def selected(function: Function, chunk: Any, start: int) -> tuple[Any, Any]:
    values, indices = function(chunk, return_index=True)
    return values, indices + start


def comparison(parts: Sequence[Comparison], are_dates: bool) -> Comparison:
    offsets = starts([part.size for part in parts])[:-1]
    ran_on = parts[0].ran_on if len({part.ran_on for part in parts}) == 1 else None
    whole = concatenated(parts)
    if are_dates:
        whole = with_relative_errors(whole, EMPTY)
    whole.ran_on = ran_on
    if parts[0].indices is not None:
        placed = zip(parts, offsets, strict=True)
        whole.indices = np.concatenate([part.indices + start for part, start in placed])
    return whole


# Runs


class WithEdges(NamedTuple):
    answer: Any
    size: int
    head: Any  # an array of its first element, or of none
    tail: Any


def with_edges(function: Function, chunk: Any) -> WithEdges:
    return WithEdges(function(chunk), chunk.size, chunk.flat[:1].copy(), chunk.flat[-1:].copy())


def _continuations(adjacent_find: Function, parts: Sequence[WithEdges]) -> Iterator[bool]:
    """Whether each chunk begins with the same as the element before it."""
    before = None
    for part in parts:
        yield before is not None and adjacent_find(np.concatenate([before, part.head])) == 0
        if part.size:
            before = part.tail


def first_pair(adjacent_find: Function, parts: Sequence[WithEdges]) -> int | None:
    continued = zip(parts, _continuations(adjacent_find, parts), strict=True)
    return first_hit(
        [(-1 if continues else part.answer, part.size) for part, continues in continued]
    )


def run_count(adjacent_find: Function, parts: Sequence[WithEdges]) -> int:
    return int(sum(part.answer for part in parts)) - sum(_continuations(adjacent_find, parts))


def runs_of(unique_consecutive: Function, chunk: Any) -> WithEdges:
    """Its answer is the values, their indices, perhaps the inverse, and the lengths."""
    return with_edges(lambda a: unique_consecutive(a, return_index=True, return_counts=True), chunk)


def edge_runs(runs: WithEdges, min_length: int) -> WithEdges:
    """Its answer is the lengths of the outer runs, and how many between them are long enough."""
    lengths = runs.answer[-1]
    outer = lengths[:1].tolist() + lengths[1:][-1:].tolist()
    return runs._replace(answer=(outer, int((lengths[1:-1] >= min_length).sum())))


@dataclasses.dataclass
class Boundary:
    """What a chunk must know about the others."""

    start: int
    continues: bool = False
    outer_lengths: list[int] = dataclasses.field(default_factory=list)  # in the whole array
    runs_before: int = 0


def boundaries(
    adjacent_find: Function, edges: Sequence[WithEdges], min_length: int
) -> list[Boundary]:
    """One for each chunk, and one for the end."""
    found = [Boundary(start) for start in starts([part.size for part in edges])]
    lengths: list[int] = []  # of the runs that touch an edge
    touched: list[range] = []  # which of those each chunk has a part of
    continuations = _continuations(adjacent_find, edges)
    for boundary, part, continues in zip(found, edges, continuations, strict=False):
        outer, boundary.continues = part.answer[0], continues
        if continues:
            lengths[-1] += outer[0]
        lengths += outer[continues:]
        touched.append(range(len(lengths) - len(outer), len(lengths)))
    for (boundary, following), part, own in zip(
        itertools.pairwise(found), edges, touched, strict=True
    ):
        boundary.outer_lengths = [lengths[run] for run in own]
        begun = sum(length >= min_length for length in boundary.outer_lengths[boundary.continues :])
        following.runs_before = boundary.runs_before + begun + part.answer[1]
    return found


def stitched(runs: WithEdges, boundary: Boundary, min_length: int) -> tuple[Any, Any, Any, Any]:
    """The values, indices and lengths of the runs that begin in the chunk, and its inverse."""
    values, indices, *inverse, lengths = runs.answer
    lengths = lengths.copy()
    lengths[:1], lengths[-1:] = boundary.outer_lengths[:1], boundary.outer_lengths[-1:]
    is_long = lengths >= min_length
    is_own = is_long.copy()
    is_own[: int(boundary.continues)] = False
    places = None
    if inverse:
        places = np.where(is_long, np.cumsum(is_own) + (boundary.runs_before - 1), -1)[inverse[0]]
    return values[is_own], indices[is_own] + boundary.start, lengths[is_own], places


# Distinct values


class ValueCounts(NamedTuple):
    values: Any
    indices: Any
    counts: Any
    size: int


def value_counts(unique: Function, chunk: Any, index: bool, counts: bool) -> ValueCounts:
    if not index and not counts:
        return ValueCounts(unique(chunk), None, None, chunk.size)
    values, *rest = unique(chunk, return_index=index, return_counts=counts)
    return ValueCounts(values, rest[0] if index else None, rest[-1] if counts else None, chunk.size)


def merged(unique: Function, parts: Sequence[ValueCounts]) -> ValueCounts:
    every = np.concatenate([part.values for part in parts], dtype=parts[0].values.dtype)
    offsets = starts([part.size for part in parts])
    if parts[0].indices is None and parts[0].counts is None:
        return ValueCounts(unique(every), None, None, offsets[-1])
    values, first, inverse = unique(every, return_index=True, return_inverse=True)
    indices = counts = None
    if parts[0].indices is not None:
        placed = zip(parts, offsets, strict=False)
        indices = np.concatenate([part.indices + start for part, start in placed])[first]
    if parts[0].counts is not None:
        counts = np.zeros(len(values), np.int64)
        np.add.at(counts, inverse, np.concatenate([part.counts for part in parts]))
    return ValueCounts(values, indices, counts, offsets[-1])


def summed_bins(parts: Sequence[Any]) -> Any:
    total = np.zeros(max(map(len, parts)), np.int64)
    for counts in parts:
        total[: len(counts)] += counts
    return total


def frequent(whole: ValueCounts, min_count: int) -> ValueCounts:
    is_kept = whole.counts >= min_count
    indices = None if whole.indices is None else whole.indices[is_kept]
    return ValueCounts(whole.values[is_kept], indices, whole.counts[is_kept], whole.size)


def places(unsorted_unique: Function, values: Any, chunk: Any) -> Any:
    """Where each element of the chunk is in `values`, or -1."""
    own, inverse = unsorted_unique(chunk, return_inverse=True)
    found = unsorted_unique(np.concatenate([values, own]), return_inverse=True)[1][len(values) :]
    return np.where(found < len(values), found, -1)[inverse]


def with_firsts(places: Any, indices: Any, start: int) -> Any:
    """Also places the chunk's NaNs, which equal no value but are each the first of one."""
    flat = np.array(places).reshape(-1)
    (own,) = np.nonzero((start <= indices) & (indices < start + flat.size))
    flat[indices[own] - start] = own
    return flat.reshape(np.shape(places))
