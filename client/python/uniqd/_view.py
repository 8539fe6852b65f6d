"""What passes between Python and the extension: above all, elements one stride apart."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, NewType

Client = NewType("Client", object)  # a capsule that owns a uniqd_client
Place = Literal["auto", "gpu", "cpu", "caller"]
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
    stream: int | None = None  # of CUDA memory: the one to wait for
    offset: int = 0
    handle: int = 0
    reference: Reference | None = None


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
