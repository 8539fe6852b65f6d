"""The units of a named array's times, and the element that its stored description stands for."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from . import _core
from ._elements import NUMBERS, DType, Element, element_of
from ._view import Layout

Unit = tuple[str, int, bool]  # as uniqd_time_unit: base, multiple and has_zone

_NO_UNIT = ("generic", 1, False)


def units_of(element: Element) -> tuple[Unit, ...]:
    return tuple(
        (*np.datetime_data(code.rstrip("Z")), code.endswith("Z"))
        if code.startswith(("M", "m"))
        else _NO_UNIT
        for code in element.codes
    )


def _field_dtype(type_: int, count: int, unit: Unit) -> DType:
    dtype = NUMBERS[type_].dtype
    if type_ in (_core.TIME, _core.DURATION):
        base = "" if unit[0] == "generic" else f"[{unit[1] or 1}{unit[0]}]"
        dtype = np.dtype(("M8" if type_ == _core.TIME else "m8") + base)
    return np.dtype((dtype, (count,))) if count else dtype


def _dtype(type_: int, layout: Layout | None, units: Sequence[Unit]) -> DType:
    if layout is None:
        return _field_dtype(type_, 0, units[0])
    size, fields = layout
    if fields in ((), (("", _core.U8, 0, size),)):
        return np.dtype(f"V{size}")
    described = zip(fields, units, strict=True)
    formats = [_field_dtype(field[1], field[3], unit) for field, unit in described]
    names = [field[0] or f"f{number}" for number, field in enumerate(fields)]
    offsets = [field[2] for field in fields]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def stored_element(type_: int, layout: Layout | None, units: Sequence[Unit]) -> Element:
    """Of an array that is no zip. It has a unit for each field, or none at all."""
    units = units or [_NO_UNIT] * (len(layout[1]) if layout else 1)
    element = element_of(_dtype(type_, layout, units))
    zoned = tuple(
        code + "Z" * (has_zone and code.startswith("M"))
        for code, (_, _, has_zone) in zip(element.codes, units, strict=False)
    )
    if "Z" not in "".join(zoned):
        return element
    return dataclasses.replace(element, codes=zoned, label=f"{element.name} with a zone")
