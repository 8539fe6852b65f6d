"""Assertions for tests, which compare arrays where they are."""

import functools
from collections.abc import Callable
from typing import Any, Unpack

from ._assertions import Findings, Leaf, by_column, differ, report, walk
from ._checker import Checker, Tolerance, pair_of
from ._closeness import Closeness
from ._columnar import Frame
from ._inputs import as_array, as_number
from ._matching import matched
from ._nested import DottedDict, Path, StoredTable, flattened, is_many
from ._options import Placement

__all__ = ["assert_allclose", "assert_array_equal", "assert_close"]


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = False,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
    **placement: Unpack[Placement],
) -> None:
    """Raises AssertionError unless |actual - expected| <= atol + rtol * |expected| throughout.

    As in torch.testing.assert_close, the default tolerance depends on the type, shapes must agree,
    and mappings and sequences are compared item by item. But the two may be of any kinds and,
    unless `check_device` is given, anywhere. Dates take no rtol. What is no array or number, such
    as None or a str, must be equal.
    """
    __tracebackhide__ = True
    if (rtol is None) != (atol is None):
        raise ValueError("give both rtol and atol, or neither")
    tolerance = None if rtol is None or atol is None else (as_number(rtol), as_number(atol))
    checks = check_device, check_dtype, check_layout, check_stride
    closeness = Closeness(tolerance, equal_nan, allow_subclasses, *checks)
    checker, leaves = Checker(equal_nan, placement), list[Leaf]()
    failures = list(walk(actual, expected, (), leaves))
    if text := report(closeness.unproven(leaves, checker), closeness.examine, checker, failures):
        raise AssertionError(msg(text) if callable(msg) else text if msg is None else msg)


# NumPy's assertions


def _examine_as_numpy(tolerance: Tolerance, strict: bool, actual: Any, desired: Any) -> Findings:
    a, b = as_array(actual), as_array(desired)
    if isinstance(a, Frame) and isinstance(b, Frame) and (a.is_table or b.is_table):
        yield from by_column(a, b, functools.partial(_examine_as_numpy, tolerance, strict))
    elif a.shape != b.shape and (strict or (a.shape and b.shape)):
        yield differ("shapes", a.shape, b.shape)
    elif strict and a.element.dtype != b.element.dtype:
        yield differ("dtypes", a.element.name, b.element.name)
    else:
        a, b = (each.broadcast_to(a.shape or b.shape) for each in matched(a, b))
        yield pair_of(a, b, tolerance)


def _assert_as_numpy(
    actual: Any, desired: Any, tolerance: Tolerance, strict: bool, checker: Checker, err_msg: object
) -> None:
    __tracebackhide__ = True
    leaves, failures = [(actual, desired, Path())], []
    if is_many(actual) or is_many(desired):
        actual, desired = (
            DottedDict(v) if type(v) is StoredTable else v for v in (actual, desired)
        )
    if is_many(actual) and is_many(desired):
        leaves.clear()
        failures = list(walk(flattened(actual), flattened(desired), (), leaves))
    examine = functools.partial(_examine_as_numpy, tolerance, strict)
    if text := report(leaves, examine, checker, failures):
        header = "Not equal to tolerance" if any(tolerance) else "Arrays are not equal"
        raise AssertionError("\n".join(filter(None, [header, str(err_msg), text])))


def assert_allclose(
    actual: Any,
    desired: Any,
    rtol: float = 1e-7,
    atol: float = 0,
    equal_nan: bool = True,
    err_msg: object = "",
    verbose: bool = True,
    *,
    strict: bool = False,
    **placement: Unpack[Placement],
) -> None:
    """As numpy.testing.assert_allclose, for arrays of any kinds, or mappings of them."""
    __tracebackhide__ = True
    tolerance, checker = (as_number(rtol), as_number(atol)), Checker(equal_nan, placement, verbose)
    _assert_as_numpy(actual, desired, tolerance, strict, checker, err_msg)


def assert_array_equal(
    actual: Any,
    desired: Any,
    err_msg: object = "",
    verbose: bool = True,
    *,
    strict: bool = False,
    **placement: Unpack[Placement],
) -> None:
    """As numpy.testing.assert_array_equal, for arrays of any kinds, or mappings of them."""
    __tracebackhide__ = True
    checker = Checker(True, placement, verbose)
    _assert_as_numpy(actual, desired, (0.0, 0.0), strict, checker, err_msg)
