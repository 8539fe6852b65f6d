"""One column in host memory, which may be text, have missing values, or be a dictionary's codes."""

import contextlib
import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core, _session
from ._elements import Element
from ._host import HostArray, NDArray, from_numpy
from ._joining import joined_bits, taken, taken_text
from ._view import Chunk, Client, ColumnView, View, zip_view


def firsts_and_inverse(
    view: View, client: Client | None = None, **fields: Any
) -> tuple[NDArray, NDArray]:
    """The indices and the inverse from a job of distinct with those fields."""
    indices, inverse = np.empty((2, view.length), np.int64)
    fields.update(operation=_core.DISTINCT, input=view, indices=indices, inverse=inverse)
    return indices[: _core.run(client or _session.current(), fields)], inverse


def _bits_view(bits: NDArray) -> View:
    return View(_core.BITS, None, len(bits), 1, bits, bits.ctypes.data)


@dataclass(frozen=True, slots=True)
class Column:
    length: int
    element: Element
    #: Numbers or times; bool or, as u8, its bits; the bytes of text; or codes.
    values: NDArray
    offsets: NDArray | None = None
    #: A mask of bool or, as u8, Arrow's validity bits.
    missing: NDArray | None = None
    #: What the codes stand for. Its last entry is missing, and -1 is a code for that.
    dictionary: "Column | None" = None

    @staticmethod
    def all_missing(length: int, element: Element) -> "Column":
        missing = if_any(np.ones(length, bool))
        if element.type == _core.TEXT:
            return Column(length, element, np.empty(0, "u1"), np.zeros(length + 1, "i4"), missing)
        return Column(length, element, np.zeros(length, element.dtype), None, missing)

    @property
    def _has_bits(self) -> bool:
        return self.element.type == _core.BOOL and self.values.dtype == np.uint8

    def _unpacked(self, bits: NDArray, *, inverts: bool = False) -> NDArray:
        return joined_bits([Chunk(self.length, bits=bits.ctypes.data)], inverts=inverts)

    def without_bits(self) -> "Column":
        column = self
        if self.dictionary is None and self._has_bits:
            column = replace(column, values=self._unpacked(self.values))
        if self.missing is not None and self.missing.dtype == np.uint8:
            column = replace(column, missing=self._unpacked(self.missing, inverts=True))
        return column

    def decoded(self) -> "Column":
        return self.dictionary.take(self.values) if self.dictionary else self

    def indexed_by(self, codes: NDArray) -> "Column":
        """The column that has those entries of this one, and is missing where a code is -1."""
        own = self.decoded().without_bits()
        values, offsets, missing = own.values, own.offsets, np.ones(own.length + 1, bool)
        missing[:-1] = False if own.missing is None else own.missing
        if offsets is None:
            values = np.concatenate([values, np.zeros(1, values.dtype)])
        else:
            offsets = np.concatenate([offsets, offsets[-1:]])
        dictionary = Column(own.length + 1, own.element, values, offsets, missing)
        return Column(len(codes), own.element, codes, dictionary=dictionary)

    def take(self, indices: NDArray) -> "Column":
        own, offsets = self.without_bits(), None
        if own.offsets is None:
            values = taken(own.values, indices)
        else:
            values, offsets = taken_text(own.values, own.offsets, indices)
        missing = None if own.missing is None else if_any(taken(own.missing, indices))
        return Column(len(indices), own.element, values, offsets, missing, own.dictionary)

    def view(self) -> View:
        if self.dictionary:
            return self.decoded().view()
        offsets = None if self.offsets is None else from_numpy(self.offsets).view()
        if offsets:
            values = from_numpy(self.values).view()
        elif self._has_bits:
            values = _bits_view(self.values)
        else:
            values = HostArray(self.values, self.element).view()
        if self.missing is None:
            if values.type == self.element.type:
                return values
            missing = None
        elif self.missing.dtype == np.bool_:
            # With a strided mask, libuniqd cannot hash a frame's rows where they lie.
            missing = from_numpy(self.missing).view(packed=True)
        else:
            missing = _bits_view(self.missing)
        return zip_view(self.length, (ColumnView(None, values, offsets, missing),))

    def _texts(self, offsets: NDArray) -> NDArray:
        data = self.values[offsets[0] : offsets[-1]].tobytes()
        edges = itertools.pairwise((offsets - offsets[0]).tolist())
        items: list[Any] = [data[start:end] for start, end in edges]
        for index in () if self.missing is None else np.flatnonzero(self.missing).tolist():
            items[index] = b""  # what lies under it need not be UTF-8
        dtype: Any = object
        if self.element.dtype.kind == "T":
            with contextlib.suppress(UnicodeDecodeError):  # a stored column may be any bytes
                items, dtype = [item.decode() for item in items], np.dtypes.StringDType()
        if self.missing is not None and dtype is not object:
            dtype = np.dtypes.StringDType(na_object=None)
        return np.array(items, dtype)

    def numpy(self) -> NDArray:
        """Where it is missing, text is None, a time is NaT, and anything else is masked."""
        own = self.decoded().without_bits()
        values = own.values if own.offsets is None else own._texts(own.offsets)
        if own.missing is None:
            return values
        if own.offsets is not None:
            values[own.missing] = None
            return values
        if values.dtype.kind in "Mm":
            return np.where(own.missing, np.array("NaT", values.dtype), values)
        return np.ma.array(values, mask=own.missing)


def if_any(mask: NDArray) -> NDArray | None:
    """A column with no mask takes quicker kernels."""
    return mask if mask.any() else None
