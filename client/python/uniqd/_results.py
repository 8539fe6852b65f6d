"""The results of a job over many arrays. An entry is made only when it is asked for."""

import dataclasses
import functools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._comparison import EMPTY, NO_ULPS, NUMBERS, Comparison, total_of, with_relative_errors

T = TypeVar("T")

RESULT_BYTES = 8 * _core.RESULT_WORDS
_PRINTED_ROWS = 20


class Outcome(NamedTuple):
    answer: Any
    results: Any  # a uniqd_result for each array: a bytearray, or int64 words on the device
    lengths: bytes
    kept: Sequence[int]  # which of the given arrays the job had

    @property
    def sizes(self) -> np.ndarray[Any, np.dtype[np.int64]]:
        return np.frombuffer(self.lengths, np.int64)

    @property
    def are_equal(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        return np.frombuffer(self.results, np.bool_)[_core.RESULT_EQUAL :: RESULT_BYTES]

    def column(self, name: str) -> Any:
        """A view of that number in every result."""
        words, library = self.results, np
        if isinstance(words, bytearray):
            words = np.frombuffer(words, np.int64)
        elif hasattr(words, "is_cuda"):
            library = sys.modules["torch"]
        if NUMBERS[name] != "int64":
            words = words.view(getattr(library, NUMBERS[name]))
        return words[_core.RESULT_COLUMNS[name] :: _core.RESULT_WORDS]


class _Results(ABC, Generic[T]):
    _HEADINGS: tuple[str, ...]

    def __init__(self, keys: Sequence[Any], outcome: Outcome) -> None:
        self._keys, self._outcome = keys, outcome

    @property
    @abstractmethod
    def total(self) -> T: ...

    @abstractmethod
    def _entry(self, position: int) -> T: ...

    @abstractmethod
    def _rank(self, position: int) -> tuple[float, ...]: ...

    @abstractmethod
    def _cells(self, position: int | None) -> list[str]:
        """Of the total, with no position."""

    def __len__(self) -> int:
        return len(self._keys)

    def _ranking(self) -> list[int]:
        return sorted(range(len(self)), key=self._rank, reverse=True)

    def ranked(self) -> list[Any]:
        """The keys or indices, from the largest count or change down."""
        return [self._keys[position] for position in self._ranking()]

    def table(self, limit: int | None = None) -> str:
        """A row for each array, in order. If there are more than `limit`, those that rank first."""
        is_cut = limit is not None and len(self) > limit
        positions = self._ranking()[:limit] if is_cut else range(len(self))
        names = [str(self._keys[position]) for position in positions]
        rows = [["", *self._HEADINGS]]
        for name, position in zip(names, positions, strict=True):
            rows.append([name if name.isprintable() else repr(name), *self._cells(position)])
        rows += [[f"({len(self) - len(positions)} more)"]] * is_cut
        rows.append(["total", *self._cells(None)])
        whole = [row for row in rows if len(row) == len(rows[0])]
        widths = [max(map(len, column)) for column in zip(*whole, strict=True)]
        widths[0] = max(len(row[0]) for row in rows)
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in rows
        )

    def __repr__(self) -> str:
        return self.table(_PRINTED_ROWS)


class _ByKey(_Results[T], Mapping[Any, T]):
    @functools.cached_property
    def _positions(self) -> dict[Any, int]:
        return {key: position for position, key in enumerate(self._keys)}

    def __getitem__(self, key: Any) -> T:
        return self._entry(self._positions[key])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)


class _ByIndex(_Results[T], Sequence[T]):
    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return list(map(self._entry, chosen)) if isinstance(chosen, range) else self._entry(chosen)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, list | _ByIndex) else NotImplemented


def _share(count: int, size: int) -> list[str]:
    return [f"{count:,}", f"{size:,}", f"{100 * count / size:.3g}%" if size else "-"]


class _Counts(_Results[int]):
    _HEADINGS = ("count", "of", "share")

    @property
    def total(self) -> int:
        return int(self._outcome.answer)

    @property
    def size(self) -> int:
        """The elements of all the arrays."""
        return int(self._outcome.sizes.sum())

    def __bool__(self) -> bool:
        return self.total != 0

    @functools.cached_property
    def _counts(self) -> list[int]:
        return list(self._outcome.column("count").tolist())

    def _entry(self, position: int) -> int:
        return self._counts[position]

    def _rank(self, position: int) -> tuple[float, ...]:
        return (self._counts[position],)

    def _cells(self, position: int | None) -> list[str]:
        if position is None:
            return _share(self.total, self.size)
        return _share(self._counts[position], int(self._outcome.sizes[position]))


def _fetched(number: Any) -> Any:
    return number.item() if hasattr(number, "item") else number


class _Comparisons(_Results[Comparison]):
    _STATISTICS = ("max_abs", "mean_abs", "rel_l2", "cosine")
    _HEADINGS = ("differ", "of", "share", "nans", *_STATISTICS, "max_ulps")

    def __init__(
        self, keys: Sequence[Any], outcome: Outcome, unpaired: dict[Any, str], dates: set[Any]
    ) -> None:
        """`dates` has the keys of the arrays that have no relative errors."""
        super().__init__(keys, outcome)
        self._unpaired, self._dates = unpaired, dates

    def __bool__(self) -> bool:
        raise TypeError("a comparison is neither true nor false; use .equal")

    @property
    def equal(self) -> bool:
        return self.total.equal

    @property
    def count(self) -> int:
        """The elements that differ, in the arrays that have a counterpart."""
        return self.total.count

    @functools.cached_property
    def _numbers(self) -> dict[int, int]:
        """In the job, of the array at each position that has a counterpart."""
        paired = (at for at, key in enumerate(self._keys) if key not in self._unpaired)
        return {position: number for number, position in enumerate(paired)}

    @functools.cached_property
    def total(self) -> Comparison:
        """Of all the elements that have a counterpart. Its indices are the positions of arrays."""
        total = Comparison(*self._outcome.answer)
        total.size = int(self._outcome.sizes.sum())
        if self._dates:
            parts = [
                EMPTY if self._keys[at] in self._dates else self._entry(at) for at in self._numbers
            ]
            total = with_relative_errors(total, total_of(parts))
        if not self._unpaired:
            return total
        positions = dict[int | None, int](enumerate(self._numbers))
        first = next(at for at in range(len(self)) if at not in self._numbers)
        return dataclasses.replace(
            total,
            index=min(positions.get(total.index, first), first),
            max_abs_index=positions.get(total.max_abs_index),
            max_rel_index=positions.get(total.max_rel_index),
            unpaired=f"{len(self._unpaired)} of {len(self)} arrays",
        )

    def _entry(self, position: int) -> Comparison:
        outcome = self._outcome
        if position not in self._numbers:
            reason = self._unpaired[self._keys[position]]
            return dataclasses.replace(EMPTY, unpaired=reason)
        number = self._numbers[position]
        size = int(outcome.sizes[number])
        if not isinstance(outcome.results, bytearray):
            numbers = {name: outcome.column(name)[number] for name in NUMBERS}
            return Comparison(size, ran_on="stream", **numbers)
        result = outcome.results[number * RESULT_BYTES : (number + 1) * RESULT_BYTES]
        entry = Comparison(*_core.diff_of(bytes(result), size))
        entry.ran_on = Comparison(*outcome.answer).ran_on
        return with_relative_errors(entry, EMPTY) if self._keys[position] in self._dates else entry

    def _rank(self, position: int) -> tuple[float, ...]:
        entry = self._entry(position)
        nans, largest, change = map(_fetched, (entry.nans, entry.max_abs, entry.rel_l2))
        is_incomparable = bool(entry.unpaired or nans or math.isinf(largest))
        return is_incomparable, 0.0 if math.isnan(change) else change, _fetched(entry.count)

    def _cells(self, position: int | None) -> list[str]:
        entry = self.total if position is None else self._entry(position)
        if entry.unpaired and position is not None:
            return [entry.unpaired]
        values = [_fetched(getattr(entry, name)) for name in self._STATISTICS]
        digits = [7 if name == "cosine" else 3 for name in self._STATISTICS]
        ulps = _fetched(entry.max_ulps)
        return [
            *_share(_fetched(entry.count), entry.size),
            f"{_fetched(entry.nans):,}",
            *("-" if math.isnan(v) else f"{v:.{n}g}" for v, n in zip(values, digits, strict=True)),
            "-" if ulps in (None, NO_ULPS) else f"{ulps:,}",
        ]


class Counts(_Counts, _ByKey[int]):
    """A count for each key. It is true if `total` is not 0."""


class CountList(_Counts, _ByIndex[int]):
    """A count for each array. It is true if `total` is not 0."""


class Comparisons(_Comparisons, _ByKey[Comparison]):
    """A Comparison for each key of either side, and their `total`."""


class ComparisonList(_Comparisons, _ByIndex[Comparison]):  # type: ignore[misc]
    """A Comparison for each array of the longer side, and their `total`."""
