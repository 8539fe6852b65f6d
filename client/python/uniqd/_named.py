"""Named arrays, which stay on the daemon's disk."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._array import Array, Shape
from ._columnar import Frame, is_table
from ._elements import TEXT
from ._errors import NotFoundError
from ._inputs import as_array
from ._named_columns import NamedColumns
from ._nested import DottedDict, NamingErrors, StoredTable, flattened
from ._numpy import as_text
from ._remote import NamedArray
from ._session import current
from ._stored import Unit, stored_element, units_of
from ._view import Client, ColumnView, View


def _described(arrays: Mapping[str, Array], are_columns: bool) -> Iterator[tuple[Any, ...]]:
    for name, array in arrays.items():
        is_elsewhere = array.client and _core.address(array.client) != _core.address(current())
        source = as_text(array.local() if is_elsewhere else array)
        yield name, are_columns, source.operand(), array.shape, units_of(source.element)


def _converted(name: str, a: Any) -> Array:
    with NamingErrors((name,) if name else ()):
        return as_array(np.array(None) if name and a is None else a)  # which is missing


def _members(name: str, array: Array) -> Mapping[str, Array]:
    if isinstance(array, Frame) and array.is_table:
        return flattened({name: array.columns} if name else array.columns)
    return {name: array}


def put(name: str, a: Any, *, public: bool = False) -> None:
    """Stores an array in place of what had the name. A frame gives a member for each column. Nested
    mappings and sequences of them, such as a state_dict, give members with dotted names.
    """
    arrays: dict[str, Array] = {}
    given = {path: _converted(path, each) for path, each in flattened(a).items()}
    for path, each in given.items():
        members = _members(path, each)
        if twice := members.keys() & arrays.keys():
            raise ValueError(f"two members would have the name {min(twice)!r}")
        arrays |= members
    # It only reserves room, so text may be guessed.
    size = sum(array.nbytes for array in arrays.values() if not array.element.has_text)
    _core.put(current(), name, public, size, _described(arrays, is_table(given.get(""))))


def _view(stored: Any) -> Any:
    return stored and View(*stored[:4])._replace(offset=stored[4], reference=stored[5])


def _named_array(
    client: Client, columns: Any, is_zip: bool, shape: Shape, units: tuple[Unit, ...]
) -> NamedArray:
    children = [ColumnView(name or None, *map(_view, arrays)) for name, *arrays in columns]
    if not is_zip:
        view = children[0].values
        element = stored_element(view.type, view.layout, units)
        return NamedArray(client, view._replace(layout=element.layout), element, shape)
    elements = [
        TEXT if child.offsets else stored_element(*child.values[:2], units[i : i + 1])
        for i, child in enumerate(children)
    ]
    return NamedColumns(client, children, elements, shape)


def get_members(name: str, *, fix_version: bool = False) -> dict[str, NamedArray]:
    """All the arrays that a name holds, as `get` gives one. A table's stand for a frame."""
    found = _core.lookup(client := current(), name, fix_version)
    members = (
        StoredTable() if found and all(is_column for _, is_column, *_ in found) else DottedDict()
    )
    for member, _, *described in found:
        members[member] = _named_array(client, *described)
    return members


def get(name: str, *, fix_version: bool = False) -> NamedArray:
    """Finds NAME, USER/NAME or NAME:MEMBER. No data moves until `.numpy()` fetches it.

    It follows a replacement of the same type and shape, unless `fix_version` makes that an error.
    """
    name, colon, member = name.partition(":")
    members = get_members(name, fix_version=fix_version)
    if not colon and len(members) == 1:
        (member,) = members
    if member not in members:
        some = ", ".join(map(repr, list(members)[:8])) + (", ..." if len(members) > 8 else "")
        problem = f"has no member {member!r}" if colon else "needs a member, as NAME:MEMBER"
        raise NotFoundError(f"{name!r} {problem}; it holds {some or 'nothing'}")
    return members[member]


class NameEntry(NamedTuple):
    name: str
    owner: str
    public: bool
    members: int
    nbytes: int
    stored_at: int  #: seconds since 1970
    version: int
    damage: str  #: why it cannot be used; empty if nothing is known against it


def names() -> list[NameEntry]:
    """The caller's own named arrays, and the public ones."""
    client = current()
    entries = [NameEntry(*each) for each in _core.list_names(client)]
    if hidden := _core.hidden_address(client):
        warnings.warn(
            f"these are the names of your own daemon; for the system's, uniqd.connect({hidden!r})",
            stacklevel=2,
        )
    return entries


def remove(name: str) -> None:
    """Removes a name. Jobs that are using it finish undisturbed."""
    _core.remove(current(), name)
