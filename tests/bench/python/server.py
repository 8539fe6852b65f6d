"""The other side of python.c: answers each line of JSON on the socket that is standard input."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import json
import mmap
import os
import select
import socket
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from engines import Arrow, DuckDB, Engine, Polars
from job import Answer, Array, Call, Implementation, Job, MissingError
from libraries import (
    Bincount,
    CuPy,
    CuPyBincount,
    NumPy,
    OnGpu,
    Pandas,
    PyTorch,
    PyTorchBincount,
    PyTorchNonzero,
)
from package import Package
from precompile import precompile
from steps import Empty, Floor, as_step
from tasks import Task
from tensor_tasks import TensorTasks
from training import training_step

MODULES = ("numpy", "pandas", "torch", "cupy")  # in the order of python.h's bits
LIBRARIES: dict[str, type[NumPy | Engine]] = {
    "NumPy": NumPy,
    "NumPy bincount": Bincount,
    "pandas": Pandas,
    "DuckDB": DuckDB,
    "Arrow": Arrow,
    "Polars": Polars,
    "PyTorch": PyTorch,
    "PyTorch bincount": PyTorchBincount,
    "PyTorch nonzero": PyTorchNonzero,
    "CuPy": CuPy,
    "CuPy bincount": CuPyBincount,
}

# These work on the arrays of the library that the row's name has as its second part.
ON_A_LIBRARY: dict[str, Callable[[Any], Implementation]] = {
    "uniqd": Package,
    "empty step": Empty,
    "floor": Floor,
}
ROW_LIBRARIES = {"numpy": "NumPy", "torch": "PyTorch", "cupy": "CuPy"}

# A quick call is repeated for this long, so that it does not pay for our wait on the socket.
BATCH_SECONDS = 0.0005
WARM_UP_STEPS = 10

Reply = dict[str, Any]


def keep_freed_memory() -> None:
    """Temporaries then reuse their pages, which is NumPy's form of scratch allocated beforehand."""
    trim_threshold, mmap_max = -1, -4  # from glibc's malloc.h
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def library_of(implementation: Implementation) -> Any:
    return getattr(implementation, "library", implementation)


def with_wait(call: Call, wait: Callable[[], None]) -> Call:
    def waiting() -> Answer:
        answer = call()
        wait()
        return answer

    return waiting


@dataclass
class Contender:
    """An implementation's part in the row. A step's all hold theirs at once, to take turns."""

    implementation: Implementation
    inputs: list[Array] = field(default_factory=list)
    call: Call = field(init=False)
    answer: Answer = field(init=False)


class Server:
    job: Job

    def __init__(self, memfd: int, programs: Path) -> None:
        self.link = socket.socket(fileno=0).makefile("rw")
        self.memfd, self.programs = memfd, programs
        self.memory: Array = None
        self.made: dict[tuple[str, int], Implementation | str] = {}
        self.contenders: dict[str, Contender] = {}
        self.expected: list[Job] = []
        self.ordinal = -1
        self.step_us = 0.0

    @functools.cached_property
    def files(self) -> Any:
        return importlib.import_module("commands").Files()  # it needs NumPy

    def make_command(self, who: str) -> Implementation:
        import commands

        if who == "cmp":
            return commands.Cmp(self.files)
        if who.endswith(" script"):
            return commands.Script(self.files, self.get(who.removesuffix(" script"), -1))
        return commands.Uniqctl(self.files, self.programs / "uniqctl")

    def make(self, who: str, ordinal: int) -> Implementation:
        importlib.import_module("numpy")  # arrays come and go as its views
        kind, _, name = who.partition(" on ")
        if name:
            return ON_A_LIBRARY[kind](self.get(name, ordinal))
        if who not in LIBRARIES:
            return self.make_command(who)
        library = LIBRARIES[who](ordinal)
        if isinstance(library, CuPy):
            precompile([CuPy(ordinal), CuPyBincount(ordinal)], self.expected)
            self.expected = []
        return library

    def get(self, who: str, ordinal: int) -> Any:
        """Each is tried only once."""
        if (who, ordinal) not in self.made:
            try:
                self.made[who, ordinal] = self.make(who, ordinal)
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
        if self.contenders and self.job.row != job["row"]:
            self.contenders = {}
        self.job, self.ordinal = Job.from_json(job), ordinal
        if who in LIBRARIES and not LIBRARIES[who].has(self.job):
            return {"lacks": self.job.call}
        is_on_library = who in ON_A_LIBRARY and self.row_library
        implementation = self.get(f"{who} on {self.row_library}" if is_on_library else who, ordinal)
        if not implementation.can_do(self.job):
            return {"lacks": self.job.call}
        if isinstance(implementation, Package):
            implementation.connect(address)
        self.contenders[who] = Contender(implementation)
        return {"version": implementation.version}

    @property
    def row_library(self) -> str:
        return ROW_LIBRARIES.get(self.job.row.split("/")[1], "")

    def take_inputs(self, implementation: Implementation) -> list[Array]:
        """The contenders on one library share its arrays."""
        if self.memory is None:
            self.memory = sys.modules["numpy"].frombuffer(mmap.mmap(self.memfd, 0), "u1")
        library, inputs = library_of(implementation), []
        if isinstance(library, OnGpu):
            for other in self.contenders.values():
                if other.inputs and library_of(other.implementation).module == library.module:
                    return other.inputs
            library.pin(self.memory)
        for role in self.job.input_roles:
            numbers = self.view(role, self.job.arrays[role].length)
            if not isinstance(library, OnGpu):
                numbers.view("u1")[:: mmap.PAGESIZE].sum()  # maps the pages
            inputs.append(library.take(self.job, role, numbers))
        implementation.wait()
        return inputs

    def load(self, who: str) -> Reply:
        job, contender = self.job, self.contenders[who]
        implementation = contender.implementation
        contender.inputs = self.take_inputs(implementation)
        contender.call = implementation.bind(job, contender.inputs)
        if job.is_step:
            contender.call = as_step(job, self.get(self.row_library, self.ordinal), contender.call)
        elif isinstance(implementation, OnGpu) and len(job.input_roles) < len(job.arrays):
            contender.call = with_wait(contender.call, implementation.wait)
        return {}

    def run(self, who: str) -> Reply:
        contender = self.contenders[who]
        call, clock, is_first = contender.call, time.perf_counter, self.job.form == "first"
        times: list[float] = []
        replies: list[Reply] = []
        contender.answer = Answer(0)
        if self.job.is_step and not is_first:
            call()  # with the caches as the turn before left them
        deadline = clock() + (0 if is_first else BATCH_SECONDS)
        while not times or clock() < deadline:
            contender.answer = answer = Answer(0)  # so that the last outputs' memory can be reused
            start = clock()
            answer = call()
            times.append(clock() - start)
            contender.answer = answer
            replies.append({"number": int(answer.number), **answer.errors})
        if any(reply != replies[0] for reply in replies):
            raise RuntimeError("its answer changed from one call to the next")
        us = statistics.median(times) * 1e6
        return replies[0] | {"us": us, "ran_on": contender.implementation.ran_on()}

    def store(self, who: str) -> Reply:
        implementation, answer = self.contenders[who].implementation, self.contenders[who].answer
        outputs = answer.outputs
        if not self.job.waits and "output" in outputs:
            outputs["output"] = outputs["output"][: int(answer.number)]  # without the padding
        lengths = {role: len(output) for role, output in outputs.items()}
        for role, length in lengths.items():
            if length:
                implementation.give(outputs[role], self.view(role, length))
        del self.contenders[who], answer, outputs
        implementation.release_cache()
        return lengths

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

    def task(self, name: str, ordinal: int, address: str, **settings: Any) -> Reply:
        task = Task(**settings, programs=self.programs)
        if name == "checkpoint_diff":
            self.get("NumPy", -1)
            findings = importlib.import_module("checkpoints").checkpoint_diff(task)
        elif not hasattr(TensorTasks, name):
            for engine in "Polars", "DuckDB", "Arrow":
                self.get(engine, -1)
            self.get("uniqd on NumPy", -1).connect("embedded")
            tasks = importlib.import_module("table_tasks").TableTasks(task, self.files)
            findings = getattr(tasks, name)()
        else:
            self.get("uniqd on PyTorch", ordinal).connect(address)
            library = self.get("PyTorch", ordinal)
            findings = getattr(TensorTasks(library, task), name)()
            library.release_cache()
        return asdict(findings) | {"wrong": findings.wrong[0] if findings.wrong else ""}

    def reply(self, reply: Reply) -> None:
        print(json.dumps(reply), file=self.link, flush=True)

    def dispatch(self, request: dict[str, Any]) -> None:
        try:
            reply = getattr(self, request.pop("do"))(**request)
        except Exception as failure:
            self.contenders.pop(request.get("who", ""), None)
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
