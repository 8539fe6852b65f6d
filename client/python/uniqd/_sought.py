"""Text and times as values to look for, whose form in a job depends on the array.

Until that is known, the job's field "sought" holds the value, or an expression's parameters.
"""

from typing import Any

import numpy as np

from ._array import Array
from ._elements import NULL, IncomparableError
from ._host import HostArray
from ._inputs import as_array, as_number
from ._job import Fields
from ._matching import converted_times
from ._members import as_members
from ._objects import TIMES, missing_types

SOUGHT = (str, bytes, *TIMES)


def is_missing(value: Any) -> bool:
    is_time = isinstance(value, np.datetime64 | np.timedelta64)
    return bool(np.isnat(value)) if is_time else type(value) in missing_types()


def _count_of_units(time: Any, array: Array) -> int:
    given = as_array([time])
    own = given.element.codes[0]
    codes = {code for code in array.element.codes if code.startswith(own[0])}
    if len(codes) != 1 or min(codes).endswith("Z") != given.element.has_zone:
        raise IncomparableError(
            f"{time} is {given.element.name}, which is not of one unit in {array.element.name}"
        )
    converted, is_held = converted_times(given, np.dtype(min(codes).rstrip("Z")))
    if not is_held.all() or is_missing(time):
        raise ValueError(f"{time} is no whole number of the unit of {converted.element.name}")
    return int(converted.native.view("i8")[0])


def with_sought(fields: Fields, array: Array) -> Fields:
    if "sought" not in fields:
        return fields
    fields = dict(fields)
    sought = fields.pop("sought")
    if "text" in fields:
        fields["parameters"] = tuple(
            _count_of_units(each, array) if isinstance(each, TIMES) else as_number(each)
            for each in sought
        )
        return fields
    is_time = isinstance(sought, TIMES)
    could_hold = any(array.element.codes) if is_time else array.element.has_text
    if not could_hold and array.element is not NULL:
        raise IncomparableError(f"cannot look for {type(sought).__name__} in {array.element.name}")
    members = as_members([sought], array, enqueues=False)
    if is_time and members.size and members.element.codes == array.element.codes:
        held = members.plain("a value")
        assert isinstance(held, HostArray)
        fields["value"] = int(held.native.view("i8")[0])
    else:
        fields["set"] = members
    return fields
