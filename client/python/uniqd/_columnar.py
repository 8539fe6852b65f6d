"""Arrays that reach libuniqd as zips: a column, and a frame of them.

No job writes their elements. It lists indices, and the caller's kind of array is taken from those.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, final

import numpy as np

from . import _core
from ._array import Array, Rearrangement, Shape
from ._column import Column
from ._elements import COMPLEX, FLOATS, PLAIN, Element, record_of
from ._host import ConvertedArray, HostArray, NDArray, from_numpy
from ._view import Client, ColumnView, View, zip_view

#: From flat indices to the caller's kind of array with those elements.
Take = Callable[[NDArray], Any]


def refusal_to_write(element: Element) -> TypeError:
    return TypeError(
        f"this column or frame of {element.name} is listed by its indices, "
        "so it takes no out, size or whole_rows, and is no output"
    )


class Columnar(Array):
    __slots__ = ("_take",)
    is_columnar = True

    def __init__(self, element: Element, shape: Shape, take: Take | None) -> None:
        super().__init__(None, element, shape)
        self._take = take

    @abstractmethod
    def numpy(self) -> NDArray:
        """Flat, as Column.numpy() gives it."""

    @abstractmethod
    def subset(self, indices: NDArray) -> "Columnar":
        """The elements at flat indices."""

    @abstractmethod
    def _rearranged(self, function: Rearrangement, shape: Shape, take: Take) -> "Columnar": ...

    def take(self, indices: NDArray) -> Any:
        return self._take(indices) if self._take else self.subset(indices).numpy()

    def _sources(self, function: Rearrangement) -> NDArray:
        """The flat index that each element of the rearranged array comes from."""
        sources: NDArray = function(np, np.arange(self.size).reshape(self.shape)).reshape(-1)
        return sources

    def rearranged(self, function: Rearrangement) -> "Columnar":
        shape = function(np, np.broadcast_to(False, self.shape)).shape
        return self._rearranged(function, shape, lambda i: self.take(self._sources(function)[i]))

    def reshaped(self, shape: Shape) -> Array:
        return self.rearranged(lambda _, a: a.reshape(shape))

    def plain(self, needed_by: str) -> Array:
        values = self.numpy()
        if type(values) is not np.ndarray or values.dtype.hasobject:
            raise TypeError(f"{needed_by} takes no missing values or text of varying length")
        array = from_numpy(values.reshape(self.shape))
        return HostArray(array.native, self.element) if values.dtype.kind in "Mm" else array

    def empty(self, shape: Shape, element: Element | None = None) -> Array:
        if element is None:
            raise refusal_to_write(self.element)
        return HostArray(np.empty(shape, element.dtype), element)

    def shrunk(self, length: int) -> Array:
        raise refusal_to_write(self.element)

    def assigned(self, key: Any, value: Any) -> Array:
        raise refusal_to_write(self.element)

    def item(self, index: Shape) -> object:
        flat = np.ravel_multi_index(index, self.shape) if index else 0
        return self.subset(np.array([flat])).numpy()[0]


class ColumnArray(Columnar):
    __slots__ = ("column",)

    def __init__(self, column: Column, take: Take | None, shape: Shape | None = None) -> None:
        super().__init__(column.element, (column.length,) if shape is None else shape, take)
        self.column = column

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        if written:
            raise refusal_to_write(self.element)
        return self.column.view()

    def numpy(self) -> NDArray:
        return self.column.numpy()

    def subset(self, indices: NDArray) -> Columnar:
        return ColumnArray(self.column.take(indices), None)

    def _rearranged(self, function: Rearrangement, shape: Shape, take: Take) -> Columnar:
        column = self.column.without_bits()
        if column.offsets is not None:
            return ColumnArray(column.take(self._sources(function)), take, shape)
        values, missing = (
            a if a is None else function(np, a.reshape(self.shape)).reshape(-1)
            for a in (column.values, column.missing)
        )
        assert values is not None
        column = replace(column, length=math.prod(shape), values=values, missing=missing)
        return ColumnArray(column, take, shape)


def from_column(column: Column, take: Take, wrap: Callable[[NDArray], Any]) -> Array:
    """Plain numbers need no zip, and `wrap` makes the caller's kind of array from those."""
    values = column.values
    is_plain = column.missing is None and column.offsets is None and not column.dictionary
    if is_plain and values.dtype in PLAIN and values.dtype == column.element.dtype:
        return ConvertedArray(values, column.element, wrap)
    return ColumnArray(column, take)


def column_of(array: Array) -> Column:
    """In C order, for one that is no frame."""
    local = array.local()
    if isinstance(local, ColumnArray):
        return local.column
    return Column(local.size, local.element, np.asarray(local.native).reshape(-1))


def distinct_names(names: Iterable[Hashable]) -> list[Hashable]:
    """A name that repeats gets a number, as in pandas: v, v.1. So such columns pair in order."""
    given, repeats, distinct = list(names), dict[Hashable, int](), list[Hashable]()
    used = set(given)
    for name in given:
        key = name
        while name in repeats and key in used:
            repeats[name] += 1
            key = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        used.add(key)
        distinct.append(key)
    return distinct


def _field_name(name: Hashable) -> str | None:
    """None for one that a record cannot have, so that only an expression misses it."""
    text = str(name)
    return text if text.isprintable() and len(text.encode()) <= _core.MAX_FIELD_NAME else None


@final
class Frame(Columnar):
    """Records whose fields are arrays of one shape. Counts and comparisons of a table go by column;
    those of other records do not.
    """

    __slots__ = ("columns", "is_table")

    def __init__(
        self, columns: dict[Any, Array], shape: Shape, take: Take | None, *, is_table: bool
    ) -> None:
        element = record_of({str(name): each.element for name, each in columns.items()})
        super().__init__(element, shape, take)
        self.columns, self.is_table = columns, is_table

    def with_columns(self, columns: dict[Any, Array]) -> "Frame":
        """For a job to read in its place. It lists the same elements."""
        return Frame(columns, self.shape, self.take, is_table=self.is_table)

    @property
    def client(self) -> Client | None:
        return next((each.client for each in self.columns.values() if each.client), None)

    def local(self) -> "Frame":
        return self.with_columns({name: each.local() for name, each in self.columns.items()})

    def view(self, *, packed: bool = False, written: bool = False) -> View:
        if written:
            raise refusal_to_write(self.element)
        if not self.columns:
            raise ValueError("the frame has no columns")
        children, client = [], self.client
        for name, array in self.columns.items():
            view = (array if array.client is client else array.local()).view()
            if len(view.children) > 1:
                raise TypeError(f"the column {name!r} is a frame itself")
            child = view.children[0] if view.children else ColumnView(None, view)
            children.append(child._replace(name=_field_name(name)))
        return zip_view(self.size, tuple(children))

    def numpy(self) -> NDArray:
        parts = {str(name): column_of(each).numpy() for name, each in self.columns.items()}
        for name, part in parts.items():  # a field that is an array is a record of its own
            parts[name] = part[part.dtype.names[0]] if part.dtype.names else part
        fields = [(n, "O" if p.dtype.hasobject else p.dtype, p.shape[1:]) for n, p in parts.items()]
        is_masked = any(type(part) is not np.ndarray for part in parts.values())
        records: NDArray = (np.ma.zeros if is_masked else np.zeros)(self.size, fields)
        for name, part in zip(records.dtype.names or (), parts.values(), strict=True):
            records[name] = part
        return records

    def subset(self, indices: NDArray) -> Columnar:
        columns = {n: column_of(each).take(indices) for n, each in self.columns.items()}
        arrays: dict[Any, Array] = {name: ColumnArray(c, None) for name, c in columns.items()}
        return Frame(arrays, indices.shape, None, is_table=self.is_table)

    def _rearranged(self, function: Rearrangement, shape: Shape, take: Take) -> Columnar:
        columns = {name: each.rearranged(function) for name, each in self.columns.items()}
        return Frame(columns, shape, take, is_table=self.is_table)


def takes_tolerance(*columns: Array) -> bool:
    """A frame's tolerance is not for its ids, times and text."""
    return any(each.element.type in FLOATS | COMPLEX for each in columns)


def is_table(array: object) -> bool:
    return type(array) is Frame and array.is_table  # isinstance() is slow for an abstract base
