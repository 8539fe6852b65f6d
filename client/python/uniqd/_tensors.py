"""Arrays that come by DLPack: CuPy's, JAX's and others, in host or CUDA memory."""

import functools
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._array import Array, Shape, require_writable
from ._elements import PLAIN, Element, bfloat16, element_of
from ._host import HostArray, NDArray, numpy_at
from ._session import current
from ._view import View, single_stride

_HOST_DEVICES = (1, 3)  # kDLCPU, kDLCUDAHost
_CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged

# CUDA's legacy default stream, as DLPack and libuniqd number it. The producer makes that stream
# wait for its own, and libuniqd waits for that stream.
_DLPACK_STREAM = 1
_LIBRARY_STREAM = 0
_PER_THREAD_STREAM = 2

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}  # by NumPy's kind; bfloat16 is 4
_ELEMENTS = {(_DLPACK_CODES[t.kind], 8 * t.itemsize, 1): element_of(t) for t in PLAIN}
_ELEMENTS[4, 16, 1] = element_of(bfloat16)
_BY_NAME = {element.name: element for element in _ELEMENTS.values()}


class Export(NamedTuple):
    capsule: object
    address: int
    element: Element
    shape: Shape
    strides: Shape | None  # in bytes
    is_writable: bool
    stream: int | None


def export_dlpack(native: Any, on_cuda: bool) -> Export:
    stream = _DLPACK_STREAM if on_cuda else None
    try:
        capsule = native.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1
        capsule = native.__dlpack__(stream=stream)
    address, _, type_, shape, strides, is_writable = _core.read_dlpack(capsule)
    if type_ not in _ELEMENTS:
        name = getattr(native, "dtype", f"DLPack's code {type_[0]}, of {type_[1]} bits")
        raise TypeError(f"uniqd does not take this type ({name})")
    if not address and 0 not in shape:
        raise ValueError(f"this {type(native).__name__} has no memory: its data pointer is null")
    element = _ELEMENTS[type_]
    if strides is not None:
        # CuPy divides a negative stride as if it had no sign, which wrapping undoes.
        size = element.dtype.itemsize
        strides = tuple((stride * size + 2**63) % 2**64 - 2**63 for stride in strides)
    awaited = _LIBRARY_STREAM if on_cuda else None
    return Export(capsule, address, element, shape, strides, is_writable, awaited)


@functools.cache
def element_named(dtype: object) -> Element:
    name = str(dtype).removeprefix("torch.")
    if name not in _BY_NAME:
        raise TypeError(f"uniqd does not take this type ({dtype})")
    return _BY_NAME[name]


class Tensor(Array):
    """In CUDA memory, of a library that uniqd does not know. Subclasses know theirs."""

    __slots__ = ()

    @property
    def library(self) -> Any:
        raise TypeError(
            f"uniqd cannot make or rearrange a {type(self.native).__name__} on the GPU; "
            "pass it through torch.from_dlpack or cupy.from_dlpack"
        )

    def export(self) -> Export:
        return export_dlpack(self.native, on_cuda=True)

    def synchronize(self) -> None:
        """Waits for what this thread has had the library do, such as copying a result."""

    def packed(self) -> "Tensor":
        return self.wrap(self.library.ascontiguousarray(self.native))

    def strides(self) -> Sequence[int]:
        return ()

    def packed_address(self) -> tuple[int, int | None] | None:
        """The address of a C-contiguous, writable array and the stream to await, if its library
        tells them. An export takes longer than a small job."""
        return None

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        length, size = self.size, self.element.dtype.itemsize
        if not length:
            return View(self.element.type, None, 0, size)
        if place := self.packed_address():
            return View(self.element.type, None, length, size, self.native, *place)
        export = self.export()
        stride = single_stride(self.shape, export.strides, size) if export.strides else size
        if written:
            require_writable(stride == size, export.is_writable)
        if stride is None or (packed and stride != size):
            return self.packed().view()
        return View(
            self.element.type, None, length, stride, export.capsule, export.address, export.stream
        )

    def empty(self, length: int, element: Element | None = None) -> Array:
        native = self.library.empty(length, element.dtype if element else self.native.dtype)
        return type(self)(native, element or self.element, (length,))

    def shrunk(self, length: int) -> Array:
        if length == self.size:
            return self
        # A slice would keep the unwritten rest, which torch.save and pickle write out with it.
        if not length:
            return self.empty(0)
        if not self.written_by_daemon():
            return type(self)(self.copy_of_first(length), self.element, (length,))
        # A GPU context switch from the daemon to the caller and back takes 0.3 ms.
        copy, part = self.empty(length), self.view()._replace(length=length)
        _core.run(current(), {"operation": _core.COPY, "input": part, "output": copy.view()})
        return copy

    def written_by_daemon(self) -> bool:
        """Whether this thread's latest job wrote it where it lies."""
        return _core.ran_on() == "gpu" and _core.address(current()).startswith(("unix:", "ipc:"))

    def copy_of_first(self, length: int) -> Any:
        return self.native[:length].copy()


class CupyTensor(Tensor):
    __slots__ = ()

    @property
    def library(self) -> Any:
        return sys.modules["cupy"]

    def strides(self) -> Sequence[int]:
        return tuple(self.native.strides)

    def packed_address(self) -> tuple[int, int | None] | None:
        native = self.native
        stream = self.library.cuda.get_current_stream(native.data.device_id).ptr
        # That stream does not wait for what submit() has ordered.
        is_usable = native.flags.c_contiguous and stream != _PER_THREAD_STREAM
        return (native.data.ptr, stream) if is_usable else None

    def synchronize(self) -> None:
        self.library.cuda.get_current_stream(self.native.data.device_id).synchronize()

    # CuPy works on the thread's current device, wherever the array is.

    def export(self) -> Export:
        with self.native.device:
            # CuPy has no read-only arrays, though its older capsules cannot say so.
            return super().export()._replace(is_writable=True)

    def packed(self) -> Tensor:
        with self.native.device:
            return super().packed()

    def empty(self, length: int, element: Element | None = None) -> Array:
        with self.native.device:
            return super().empty(length, element)

    def shrunk(self, length: int) -> Array:
        with self.native.device:
            return super().shrunk(length)


def _to_namespace(namespace: Any, result: NDArray) -> Any:
    """The result as an array of that library."""
    if result.dtype == bfloat16:  # which NumPy does not export
        return namespace.asarray(result)
    converted = namespace.from_dlpack(result)
    # JAX narrows 64-bit integers unless it is told otherwise.
    if (
        result.dtype.kind == "i"
        and result.size
        and result.max() > namespace.iinfo(converted.dtype).max
    ):
        raise OverflowError(
            f"the result holds {result.max()}, but {namespace.__name__} makes it {converted.dtype}"
        )
    return converted


def _from_host_producer(producer: Any) -> Array:
    export = export_dlpack(producer, on_cuda=False)
    dtype = export.element.dtype
    native: NDArray = (
        np.empty(export.shape, dtype)
        if not export.address
        else numpy_at(
            export.address,
            dtype,
            export.shape,
            export.strides,
            owner=export.capsule,
            writable=export.is_writable,
        )
    )
    if not hasattr(producer, "__array_namespace__"):
        return HostArray(native, export.element)
    convert_back = functools.partial(_to_namespace, producer.__array_namespace__())
    return HostArray(native, export.element, convert_back)


def from_dlpack(producer: Any) -> Array:
    cupy = sys.modules.get("cupy")
    if cupy and isinstance(producer, cupy.ndarray):
        return CupyTensor(producer, element_named(producer.dtype))
    device = producer.__dlpack_device__()[0]
    if device in _HOST_DEVICES:
        return _from_host_producer(producer)
    if device in _CUDA_DEVICES:
        export = export_dlpack(producer, on_cuda=True)
        return Tensor(producer, export.element, export.shape)
    raise TypeError(f"uniqd takes host and CUDA memory, not DLPack's device type {device!r}")


def is_on_cuda(argument: object) -> bool:
    device = getattr(argument, "__dlpack_device__", None)
    return bool(device and device()[0] in _CUDA_DEVICES)
