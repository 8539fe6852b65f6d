"""Many arrays by a job for each, with the outcome that one job over them all would have."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._array import Array
from ._comparison import Comparison, concatenated
from ._job import Fields, Job
from ._options import Options
from ._tables import Outcome

_RESULT_BYTES = 8 * _core.RESULT_WORDS


class Task(NamedTuple):
    fields: Fields  # none for a count that is known to be 0
    arrays: Sequence[Array]


def _result(task: Task, options: Options) -> bytes:
    if not task.fields:
        return bytes(_RESULT_BYTES)
    job = Job(task.fields, task.arrays[0], options)
    for other in task.arrays[1:]:
        job.read_other(other)
    return job.run_for_result()


def _total(results: list[bytes], sizes: list[int]) -> tuple[Any, ...]:
    """The fields of a Comparison whose indices are the numbers of arrays."""
    parts = [Comparison(*_core.diff_of(*each)) for each in zip(results, sizes, strict=True)]
    total = concatenated(parts or [Comparison(0, 0, None, 0, None, 0, None, 0)])
    for name in "index", "max_abs_index", "max_rel_index":
        if (flat := getattr(total, name)) is not None:
            setattr(total, name, int(np.searchsorted(np.cumsum(sizes), flat, "right")))
    total.ran_on = _core.ran_on()
    return dataclasses.astuple(total)


def run_singly(
    operation: int,
    count: int,
    task_at: Callable[[int], Task | None],
    options: Options,
    blame: Callable[..., Any],
) -> Outcome:
    """`blame` calls a function for an index, and has its errors name that array."""
    kept, results, sizes = [], [], []
    for index in range(count):
        if task := blame(index, task_at, index):
            kept.append(index)
            results.append(blame(index, _result, task, options))
            sizes.append(task.arrays[0].size)
    outcome = Outcome(None, bytearray().join(results), np.array(sizes, np.int64).tobytes(), kept)
    if operation == _core.DIFF:
        return outcome._replace(answer=_total(results, sizes))
    if operation == _core.EQUAL:
        return outcome._replace(answer=bool(outcome.are_equal.all()))
    return outcome._replace(answer=int(outcome.column("count").sum()))
