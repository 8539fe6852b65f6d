"""Building a job from arrays of any kind, and running it."""

import math
import operator
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from . import _core, _session
from ._array import Array, Shape
from ._elements import Element
from ._host import HostArray
from ._inputs import as_array, as_number
from ._view import Client, Place

#: The fields of a uniqd_job, by the names in core/job.c.
Fields = dict[str, Any]


class Placement(TypedDict, total=False):
    on: Place | None
    timeout: float | None


class Options(Placement, total=False):
    rows: int | None
    offsets: Any


def with_expression(fields: Fields, text: str, parameters: Sequence[Any]) -> Fields:
    fields["text"] = text
    if len(parameters):
        fields["parameters"] = tuple(map(as_number, parameters))
    return fields


def with_equality(fields: Fields, equal_nan: bool | None, bitwise: bool) -> Fields:
    """equal_nan is None unless the caller chose."""
    if bitwise and equal_nan is not None:
        raise ValueError("bitwise decides about NaNs by itself, so it takes no equal_nan")
    if bitwise:
        fields["equality"] = _core.BITWISE
    elif equal_nan is not None:
        fields["equality"] = _core.NANS_EQUAL if equal_nan else _core.NANS_UNEQUAL
    return fields


def refuse_unknown(options: Options) -> None:
    if unknown := options.keys() - Options.__optional_keys__:
        name = min(unknown)
        hint = "; for an answer for each row, give rows=" if name in ("axis", "dim") else ""
        raise TypeError(f"there is no option {name!r} for this function{hint}")


def has_rows(options: Options) -> bool:
    return options.get("rows") is not None or options.get("offsets") is not None


def _leading_axes(rows: int, shape: Shape) -> int:
    count = max(len(shape) - 1, 0) if rows is True else operator.index(rows)
    if rows is False or not 0 <= count <= len(shape):
        raise ValueError(f"rows is {rows}, not True or a number of axes from 0 to {len(shape)}")
    return count


class Job:
    __slots__ = ("client", "edges", "fields", "allocator", "row_shape")

    def __init__(self, fields: Fields, array: Array, options: Options) -> None:
        self.fields = fields
        self.client: Client | None = None
        self.allocator = array  # of the outputs that hold numbers
        self.row_shape: Shape | None = None
        self.edges: Array | None = None
        self.read("input", array)
        if options:
            self._take_options(array, options)

    def _take_options(self, array: Array, options: Options) -> None:
        refuse_unknown(options)
        self.fields.update(on=options.get("on"), timeout=options.get("timeout"))
        rows, offsets = options.get("rows"), options.get("offsets")
        if rows is not None and offsets is not None:
            raise ValueError("give rows or offsets, not both")
        if rows is not None:
            axes = _leading_axes(rows, array.shape)
            self.row_shape = array.shape[:axes]
            self.fields["row_length"] = math.prod(array.shape[axes:])
            if not self.fields["row_length"]:  # which to libuniqd means no rows
                self.fields["offsets"] = np.zeros(math.prod(self.row_shape) + 1, np.int64)
        elif offsets is not None:
            edges = self.edges = as_array(offsets)
            if len(edges.shape) != 1:
                raise ValueError(f"offsets needs one axis, but has the shape {edges.shape}")
            self.row_shape = (max(edges.size - 1, 0),)
            self.read("offsets", edges)

    def row_offsets(self) -> Array:
        """Where each row starts in the input, and where the last one ends."""
        if self.edges:
            return self.edges
        rows = math.prod(self.row_shape or ())
        return as_array(np.arange(rows + 1) * self.fields["row_length"])

    def _join(self, client: Client | None) -> None:
        if client is None or client is self.client:
            return
        if self.client is None:
            self.client = client
        elif not _core.address(client) == _core.address(self.client) != "embedded":
            places = " and ".join(_core.address(each) for each in (self.client, client))
            raise ValueError(f"the arrays belong to two connections, {places}")

    def read(self, role: str, array: Array) -> None:
        self._join(array.client)
        self.fields[role] = array.operand()

    def read_other(self, other: Array) -> None:
        first, second = self.allocator.element, other.element
        if "text" not in self.fields:
            first.require_comparable(second)
        if (self.fields.get("rtol") or self.fields.get("atol")) and first.has_text:
            raise TypeError(f"a tolerance is for numbers, not for {first.name}")
        self.read("other", other)
        if self.allocator.client or (isinstance(self.allocator, HostArray) and not other.client):
            self.allocator = self.allocator if isinstance(other, HostArray) else other

    def write(self, role: str, array: Array) -> Array:
        self._join(array.client)
        self.fields[role] = array.operand(written=True)
        return array

    def write_new(self, role: str, length: int, element: Element) -> Array:
        return self.write(role, self.allocator.empty(length, element))

    def write_rows(self, role: str, element: Element) -> Array | None:
        if self.row_shape is None:
            return None
        return self.write_new(role, math.prod(self.row_shape), element).reshaped(self.row_shape)

    def run(self) -> _core.Result:
        return _core.run(self.client or _session.current(), self.fields)
