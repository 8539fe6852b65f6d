"""What a job needs of an array, whichever library it belongs to."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ._elements import Element
from ._view import Client, Library, View

Shape = tuple[int, ...]
#: Takes a module like NumPy and one of its arrays, and gives its elements in another shape.
Rearrangement = Callable[[Any, Any], Any]


class Array(ABC):
    """Wraps the caller's array, and rearranges it with the functions of its own library."""

    __slots__ = ("element", "native", "shape")
    #: Whether a job cannot write its elements, which then come from take().
    is_columnar = False

    def __init__(self, native: Any, element: Element, shape: Shape | None = None) -> None:
        self.native = native
        self.element = element
        self.shape: Shape = tuple(native.shape) if shape is None else shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.element.dtype.itemsize

    @property
    def client(self) -> Client | None:
        """The connection that it belongs to, if it is in a daemon."""
        return None

    @property
    def is_on_cuda(self) -> bool:
        return False

    @property
    def origin(self) -> tuple[Library, Any] | None:
        """What the extension needs to allocate beside it, for its library's current stream."""
        return None

    def require_current_stream(self, role: str) -> None:
        """A job that does not wait must be in the stream that the caller's next work goes to."""
        where = "the daemon" if self.client else "host memory"
        raise ValueError(f"wait=False is for CUDA arrays, but {role} is in {where}")

    @property
    def library(self) -> Any:
        """A module with NumPy's moveaxis, broadcast_to, stack and where."""
        return np

    def strides(self) -> Sequence[int]:
        """In any unit; none if it does not tell them."""
        return ()

    @abstractmethod
    def view(self, *, packed: bool = False, written: bool = False) -> View:
        """The elements in C order. Unless they are to be written, it may be of a copy."""

    @abstractmethod
    def empty(self, shape: Shape, element: Element | None = None) -> "Array":
        """A new array beside this one, of its type unless another is given."""

    @abstractmethod
    def shrunk(self, length: int) -> "Array":
        """The start of what empty() gave, without the memory of the rest."""

    @abstractmethod
    def assigned(self, key: Any, value: Any) -> "Array":
        """After `native[key] = value`, for an output. An immutable one gives a new array."""

    def temporary(self, shape: Shape, element: Element, value: float) -> "Array":
        """Full of that value, for one call's use. Making it does not wait for the device."""
        return self.empty(shape, element).assigned(..., value)

    def before_slicing(self) -> None:  # noqa: B027
        """Raises if its library cannot now keep the intermediate arrays that an axis needs."""

    def operand(self, *, written: bool = False) -> object:
        """The view, or something that the extension reads sooner."""
        return self.view(written=written)

    def before_overwrite(self) -> None:  # noqa: B027
        """Tells its library that a job is about to write the caller's array."""

    @property
    def records_gradient(self) -> bool:
        """Whether autograd tracks it, so that its kept elements must come from gathered()."""
        return False

    def gathered(
        self, indices: "Array", rows: "tuple[Array | int, Array] | None", padded: "Array | None"
    ) -> "Array":
        """The elements at flat indices, by differentiable operations of its library.

        `rows` has the rows' offsets or length in this array, and their offsets in `indices`, which
        then count within rows. `padded` has the elements for where an index is -1.
        """
        raise NotImplementedError

    def slices(self, axis: int, indices: "Array", fill: float | None = None) -> "Array":
        """An index of -1 needs `fill`."""
        before, after = self.shape[:axis], self.shape[axis + 1 :]
        if fill is not None and not self.shape[axis]:
            return self.empty((*before, indices.size, *after)).assigned(..., fill)
        taken = self.native[(slice(None),) * axis + (indices.native,)]
        if fill is not None:
            is_kept = (indices.native >= 0).reshape((indices.size,) + (1,) * len(after))
            taken = self.library.where(is_kept, taken, self.empty(()).assigned(..., fill).native)
        return self.wrap(taken)

    def take(self, indices: Any) -> Any:
        """The elements at flat indices, which are NumPy's, as the caller gets them."""
        local = self.local()
        return local.wrap(local.native.reshape(-1)[indices]).result()

    def plain(self, needed_by: str) -> "Array":
        """The same elements as no zip, or an error that names what needs them so."""
        return self

    def wrap(self, native: Any) -> Self:
        return type(self)(native, self.element)

    def with_fields(self, is_kept: Sequence[bool]) -> Self:
        """The same records, of which a job sees only these fields."""
        return type(self)(self.native, self.element.with_fields(is_kept))

    def local(self) -> "Array":
        """The same elements, where its library can rearrange them."""
        return self

    def rearranged(self, function: Rearrangement) -> "Array":
        local = self.local()
        return local.wrap(function(local.library, local.native))

    def transposed(self, axes: Sequence[int]) -> "Array":
        """Has these axes of the array, in this order."""
        in_order = tuple(range(len(axes)))
        if tuple(axes) == in_order:
            return self
        return self.rearranged(lambda library, a: library.moveaxis(a, tuple(axes), in_order))

    def packed(self) -> "Array":
        """The same elements, C-contiguous if its library is one that the extension reads."""
        return self

    def broadcast_to(self, shape: Shape) -> "Array":
        if shape == self.shape:
            return self
        return self.rearranged(lambda library, a: library.broadcast_to(a, shape))

    def reshaped(self, shape: Shape) -> "Array":
        return self if shape == self.shape else self.wrap(self.native.reshape(shape))

    def item(self, index: Shape) -> object:
        """One element, as Python would show it."""
        return self.native[index].item()

    def result(self) -> Any:
        """As the caller gets it."""
        return self.native


def require_writable(is_packed: bool, is_writable: bool) -> None:
    if not is_writable:
        raise ValueError("an output must be writable, but this array is read-only or immutable")
    if not is_packed:
        raise ValueError("an output must be C-contiguous")


def memory_order(array: Array) -> list[int]:
    """The axes from the largest stride down: for jobs that may visit elements in any order."""
    strides = array.strides()
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))
