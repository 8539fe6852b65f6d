"""Named arrays that are zips: text, values that may be missing, and records with either."""

import copy
import math
from typing import Any, Self

import numpy as np

from . import _core
from ._array import Array, Rearrangement, Shape
from ._column import Column, if_any
from ._columnar import Columnar, ColumnArray, Frame, refusal_to_write
from ._elements import NUMBERS, Element, record_of
from ._host import NDArray
from ._remote import InDaemon, NamedArray, RemoteArray
from ._view import Client, ColumnView, View, zip_view

# Asking the daemon for one element takes as long as fetching about so many with the rest.
_ELEMENTS_PER_REQUEST = 10_000


def _fetched(client: Client, view: View, element: Element | None = None) -> NDArray:
    return RemoteArray(client, view, element or NUMBERS[view.type], (view.length,)).numpy()


def _fetched_column(client: Client, child: ColumnView, element: Element, length: int) -> Column:
    missing = if_any(_fetched(client, child.missing)) if child.missing else None
    if not child.offsets:
        return Column(length, element, _fetched(client, child.values, element), None, missing)
    offsets = _fetched(client, child.offsets)
    start, end = int(offsets[0]), int(offsets[-1])
    if not 0 <= start <= end <= child.values.length or (np.diff(offsets) < 0).any():
        raise ValueError("the named array's text has offsets that do not rise within its bytes")
    data = _fetched(client, child.values.sliced(start, end - start))
    return Column(length, element, data, offsets - offsets[0], missing)


class NamedColumns(NamedArray):
    def __init__(
        self, client: Client, children: list[ColumnView], elements: list[Element], shape: Shape
    ) -> None:
        self._is_record = len(children) > 1 or bool(children[0].name)
        self._names = [child.name or f"f{number}" for number, child in enumerate(children)]
        self._elements = elements
        named = dict(zip(self._names, elements, strict=True))
        element = record_of(named) if self._is_record else elements[0]
        super().__init__(client, zip_view(math.prod(shape), tuple(children)), element, shape)

    def _part(self, shape: Shape, start: int = 0, step: int = 1) -> Self:
        part, length, children = copy.copy(self), math.prod(shape), []
        for name, values, offsets, missing in self._view.children:
            if offsets and step != 1:
                raise IndexError("in the daemon, text cannot be sliced with a step")
            if offsets:
                offsets = offsets.sliced(start if length else 0, length + 1)
            else:
                values = values.sliced(start, length, step)
            missing = missing and missing.sliced(start, length, step)
            children.append(ColumnView(name, values, offsets, missing))
        part._view, part._shape = zip_view(length, tuple(children)), shape
        return part

    def _as_array(self) -> Array:
        return _ColumnsInDaemon(self, self._element)

    def _local(self) -> Columnar:
        parts = zip(self._view.children, self._elements, strict=True)
        columns = [_fetched_column(self._client, *part, self.size) for part in parts]
        arrays = [ColumnArray(column, None, self.shape) for column in columns]
        if not self._is_record:
            return arrays[0]
        return Frame(dict(zip(self._names, arrays, strict=True)), self.shape, None, is_table=False)

    def numpy(self) -> NDArray:
        """Fetches a copy. Where it is missing, text is None, a time NaT, and all else masked."""
        return self._local().numpy().reshape(self.shape)


class _ColumnsInDaemon(InDaemon):
    __slots__ = ()
    is_columnar = True

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        if written:
            raise refusal_to_write(self.element)
        view: View = self.native._view
        return view

    def local(self) -> Array:
        named: NamedColumns = self.native
        return named._local()

    def plain(self, needed_by: str) -> Array:
        return self.local().plain(needed_by)

    def take(self, indices: NDArray) -> Any:
        is_few = 0 < len(indices) * _ELEMENTS_PER_REQUEST < self.size
        if not is_few or self.element.type != _core.TEXT:
            return self.local().take(indices)
        parts = [self.native._part((1,), index)._local().column for index in indices.tolist()]
        data = np.concatenate([part.values for part in parts])
        offsets = np.cumsum([0, *(len(part.values) for part in parts)])
        missing = if_any(np.array([part.missing is not None for part in parts]))
        return Column(len(parts), self.element, data, offsets, missing).numpy()

    def rearranged(self, function: Rearrangement) -> Array:
        return self.local().rearranged(function)

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        if element is None:
            raise refusal_to_write(self.element)
        return super().empty(shape, element)
