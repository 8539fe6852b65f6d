"""Nested mappings and sequences of arrays, such as a state_dict, and the paths to their leaves."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ._errors import Error

Path = tuple[Hashable, ...]

_SCALARS = (int, float, complex, str, bytes, np.generic)


class DottedDict(dict[Any, Any]):
    """Leaves by their dotted paths, as a file or a name holds them. It matches a nested mapping."""


class StoredTable(DottedDict):
    """The columns of a stored table. It stands for a frame, and not for many arrays."""


class Each:
    """What `each` gives. It is no sequence, so that nothing takes it for one array."""

    __slots__ = ("arrays",)

    def __init__(self, arrays: Iterable[Any]) -> None:
        self.arrays = tuple(arrays)

    def __repr__(self) -> str:
        return f"<uniqd.each of {len(self.arrays)} arrays>"


def is_many(value: Any) -> bool:
    return isinstance(value, (dict, Each, Mapping)) and type(value) is not StoredTable


def _is_array_literal(items: list[Any] | tuple[Any, ...]) -> bool:
    return all(
        issubclass(kind, _SCALARS)
        or (
            issubclass(kind, list | tuple)
            and all(_is_array_literal(item) for item in items if type(item) is kind)
        )
        for kind in set(map(type, items))
    )


def is_container(value: Any) -> bool:
    """A list or tuple of scalars, or of such lists, is not one: it stands for an array."""
    if isinstance(value, list | tuple):
        return not _is_array_literal(value)
    return is_many(value)


def leaves(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """In order, each after the keys and indices that lead to it."""
    if not is_container(tree):
        yield path, tree
        return
    items = tree.arrays if isinstance(tree, Each) else tree
    for key, value in items.items() if isinstance(items, Mapping) else enumerate(items):
        yield from leaves(value, (*path, key))


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def subscripts(path: Path) -> str:
    return "".join(f"[{key!r}]" for key in path)


def prefix(path: Path) -> str:
    """For a message about the leaf there."""
    return f"In {subscripts(path)}: " if path else ""


class NamingErrors:
    """A context whose errors name a leaf. One from contextlib takes microseconds to enter."""

    __slots__ = ("_path",)

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._path and isinstance(error, (TypeError, ValueError, Error)):
            error.args = (f"{prefix(self._path)}{error}",)


def flattened(tree: Any) -> DottedDict:
    """What is no container has the name ""."""
    flat, paths = DottedDict(), dict[str, Path]()
    for path, leaf in leaves(tree):
        name = dotted(path)
        if name in flat:
            both = f"{subscripts(paths[name])} and {subscripts(path)}"
            raise ValueError(f"{both} would both have the name {name!r}")
        flat[name], paths[name] = leaf, path
    return flat
