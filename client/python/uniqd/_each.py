"""One job over many arrays: a mapping of them, or `each` of an iterable."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core, _session
from ._array import Array
from ._arrow import offers_arrow
from ._columnar import Frame, is_table, takes_tolerance
from ._elements import IncomparableError
from ._inputs import as_array, as_pair
from ._job import Fields, Operands, check_pair
from ._nested import DottedDict, Each, NamingErrors, StoredTable, flattened
from ._numpy import as_text
from ._options import Options, has_rows, refuse_unknown, waits
from ._preparing import prepared, prepared_pair
from ._reductions import in_memory_order
from ._results import ComparisonList, Comparisons, CountList, Counts, Outcome
from ._singly import Convert, Specialize, Task, run_singly
from ._sought import with_sought

_NUMBERS = (int, float, complex)
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_FIELD = re.compile(r"\b[xab]\s*[.\[]")


def each(arrays: Iterable[Any]) -> Each:
    """Stands for all these arrays in one count or comparison, which answers for each in order."""
    if isinstance(arrays, Mapping):
        raise TypeError("a mapping needs no each(); for a list of results, pass its values()")
    return arrays if isinstance(arrays, Each) else Each(arrays)


def goes_by_column(fields: Fields, array: Array) -> bool:
    """A frame does, unless the expression names its columns and so is about rows."""
    return is_table(array) and not _FIELD.search(_QUOTED.sub("", fields.get("text", "")))


def _check_options(options: Options) -> None:
    if options.keys() - {"wait"}:
        if has_rows(options):
            raise TypeError("a job over many arrays takes no rows or offsets")
        refuse_unknown(options)


def _refuse_frames(fields: Fields, *arrays: Array) -> None:
    if any(goes_by_column(fields, array) for array in arrays):
        raise TypeError("a frame is many arrays itself; pass it alone, or a mapping of its columns")


def run_each(
    fields: Fields,
    sides: tuple[Sequence[Any], ...],
    options: Options,
    convert: Convert,
    keys: Sequence[Any] | None = None,
    *,
    has_results: bool = True,
    specialize: Specialize = Task,
) -> Outcome:
    """`convert` is only asked for what the extension cannot read. `keys` are for errors to name.

    Zips cannot be among many arrays, so with one of them it runs singly.
    """
    job, kept = Operands(fields, options), range(len(sides[0]))
    if options.keys() - {"wait"}:
        fields.update(on=options.get("on"), timeout=options.get("timeout"))
    answer = _core.run_each(_session.connected, fields, sides, {}, job.waits, has_results)
    if not isinstance(answer, list):
        return Outcome(*answer, kept)
    converted = {}
    for index in answer:  # of those that it could not read
        with NamingErrors((keys[index],) if keys else ()):
            converted[index] = convert(index)
    if any(array.is_columnar for arrays in converted.values() for array in arrays or ()):

        def convert_once(index: int) -> Sequence[Array] | None:
            return converted[index] if index in converted else convert(index)

        return run_singly(fields, keys or kept, options, convert_once, specialize, bool(keys))
    return _run_converted(job, sides, converted, keys, has_results)


def _run_converted(
    job: Operands,
    sides: tuple[Sequence[Any], ...],
    converted: Mapping[int, Sequence[Array] | None],
    keys: Sequence[Any] | None,
    has_results: bool,
) -> Outcome:
    kept = [index for index in range(len(sides[0])) if converted.get(index, True)]
    sides = tuple([side[index] for index in kept] for side in sides)
    arrays = {at: given for at, index in enumerate(kept) if (given := converted.get(index))}
    operands = dict[int, tuple[object, ...]]()
    for side, role in enumerate(["input", "other"][: len(sides)]):
        for at, given in arrays.items():
            with NamingErrors((keys[kept[at]],) if keys else ()):
                operands[at] = (*operands.get(at, ()), job.operand(role, given[side]))
    client = job.client or _session.current()
    answer = _core.run_each(client, job.fields, sides, operands, job.waits, has_results)
    if isinstance(answer, list):
        raise RuntimeError("an array was changed while uniqd read it")
    return Outcome(*answer, kept)


class _Members(NamedTuple):
    keys: Sequence[Any]  # a range for a list
    arrays: Sequence[Any]
    is_dotted: bool = False


def _members(many: Any) -> _Members:
    if isinstance(many, Each):
        return _Members(range(len(many.arrays)), many.arrays)
    if type(many) is Frame:
        return _Members(list(many.columns), list(many.columns.values()))
    arrays = list(many.values())
    kinds = set(map(type, arrays)) - _core.LIBRARIES.keys()
    if not any(issubclass(kind, Mapping | list | tuple | Each) for kind in kinds):
        return _Members(list(many), arrays, isinstance(many, DottedDict))
    flat = flattened(many)
    return _Members(list(flat), list(flat.values()), True)


def count_each(fields: Fields, many: Any, options: Options) -> Any:
    _check_options(options)
    keys, arrays, _ = _members(many)

    def convert(index: int) -> Sequence[Array]:
        array = as_array(arrays[index])
        _refuse_frames(fields, array)
        return [in_memory_order(as_text(array) if "text" in fields else array, None)[0]]

    def specialize(own: Fields, given: Sequence[Array]) -> Task:
        """In a frame, a column that could not hold the value has none of it."""
        (array,), value = given, own.get("value")
        if is_table(many) and value is not None and value == value and any(array.element.codes):
            return Task({}, given)
        try:
            own = with_sought(own, array)
            return Task(own, [prepared(own, array, options)])
        except IncomparableError:
            if "text" in own or not is_table(many):
                raise
            return Task({}, given)

    if is_table(many) or "sought" in fields:
        outcome = run_singly(fields, keys, options, convert, specialize)
    else:
        outcome = run_each(fields, (arrays,), options, convert, keys, specialize=specialize)
    if not isinstance(outcome.results, bytearray):
        return outcome.column("count")
    return (CountList if isinstance(many, Each) else Counts)(keys, outcome)


def _both_members(a: Any, b: Any) -> tuple[_Members, _Members]:
    """A number stands beside each array of the other side."""
    if isinstance(b, _NUMBERS):
        first = _members(a)
        return first, first._replace(arrays=[b] * len(first.arrays))
    if isinstance(a, _NUMBERS):
        return _both_members(b, a)[::-1]
    a, b = (Each(side) if isinstance(side, list | tuple) else side for side in (a, b))
    if type(a) is Frame or type(b) is Frame:
        a, b = (side.columns if type(side) is Frame else side for side in (a, b))
        if not (isinstance(a, Mapping) and isinstance(b, Mapping)):
            raise TypeError(
                "a frame's columns pair by name, with a frame or a mapping; "
                "to compare it with an array, pass its to_numpy()"
            )
    if not any(isinstance(a, kind) and isinstance(b, kind) for kind in (Mapping, Each)):
        kinds = " with ".join(type(side).__name__ for side in (a, b))
        raise TypeError(f"cannot compare {kinds}; both must be mappings, or both each()")
    first, second = _members(a), _members(b)
    if first.is_dotted != second.is_dotted:
        first, second = _members(flattened(a)), _members(flattened(b))
    return first, second


def _for_floats_only(fields: Fields, pair: Sequence[Array]) -> Task:
    if not takes_tolerance(*pair):
        fields = {key: value for key, value in fields.items() if key not in ("rtol", "atol")}
    return Task(fields, pair)


def compare_each(fields: Fields, a: Any, b: Any, options: Options) -> Any:
    """For equal and diff. An array with no counterpart of its shape is a difference."""
    _check_options(options)
    has_table = False
    if not (type(a) is type(b) is dict):
        # A frame is read now, as a stream can be only once.
        a, b = (
            as_array(side) if offers_arrow(side) or type(side) is StoredTable else side
            for side in (a, b)
        )
        has_table = is_table(a) or is_table(b)
    first, second = _both_members(a, b)
    keys, paired, sides = first.keys, first.keys, (first.arrays, second.arrays)
    unpaired: dict[Any, str] = {}
    if first.keys != second.keys:
        ours, theirs = (dict(zip(*side[:2], strict=True)) for side in (first, second))
        keys, paired = list(ours | theirs), [key for key in ours if key in theirs]
        sides = [ours[key] for key in paired], [theirs[key] for key in paired]
        unpaired = {key: "only in a" for key in ours if key not in theirs}
        unpaired |= {key: "only in b" for key in theirs if key not in ours}
    is_equal, must_pair = fields["operation"] == _core.EQUAL, not waits(options)
    if unpaired and must_pair:
        key = next(iter(unpaired))
        raise ValueError(f"wait=False needs the same keys, but {key!r} is {unpaired[key]}")
    specialize, dates = _for_floats_only if has_table else Task, set[Any]()

    def convert(index: int) -> Sequence[Array | None] | None:
        x, y = as_pair(sides[0][index], sides[1][index], options)
        _refuse_frames(fields, x, y)
        if isinstance(a, _NUMBERS) or isinstance(b, _NUMBERS):
            x, y = x.broadcast_to(x.shape or y.shape), y.broadcast_to(x.shape or y.shape)
        if x.shape != y.shape:
            if must_pair:
                raise ValueError(f"wait=False needs one shape, not {x.shape} and {y.shape}")
            unpaired[paired[index]] = f"shapes {x.shape} and {y.shape}"
            return None
        own = specialize(fields, (x, y)).fields
        try:
            x, y = prepared_pair(own, x, y)
            check_pair(own, x.element, y.element)
        except IncomparableError:
            if not has_table:
                raise
            unpaired[paired[index]] = f"types {x.element.name} and {y.element.name}"
            return None
        if x.element.is_date:
            dates.add(paired[index])
        return in_memory_order(x, y) if is_equal else (x, y)

    if has_table:
        outcome = run_singly(fields, paired, options, convert, specialize)
    else:
        outcome = run_each(fields, sides, options, convert, paired, has_results=not is_equal)
    if is_equal:
        return False if unpaired else outcome.answer
    is_list = isinstance(first.keys, range)
    return (ComparisonList if is_list else Comparisons)(keys, outcome, unpaired, dates)
