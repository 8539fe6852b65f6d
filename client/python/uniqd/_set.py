"""Sets that outlast a call: a process's own, and those that a daemon shares among processes."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._array import Array
from ._elements import BOOL, Element
from ._host import HostArray, NDArray
from ._inputs import as_array
from ._job import Job
from ._members import as_members, from_python
from ._membership import isin
from ._memory import Allocation, ResidentArray, copy_into, form_of
from ._pairs import mismatch
from ._remote import RemoteSet
from ._session import current
from ._view import Place, View


def _as_keys(given: Any, element: Element) -> Array:
    """NumPy alone would round the integers of a list to floats that hold them all."""
    if element.is_structured:
        return as_array(from_python(given, element) if isinstance(given, list) else given)
    if isinstance(given, list | tuple) and (not given or element.dtype.kind in "SU"):
        return as_array(from_python(given, element).reshape(np.shape(given)))
    if not isinstance(given, list | tuple | range | int) or any(element.codes):
        return as_array(given)
    shape = np.shape(given)
    held = from_python([given] if isinstance(given, int) else given, element)
    if held.size != math.prod(shape):
        raise ValueError(f"a set of {element.name} cannot hold every one of these keys")
    return as_array(held.reshape(shape))


def _converted(keys: Array, element: Element) -> Array:
    """To the set's type, on the host. It refuses to change a value."""
    given, wanted = keys.element.dtype, element.dtype
    has_units = given.kind == wanted.kind and given.kind in "SUMm" and not keys.element.has_zone
    if not has_units:
        element.require_comparable(keys.element)
    before = np.empty(keys.shape, given)
    copy_into(keys, before)
    with np.errstate(all="ignore"):
        after = before.astype(wanted)
    changed = mismatch(after.astype(given) if has_units else after, before, equal_nan=True)
    if changed is not None:
        raise ValueError(f"a set of {element.name} cannot hold {before.flat[changed]}")
    return HostArray(after, element)


class Set(RemoteSet):
    """Keys of one type, in order of arrival. It stands as `test_elements`, `isin=` and `notin=`.

    With `shared=True` it is in the daemon, by default on a GPU, and lasts while the process that
    made it holds it. Pickling sends a reference, which the same user's other processes can use.
    Any other set is in this process's host memory, and cannot leave the process.
    """

    _keys: ResidentArray

    def __init__(self, dtype: DTypeLike, *, shared: bool = False, on: Place | None = None) -> None:
        shape, element = form_of((), dtype)
        if shape:
            raise TypeError(f"a key is one element, not {np.dtype(dtype)}; view a row as a record")
        if on not in ((None, "auto", "gpu", "cpu") if shared else (None, "auto", "caller")):
            raise ValueError(f"a set with shared={shared} cannot be in the place {on!r}")
        client, view = current(), View(element.type, element.layout, 0, element.dtype.itemsize)
        handle = _core.set_new(client, view, on if shared else "caller")
        view = view._replace(owner=Allocation(client, handle=handle), handle=handle)
        self._keys = ResidentArray(client, view, element, (0,))
        self._is_shared = shared

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._keys.dtype

    def _job_to_add(self, keys: Array, timeout: float | None = None) -> Job:
        fields = {"operation": _core.ADD, "set": as_array(self._keys)}
        return Job(fields, keys, {"timeout": timeout})

    def add(self, a: Any, *, timeout: float | None = None) -> Any:
        """Adds the elements, and gives a mask of those that were new: the first of each new key.

        NaNs are one key. If one has a value that the set's type cannot hold, none is added.
        """
        element = self._keys._element
        keys = given = _as_keys(a, element).plain("a Set")
        if given.element != element:
            keys = _converted(given, element)
        elif given.client and not self._is_shared:
            keys = given.local()
        job = self._job_to_add(keys, timeout)
        mask = job.write("mask", given.empty(given.shape, BOOL))
        job.run()
        return mask.result()

    def __contains__(self, key: Any) -> bool:
        """As in `add`, NaNs are one key. For many keys, one call of `isin` is far quicker."""
        keys = as_array(self._keys)
        is_record = keys.element.is_structured and isinstance(key, tuple)
        if not is_record and (isinstance(key, set | frozenset) or np.ndim(key)):
            raise TypeError("`in` takes one key; for several, use uniqd.isin")
        try:
            held = as_members([key], keys, enqueues=False)  # empty if no key can have its value
        except (ValueError, OverflowError):  # the same for a record
            return False
        return bool(isin(held, self, equal_nan=True).any())

    def __len__(self) -> int:
        length: int = self._job_to_add(as_array(self._keys).empty((0,))).run()
        return length

    def values(self) -> NDArray:
        """Fetches a copy of the keys, in order of arrival."""
        return self._keys._part((len(self),)).numpy()

    def free(self) -> None:
        """Frees it now. In any process but its creator, this does nothing."""
        self._keys.free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    def __repr__(self) -> str:
        return f"<{'shared ' * self._is_shared}uniqd.Set of {self._keys._element.name}>"

    def __getstate__(self) -> dict[str, Any]:
        if not self._is_shared:
            raise TypeError("this set is its process's own; make it with shared=True")
        return vars(self)
