"""A call as a step of a loop on the GPU: a small kernel, the call, another, and a wait."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from job import Answer, Array, Call, Implementation, Job
from libraries import OnGpu

T = TypeVar("T")


class Empty(Implementation):
    """No call at all, for the time that the rest of a step takes."""

    version = ""

    def __init__(self, library: OnGpu) -> None:
        self.library = library

    @classmethod
    def has(cls, job: Job) -> bool:
        return True

    def bind(self, job: Job, inputs: list[Array]) -> Call:
        return lambda: Answer(0)


class Floor(Empty):
    """What no call can avoid: a launch, and a wait if its answer comes to the host."""

    def bind(self, job: Job, inputs: list[Array]) -> Call:
        launch, wait = self.library.small_kernel(), self.library.stream_wait()
        waits = job.waits and job.call != "ISIN"  # a mask is its whole answer

        def call() -> Answer:
            launch()
            if waits:
                wait()
            return Answer(0)

        return call


def between_kernels(library: OnGpu, call: Callable[[], T]) -> Callable[[], T]:
    launch, wait = library.small_kernel(), library.stream_wait()
    launch()  # loading it is no part of a first call
    wait()

    def step() -> T:
        launch()
        answer = call()
        launch()
        wait()
        return answer

    return step


def as_step(job: Job, library: OnGpu, call: Call) -> Call:
    """The small kernels are the row's library's, whichever library makes the call."""
    step = between_kernels(library, call)
    if job.form != "graph":
        return step
    launch, wait = library.small_kernel(), library.stream_wait()

    def calls() -> Answer:
        for _ in range(job.graph_calls):
            launch()
            answer = call()
        launch()
        return answer

    step()  # loads the kernels
    replay, answer = library.capture(calls)

    def replayed_step() -> Answer:
        replay()
        wait()
        return answer

    return replayed_step
