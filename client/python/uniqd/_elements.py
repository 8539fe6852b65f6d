"""NumPy's dtypes as libuniqd's types and records."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
_UNITS = {"M": _core.TIME, "m": _core.DURATION, "S": _core.U8, "V": _core.U8, "U": _core.U32}
_DTYPES |= dict.fromkeys([_core.TIME, _core.DURATION], np.dtype("i8"))
_TEXT_CODES = ("S", "U", "T", "V")
_REFUSED = {"O": "Python objects", "T": "strings of varying length"}


class IncomparableError(TypeError):
    """No element of one array could equal one of the other."""


@dataclass(frozen=True, slots=True)
class Element:
    dtype: DType
    type: int
    layout: Layout | None = None
    #: NumPy's code for each field whose type does not say it all, such as "M8[D]"; else "". Text
    #: is "T", and a time with a zone ends in "Z".
    codes: tuple[str, ...] = ("",)
    label: str = ""  #: its name, where the dtype's is not

    @property
    def name(self) -> str:
        return self.label or _narrow.NAMES.get(self.type) or str(self.dtype)

    @property
    def is_structured(self) -> bool:
        return bool(self.dtype.names) and self.type == _core.RECORD

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.layout[1] if self.layout else (("", self.type, 0, 0),)

    @property
    def field_names(self) -> list[str]:
        return [field[0] for field in self.fields]

    @property
    def has_fixed_strings(self) -> bool:
        return any(code.startswith(("S", "U")) for code in self.codes)

    @property
    def has_text(self) -> bool:
        return any(code.startswith(_TEXT_CODES) for code in self.codes)

    @property
    def is_text(self) -> bool:
        return all(code.startswith(_TEXT_CODES) for code in self.codes)

    @property
    def is_date(self) -> bool:
        return all(code.startswith("M") for code in self.codes)

    @property
    def has_zone(self) -> bool:
        return self.codes[0].endswith("Z")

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
            problem = f"cannot compare {self.name} with {other.name}; convert one of them"
            raise IncomparableError(problem)


def integer_range(dtype: DType) -> tuple[int, int]:
    """The least and the most, of bool too."""
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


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
        # A field of opaque bytes is an array of u8, as it comes back from a named array.
        yield (name, unit, offset, units), "" if name and base.kind == "V" else base.str[1:]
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


def with_zone(element: Element) -> Element:
    """Times that are instants, counted in UTC."""
    return replace(element, codes=(element.codes[0] + "Z",), label=f"{element.name} with a zone")


def record_of(columns: dict[str, Element]) -> Element:
    """Of a zip, which has no layout of its own. In its dtype, text of varying length is objects."""
    fields = tuple((name, e.fields[0][1], 0, e.fields[0][3]) for name, e in columns.items())
    formats = ["O" if each.dtype.hasobject else each.dtype for each in columns.values()]
    dtype = np.dtype({"names": list(columns), "formats": formats})
    codes = tuple(each.codes[0] for each in columns.values())
    label = ", ".join(f"{name}: {each.name}" for name, each in columns.items())
    return Element(dtype, _core.RECORD, (0, fields), codes, f"({label})")


#: The element of each type of one number. That of a time is its count.
NUMBERS = {type_: element_of(dtype) for type_, dtype in _DTYPES.items()}
INDEX = element_of(np.dtype("i8"))
BOOL = element_of(np.dtype("?"))
#: Of a column with no value to tell its type. Beside another array, it takes that one's.
NULL = replace(BOOL, label="null")
TEXT = Element(np.dtypes.StringDType(), _core.TEXT, None, ("T",), "text")
BINARY = Element(np.dtype(object), _core.TEXT, None, ("T",), "binary")
