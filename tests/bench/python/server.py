"""The other side of python.c: answers each line of JSON on the socket that is standard input."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import json
import mmap
import os
import select
import socket
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from job import Answer, Array, Implementation, Job
from libraries import Bincount, CuPy, CuPyBincount, NumPy, OnGpu, Pandas, PyTorch, PyTorchBincount
from package import Package
from precompile import precompile
from training import training_step

MODULES = ("numpy", "pandas", "torch", "cupy")  # in the order of python.h's bits
LIBRARIES: dict[str, type[NumPy]] = {
    "NumPy": NumPy,
    "NumPy bincount": Bincount,
    "pandas": Pandas,
    "PyTorch": PyTorch,
    "PyTorch bincount": PyTorchBincount,
    "CuPy": CuPy,
    "CuPy bincount": CuPyBincount,
}
PACKAGE_ON = {"python/numpy": "NumPy", "python/torch": "PyTorch", "python/cupy": "CuPy"}

# A quick call is repeated for this long, so that it does not pay for our wait on the socket.
BATCH_SECONDS = 0.0005
WARM_UP_STEPS = 10

Reply = dict[str, Any]


class MissingError(Exception):
    """A implementation cannot be had here."""


def keep_freed_memory() -> None:
    """Temporaries then reuse their pages, which is NumPy's form of scratch allocated beforehand."""
    trim_threshold, mmap_max = -1, -4  # from glibc's malloc.h
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


class Server:
    job: Job
    implementation: Implementation
    answer: Answer

    def __init__(self, memfd: int, programs: Path) -> None:
        self.link = socket.socket(fileno=0).makefile("rw")
        self.memfd, self.programs = memfd, programs
        self.memory: Array = None
        self.files: Any = None
        self.made: dict[tuple[str, int], Implementation | str] = {}
        self.inputs: list[Array] = []
        self.expected: list[Job] = []
        self.step_us = 0.0

    def make_command(self, who: str) -> Implementation:
        import commands  # it needs NumPy

        self.files = self.files or commands.Files()
        if who == "cmp":
            return commands.Cmp(self.files)
        if who == "NumPy script":
            return commands.NumPyScript(self.files)
        return commands.Uniqctl(self.files, self.programs / "uniqctl")

    def make(self, who: str, ordinal: int, address: str) -> Implementation:
        importlib.import_module("numpy")  # arrays come and go as its views
        if who in PACKAGE_ON:
            return Package(self.get(PACKAGE_ON[who], ordinal), address)
        if who not in LIBRARIES:
            return self.make_command(who)
        library = LIBRARIES[who](ordinal)
        if isinstance(library, CuPy):
            precompile([CuPy(ordinal), CuPyBincount(ordinal)], self.expected)
            self.expected = []
        return library

    def get(self, who: str, ordinal: int, address: str = "") -> Any:
        """Each is tried only once."""
        if (who, ordinal) not in self.made:
            try:
                self.made[who, ordinal] = self.make(who, ordinal, address)
            except Exception as failure:
                self.made[who, ordinal] = str(failure)
        if isinstance(implementation := self.made[who, ordinal], str):
            raise MissingError(implementation)
        return implementation

    def view(self, role: str, length: int) -> Array:
        """That many elements, with any gaps between them."""
        slot = self.job.arrays[role]
        numbers = self.memory[slot.offset :].view(slot.dtype)
        return numbers[: max((length - 1) * slot.step + 1, 0) * slot.width]

    def expect(self, job: dict[str, Any]) -> Reply:
        self.expected.append(Job.from_json(job))
        return {}

    def choose(self, who: str, ordinal: int, address: str, job: dict[str, Any]) -> Reply:
        self.job = Job.from_json(job)
        if who in LIBRARIES and not LIBRARIES[who].has(self.job):
            return {"lacks": self.job.call}
        self.implementation = self.get(who, ordinal, address)
        if not self.implementation.has(self.job):
            return {"lacks": self.job.call}
        return {"version": self.implementation.version}

    def load(self) -> Reply:
        if self.memory is None:
            self.memory = sys.modules["numpy"].frombuffer(mmap.mmap(self.memfd, 0), "u1")
        library = getattr(self.implementation, "library", self.implementation)
        if isinstance(library, OnGpu):
            library.pin(self.memory)
        for role in self.job.input_roles:
            numbers = self.view(role, self.job.arrays[role].length)
            if not isinstance(library, OnGpu):
                numbers.view("u1")[:: mmap.PAGESIZE].sum()  # maps the pages
            self.inputs.append(self.implementation.take(self.job, role, numbers))
        self.implementation.wait()
        return {}

    def run(self) -> Reply:
        job, inputs, wait = self.job, self.inputs, self.implementation.wait
        call, clock = self.implementation.call_for(job), time.perf_counter
        times: list[float] = []
        replies: list[Reply] = []
        deadline = clock() + BATCH_SECONDS
        while not times or clock() < deadline:
            self.answer = answer = Answer(0)  # so that the last outputs' memory can be reused
            start = clock()
            answer = call(job, *inputs)
            if answer.outputs:
                wait()
            times.append(clock() - start)
            self.answer = answer
            replies.append({"number": answer.number, **answer.errors})
        if any(reply != replies[0] for reply in replies):
            raise RuntimeError("its answer changed from one call to the next")
        us = statistics.median(times) * 1e6
        return replies[0] | {"us": us, "ran_on": self.implementation.ran_on()}

    def store(self) -> Reply:
        lengths = {role: len(output) for role, output in self.answer.outputs.items()}
        for role, length in lengths.items():
            if length:
                self.implementation.give(self.answer.outputs[role], self.view(role, length))
        self.forget()
        self.implementation.release_cache()
        return lengths

    def forget(self) -> None:
        self.inputs, self.answer = [], Answer(0)

    def train(self, ordinal: int) -> None:
        """Replies once it is warm, and goes on until the next request comes."""
        step = training_step(self.get("PyTorch", ordinal))
        for _ in range(WARM_UP_STEPS):
            step()
        self.reply({})
        start, steps = time.perf_counter(), 0
        while not steps or not select.select([sys.stdin], [], [], 0)[0]:
            step()
            steps += 1
        self.step_us = (time.perf_counter() - start) * 1e6 / steps

    def stop_training(self) -> Reply:
        return {"us": self.step_us}

    def reply(self, reply: Reply) -> None:
        print(json.dumps(reply), file=self.link, flush=True)

    def dispatch(self, request: dict[str, Any]) -> None:
        try:
            reply = getattr(self, request.pop("do"))(**request)
        except Exception as failure:
            self.forget()
            is_missing = isinstance(failure, MissingError)
            text = str(failure) if is_missing else f"{type(failure).__name__}: {failure}"
            reply = {"missing" if is_missing else "error": ascii(text)[1:-1][:200]}
        if reply is not None:
            self.reply(reply)


def serve(memfd: int, modules: int, programs: str) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # no call here uses its threads, which spin
    sys.path.append(str(Path(programs).parent / "python"))  # where a build leaves our package
    keep_freed_memory()
    for bit, name in enumerate(MODULES):
        if modules >> bit & 1:
            with contextlib.suppress(Exception):  # it is reported at the first use
                importlib.import_module(name)
    server = Server(memfd, Path(programs))
    for line in server.link:
        server.dispatch(json.loads(line))
