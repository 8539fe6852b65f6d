"""Giving columns back as PyArrow's arrays, over the same memory."""

from typing import Any

import numpy as np

from . import _core
from ._column import Column, firsts_and_inverse
from ._host import NDArray


def _encoded(pa: Any, column: Column, type_: Any) -> Any:
    assert column.dictionary
    # Chunks with dictionaries of their own leave entries that repeat.
    firsts, places = firsts_and_inverse(
        column.dictionary.view(), unsorted=True, equality=_core.BITWISE
    )
    missing = column.dictionary.missing
    assert missing is not None
    places -= places > places[-1]  # where missing is among them
    entries = to_pyarrow(pa, column.dictionary.take(firsts[~missing[firsts]]), type_.value_type)
    fits = len(entries) <= np.iinfo(type_.index_type.to_pandas_dtype()).max + 1
    codes = pa.array(places[column.values], mask=missing[column.values])
    codes = codes.cast(type_.index_type) if fits else codes
    return pa.DictionaryArray.from_arrays(codes, entries, ordered=type_.ordered)


def _packed(mask: NDArray) -> NDArray:
    return np.packbits(mask, bitorder="little")


def to_pyarrow(pa: Any, column: Column, type_: Any) -> Any:
    """For a column from take(), which has no bits."""
    if column.dictionary:
        return _encoded(pa, column, type_)
    if pa.types.is_null(type_):
        return pa.nulls(column.length)
    made, buffers = type_, [column.values]
    if column.offsets is not None:
        name = "string" if column.element.dtype.kind == "T" else "binary"
        made = getattr(pa, "large_" * (column.offsets.itemsize == 8) + name)()
        buffers = [column.offsets, column.values]
    elif pa.types.is_boolean(type_):
        buffers = [_packed(column.values)]
    elif pa.types.is_date32(type_):
        buffers = [column.values.view("i8").astype("i4")]
    validity = None if column.missing is None else pa.py_buffer(_packed(~column.missing))
    wrapped = [validity, *(pa.py_buffer(each.view("u1")) for each in buffers)]
    array = pa.Array.from_buffers(made, column.length, wrapped)
    return array if made == type_ else array.cast(type_)
