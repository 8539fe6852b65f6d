"""What the assertions share: pairing the leaves of two containers, and reporting on them."""

from collections import UserList, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from . import _core
from ._array import Array
from ._arrow import offers_arrow
from ._checker import LISTED, Checker, Pair
from ._columnar import Frame, takes_tolerance
from ._nested import (
    DottedDict,
    Each,
    NamingErrors,
    Path,
    StoredTable,
    flattened,
    is_container,
    prefix,
    subscripts,
)

Leaf = tuple[Any, Any, Path]  # actual, expected, and the way to them
Findings = Iterator[Pair | str]  # arrays to compare, and failures


def differ(what: str, actual: object, expected: object) -> str:
    return f"The {what} differ: {actual}, expected {expected}"


def by_column(a: Frame, b: Frame, examine: Callable[[Array, Array], Findings]) -> Findings:
    """Columns pair by name, and only floats take a tolerance."""
    if a.columns.keys() != b.columns.keys():
        yield differ("columns", list(a.columns), list(b.columns))
    for name in filter(b.columns.__contains__, a.columns):
        title = f"In the column {name!r}: "
        for found in examine(a.columns[name], b.columns[name]):
            if isinstance(found, str):
                yield title + found
            elif takes_tolerance(found.actual, found.expected):
                yield found._replace(title=title)
            else:
                yield found._replace(title=title, tolerance=(0.0, 0.0))


def _items(value: Any) -> Sequence[Any] | None:
    """Buffers and text are sequences too, but are compared whole."""
    if isinstance(value, Each):
        return value.arrays
    return value if isinstance(value, list | tuple | range | deque | UserList) else None


def _with_tables(stored: DottedDict, other: DottedDict) -> DottedDict:
    """Gathers the members that `put` would make of each frame among the other's leaves."""
    for name in other.keys() - stored.keys():
        if offers_arrow(other[name]) or type(other[name]) is StoredTable:
            start, stored = f"{name}.", DottedDict(stored)
            if keys := [key for key in stored if key.startswith(start)]:
                stored[name] = StoredTable({k.removeprefix(start): stored.pop(k) for k in keys})
    return stored


def walk(actual: Any, expected: Any, path: Path, leaves: list[Leaf]) -> Iterator[str]:
    """Collects the leaves, and yields the failures about the containers."""
    where = f" of {subscripts(path)}" if path else ""
    are_tables = type(actual) is type(expected) is StoredTable
    children: Iterable[tuple[Any, Any, Any]]
    if (
        DottedDict in (type(actual), type(expected))
        and is_container(actual)
        and is_container(expected)
    ):
        actual, expected = (
            v if type(v) is DottedDict else flattened(v) for v in (actual, expected)
        )
        actual, expected = _with_tables(actual, expected), _with_tables(expected, actual)
    if isinstance(actual, Mapping) and isinstance(expected, Mapping) and not are_tables:
        missing = [key for key in expected if key not in actual]
        extra = [key for key in actual if key not in expected]
        if missing or extra:
            yield f"The keys{where} differ: missing {missing}, unexpected {extra}"
        children = [(key, value, expected[key]) for key, value in actual.items() if key in expected]
    elif (ours := _items(actual)) is not None and (theirs := _items(expected)) is not None:
        if len(ours) != len(theirs):
            yield differ(f"lengths{where}", len(ours), len(theirs))
        children = zip(range(len(ours)), ours, theirs, strict=False)
    else:
        leaves.append((actual, expected, path))
        return
    for key, one, other in children:
        if type(one) in _core.LIBRARIES or type(one) in (int, float):
            leaves.append((one, other, (*path, key)))
        else:
            yield from walk(one, other, (*path, key), leaves)


def report(
    leaves: Iterable[Leaf],
    examine: Callable[[Any, Any], Findings],
    checker: Checker,
    failures: list[str],
) -> str:
    """On the first few failures; empty if there is none."""
    findings: list[tuple[Path, Pair | str]] = [((), failure) for failure in failures]
    for actual, expected, path in leaves:
        with NamingErrors(path):
            findings += [(path, finding) for finding in examine(actual, expected)]
    pairs = {at: found for at, (_, found) in enumerate(findings) if isinstance(found, Pair)}
    passed = pairs.keys() - checker.failing(pairs)
    failed = [finding for at, finding in enumerate(findings) if at not in passed]
    lines = [
        prefix(path) + (found if isinstance(found, str) else checker.describe(found))
        for path, found in failed[:LISTED]
    ]
    return "\n".join(lines + [f"And {len(failed) - LISTED} more."] * (len(failed) > LISTED))
