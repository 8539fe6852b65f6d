"""Arrays that come by DLPack: JAX's and others, in host or CUDA memory."""

import functools
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._array import Array, Shape, require_writable
from ._elements import NUMBERS, PLAIN, Element, refusal
from ._host import HostArray, NDArray, numpy_at
from ._view import View, single_stride

_HOST_DEVICES = (1, 3)  # kDLCPU, kDLCUDAHost
_CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged

# CUDA's legacy default stream, as DLPack and libuniqd number it. The producer makes that stream
# wait for its own, and the job runs in it.
_DLPACK_STREAM = 1
_LIBRARY_STREAM = 0

_BY_NAME = {element.name: element for element in NUMBERS.values()}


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
    address, type_, shape, strides, is_writable = _core.read_dlpack(capsule)
    if type_ not in NUMBERS:
        raise refusal(getattr(native, "dtype", f"that of this {type(native).__name__}"))
    if not address and 0 not in shape:
        raise ValueError(f"this {type(native).__name__} has no memory: its data pointer is null")
    element = NUMBERS[type_]
    if strides is not None:
        strides = tuple(stride * element.dtype.itemsize for stride in strides)
    awaited = _LIBRARY_STREAM if on_cuda else None
    return Export(capsule, address, element, shape, strides, is_writable, awaited)


@functools.cache
def element_named(dtype: object) -> Element:
    name = str(dtype).removeprefix("torch.")
    if name not in _BY_NAME:
        raise refusal(dtype)
    return _BY_NAME[name]


def keeps_capacity(length: int, capacity: int) -> bool:
    """Whether a result on the GPU stays in the output that it partly fills. From a third on, a copy
    would move more bytes than are left over, and take longer than the job's own writes."""
    return capacity >= 1 << 20 and 3 * length >= capacity


class Tensor(Array):
    """In CUDA memory, and made or rearranged by its array API namespace, if it has one.

    DLPack does not tell a library's current stream, so its jobs run in the default one, and wait.
    Subclasses know their libraries better.
    """

    __slots__ = ()

    @property
    def is_on_cuda(self) -> bool:
        return True

    @property
    def library(self) -> Any:
        if hasattr(self.native, "__array_namespace__"):
            return self.native.__array_namespace__()
        raise TypeError(
            f"uniqd cannot make or rearrange a {type(self.native).__name__} on the GPU; "
            "pass it through torch.from_dlpack or cupy.from_dlpack"
        )

    def require_current_stream(self, role: str) -> None:
        kind = type(self.native)
        raise TypeError(
            f"wait=False needs a library's current stream, and {role} is a "
            f"{kind.__module__}.{kind.__name__}, which does not tell it; PyTorch and CuPy do"
        )

    def export(self) -> Export:
        """Also makes the default stream wait for this thread's work on it."""
        return export_dlpack(self.native, on_cuda=True)

    def await_export(self) -> None:
        """Makes this thread's work on it come after another thread's export()."""

    def synchronize(self) -> None:
        """Waits for what this thread has had the library do, such as copying a result."""

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        length, size = self.size, self.element.dtype.itemsize
        if not length:
            return View(self.element.type, None, 0, size, stream=_LIBRARY_STREAM)
        export = self.export()
        stride = single_stride(self.shape, export.strides, size) if export.strides else size
        if written:
            require_writable(stride == size, export.is_writable)
        if stride is None or (packed and stride != size):
            flat = self.library.reshape(self.native, (length,))
            return self.wrap(self.library.asarray(flat, copy=True)).view()
        return View(
            self.element.type, None, length, stride, export.capsule, export.address, export.stream
        )

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        library, dtype = self.library, self.native.dtype
        if element and element.type == _core.I64:  # JAX has no int64 unless it is told to
            dtype = library.__array_namespace_info__().default_dtypes()["indexing"]
        elif element:
            dtype = getattr(library, element.name)
        native = library.empty(shape, dtype=dtype, device=self.native.device)
        return _NewTensor(native, export_dlpack(native, on_cuda=True).element, shape)

    def shrunk(self, length: int) -> Array:
        if length == self.size:
            return self
        # A slice would keep the unwritten rest, which torch.save and pickle write out with it.
        return type(self)(self.copy_of_first(length), self.element, (length,))

    def copy_of_first(self, length: int) -> Any:
        return self.library.asarray(self.native[:length], copy=True)

    def assigned(self, key: Any, value: Any) -> Array:
        if hasattr(self.native, "at"):  # JAX's
            return self.wrap(self.native.at[key].set(value))
        self.native[key] = value
        return self


class _NewTensor(Tensor):
    """Nobody else has seen it, so a job may write it even if its library's arrays are immutable."""

    __slots__ = ()

    def export(self) -> Export:
        return super().export()._replace(is_writable=True)


def _to_namespace(namespace: Any, result: NDArray) -> Any:
    """The result as an array of that library."""
    if result.dtype not in PLAIN:  # which NumPy does not export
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
