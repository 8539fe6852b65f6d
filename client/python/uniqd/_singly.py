"""Many arrays by a job for each, with the outcome that one job over them all would have."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._array import Array
from ._comparison import Comparison, total_of
from ._job import Fields, Job
from ._nested import NamingErrors
from ._options import Options
from ._results import RESULT_BYTES, Outcome


class Task(NamedTuple):
    fields: Fields  # none for a count that is known to be 0
    arrays: Sequence[Array]


#: From an index to its Array on each side, or to None if it is to be left out.
Convert = Callable[[int], Sequence[Any] | None]
#: From a copy of the job's fields and such arrays to the job for those alone.
Specialize = Callable[[Fields, Sequence[Array]], Task]


def _result(task: Task, options: Options) -> bytes:
    if not task.fields:
        return bytes(RESULT_BYTES)
    job = Job(task.fields, task.arrays[0], options)
    for other in task.arrays[1:]:
        job.read_other(other)
    return job.run_for_result()


def run_singly(
    fields: Fields,
    keys: Sequence[Any],
    options: Options,
    convert: Convert,
    specialize: Specialize,
    names_errors: bool = True,
) -> Outcome:
    kept, results, sizes = [], [], []
    for index, key in enumerate(keys):
        with NamingErrors((key,) if names_errors else ()):
            if arrays := convert(index):
                kept.append(index)
                results.append(_result(specialize(dict(fields), arrays), options))
                sizes.append(arrays[0].size)
    outcome = Outcome(None, bytearray().join(results), np.array(sizes, np.int64).tobytes(), kept)
    if fields["operation"] == _core.EQUAL:
        return outcome._replace(answer=bool(outcome.are_equal.all()))
    if fields["operation"] == _core.COUNT:
        return outcome._replace(answer=int(outcome.column("count").sum()))
    total = total_of(
        [Comparison(*_core.diff_of(*each)) for each in zip(results, sizes, strict=True)]
    )
    total.ran_on = _core.ran_on()
    return outcome._replace(answer=dataclasses.astuple(total))
