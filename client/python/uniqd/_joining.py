"""Joining chunks into one array, which the extension does on libuniqd's threads."""

import enum
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._elements import PLAIN, DType
from ._host import NDArray
from ._view import Chunk

Text = tuple[NDArray, NDArray]  # bytes, and offsets


class TextForm(enum.IntEnum):
    """As in core/join_text.c, which says what each takes in a Chunk."""

    SPANS_32 = 0
    SPANS_64 = 1
    ARROW_VIEWS = 2
    NUMPY_STRINGS = 3


def _output(chunks: Sequence[Chunk], dtype: Any) -> NDArray:
    return np.empty(sum(chunk.length for chunk in chunks), dtype)


def joined_values(chunks: list[Chunk], dtype: DType, *, widens: bool = False) -> NDArray:
    """With `widens`, the items are i32 and the values have 64 bits."""
    out = _output(chunks, dtype)
    if widens:
        _core.join_widened(out.ctypes.data, chunks)
    else:
        _core.join_values(out.ctypes.data, chunks, dtype.itemsize)
    return out


def joined_bits(chunks: list[Chunk], *, inverts: bool = False) -> NDArray:
    out = _output(chunks, bool)
    _core.join_bits(out.ctypes.data, chunks, inverts)
    return out


def joined_lookups(chunks: Sequence[Chunk], tables: Sequence[NDArray], dtype: DType) -> NDArray:
    """Each chunk's items are indices, of that dtype, into its packed table. -1 gives the table's
    last value, as does a bit of 0.
    """
    chunks = [
        chunk._replace(data=table.ctypes.data, extra=table.ctypes.data + table.nbytes)
        for chunk, table in zip(chunks, tables, strict=True)
    ]
    out = _output(chunks, tables[0].dtype)
    _core.join_taken(out.ctypes.data, chunks, out.itemsize, PLAIN[dtype])
    return out


def taken(table: NDArray, indices: NDArray) -> NDArray:
    """table[indices], for one axis."""
    table, indices = np.ascontiguousarray(table), np.ascontiguousarray(indices)
    return joined_lookups([Chunk(len(indices), indices.ctypes.data)], [table], indices.dtype)


def _allocate_text(rows: int, size: int) -> tuple[Text, int, int, bool]:
    is_wide = size >= 2**31
    data, offsets = np.empty(size, "u1"), np.empty(rows + 1, "i8" if is_wide else "i4")
    return (data, offsets), data.ctypes.data, offsets.ctypes.data, is_wide


def joined_text(chunks: list[Chunk], form: TextForm) -> Text:
    return _core.join_text(_allocate_text, chunks, form)


def taken_text(data: NDArray, offsets: NDArray, indices: NDArray) -> Text:
    starts, ends = taken(offsets[:-1], indices), taken(offsets[1:], indices)
    if offsets.dtype == np.uint32:
        starts, ends = starts.astype("i8"), ends.astype("i8")
    chunk = Chunk(len(indices), starts.ctypes.data, data.ctypes.data, ends.ctypes.data)
    return joined_text([chunk], TextForm.SPANS_32 if starts.itemsize == 4 else TextForm.SPANS_64)


def text_of_strings(strings: NDArray) -> tuple[Text, NDArray]:
    """From a StringDType array, in C order, and where its strings are null."""
    strings, nulls = np.ascontiguousarray(strings), np.empty(strings.size, bool)
    api = importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API
    chunks, form = [Chunk(strings.size, strings.ctypes.data)], TextForm.NUMPY_STRINGS
    text = _core.join_text(_allocate_text, chunks, form, api, strings.dtype, nulls.ctypes.data)
    return text, nulls
