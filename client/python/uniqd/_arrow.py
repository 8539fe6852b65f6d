"""Columns from whatever offers Arrow's C interfaces. One chunk is read in place, unless it is of
string views or 32-bit dates.
"""

from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._column import Column
from ._elements import BINARY, BOOL, NULL, TEXT, DType, Element, element_of, with_zone
from ._host import NDArray, numpy_at
from ._joining import TextForm, joined_bits, joined_lookups, joined_text, joined_values
from ._view import Chunk

_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_DTYPES = {
    **dict(zip("cCsSiIlLefg", "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split(), strict=True)),
    **{f"ts{letter}": f"M8[{unit}]" for letter, unit in _TIME_UNITS.items()},
    **{f"tD{letter}": f"m8[{unit}]" for letter, unit in _TIME_UNITS.items()},
    **{"tdD": "M8[D]", "tdm": "M8[ms]"},
}
_TEXTS = {
    **{"u": TextForm.SPANS_32, "U": TextForm.SPANS_64, "vu": TextForm.ARROW_VIEWS},
    **{"z": TextForm.SPANS_32, "Z": TextForm.SPANS_64, "vz": TextForm.ARROW_VIEWS},
}
# By the start of their format.
_REFUSED = {
    **{"d:": "decimal", "w:": "fixed-size binary", "tt": "time of day", "ti": "interval"},
    **dict.fromkeys(["+l", "+L", "+v", "+w"], "list"),
    **{"+s": "struct", "+m": "map", "+u": "union", "+r": "run-end encoded"},
}
_VIEW_BYTES = 16


class _Schema(NamedTuple):
    """From core/arrow.c, as is _Data. Their children and dictionaries are plain tuples."""

    format: str
    name: str
    extension: str | None
    children: tuple[Any, ...]
    dictionary: Any


class _Data(NamedTuple):
    length: int
    null_count: int
    offset: int
    buffers: tuple[int, ...]
    buffer_list: int  # the address of those addresses
    children: tuple[Any, ...]
    dictionary: Any

    @property
    def validity(self) -> int:
        return self.buffers[0] if self.null_count and self.buffers else 0

    def chunk(self, item_bytes: int, data: int = 0) -> Chunk:
        """Its `extra` is the second item, where a text's ends are."""
        items = self.buffers[1] + self.offset * item_bytes
        return Chunk(self.length, items, data, items + item_bytes, self.validity, self.offset)


class Imported(NamedTuple):
    """A frame has names, and else there is one column."""

    length: int
    names: list[str] | None
    columns: list[Column]
    schema: object  # a capsule

    def __arrow_c_schema__(self) -> object:
        return self.schema


def offers_arrow(a: Any) -> bool:
    return hasattr(type(a), "__arrow_c_array__") or hasattr(type(a), "__arrow_c_stream__")


def _buffer(address: int, dtype: Any, length: int, owner: object) -> NDArray:
    if not length:
        return np.empty(0, dtype)
    return numpy_at(address, np.dtype(dtype), (length,), None, owner=owner, writable=False)


def _bits(chunks: list[Chunk], owner: object, *, are_validity: bool) -> NDArray:
    """As a Column has them: in place as u8, or else as bool."""
    if len(chunks) == 1 and not chunks[0].first_bit % 8:
        start = chunks[0].bits + chunks[0].first_bit // 8
        return _buffer(start, "u1", (chunks[0].length + 7) // 8, owner)
    return joined_bits(chunks, inverts=are_validity)


def _values(dtype: DType, parts: list[_Data], owner: object) -> NDArray:
    if dtype == "M8[D]":
        return joined_values([part.chunk(4) for part in parts], dtype, widens=True)
    chunks = [part.chunk(dtype.itemsize) for part in parts]
    if len(chunks) == 1:
        return _buffer(chunks[0].items, dtype, chunks[0].length, owner)
    return joined_values(chunks, dtype)


def _text(form: TextForm, parts: list[_Data], owner: object) -> tuple[NDArray, NDArray]:
    if form == TextForm.ARROW_VIEWS:
        skipped = 2 * np.dtype(np.uintp).itemsize  # the addresses of the validity and the views
        chunks = [p.chunk(_VIEW_BYTES, p.buffer_list + skipped) for p in parts]
        return joined_text(chunks, form)
    size = 4 if form == TextForm.SPANS_32 else 8
    chunks = [part.chunk(size, part.buffers[2]) for part in parts]
    if len(chunks) != 1:
        return joined_text(chunks, form)
    offsets = _buffer(chunks[0].items, f"i{size}", chunks[0].length + 1, owner)
    return _buffer(chunks[0].data, "u1", int(offsets[-1]), owner), offsets


def _encoded(schema: _Schema, parts: list[_Data], owner: object) -> Column:
    dtype = np.dtype(_DTYPES[schema.format])
    own = [_Data(*part.dictionary) for part in parts]
    # Chunks often share one.
    keys = [(each.offset, each.length, each.buffers) for each in own]
    different = dict(zip(keys, own, strict=True))
    entries = _column(_Schema(*schema.dictionary), list(different.values()), owner)
    if len(different) <= 1 and not any(part.validity for part in parts):
        return entries.indexed_by(_values(dtype, parts, owner))
    tables, start = {}, 0
    for key, each in different.items():
        tables[key] = np.arange(start, start + each.length + 1, dtype=_code_type(entries.length))
        tables[key][-1], start = -1, start + each.length
    chunks = [part.chunk(dtype.itemsize) for part in parts]
    return entries.indexed_by(joined_lookups(chunks, [tables[key] for key in keys], dtype))


def _code_type(entries: int) -> DType:
    return np.min_scalar_type(-entries - 1)


def _element(schema: _Schema) -> Element:
    form, _, zone = schema.format.partition(":")
    if not schema.extension:
        if form in _TEXTS:
            return TEXT if form[-1] in "uU" else BINARY
        if form in ("b", "n"):
            return BOOL if form == "b" else NULL
        if form in _DTYPES:
            element = element_of(np.dtype(_DTYPES[form]))
            return with_zone(element) if zone else element
    what = schema.extension or _REFUSED.get(schema.format[:2], repr(schema.format))
    where = f", in the column {schema.name!r}" if schema.name else ""
    raise TypeError(f"uniqd does not take Arrow's type {what}{where}")


def _column(schema: _Schema, parts: list[_Data], owner: object) -> Column:
    element, parts = _element(schema), [part for part in parts if part.length]
    length, offsets, missing = sum(part.length for part in parts), None, None
    if schema.dictionary:
        return _encoded(schema, parts, owner)
    if element is NULL:
        return Column.all_missing(length, NULL)
    if schema.format in _TEXTS:
        values, offsets = _text(_TEXTS[schema.format], parts, owner)
    elif element is BOOL:
        chunks = [part.chunk(0)._replace(bits=part.buffers[1]) for part in parts]
        values = _bits(chunks, owner, are_validity=False)
    else:
        values = _values(element.dtype, parts, owner)
    if any(part.validity for part in parts):
        missing = _bits([part.chunk(0) for part in parts], owner, are_validity=True)
    return Column(length, element, values, offsets, missing)


def _child(batch: _Data, index: int) -> _Data:
    _, null_count, offset, *rest = batch.children[index]
    return _Data(batch.length, null_count, offset + batch.offset, *rest)


def import_arrow(a: Any) -> Imported:
    """It reads a stream to its end."""
    if hasattr(a, "__arrow_c_array__"):
        capsule, *owners = a.__arrow_c_array__()
    else:
        capsule, *owners = _core.arrow_stream(a.__arrow_c_stream__())
    schema = _Schema(*_core.arrow_schema(capsule))
    parts = [_Data(*_core.arrow_array(owner)) for owner in owners]
    length = sum(part.length for part in parts)
    if schema.format != "+s" or schema.extension:
        return Imported(length, None, [_column(schema, parts, owners)], capsule)
    if any(part.validity for part in parts):
        raise TypeError("uniqd does not take Arrow's type struct where a whole row may be null")
    children = [_Schema(*child) for child in schema.children]
    columns = [
        _column(child, [_child(part, index) for part in parts], owners)
        for index, child in enumerate(children)
    ]
    return Imported(length, [child.name for child in children], columns, capsule)
