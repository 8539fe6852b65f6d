"""Named arrays, which stay on the daemon's disk."""

import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import _core
from ._array import Array, Shape
from ._elements import stored_element
from ._errors import NotFoundError
from ._inputs import as_array
from ._nested import Flat, flattened
from ._remote import RemoteArray
from ._session import current
from ._view import View


class NamedArray(RemoteArray):
    """A read-only array on the daemon's disk. Each job looks for it afresh, by its name."""


def _described(arrays: Mapping[str, Array]) -> Iterator[tuple[str, object, Shape, str]]:
    for name, array in arrays.items():
        is_elsewhere = array.client and _core.address(array.client) != _core.address(current())
        source = array.local() if is_elsewhere else array
        yield name, source.operand(), array.shape, ",".join(array.element.codes).rstrip(",")


def _member(name: str, a: Any) -> Array:
    try:
        return as_array(a)
    except (TypeError, ValueError) as error:
        if name:
            error.args = (f"In [{name!r}]: {error}",)
        raise


def put(name: str, a: Any, *, public: bool = False) -> None:
    """Stores an array in place of what had the name. Nested mappings and sequences of them, such as
    a state_dict, give members with dotted names.
    """
    arrays = {member: _member(member, each) for member, each in flattened(a).items()}
    size = sum(array.nbytes for array in arrays.values())
    _core.put(current(), name, public, size, _described(arrays))


def get_members(name: str, *, fix_version: bool = False) -> dict[str, NamedArray]:
    """All the arrays that a name holds, as `get` gives one."""
    client, members = current(), Flat()
    for reference, type_, layout, shape, note in _core.lookup(client, name, fix_version):
        element = stored_element(type_, layout, note)
        size = element.dtype.itemsize
        view = View(element.type, element.layout, math.prod(shape), size, reference=reference)
        members[reference[1]] = NamedArray(client, view, element, shape)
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
