"""CuPy's arrays, which are read from their attributes, as an export takes longer than a job."""

import contextlib
import functools
import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from . import _core
from ._array import Array, Shape, require_writable
from ._elements import NUMBERS, TYPES, Element
from ._tensors import Export, Tensor, element_named, keeps_capacity
from ._view import Library, View, single_stride

_PER_THREAD_STREAM = 2  # and the default streams have the numbers up to it


def _is_capturing(stream: Any) -> bool:
    return bool(stream.ptr >= _PER_THREAD_STREAM and stream.is_capturing())


@contextlib.contextmanager
def _temporaries(cupy: Any, like: Any) -> Iterator[None]:
    """A graph must own what it uses, as CuPy's pool would hand it out again between replays."""
    with like.device:
        if _is_capturing(cupy.cuda.get_current_stream()):
            with cupy.cuda.using_allocator(cupy.cuda.malloc_async):
                yield
        else:
            yield


@functools.cache
def _register(cupy: Any) -> Library:
    ndarray, current_stream = cupy.ndarray, cupy.cuda.get_current_stream
    current_device = cupy.cuda.runtime.getDevice

    def describe(a: Any) -> tuple[int, Shape, int, int] | None:
        if not a._c_contiguous:
            return None
        data = a.data
        return TYPES.get(a.dtype, 0), a.shape, data.ptr, current_stream(data.device_id).ptr

    # CuPy works on the thread's current device, wherever the array is.

    def empty(like: Any, shape: int | Shape, type_: int) -> Any:
        dtype = NUMBERS[type_].dtype if type_ else like.dtype
        if like.data.device_id == current_device():
            return ndarray(shape, dtype)
        with like.device:
            return ndarray(shape, dtype)

    def shrunk(a: Any, length: int) -> Any:
        if keeps_capacity(length, a.size):
            return a[:length]
        with a.device:
            return a[:length].copy()

    def scratch(like: Any, size: int) -> Any:
        with contextlib.suppress(MemoryError), _temporaries(cupy, like):
            return ndarray(size, "u1")
        return None

    library = Library(describe, None, None, empty, operator.attrgetter("data.ptr"), shrunk, scratch)
    return _core.LIBRARIES.setdefault(ndarray, library)


class CupyTensor(Tensor):
    __slots__ = ()

    @property
    def library(self) -> Any:
        return sys.modules["cupy"]

    @property
    def origin(self) -> tuple[Library, Any]:
        return _register(self.library), self.native

    def require_current_stream(self, role: str) -> None:
        pass

    def strides(self) -> Sequence[int]:
        return tuple(self.native.strides)

    def _stream(self) -> Any:
        return self.library.cuda.get_current_stream(self.native.data.device_id)

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        native, size = self.native, self.element.dtype.itemsize
        stride = single_stride(self.shape, native.strides, size)
        if written:
            require_writable(stride == size, True)
        if stride is None or (packed and stride != size):
            native, stride = self.packed().native, size
        address, stream = native.data.ptr, self._stream().ptr
        return View(self.element.type, None, self.size, stride, native, address, stream)

    def packed(self) -> Array:
        if self.native._c_contiguous:
            return self
        with _temporaries(self.library, self.native):
            return self.wrap(self.library.ascontiguousarray(self.native))

    def export(self) -> Export:
        with self.native.device:
            return super().export()

    def await_export(self) -> None:
        with self.native.device:
            if self._stream().ptr == _PER_THREAD_STREAM:
                self.library.cuda.Stream.null.synchronize()

    def synchronize(self) -> None:
        self._stream().synchronize()

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        native = self.origin[0].empty(self.native, shape, element.type if element else 0)
        return CupyTensor(native, element or self.element, shape)

    def copy_of_first(self, length: int) -> Any:
        return self.origin[0].shrunk(self.native, length)

    def assigned(self, key: Any, value: Any) -> Array:
        with self.native.device:
            self.native[key] = value
        return self

    def temporary(self, shape: Shape, element: Element, value: float) -> Array:
        with _temporaries(self.library, self.native):
            return super().temporary(shape, element, value)

    def before_slicing(self) -> None:
        if _is_capturing(self._stream()):
            raise ValueError(
                "a CUDA graph cannot capture a listing along an axis of a CuPy array: CuPy's pool "
                "would reuse the intermediate arrays between replays"
            )


def from_cupy(a: Any, cupy: Any) -> Array:
    _register(cupy)
    return CupyTensor(a, element_named(a.dtype))
