"""What passes between Python and the extension: above all, elements one stride apart."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, NewType

Client = NewType("Client", object)  # a capsule that owns a uniqd_client
Place = Literal["auto", "gpu", "cpu", "caller", "stream"]
Field = tuple[str, int, int, int]  # as uniqd_field: name, type, offset and count
Layout = tuple[int, tuple[Field, ...]]  # as uniqd_record: size and fields
Reference = tuple[str, str, int, int]  # as uniqd_reference: name, member, form and version


class View(NamedTuple):
    """core/view.c reads these in order."""

    type: int
    layout: Layout | None
    length: int
    stride: int  # in bytes
    owner: object = None  # keeps the memory alive
    address: int = 0
    stream: int | None = None  # of CUDA memory: the one that its work is in
    offset: int = 0
    handle: int = 0
    reference: Reference | None = None
    # If not 0, the numbers are so many columns end to end, and stand for their zip.
    columns: int = 0
    children: "tuple[ColumnView, ...]" = ()  # of a zip, for which only these and the length count

    def sliced(self, start: int, length: int, step: int = 1) -> "View":
        offset = self.offset + (start * self.stride if length else 0)
        return self._replace(offset=offset, length=length, stride=self.stride * step)


class ColumnView(NamedTuple):
    """As uniqd_column."""

    name: str | None
    values: View
    offsets: View | None = None
    missing: View | None = None


def zip_view(length: int, children: tuple[ColumnView, ...]) -> View:
    return View(0, None, length, 0, children=children)


class Chunk(NamedTuple):
    """Addresses of a part of a column. core/chunks.c reads these in order."""

    length: int
    items: int = 0
    data: int = 0
    extra: int = 0
    bits: int = 0  # none stands for all ones
    first_bit: int = 0


class Guards(NamedTuple):
    """Whether an array can be read from its memory. core/library.c reads these in order."""

    is_traced: Callable[[], bool]  # so that a trace would miss the call
    is_negated: Callable[[Any], bool]
    is_conjugated: Callable[[Any], bool]
    storage: Callable[[Any], Any]
    storage_address: Callable[[Any], int]
    storage_bytes: Callable[[Any], int]


class Library(NamedTuple):
    """How the extension reads and makes a library's arrays. core/library.c reads these in order."""

    #: A dict from dtype to type, for NumPy's arrays; the capsule of DLPack's C exchange API;
    #: or a function that gives a C-contiguous CUDA array's type, shape, address and stream.
    reader: object
    guards: Guards | None
    #: Whether autograd must see how the array's elements get into results.
    records_gradient: Callable[[Any], bool] | None
    #: Beside an array, one with that shape and type. The type 0 is the array's own.
    empty: Callable[[Any, Any, int], Any]
    #: None for NumPy's arrays.
    address: Callable[[Any], int] | None
    #: The start of what `empty` gave. Saving it writes out none of the rest's stale bytes.
    shrunk: Callable[[Any, int], Any]
    #: Beside a CUDA array, that many bytes for the current stream, or None if there is no room.
    scratch: Callable[[Any, int], Any] | None


def single_stride(shape: Sequence[int], strides: Sequence[int], packed: int) -> int | None:
    """The one stride that visits the elements in C order, if there is one."""
    axes = [axis for axis in zip(shape, strides, strict=True) if axis[0] != 1]
    if not axes or 0 in shape:
        return packed
    step = span = axes[-1][1]
    for length, stride in reversed(axes):
        if stride != span:
            return None
        span *= length
    return step
