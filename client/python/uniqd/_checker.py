"""Which pairs of arrays are not close, in few jobs, and what to say about them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from . import _core
from ._array import Array, Shape
from ._each import run_each
from ._matching import matched
from ._options import Options, Placement
from ._pairs import compare_arrays, pair_predicate
from ._reductions import in_memory_order

Tolerance = tuple[float, float]  # rtol and atol

LISTED = 5


class Pair(NamedTuple):
    """Of one shape."""

    actual: Array
    expected: Array
    tolerance: Tolerance
    title: str = ""


def pair_of(a: Array, b: Array, tolerance: Tolerance) -> Pair:
    a, b = matched(a, b, keeps_units=tolerance[1] != 0)
    a.element.require_comparable(b.element)
    return Pair(a, b, tolerance)


@dataclass(slots=True)
class Checker:
    equal_nan: bool
    placement: Placement
    verbose: bool = True

    def __post_init__(self) -> None:
        if unknown := self.placement.keys() - Placement.__optional_keys__:
            raise TypeError(f"there is no option {min(unknown)!r} for this function")

    def _fields(self, operation: int, tolerance: Tolerance) -> dict[str, Any]:
        return pair_predicate(operation, self.equal_nan, False, None, (), {}, *tolerance)

    def passing(
        self, tolerance: Tolerance, first: Sequence[Any], second: Sequence[Any]
    ) -> Iterator[int]:
        """The indices of the pairs that are close. It tries only Arrays, and plain arrays."""

        def convert(index: int) -> Any:
            pair = sides[0][index], sides[1][index]
            return in_memory_order(*pair) if isinstance(pair[0], Array) else None

        for start in range(0, len(first), _core.MAX_ARRAYS):
            sides = tuple(side[start : start + _core.MAX_ARRAYS] for side in (first, second))
            fields = self._fields(_core.EQUAL, tolerance)
            outcome = run_each(fields, sides, cast(Options, self.placement), convert)
            kept = outcome.kept
            if not outcome.answer:
                kept = [kept[number] for number in np.flatnonzero(outcome.are_equal).tolist()]
            yield from (start + index for index in kept) if start else kept

    def failing(self, pairs: dict[int, Pair]) -> list[int]:
        """Their keys, by one job for each tolerance."""
        groups, passed = defaultdict[Tolerance, list[int]](list), set[int]()
        for key, pair in pairs.items():
            if not (pair.actual.element.has_text and any(pair.tolerance)):
                groups[pair.tolerance].append(key)
            elif not self.describe(pair):
                passed.add(key)
        for tolerance, keys in groups.items():
            sides = [pairs[key].actual for key in keys], [pairs[key].expected for key in keys]
            passed.update(keys[index] for index in self.passing(tolerance, *sides))
        return [key for key in pairs if key not in passed]

    def describe(self, pair: Pair) -> str:
        """Empty if they are close."""
        a, b, (rtol, atol), title = pair
        fields, options = self._fields(_core.DIFF, pair.tolerance), cast(Options, self.placement)
        found = compare_arrays(fields, a, b, True, LISTED, options)
        if found.equal:
            return ""

        def at(flat: Any) -> str:
            index: Shape = tuple(map(int, np.unravel_index(int(flat), a.shape)))
            return f"at {index}: {a.item(index)!s}, expected {b.item(index)!s}"

        share = f"{100 * found.count / found.size:.3g}%"
        allowed = f"rtol {0 if a.element.type == _core.TIME else rtol:g}, atol {atol:g}"
        lines = [f"{title}{found.count} of {found.size} elements differ ({share}; {allowed})"]
        if found.max_abs_index is not None and not a.element.has_text:
            lines.append(f"Largest absolute error {found.max_abs:.6g} {at(found.max_abs_index)}")
        if found.max_rel_index is not None and not a.element.has_text:
            lines.append(f"Largest relative error {found.max_rel:.6g} {at(found.max_rel_index)}")
        if found.nans:
            lines.append(f"With a NaN on either side: {found.nans}")
        if self.verbose:
            lines.append("The first:" if found.count > LISTED else "They are:")
            lines += [f"  {at(flat)}" for flat in found.indices]
        return "\n".join(lines)
