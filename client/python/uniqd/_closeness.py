"""PyTorch's rules for when two leaves are close."""

import cmath
import functools
import math
import reprlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core, _torch_parts
from ._array import Array
from ._arrow import offers_arrow
from ._assertions import Findings, Leaf, by_column, differ
from ._checker import Checker, Pair, Tolerance, pair_of
from ._columnar import Frame
from ._elements import NUMBERS
from ._inputs import NotAnArrayError, as_array, as_number, as_pair
from ._nested import StoredTable, is_many
from ._numpy import as_frame
from ._objects import TIMES
from ._remote import NamedArray

# As torch.testing.assert_close has them. Other types must be equal.
_TOLERANCES = {
    **dict.fromkeys(["float16", "complex32"], (1e-3, 1e-5)),
    "bfloat16": (1.6e-2, 1e-5),
    **dict.fromkeys(["float32", "complex64"], (1.3e-6, 1e-5)),
    **dict.fromkeys(["quint8", "quint2x4", "quint4x2", "qint8", "qint32"], (1.3e-6, 1e-5)),
    **dict.fromkeys(["float64", "complex128", "float", "complex"], (1e-7, 1e-7)),
}
_SCALARS = (bool, int, float, complex)


@functools.lru_cache(maxsize=256)
def _tolerance_of(*dtypes: object) -> Tolerance:
    """The loosest of their defaults."""
    names = (str(dtype).removeprefix("torch.") for dtype in dtypes)
    rtols, atols = zip(*(_TOLERANCES.get(name, (0.0, 0.0)) for name in names), strict=True)
    return max(rtols), max(atols)


def _is_array(leaf: Any) -> bool:
    """Or a number that an array can hold."""
    if isinstance(leaf, str) or is_many(leaf):
        return False
    if isinstance(leaf, TIMES):
        return isinstance(leaf, np.generic)
    if hasattr(leaf, "shape") or offers_arrow(leaf) or isinstance(leaf, list | tuple | StoredTable):
        return not isinstance(leaf, np.dtype | type)
    try:
        as_array(as_number(leaf) if isinstance(leaf, int) else leaf)
    except (NotAnArrayError, OverflowError):
        return False
    return True


def _before_put(leaf: Any) -> Any:
    """None, a str or a time is stored as an array with no axes."""
    return leaf.numpy().tolist() if isinstance(leaf, NamedArray) and not leaf.shape else leaf


def _other_differences(actual: Any, expected: Any) -> Findings:
    """Of None, text and whatever else has no tolerance."""
    kinds = type(actual), type(expected)
    if not (isinstance(actual, kinds[1]) or isinstance(expected, kinds[0])):
        yield differ("types", kinds[0].__name__, kinds[1].__name__)
        return
    try:
        is_equal = bool(actual is expected or actual == expected)
    except Exception as error:  # as from a dataclass of arrays
        raise TypeError(f"cannot tell whether two of {kinds[0].__name__} are equal") from error
    if not is_equal:
        yield differ("values", reprlib.repr(actual), reprlib.repr(expected))


def _device(array: Array) -> str:
    """In one spelling for every library."""
    if not array.is_on_cuda:
        return "the daemon" if array.client else "cpu"
    return f"cuda:{int(array.native.__dlpack_device__()[1])}"


def _field_types(array: Array) -> list[str]:
    """All strings are alike."""
    fields = zip(array.element.fields, array.element.codes, strict=True)
    return ["text" if code[:1] in ("S", "U", "T") else NUMBERS[f[1]].name for f, code in fields]


@dataclass(slots=True)
class Closeness:
    tolerance: Tolerance | None
    equal_nan: bool
    allow_subclasses: bool
    check_device: bool
    check_dtype: bool
    check_layout: bool
    check_stride: bool

    def unproven(self, leaves: list[Leaf], checker: Checker) -> list[Leaf]:
        """Most pairs are plain, alike and close, which takes no more of Python than this."""
        if self.check_stride:
            return leaves
        by_dtype, groups = defaultdict[Any, list[int]](list), defaultdict[Any, list[int]](list)
        for at, (a, b, _) in enumerate(leaves):
            is_alike = type(a) is type(b) and type(a) in _core.LIBRARIES and a.dtype == b.dtype
            if is_alike and not (self.check_device and a.device != b.device):
                by_dtype[a.dtype].append(at)
        for dtype, chosen in by_dtype.items():
            groups[self.tolerance or _tolerance_of(dtype)] += chosen
        passed = set[int]()
        for tolerance, chosen in groups.items():
            sides = [leaves[at][0] for at in chosen], [leaves[at][1] for at in chosen]
            passed.update(map(chosen.__getitem__, checker.passing(tolerance, *sides)))
        if len(passed) == len(leaves):
            return []
        return [leaf for at, leaf in enumerate(leaves) if at not in passed]

    def examine(self, actual: Any, expected: Any) -> Findings:
        kinds = type(actual), type(expected)
        if kinds[0] in _SCALARS and kinds[1] in _SCALARS:
            return self._numbers(actual, expected)
        if not (_is_array(actual) and _is_array(expected)):
            return _other_differences(_before_put(actual), _before_put(expected))
        is_scalar = all(issubclass(kind, (*_SCALARS, np.generic)) for kind in kinds)
        if not (self.allow_subclasses or is_scalar or kinds[0] is kinds[1]):
            names = " and ".join(kind.__name__ for kind in kinds)
            raise TypeError(f"with allow_subclasses=False, {names} cannot be compared")
        if _torch_parts.are_tensors(actual, expected):
            return self._tensors(actual, expected)
        return self._arrays(actual, expected)

    def _numbers(self, actual: complex, expected: complex) -> Findings:
        names = type(actual).__name__, type(expected).__name__
        if self.check_dtype and names[0] != names[1]:
            yield differ("types", *names)
        elif actual != expected:
            rtol, atol = self.tolerance or _tolerance_of(*names)
            if names == ("bool", "bool"):
                rtol = atol = 0
            gap, are_nans = abs(actual - expected), actual != actual and expected != expected
            is_close = (rtol or atol) and cmath.isfinite(gap) and gap <= atol + rtol * abs(expected)
            if not (is_close or (are_nans and self.equal_nan)):
                yield f"{differ('values', actual, expected)} (rtol {rtol:g}, atol {atol:g})"

    def _tensors(self, actual: Any, expected: Any) -> Findings:
        def attributes(tensor: Any) -> Iterator[tuple[str, object]]:
            yield "shapes", tuple(tensor.shape)
            yield from _torch_parts.attributes(tensor, self.check_layout)
            if self.check_stride and str(actual.layout) == str(expected.layout) == "torch.strided":
                yield "strides", tensor.stride()
            if self.check_device:
                yield "devices", tensor.device
            if self.check_dtype:
                yield "dtypes", str(tensor.dtype).removeprefix("torch.")

        for (what, ours), (_, theirs) in zip(*map(attributes, (actual, expected)), strict=True):
            if ours != theirs:
                yield differ(what, ours, theirs)
                return
        tolerance = self.tolerance or _tolerance_of(actual.dtype, expected.dtype)
        for part in _torch_parts.parts(actual, expected):
            a, b = as_array(part.actual), as_array(part.expected)
            if a.shape != b.shape:
                yield part.title + differ("shapes", a.shape, b.shape)
                return
            pair = pair_of(a, b, (0.0, 0.0) if part.is_exact else tolerance)
            yield pair._replace(title=part.title)

    def _arrays(self, actual: Any, expected: Any) -> Findings:
        a, b = as_pair(actual, expected)
        if isinstance(a, Frame) and isinstance(b, Frame) and (a.is_table or b.is_table):
            yield from by_column(a, b, self._arrays)
            return
        types = _field_types(a), _field_types(b)
        has_dtypes = not isinstance(actual, _SCALARS) and not isinstance(expected, _SCALARS)
        if a.shape != b.shape:
            yield differ("shapes", a.shape, b.shape)
        elif self.check_stride and _strides(a) != _strides(b):
            yield differ("strides", _strides(a), _strides(b))
        elif self.check_device and _device(a) != _device(b):
            yield differ("devices", _device(a), _device(b))
        elif self.check_dtype and has_dtypes and types[0] != types[1]:
            yield differ("dtypes", a.element.name, b.element.name)
        elif self.tolerance:
            yield pair_of(a, b, self.tolerance)
        else:
            yield from _with_default_tolerance(a, b, types)


def _with_default_tolerance(a: Array, b: Array, types: tuple[list[str], list[str]]) -> Findings:
    """That of a record's floats is not for the fields beside them."""
    pair = pair_of(a, b, (0.0, 0.0))
    a, b, tolerance = pair.actual, pair.expected, _tolerance_of(*types[0], *types[1])
    is_float = [bool(_TOLERANCES.keys() & both) for both in zip(*types, strict=False)]
    if all(is_float) or not any(is_float):
        yield pair._replace(tolerance=tolerance)
    elif a.is_columnar or b.is_columnar:
        frames: Any = as_frame(a), as_frame(b)
        yield from by_column(frames[0], frames[1], lambda x, y: iter([Pair(x, y, tolerance)]))
    else:
        is_exact = [not each for each in is_float]
        yield Pair(a.with_fields(is_float), b.with_fields(is_float), tolerance)
        yield Pair(a.with_fields(is_exact), b.with_fields(is_exact), (0.0, 0.0))


def _strides(array: Array) -> tuple[int, ...]:
    """In elements. An array that does not tell them is in C order."""
    size = 1 if _torch_parts.are_tensors(array.native) else array.element.dtype.itemsize
    packed = (math.prod(array.shape[axis + 1 :]) for axis in range(len(array.shape)))
    return tuple(stride // size for stride in array.strides()) or tuple(packed)
