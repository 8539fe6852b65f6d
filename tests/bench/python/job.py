"""A job as uniqd-bench describes it, and what every implementation for it can do."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Array = Any  # of any library
Arrays = dict[str, Array]


@dataclass
class Slot:
    """Where an array lies in the shared memory. A record is `width` numbers of one type."""

    type: str
    offset: int
    length: int
    step: int
    width: int
    is_output: bool

    @property
    def dtype(self) -> str:
        """NumPy has no bf16, so that travels as its bits."""
        odd = {"bool": "?", "bf16": "i2"}
        return odd.get(self.type) or f"{self.type[0]}{int(self.type[1:]) // 8}"


@dataclass
class Job:
    row: str
    call: str  # a tag in calls.h
    value: int
    divisor: int
    above: int
    rtol: float
    atol: float
    min_length: int
    row_length: int
    dense_keys: int  # if the values are the numbers from 0, how many there can be
    graph_calls: int
    unsorted: bool  # distinct may give its values in any order
    arrays: dict[str, Slot]

    @classmethod
    def from_json(cls, members: dict[str, Any]) -> Job:
        members["arrays"] = {role: Slot(**slot) for role, slot in members["arrays"].items()}
        return cls(**members)

    @property
    def input(self) -> Slot:
        return self.arrays["input"]

    @property
    def big_endian(self) -> bool:
        return "/big-endian/" in self.row

    @property
    def is_step(self) -> bool:
        return self.row.startswith("step/")

    @property
    def form(self) -> str:
        """Of a step: "no-wait", "graph", "first" or "resident"; anything else is a plain one."""
        return self.row.split("/")[2] if self.is_step else ""

    @property
    def waits(self) -> bool:
        """Whether the answer comes to the host within the call."""
        return self.form not in ("no-wait", "graph")

    @property
    def method(self) -> str:
        return ("" if self.waits else "enqueue_") + self.call.lower()

    @property
    def size(self) -> int:
        """Of a listing that does not wait. Such rows keep one element in a hundred."""
        return self.input.length // 32

    @property
    def input_roles(self) -> list[str]:
        return [role for role, slot in self.arrays.items() if not slot.is_output]


@dataclass
class Answer:
    number: Any  # the count, the index, or 1 for equal; a 0-d array if the job does not wait
    outputs: Arrays = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # diff's, under uniqctl's names


Call = Callable[[], Answer]

ERRORS = ("index", "max_abs", "max_abs_index", "max_rel", "max_rel_index")


class MissingError(Exception):
    """An implementation cannot be had here, or is not tried on this job."""


class Implementation:
    """It has a method for each call that it can answer, which takes the job and the inputs."""

    version: str

    @classmethod
    def has(cls, job: Job) -> bool:
        return hasattr(cls, job.method)

    def can_do(self, job: Job) -> bool:
        """For one that its class cannot speak for."""
        return self.has(job)

    def call_for(self, job: Job) -> Callable[..., Answer]:
        call: Callable[..., Answer] = getattr(self, job.method)
        return call

    def bind(self, job: Job, inputs: list[Array]) -> Call:
        return functools.partial(self.call_for(job), job, *inputs)

    def take(self, job: Job, role: str, numbers: Array) -> Array:
        """An input in the implementation's own form, given the NumPy view of all that it spans."""
        raise NotImplementedError

    def give(self, output: Array, numbers: Array) -> None:
        """Copies an output to a NumPy view of the same shape."""
        numbers[...] = output

    def wait(self) -> None:
        """Until the outputs are complete."""

    def release_cache(self) -> None:
        """After a job's arrays have been let go."""

    def ran_on(self) -> str | None:
        return None
