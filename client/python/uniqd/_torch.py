"""PyTorch's tensors: which of them can be read and written, and how results keep gradients."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ._array import Array, require_writable
from ._elements import Element
from ._tensors import Export, Tensor, element_named, export_dlpack
from ._view import View, single_stride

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


def _is_traced(torch: Any) -> bool:
    return bool(
        torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack()
        and torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY)
    )


class TorchTensor(Tensor):
    __slots__ = ()

    @property
    def library(self) -> Any:
        return sys.modules["torch"]

    def export(self) -> Export:
        with self.library.cuda.device(self.native.device):
            return export_dlpack(self.native.detach(), on_cuda=True)

    def synchronize(self) -> None:
        self.library.cuda.current_stream(self.native.device).synchronize()

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        """PyTorch tells all that an export would, and sooner."""
        native, torch = self.native, self.library
        length, size = self.size, self.element.dtype.itemsize
        # Under torch.jit.trace even a length is a tensor.
        if (written or not isinstance(length, int)) and _is_traced(torch):
            raise RuntimeError("a trace cannot record uniqd's results; use torch.compile")
        if not length:
            return View(self.element.type, None, 0, size)
        stride: int | None = size
        if not native.is_contiguous():
            stride = single_stride(self.shape, [each * size for each in native.stride()], size)
        if written:
            require_writable(stride == size, True)
        if stride is None or (packed and stride != size):
            return self.wrap(self.local().native.contiguous()).view()
        address = self._address((length - 1) * stride + size)
        stream = None
        if native.is_cuda:
            stream = torch.cuda.current_stream(native.get_device()).cuda_stream
        return View(self.element.type, None, length, stride, native, address, stream)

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
            storage = native.untyped_storage()
            start, address = storage.data_ptr(), native.data_ptr()
        except (RuntimeError, NotImplementedError) as error:
            raise _missing_memory(self.native, self.library) from error
        if not start or address + extent > start + storage.nbytes():
            raise _missing_memory(self.native, self.library)
        return int(address)

    def strides(self) -> Sequence[int]:
        return tuple(self.native.stride())

    def empty(self, length: int, element: Element | None = None) -> Array:
        dtype = getattr(self.library, element.dtype.name) if element else self.native.dtype
        native = self.native.new_empty(length, dtype=dtype)
        return TorchTensor(native, element or self.element, (length,))

    def written_by_daemon(self) -> bool:
        return self.native.is_cuda and super().written_by_daemon()

    def copy_of_first(self, length: int) -> Any:
        return self.native.narrow_copy(0, 0, length)

    def before_overwrite(self) -> None:
        torch = self.library
        if not self.native.is_inference():
            torch.autograd.graph.increment_version(self.native)
        elif not torch.is_inference_mode_enabled():
            raise ValueError("an inference tensor can be an output only in inference mode")

    @property
    def records_gradient(self) -> bool:
        torch = self.library
        if self.native.requires_grad and torch.is_grad_enabled():
            return True
        forward = torch.autograd.forward_ad
        return forward._current_level >= 0 and forward.unpack_dual(self.native).tangent is not None

    def _as_indices(self, array: Array) -> Any:
        torch = self.library
        if isinstance(array, Tensor):
            is_torch = isinstance(array, TorchTensor)
            tensor = array.native if is_torch else torch.from_dlpack(array.native)
        else:
            tensor = torch.from_numpy(np.array(array.local().native, np.int64))
        return tensor.to(self.native.device, torch.int64)

    def gathered(self, indices: Array, rows: tuple[Array, Array] | None) -> Array:
        positions = self._as_indices(indices)
        if rows:
            before, after = map(self._as_indices, rows)
            positions = positions + before[:-1].repeat_interleave(after.diff())
        return self.wrap(self.native.reshape(-1).index_select(0, positions))


def from_torch(tensor: Any, torch: Any) -> Array:
    if type(tensor) is not torch.Tensor:
        _refuse_wrapper(tensor, torch)
    if tensor.layout != torch.strided or tensor.is_nested:
        layout = "nested" if tensor.is_nested else tensor.layout
        raise TypeError(f"uniqd does not take {layout} tensors")
    if not (tensor.is_cpu or (tensor.is_cuda and not torch.version.hip)):
        raise TypeError(f"uniqd takes tensors on the CPU or an NVIDIA GPU, not on {tensor.device}")
    array = TorchTensor(tensor, element_named(tensor.dtype))
    # Memory does not show a negation that is still to be done.
    return array.wrap(array.local().native.resolve_neg()) if tensor.is_neg() else array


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
