"""Building a job from arrays of any kind, and running it."""

import math
from collections.abc import Sequence
from typing import Any

from . import _core, _session
from ._array import Array, Shape
from ._columnar import Columnar, is_table
from ._elements import INDEX, Element
from ._host import HostArray
from ._inputs import as_array, as_number
from ._objects import TIMES
from ._options import Options, leading_axes, refuse_unknown, waits
from ._view import Client

#: The fields of a uniqd_job, by the names in core/job.c. A set is an Array until a Job reads it.
Fields = dict[str, Any]


def with_expression(
    fields: Fields, text: str, parameters: Sequence[Any], options: Options
) -> Fields:
    """Times among a search's parameters wait in "sought" until the array's unit is known."""
    fields["text"] = text
    if len(parameters):
        try:
            numbers = []
            for each in parameters:  # before Python 3.12, a comprehension is a call of its own
                numbers.append(as_number(each, options))
            fields["parameters"] = tuple(numbers)
        except TypeError:
            is_search = fields["operation"] in (_core.COUNT, _core.FIND, _core.SELECT)
            if not (is_search and any(isinstance(each, TIMES) for each in parameters)):
                raise
            fields["sought"] = tuple(parameters)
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


def check_pair(fields: Fields, first: Element, second: Element) -> None:
    if "text" not in fields:
        first.require_comparable(second)
    if (fields.get("rtol") or fields.get("atol")) and first.is_text:
        raise TypeError(f"a tolerance is for numbers, not for {first.name}")


class Operands:
    """Takes a job's arrays, and learns from them its connection and the origin of its scratch."""

    __slots__ = ("client", "fields", "waits", "_has_stream")

    def __init__(self, fields: Fields, options: Options) -> None:
        self.fields = fields
        self.client: Client | None = None
        self.waits = not options or waits(options)
        self._has_stream = False

    def _join(self, client: Client | None) -> None:
        if client is None or client is self.client:
            return
        if self.client is None:
            self.client = client
        elif not _core.address(client) == _core.address(self.client) != "embedded":
            places = " and ".join(_core.address(each) for each in (self.client, client))
            raise ValueError(f"the arrays belong to two connections, {places}")

    def operand(self, role: str, array: Array, *, written: bool = False) -> object:
        self._join(array.client)
        if not self.waits:
            array.require_current_stream(role)
        # The job runs in the stream of its first CUDA array, so its scratch comes from there.
        if not self._has_stream and array.is_on_cuda:
            self._has_stream = True
            if origin := array.origin:
                self.fields["origin"] = origin
        return array.operand(written=written)


class Job(Operands):
    __slots__ = ("edges", "allocator", "row_shape")

    def __init__(self, fields: Fields, array: Array, options: Options) -> None:
        Operands.__init__(self, fields, options)
        self.allocator = array  # of the outputs that hold numbers
        self.row_shape: Shape | None = None
        self.edges: Array | None = None
        self.read("input", array)
        if "set" in fields:
            self.read("set", fields["set"])
        if options:
            self._take_options(array, options)

    def _take_options(self, array: Array, options: Options) -> None:
        refuse_unknown(options)
        self.fields.update(on=options.get("on"), timeout=options.get("timeout"))
        rows, offsets = options.get("rows"), options.get("offsets")
        if rows is not None and offsets is not None:
            raise ValueError("give rows or offsets, not both")
        if rows is not None and is_table(array):
            raise TypeError("a frame takes no rows or axis here; give offsets, or one column")
        if rows is not None:
            axes = leading_axes(rows, array.shape)
            self.row_shape = array.shape[:axes]
            self.fields["row_length"] = math.prod(array.shape[axes:])
            if not self.fields["row_length"]:  # which to libuniqd means no rows
                shape = (math.prod(self.row_shape) + 1,)
                self.read("offsets", array.temporary(shape, INDEX, 0))
        elif offsets is not None:
            edges = self.edges = as_array(offsets)
            if len(edges.shape) != 1:
                raise ValueError(f"offsets needs one axis, but has the shape {edges.shape}")
            self.row_shape = (max(edges.size - 1, 0),)
            self.read("offsets", edges)

    def row_start(self, row: int) -> int:
        """In the input. That of the row after the last is the input's length."""
        start: Any = self.edges.item((row,)) if self.edges else row * self.fields["row_length"]
        return int(start)

    def read(self, role: str, array: Array) -> None:
        self.fields[role] = self.operand(role, array)

    def read_other(self, other: Array) -> None:
        check_pair(self.fields, self.allocator.element, other.element)
        self.read("other", other)
        own = self.allocator
        if own.client or (isinstance(own, HostArray | Columnar) and not other.client):
            self.allocator = own if isinstance(other, HostArray | Columnar) else other

    def write(self, role: str, array: Array) -> Array:
        self.fields[role] = self.operand(role, array, written=True)
        return array

    def write_new(self, role: str, shape: Shape, element: Element) -> Array:
        return self.write(role, self.allocator.empty(shape, element))

    def write_rows(self, role: str, element: Element) -> Array | None:
        if self.row_shape is None or "whole_rows" in self.fields:
            return None
        return self.write_new(role, self.row_shape, element)

    def run_for_result(self) -> bytes:
        """The uniqd_result."""
        return _core.run_for_result(self.client or _session.current(), self.fields)

    def run(self, *, may_enqueue: bool = False) -> Any:
        """With `may_enqueue` it gives no answer, and waits only if its stream cannot take it."""
        must_wait = None if may_enqueue and self.waits else self.waits
        return _core.run(self.client or _session.current(), self.fields, must_wait)
