"""Joining the answers for consecutive stretches of an array into the answer for the whole.

These are the tasks of uniqd.dask. Each `function` is one of uniqd's with its options bound, so
whether two elements meet across an edge is decided by the same test as within a stretch.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._comparison import Comparison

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


def comparison(parts: Sequence[Comparison]) -> Comparison:
    placed = list(zip(parts, starts([part.size for part in parts]), strict=False))
    whole = dataclasses.replace(
        parts[0],
        size=sum(part.size for part in parts),
        count=sum(part.count for part in parts),
        nans=sum(part.nans for part in parts),
        index=first_hit([(part.index, part.size) for part in parts]),
        ran_on=parts[0].ran_on if len({part.ran_on for part in parts}) == 1 else None,
    )
    for part, start in placed[1:]:
        if part.max_abs_index is not None and (
            whole.max_abs_index is None or part.max_abs > whole.max_abs
        ):
            whole.max_abs, whole.max_abs_index = part.max_abs, start + part.max_abs_index
        if part.max_rel_index is not None and (
            whole.max_rel_index is None or part.max_rel > whole.max_rel
        ):
            whole.max_rel, whole.max_rel_index = part.max_rel, start + part.max_rel_index
    if whole.indices is not None:
        whole.indices = np.concatenate([part.indices + start for part, start in placed])
    return whole


# Runs


class Edged(NamedTuple):
    answer: Any
    size: int
    head: Any  # an array of its first element, or of none
    tail: Any


def with_edges(function: Function, chunk: Any) -> Edged:
    return Edged(function(chunk), chunk.size, chunk.flat[:1].copy(), chunk.flat[-1:].copy())


def _continuations(adjacent_find: Function, parts: Sequence[Edged]) -> Iterator[bool]:
    """Whether each stretch begins with the same as the element before it."""
    before = None
    for part in parts:
        yield before is not None and adjacent_find(np.concatenate([before, part.head])) == 0
        if part.size:
            before = part.tail


def first_pair(adjacent_find: Function, parts: Sequence[Edged]) -> int | None:
    continued = zip(parts, _continuations(adjacent_find, parts), strict=True)
    return first_hit(
        [(-1 if continues else part.answer, part.size) for part, continues in continued]
    )


def run_count(adjacent_find: Function, parts: Sequence[Edged]) -> int:
    return int(sum(part.answer for part in parts)) - sum(_continuations(adjacent_find, parts))


def runs_of(unique_consecutive: Function, chunk: Any) -> Edged:
    """Its answer is the values, their indices, perhaps the inverse, and the lengths."""
    return with_edges(lambda a: unique_consecutive(a, return_index=True, return_counts=True), chunk)


def outline(runs: Edged, min_length: int) -> Edged:
    """Its answer is the lengths of the outer runs, and how many between them are long enough."""
    lengths = runs.answer[-1]
    outer = lengths[:1].tolist() + lengths[1:][-1:].tolist()
    return runs._replace(answer=(outer, int((lengths[1:-1] >= min_length).sum())))


@dataclasses.dataclass
class Seam:
    """What a stretch must know about the others."""

    start: int
    continues: bool = False
    outer_lengths: list[int] = dataclasses.field(default_factory=list)  # in the whole array
    runs_before: int = 0


def seams(adjacent_find: Function, outlines: Sequence[Edged], min_length: int) -> list[Seam]:
    """One for each stretch, and one for the end."""
    found = [Seam(start) for start in starts([part.size for part in outlines])]
    lengths: list[int] = []  # of the runs that touch an edge
    touched: list[range] = []  # which of those each stretch has a part of
    continuations = _continuations(adjacent_find, outlines)
    for seam, part, continues in zip(found, outlines, continuations, strict=False):
        outer, seam.continues = part.answer[0], continues
        if continues:
            lengths[-1] += outer[0]
        lengths += outer[continues:]
        touched.append(range(len(lengths) - len(outer), len(lengths)))
    for (seam, following), part, own in zip(
        itertools.pairwise(found), outlines, touched, strict=True
    ):
        seam.outer_lengths = [lengths[run] for run in own]
        begun = sum(length >= min_length for length in seam.outer_lengths[seam.continues :])
        following.runs_before = seam.runs_before + begun + part.answer[1]
    return found


def sewn(runs: Edged, seam: Seam, min_length: int) -> tuple[Any, Any, Any, Any]:
    """The values, indices and lengths of the runs that begin in the stretch, and its inverse."""
    values, indices, *inverse, lengths = runs.answer
    lengths = lengths.copy()
    lengths[:1], lengths[-1:] = seam.outer_lengths[:1], seam.outer_lengths[-1:]
    is_long = lengths >= min_length
    is_own = is_long.copy()
    is_own[: int(seam.continues)] = False
    places = None
    if inverse:
        places = np.where(is_long, np.cumsum(is_own) + (seam.runs_before - 1), -1)[inverse[0]]
    return values[is_own], indices[is_own] + seam.start, lengths[is_own], places


# Distinct values


class Tally(NamedTuple):
    values: Any
    indices: Any
    counts: Any
    size: int


def tally(unique: Function, chunk: Any, index: bool, counts: bool) -> Tally:
    if not index and not counts:
        return Tally(unique(chunk), None, None, chunk.size)
    values, *rest = unique(chunk, return_index=index, return_counts=counts)
    return Tally(values, rest[0] if index else None, rest[-1] if counts else None, chunk.size)


def merged(unique: Function, parts: Sequence[Tally]) -> Tally:
    every = np.concatenate([part.values for part in parts], dtype=parts[0].values.dtype)
    offsets = starts([part.size for part in parts])
    if parts[0].indices is None and parts[0].counts is None:
        return Tally(unique(every), None, None, offsets[-1])
    values, first, inverse = unique(every, return_index=True, return_inverse=True)
    indices = counts = None
    if parts[0].indices is not None:
        placed = zip(parts, offsets, strict=False)
        indices = np.concatenate([part.indices + start for part, start in placed])[first]
    if parts[0].counts is not None:
        counts = np.zeros(len(values), np.int64)
        np.add.at(counts, inverse, np.concatenate([part.counts for part in parts]))
    return Tally(values, indices, counts, offsets[-1])


def places(unique: Function, values: Any, chunk: Any) -> Any:
    """Where each element of the chunk is in `values`, which has them all."""
    own, inverse = unique(chunk, return_inverse=True)
    return unique(np.concatenate([own, values]), return_inverse=True)[1][inverse]
