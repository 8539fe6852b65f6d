"""Tolerances that leave some of a record's fields out.

A job has one tolerance. So the record's fields are compared in two jobs, on the same memory, and
an element differs if it does in either.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._array import Array
from ._comparison import Comparison, concatenated
from ._job import Fields


class Part(NamedTuple):
    fields: Fields
    first: Array
    second: Array


def split(fields: Fields, first: Array, second: Array, is_absolute: Sequence[bool]) -> list[Part]:
    """One job, or two with the relative one first. `is_absolute` marks the fields with no rtol."""
    if not fields.get("rtol") or not any(is_absolute):
        return [Part(fields, first, second)]
    first.element.require_comparable(second.element)
    # They hold integers, for which an atol below 1 is none.
    absolute = fields | {"rtol": 0.0, "atol": 0.0 if 0 < fields["atol"] < 1 else fields["atol"]}
    if not 0 < fields["rtol"] < math.inf:  # for libuniqd to refuse
        absolute["rtol"] = fields["rtol"]
    if all(is_absolute):
        return [Part(absolute, first, second)]
    is_relative = [not each for each in is_absolute]
    return [
        Part(fields, first.with_fields(is_relative), second.with_fields(is_relative)),
        Part(absolute, first.with_fields(is_absolute), second.with_fields(is_absolute)),
    ]


def earlier(one: Any, other: Any) -> Any:
    """Of two indices, either of which may be None, or of two arrays of them."""
    if one is None or other is None:
        return other if one is None else one
    return np.minimum(one, other) if isinstance(one, np.ndarray) else min(one, other)


def _differences(part: Comparison) -> Any:
    """The row and the index of each, as one number that sorts by both."""
    if part.offsets is None:
        return part.indices
    rows = np.repeat(np.arange(len(part.offsets) - 1), np.diff(part.offsets))
    return rows * part.size + part.indices


def merged(relative: Comparison, absolute: Comparison) -> Comparison:
    """Both must list all their indices."""
    either = np.union1d(_differences(relative), _differences(absolute))
    rows, indices = np.divmod(either, max(relative.size, 1))
    largest = min(
        (relative, absolute),
        key=lambda c: (c.max_abs_index is None, -c.max_abs, c.max_abs_index or 0),
    )
    whole = dataclasses.replace(
        concatenated([relative, absolute]),
        size=relative.size,
        max_rel=relative.max_rel,
        max_rel_index=relative.max_rel_index,
        ran_on=relative.ran_on,
        count=len(indices),
        index=earlier(relative.index, absolute.index),
        max_abs=largest.max_abs,
        max_abs_index=largest.max_abs_index,
        indices=indices,
    )
    if relative.offsets is not None:
        whole.offsets = np.searchsorted(rows, np.arange(len(relative.offsets)))
        whole.row_counts = np.diff(whole.offsets).reshape(relative.row_counts.shape)
        whole.row_indices = np.asarray(earlier(relative.row_indices, absolute.row_indices))
    return whole
