"""Making shared and resident arrays, and freeing each with its last view."""

import contextlib
import math
import os
import weakref
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._array import Array, Shape
from ._elements import Element, element_of
from ._errors import Error
from ._host import HostArray, NDArray, numpy_at
from ._inputs import as_array, as_output
from ._job import Job
from ._remote import RemoteArray
from ._session import current
from ._view import Client, Place, View


def _free(client: Client, address: int, handle: int, creator: int) -> None:
    # A forked child would free a resident array for its parent too.
    if address or creator == os.getpid():
        with contextlib.suppress(Error):  # it has gone with its connection
            _core.free(client, address, handle)


class Allocation:
    def __init__(self, client: Client, *, address: int = 0, handle: int = 0) -> None:
        self.free = weakref.finalize(self, _free, client, address, handle, os.getpid())
        self.free.atexit = False


def copy_into(source: Array, target: Any) -> None:
    job = Job({"operation": _core.COPY}, source, {})
    job.write("output", as_output(target, source))
    job.run()


def form_of(shape: int | Sequence[int], dtype: DTypeLike) -> tuple[Shape, Element]:
    given = np.dtype(dtype)
    if not given.base.isnative:
        raise TypeError(f"{given} is not in the machine's byte order")
    return np.broadcast_shapes(shape) + given.shape, element_of(given.base)


def shared_zeros(shape: int | Sequence[int], dtype: DTypeLike = float) -> NDArray:
    """A NumPy array that a local daemon reads and writes with no copy, as it does any view of it.

    A forked child shares the same memory. Pickling makes an ordinary copy.
    """
    shape, element = form_of(shape, dtype)
    client = current()
    address = _core.alloc_shared(client, max(math.prod(shape) * element.dtype.itemsize, 1))
    owner = Allocation(client, address=address)
    return numpy_at(address, element.dtype, shape, None, owner=owner, writable=True)


def share(a: Any) -> NDArray:
    """A copy of any array, in memory from `shared_zeros`."""
    source = as_array(a).plain("share")
    shared = shared_zeros(source.shape, source.element.dtype)
    if isinstance(source, HostArray):
        shared[...] = source.native
    else:
        copy_into(source, shared)
    return shared


class ResidentArray(RemoteArray):
    """An array in the daemon's memory. It lasts while the process that made it has a view of it."""

    def write(self, a: Any) -> None:
        """Copies in an array of the same shape and type."""
        source = as_array(a).plain("write")
        if source.shape != self.shape:
            raise ValueError(f"the shapes {source.shape} and {self.shape} differ")
        copy_into(source, self)

    def free(self) -> None:
        """Frees the whole array now. In any process but its creator, this does nothing."""
        if isinstance(self._view.owner, Allocation):
            self._view.owner.free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()


def resident_zeros(
    shape: int | Sequence[int], dtype: DTypeLike = float, *, on: Place | None = None
) -> ResidentArray:
    """An array that the daemon keeps, by default on a GPU. Jobs can write it, as `out`."""
    shape, element = form_of(shape, dtype)
    client, length, size = current(), math.prod(shape), element.dtype.itemsize
    handle = _core.alloc_resident(client, max(length * size, 1), on)
    owner = Allocation(client, handle=handle)
    view = View(element.type, element.layout, length, size, owner, handle=handle)
    return ResidentArray(client, view, element, shape)


def upload(a: Any, *, on: Place | None = None) -> ResidentArray:
    """A copy of any array, in memory from `resident_zeros`."""
    source = as_array(a).plain("upload")
    resident = resident_zeros(source.shape, source.element.dtype, on=on)
    resident._element = source.element  # whose times may have a zone
    copy_into(source, resident)
    return resident
