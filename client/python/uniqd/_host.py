"""NumPy's arrays, and others that NumPy can stand in for."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from . import _core, _narrow
from ._array import Array, Shape, require_writable
from ._elements import NUMBERS, PLAIN, TYPES, DType, Element, element_of
from ._view import Library, View, single_stride

NDArray = np.ndarray[Any, DType]


def _copied(native: NDArray, dtype: DType) -> NDArray:
    """In C order. NumPy's own copies of records leave stale memory in the padding."""
    copy = (np.zeros if dtype.names else np.empty)(native.shape, dtype)
    copy[...] = native
    return copy


def _empty(like: NDArray, shape: int | Shape, type_: int) -> NDArray:
    return np.empty(shape, NUMBERS[type_].dtype if type_ else like.dtype)


def _shrunk(native: NDArray, length: int) -> NDArray:
    native.resize(length, refcheck=False)
    return native


if np.__version__.startswith("2."):  # whose layout of an array the extension knows
    _core.LIBRARIES[np.ndarray] = Library(TYPES, None, None, _empty, None, _shrunk, None)


class HostArray(Array):
    __slots__ = ("convert_back",)

    def __init__(
        self,
        native: NDArray,
        element: Element,
        convert_back: Callable[[NDArray], Any] | None = None,
    ) -> None:
        self.native = native
        self.element = element
        self.shape = native.shape
        self.convert_back = convert_back  # turns a result into the caller's kind of array

    def strides(self) -> Sequence[int]:
        strides: Shape = self.native.strides
        return strides

    def wrap(self, native: Any) -> Self:
        return type(self)(native, self.element, self.convert_back)

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        native, element = self.native, self.element
        if written:
            require_writable(native.flags.c_contiguous, native.flags.writeable)
        stride = single_stride(native.shape, native.strides, native.itemsize)
        if stride is None or (packed and stride != native.itemsize):
            native, stride = _copied(native, native.dtype), native.itemsize
        return View(element.type, element.layout, native.size, stride, native, native.ctypes.data)

    def operand(self, *, written: bool = False) -> object:
        native = self.native
        if _is_buffer(native) and (not written or native.flags.writeable):
            return native
        return self.view(written=written)

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        element = element or self.element
        return HostArray(np.empty(shape, element.dtype), element, self.convert_back)

    def shrunk(self, length: int) -> Array:
        return self.wrap(_shrunk(self.native, length))

    def assigned(self, key: Any, value: Any) -> Array:
        part, element = self.native[key], self.element
        if element.layout:  # NumPy would leave the padding, and write a string as "0"
            part.reshape(-1).view("u1")[...] = value
        elif element.type in _narrow.NAMES:
            part.view(f"u{part.itemsize}")[...] = _narrow.bits_of(value, element.type)
        else:
            part.view(NUMBERS[element.type].dtype)[...] = value
        return self

    def slices(self, axis: int, indices: Array, fill: float | None = None) -> Array:
        taken = super().slices(axis, indices, fill)
        dtype = self.native.dtype
        return self.wrap(_copied(taken.native, dtype)) if dtype.names else taken

    def item(self, index: Shape) -> object:
        native, type_ = self.native, self.element.type
        if type_ not in _narrow.NAMES:
            return native[index]
        return _narrow.values(type_)[native.view(f"u{native.itemsize}")[index]]

    def result(self) -> Any:
        return self.convert_back(self.native) if self.convert_back else self.native


def _is_buffer(a: NDArray) -> bool:
    """Whether the extension can take it as it is, which is sooner than a View."""
    return type(a) is np.ndarray and a.dtype in PLAIN and a.flags.c_contiguous


def _is_native(dtype: DType) -> bool:
    """dtype.isnative does not look inside a field that is an array."""
    base = dtype.base
    return all(_is_native(base[name]) for name in base.names) if base.names else base.isnative


class ConvertedArray(HostArray):
    """Its elements go back in the caller's kind of array, but indices and counts stay NumPy's."""

    __slots__ = ()

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        made = super().empty(shape, element)
        return HostArray(made.native, element) if element else made


class SwappedArray(ConvertedArray):
    """A copy in the machine's byte order. Its elements go back in the order that they came in."""

    __slots__ = ()


def from_numpy(native: NDArray) -> HostArray:
    given = native.dtype
    if given in PLAIN or _is_native(given):
        return HostArray(native, element_of(given))
    element = element_of(given.newbyteorder("="))
    return SwappedArray(_copied(native, element.dtype), element, lambda a: _copied(a, given))


def numpy_at(
    address: int,
    dtype: DType,
    shape: Shape,
    strides: Shape | None,
    *,
    owner: object,
    writable: bool,
) -> NDArray:
    """An array over memory that `owner` keeps alive."""
    interface = {
        "version": 3,
        "data": (address, not writable),
        "typestr": f"|V{dtype.itemsize}",
        "shape": shape,
        "strides": strides,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(dtype)
