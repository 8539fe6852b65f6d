"""Arrays that a daemon holds: resident and named ones."""

import copy
import math
import operator
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from . import _core, _session
from ._array import Array, Shape
from ._elements import DType, Element
from ._host import HostArray, NDArray
from ._view import Client, View


class RemoteArray:
    """Stands wherever an array can. Indexing its first axis and reshaping it move no data.

    Pickling sends a reference, which the same user's other processes can use.
    """

    def __init__(self, client: Client, view: View, element: Element, shape: Shape) -> None:
        self._connection: Client | None = client
        self._address = _core.address(client)
        self._view = view
        self._element = element
        self._shape = shape

    @property
    def _client(self) -> Client:
        # Not while unpickling, where an error would take a pool's worker down.
        if self._connection is None:
            self._connection = _session.client_at(self._address)
        return self._connection

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._element.dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return self._view.length

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array with no axes has no length")
        return self._shape[0]

    def __repr__(self) -> str:
        return f"<uniqd.{type(self).__name__} of {self._element.name}, shape {self._shape}>"

    def __copy__(self) -> Self:
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        return clone

    def __getstate__(self) -> dict[str, Any]:
        # Only a daemon's handles have their top bit set.
        if not (isinstance(self, NamedArray) or self._view.handle >> 63):
            raise TypeError(
                "a resident array that was made with no daemon cannot leave its process"
            )
        return vars(self) | {"_connection": None, "_view": self._view._replace(owner=None)}

    def _as_array(self) -> Array:
        return InDaemon(self, self._element)

    def _part(self, shape: Shape, start: int = 0, step: int = 1) -> Self:
        part = copy.copy(self)
        part._view, part._shape = self._view.sliced(start, math.prod(shape), step), shape
        return part

    def __getitem__(self, index: SupportsIndex | slice) -> Self:
        rows, rest = range(len(self)), self._shape[1:]
        if not isinstance(index, slice):
            if not -len(rows) <= operator.index(index) < len(rows):
                raise IndexError(f"index {index} is out of bounds for a length of {len(rows)}")
            return self._part(rest, rows[index] * math.prod(rest))
        rows = rows[index]
        step = rows.step if len(rows) > 1 else 1
        if step != 1 and math.prod(rest) > 1:
            raise IndexError("in the daemon, only an array of one axis can be sliced with a step")
        return self._part((len(rows), *rest), rows.start * math.prod(rest), step)

    def reshape(self, *shape: Any) -> Self:
        return self._part(np.broadcast_to(False, self._shape).reshape(*shape).shape)

    def numpy(self) -> NDArray:
        """Fetches a copy."""
        fetched = np.empty(self._shape, self.dtype)
        output = HostArray(fetched, self._element).view(written=True)
        _core.run(self._client, {"operation": _core.COPY, "input": self._view, "output": output})
        return fetched

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        if copy is False:
            raise ValueError("the array is in the daemon, so NumPy can only have a copy")
        return np.asarray(self.numpy(), dtype)


class NamedArray(RemoteArray):
    """A read-only array on the daemon's disk. Each job looks for it afresh, by its name."""


class RemoteSet:
    """What a job needs of a uniqd.Set: a view of no elements, which stands for all its keys."""

    _keys: RemoteArray


class InDaemon(Array):
    """A RemoteArray in a job, whose results come back as NumPy's."""

    __slots__ = ()

    @property
    def client(self) -> Client:
        remote: RemoteArray = self.native
        return remote._client

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        view: View = self.native._view
        if view.layout is not self.element.layout:
            view = view._replace(layout=self.element.layout)
        if packed and view.stride != self.element.dtype.itemsize:
            return self.local().view()
        return view

    def local(self) -> Array:
        return HostArray(self.native.numpy(), self.element)

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        element = element or self.element
        return HostArray(np.empty(shape, element.dtype), element)

    def shrunk(self, length: int) -> Array:
        return self.wrap(self.native[:length])

    def assigned(self, key: Any, value: Any) -> Array:
        part = self.native[key]
        part.write(self.empty(part.shape).assigned(..., value).native)
        return self

    def item(self, index: Shape) -> object:
        position = int(np.ravel_multi_index(index, self.shape)) if index else 0
        return self.wrap(self.native.reshape(-1)[position]).local().item(())
