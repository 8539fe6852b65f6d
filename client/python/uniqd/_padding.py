"""Outputs of a fixed size. The device pads those of a job that does not wait, and this the rest."""

import math
from typing import Any, NamedTuple

from . import _core
from ._array import Array
from ._elements import COMPLEX, FLOATS, NUMBERS, Element, integer_range
from ._errors import InvalidError
from ._inputs import Number, as_number, rounded_to
from ._job import Job
from ._options import ListingOptions, non_negative, waits


class Padding(NamedTuple):
    size: int
    fill_value: Number = 0
    carry_fill_value: Number = 0

    def fill(self, role: str, element: Element) -> Number:
        """What that output is padded with."""
        if role == "output":
            return _held(self.fill_value, element, "fill_value")
        if role == "carried":
            return _held(self.carry_fill_value, element, "carry_fill_value")
        return -1 if role == "indices" else 0


def take_padding(options: ListingOptions, carry: Any = None) -> Padding | None:
    """Removes its three options."""
    size = options.pop("size", None)
    fills = options.pop("fill_value", None), options.pop("carry_fill_value", None)
    if fills[1] is not None and carry is None:
        raise ValueError("carry_fill_value needs carry")
    if size is not None:
        numbers = (0 if fill is None else as_number(fill, options) for fill in fills)
        return Padding(non_negative(size, "size"), *numbers)
    if any(fill is not None for fill in fills):
        raise ValueError("a fill value needs size")
    if not waits(options):
        raise ValueError("with wait=False the host never learns the outputs' length; give size=")
    return None


def _held(value: Number, element: Element, name: str) -> Number:
    """As the element holds it: a float's is rounded."""
    if element.layout:
        fits = value == 0
    elif element.type not in FLOATS | COMPLEX:
        least, most = integer_range(NUMBERS[element.type].dtype)
        fits = least <= value <= most and value == int(value)
    elif math.isinf(value) and element.type == _core.F8E4M3:
        fits = False
    elif not math.isfinite(value) or (
        element.type in (_core.F64, _core.C128) and isinstance(value, float)
    ):
        return value
    elif (rounded := rounded_to(value, element)) is not None:
        return float(rounded.real)
    else:
        fits = False
    if not fits:
        raise InvalidError(f"{name} is {value}, which {element.name} cannot hold")
    return int(value)


def cut_inverse(inverse: Array, size: int, job: Job, offsets: Array | None) -> Array:
    """Makes it -1 for the values past `size`. `offsets` are the rows' in the whole output."""
    flat, start, end, room = inverse.reshaped((inverse.size,)), 0, inverse.size, size
    if offsets:
        row = int((offsets.native <= size).sum()) - 1  # the first that does not fit
        start, end, room = job.row_start(row), job.row_start(row + 1), size - _at(offsets, row)
    part = flat.native[start:end]
    flat = flat.assigned(slice(start, end), flat.library.where(part < room, part, -1))
    return flat.assigned(slice(end, None), -1).reshaped(inverse.shape)


def _at(array: Array, index: int) -> int:
    item: Any = array.item((index,))
    return int(item)
