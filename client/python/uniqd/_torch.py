"""PyTorch's tensors: which of them can be read and written, and how results keep gradients."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._array import Array, Shape, require_writable
from ._elements import NUMBERS, Element
from ._tensors import Export, Tensor, element_named, export_dlpack, keeps_capacity
from ._view import Guards, Library, View, single_stride

T = TypeVar("T")


def _refuse_wrapper(tensor: Any, torch: Any) -> None:
    """A subclass that computes its own operations need not have its values at its address."""
    kind = type(tensor)
    if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        way = ", such as its full_tensor() or to_local()" if hasattr(kind, "to_local") else ""
        raise TypeError(f"uniqd does not take a {kind.__name__}; pass a plain tensor{way}")


def _missing_memory(tensor: Any, torch: Any) -> Exception:
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return TypeError("uniqd does not run inside torch.func's transforms, such as vmap and grad")
    return ValueError(
        f"a tensor of the shape {tuple(tensor.shape)} has no memory for its elements: "
        "its storage was freed, shrunk or never allocated"
    )


def _has_memory(tensor: Any, end: int) -> bool:
    storage = tensor.untyped_storage()
    start: int = storage.data_ptr()
    return start != 0 and end <= start + storage.nbytes()


def _refuse_trace(torch: Any) -> None:
    if torch._C._is_tracing() or (
        torch._C._len_torch_dispatch_stack()
        and torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY)
    ):
        raise RuntimeError(
            "a trace cannot record uniqd's results; use torch.compile or torch.ops.uniqd"
        )


def records_gradient(tensor: Any) -> bool:
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    forward = torch.autograd.forward_ad
    return forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None


def gather(
    source: Any, indices: Any, rows: tuple[Any, Any] | None, padded: Any, axis: int | None = None
) -> Any:
    """Array.gathered() for tensors, or with an axis their slices. It never waits for the GPU."""
    torch, positions = sys.modules["torch"], indices
    if axis is None:
        source, axis = source.reshape(-1), 0
    if rows:
        edges, offsets = rows
        places = torch.arange(indices.shape[0], device=indices.device)
        row = torch.searchsorted(offsets[1:], places, right=True)
        positions = indices + (edges[row] if isinstance(edges, torch.Tensor) else edges * row)
    if padded is None:
        return source.index_select(axis, positions)
    if not source.shape[axis]:
        return padded - source.sum()
    is_kept = indices >= 0
    taken = source.index_select(axis, torch.where(is_kept, positions, 0))
    return torch.where(is_kept.reshape(-1, *[1] * (source.dim() - axis - 1)), taken, padded)


@functools.cache
def _register(torch: Any) -> Library:
    dtypes = {type_: getattr(torch, each.name, None) for type_, each in NUMBERS.items()}
    is_tracing, count_modes = torch._C._is_tracing, torch._C._len_torch_dispatch_stack

    def is_traced() -> bool:
        return bool(is_tracing() or count_modes())

    # Inductor's own way to allocate on the current GPU. It skips the dispatcher, and so saves half.
    empty_on_gpu = getattr(torch._C._dynamo.guards, "_empty_strided_cuda", None)  # from PyTorch 2.3

    def empty(like: Any, shape: int | Shape, type_: int) -> Any:
        dtype = dtypes[type_] if type_ else like.dtype
        is_current = like.is_cuda and like.get_device() == torch._C._cuda_getDevice()
        if empty_on_gpu and is_current and not count_modes():
            if type(shape) is int:
                return empty_on_gpu((shape,), (1,), dtype)
            if type(shape) is tuple and len(shape) < 2:
                return empty_on_gpu(shape, (1,) * len(shape), dtype)
        return like.new_empty(shape, dtype=dtype)

    def shrunk(tensor: Any, length: int) -> Any:
        if not (tensor.is_cuda and keeps_capacity(length, tensor.numel())):
            return tensor.narrow_copy(0, 0, length)
        tensor[length:].zero_()  # torch.save writes out the whole storage
        return tensor.resize_(length)

    def scratch(like: Any, size: int) -> Any:
        try:
            return empty(like, size, _core.U8)
        except torch.cuda.OutOfMemoryError:
            return None

    exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)  # from PyTorch 2.10
    kind, storage = torch.Tensor, torch.UntypedStorage
    guards = Guards(
        is_traced, kind.is_neg, kind.is_conj, kind.untyped_storage, storage.data_ptr, storage.nbytes
    )
    library = Library(exchange, guards, records_gradient, empty, kind.data_ptr, shrunk, scratch)
    _core.LIBRARIES.setdefault(torch.nn.Parameter, library)
    return _core.LIBRARIES.setdefault(torch.Tensor, library)


class TorchTensor(Tensor):
    __slots__ = ()

    @property
    def library(self) -> Any:
        return sys.modules["torch"]

    @property
    def is_on_cuda(self) -> bool:
        return bool(self.native.is_cuda)

    @property
    def origin(self) -> tuple[Library, Any]:
        return _register(self.library), self.native

    def require_current_stream(self, role: str) -> None:
        if not self.native.is_cuda:
            Array.require_current_stream(self, role)

    def export(self) -> Export:
        with self.library.cuda.device(self.native.device):
            return export_dlpack(self.native.detach(), on_cuda=True)

    def synchronize(self) -> None:
        self.library.cuda.current_stream(self.native.device).synchronize()

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        """PyTorch tells all that an export would, and sooner."""
        native, torch = self.native, self.library
        _refuse_trace(torch)
        length, size = self.size, self.element.dtype.itemsize
        stream = torch._C._cuda_getCurrentRawStream(native.get_device()) if native.is_cuda else None
        if not length:
            return View(self.element.type, None, 0, size, stream=stream)
        stride: int | None = size
        if not native.is_contiguous():
            stride = single_stride(self.shape, [each * size for each in native.stride()], size)
        if written:
            require_writable(stride == size, True)
        if stride is None or (packed and stride != size):
            return self.packed().view()
        address = self._address((length - 1) * stride + size)
        return View(self.element.type, None, length, stride, native, address, stream)

    def packed(self) -> Array:
        return self if self.native.is_contiguous() else self.wrap(self.local().native.contiguous())

    def local(self) -> Array:
        """PyTorch too would read past a storage that is too small."""
        if self.size:
            last = sum((n - 1) * step for n, step in zip(self.shape, self.strides(), strict=True))
            self._address((last + 1) * self.element.dtype.itemsize)
        return self

    def _address(self, extent: int) -> int:
        """Of the first element, once it is sure that the storage has this many bytes from there."""
        native = self.native
        if type(native) is not self.library.Tensor:  # a mode can make one of a plain tensor
            _refuse_wrapper(native, self.library)
        try:
            address = native.data_ptr()
            has_memory = _has_memory(native, address + extent)
        except (RuntimeError, NotImplementedError) as error:
            raise _missing_memory(self.native, self.library) from error
        if not has_memory:
            raise _missing_memory(self.native, self.library)
        return int(address)

    def strides(self) -> Sequence[int]:
        return tuple(self.native.stride())

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        native = self.origin[0].empty(self.native, shape, element.type if element else 0)
        return TorchTensor(native, element or self.element, shape)

    def slices(self, axis: int, indices: Array, fill: float | None = None) -> Array:
        if fill is not None or not self.native.is_cuda:
            return super().slices(axis, indices, fill)
        return self.wrap(self.native.index_select(axis, indices.native))  # sooner than a subscript

    def copy_of_first(self, length: int) -> Any:
        return self.origin[0].shrunk(self.native, length)

    def assigned(self, key: Any, value: Any) -> Array:
        # Assigning a number would copy it from the host, which waits.
        part = self.native[key]
        (part.fill_ if isinstance(value, int | float | complex) else part.copy_)(value)
        return self

    def before_overwrite(self) -> None:
        torch = self.library
        if not self.native.is_inference():
            torch.autograd.graph.increment_version(self.native)
        elif not torch.is_inference_mode_enabled():
            raise ValueError("an inference tensor can be an output only in inference mode")

    @property
    def records_gradient(self) -> bool:
        return records_gradient(self.native)

    def _as_indices(self, array: Array) -> Any:
        torch = self.library
        if isinstance(array, Tensor):
            is_torch = isinstance(array, TorchTensor)
            tensor = array.native if is_torch else torch.from_dlpack(array.native)
        else:
            tensor = torch.from_numpy(np.array(array.local().native, np.int64))
        return tensor.to(self.native.device, torch.int64)

    def gathered(
        self, indices: Array, rows: tuple[Array | int, Array] | None, padded: Array | None
    ) -> Array:
        edges = None
        if rows:
            before = rows[0] if isinstance(rows[0], int) else self._as_indices(rows[0])
            edges = before, self._as_indices(rows[1])
        filled = padded.native if padded else None
        return self.wrap(gather(self.native, self._as_indices(indices), edges, filled))


def from_torch(tensor: Any, torch: Any) -> Array:
    if type(tensor) is not torch.Tensor:
        _refuse_wrapper(tensor, torch)
    if tensor.layout != torch.strided or tensor.is_nested:
        layout = "nested" if tensor.is_nested else tensor.layout
        raise TypeError(f"uniqd does not take {layout} tensors")
    if not (tensor.is_cpu or (tensor.is_cuda and not torch.version.hip)):
        raise TypeError(f"uniqd takes tensors on the CPU or an NVIDIA GPU, not on {tensor.device}")
    _register(torch)
    array = TorchTensor(tensor, element_named(tensor.dtype))
    if tensor.is_neg() or tensor.is_conj():  # which its memory does not show yet
        return array.wrap(array.local().native.resolve_neg().resolve_conj())
    return array


def in_callers_grad_mode(call: Callable[[], T]) -> Callable[[], T]:
    """For another thread, as each thread has its own no_grad and inference_mode."""
    torch = sys.modules.get("torch")
    if not torch:
        return call
    is_inference, is_recording = torch.is_inference_mode_enabled(), torch.is_grad_enabled()

    def wrapped() -> T:
        with torch.inference_mode(is_inference), torch.set_grad_enabled(is_recording):
            return call()

    return wrapped
