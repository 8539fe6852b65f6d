"""NumPy's dtypes as libuniqd's types and records, and back."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from . import _core, _narrow
from ._errors import LimitError
from ._view import Field, Layout

DType = np.dtype[Any]

bfloat16 = _narrow.DTYPES[_core.BF16]

#: The dtypes that the buffer protocol describes in full.
PLAIN: dict[DType, int] = {
    np.dtype(f"{name[0]}{size}"): type_
    for type_, name, size, *_ in _core.TYPES
    if type_ not in _narrow.NAMES
}
FLOATS = {type_ for type_, _, _, kind, *_ in _core.TYPES if kind == "FLOAT"}
COMPLEX = {_core.C64, _core.C128}
_DTYPES = {type_: dtype for dtype, type_ in PLAIN.items()} | _narrow.DTYPES
#: The type of each dtype that is one number.
TYPES = {dtype: type_ for type_, dtype in _DTYPES.items()}
_UNITS = {"M": _core.I64, "m": _core.I64, "S": _core.U8, "V": _core.U8, "U": _core.U32}
_REFUSED = {"O": "Python objects", "T": "strings of varying length"}


@dataclass(frozen=True, slots=True)
class Element:
    dtype: DType
    type: int
    layout: Layout | None = None
    #: NumPy's code for each field whose type does not say it all, such as "M8[D]"; else "".
    codes: tuple[str, ...] = ("",)

    @property
    def name(self) -> str:
        return _narrow.NAMES.get(self.type) or str(self.dtype)

    @property
    def is_structured(self) -> bool:
        return bool(self.dtype.names) and self.type == _core.RECORD

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.layout[1] if self.layout else (("", self.type, 0, 0),)

    @property
    def has_text(self) -> bool:
        return any(code.startswith(("S", "U", "V")) for code in self.codes)

    @property
    def dates(self) -> list[bool]:
        """Which fields are points in time."""
        return [code.startswith("M") for code in self.codes]

    def with_fields(self, is_kept: Sequence[bool]) -> "Element":
        """The same record, whose other fields are padding."""
        fields, codes = tuple(compress(self.fields, is_kept)), tuple(compress(self.codes, is_kept))
        return Element(self.dtype, self.type, (self.dtype.itemsize, fields), codes)

    def require_comparable(self, other: "Element") -> None:
        """Numbers are, whatever their types. Names, units of time and widths of text must agree."""
        if self is other:
            return
        ours, theirs = ([(field[0], field[3]) for field in e.fields] for e in (self, other))
        if self.codes != other.codes or ours != theirs:
            raise TypeError(f"cannot compare {self.name} with {other.name}; convert one of them")


def refusal(dtype: object, where: str = "") -> TypeError:
    what = _REFUSED.get(getattr(dtype, "kind", ""), "this type")
    if "float8" in str(dtype):
        where += "; its 8-bit floats are float8_e4m3fn and float8_e5m2"
    return TypeError(f"uniqd does not take {what} ({dtype}){where}")


def _fields_of(dtype: DType, name: str, offset: int) -> Iterator[tuple[Field, str]]:
    """Flattens nested records, whose fields get dotted names."""
    base, count = dtype.base, math.prod(dtype.shape)
    if not dtype.itemsize:
        return
    if base in TYPES:
        yield (name, TYPES[base], offset, count if dtype.shape else 0), ""
    elif base.names is not None and base.fields is not None:
        for item in range(count):
            prefix = f"{name}.{item}" if dtype.shape else name
            for inner in base.names:
                inner_dtype, start = base.fields[inner][:2]
                path = f"{prefix}.{inner}" if prefix else inner
                yield from _fields_of(inner_dtype, path, offset + item * base.itemsize + start)
    elif base.kind in _UNITS and base.isbuiltin != 2:
        unit = _UNITS[base.kind]
        is_one_time = base.kind in "Mm" and not dtype.shape
        units = 0 if is_one_time else dtype.itemsize // _DTYPES[unit].itemsize
        yield (name, unit, offset, units), base.str[1:]
    else:
        raise refusal(base, f", in the field {name!r}" if name else "")


@functools.lru_cache(maxsize=256)
def element_of(dtype: DType) -> Element:
    """For a dtype in the machine's byte order."""
    if dtype.itemsize > _core.MAX_RECORD_BYTES:
        raise LimitError(
            f"an element has {dtype.itemsize} bytes, past the limit of {_core.MAX_RECORD_BYTES}"
        )
    described = list(_fields_of(dtype, "", 0))
    if not described:
        raise TypeError(f"uniqd does not take elements that hold nothing ({dtype})")
    fields, codes = zip(*described, strict=True)
    name, type_, _, count = fields[0]
    if not name and not count:
        return Element(dtype, type_, None, codes)
    return Element(dtype, _core.RECORD, (dtype.itemsize, fields), codes)


def _field_dtype(type_: int, count: int, code: str) -> DType:
    unit = _DTYPES[type_]
    size = unit.itemsize * max(count, 1)
    # Whoever stored the array wrote the note, so a code counts only if it fits the field.
    is_code = re.fullmatch(r"[SUV][1-9]\d{0,3}|[Mm]8(\[\d{0,9}([YMWDhms]|[munpfa]s)\])?", code)
    if is_code and _UNITS[code[0]] == type_ and size % np.dtype(code).itemsize == 0:
        unit = np.dtype(code)
    is_one = not count or (unit.kind in "SUV" and size == unit.itemsize and unit not in TYPES)
    return unit if is_one else np.dtype((unit, (size // unit.itemsize,)))


def stored_element(type_: int, layout: Layout | None, note: str) -> Element:
    """Of a named array. Its note has the codes between commas, as uniqctl writes them too."""
    codes = iter(note.split(","))
    if layout is None:
        return element_of(_field_dtype(type_, 0, next(codes)))
    size, fields = layout
    if not fields:
        return element_of(np.dtype(f"V{size}"))
    formats = [_field_dtype(field[1], field[3], next(codes, "")) for field in fields]
    if not fields[0][0] and formats[0].kind in "SUV" and formats[0].base.itemsize == size:
        return element_of(formats[0].base)
    names = [field[0] or f"f{number}" for number, field in enumerate(fields)]
    offsets = [field[2] for field in fields]
    return element_of(
        np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    )


#: The element of each type but RECORD.
NUMBERS = {type_: element_of(dtype) for type_, dtype in _DTYPES.items()}
INDEX = element_of(np.dtype("i8"))
BOOL = element_of(np.dtype("?"))
