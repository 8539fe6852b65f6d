"""Jobs on .npy files in the page cache: uniqctl and cmp as whole commands, and scripts."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from job import ERRORS, Answer, Array, Implementation, Job


class Files:
    """The folder of the latest job's files, which all its implementations read."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.output = self.folder / "output.npy"
        self.holding: dict[str, object] = {}

    def save(self, role: str, numbers: Array, version: object) -> str:
        name = f"{role}.npy"
        if self.holding.get(role) != version:
            np.save(self.folder / name, numbers)
        self.holding[role] = version
        return name

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        self.output.unlink(missing_ok=True)
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{command[0]} failed: {done.stderr[-150:]}")
        return done


class Command(Implementation):
    def __init__(self, files: Files, version: str) -> None:
        self.files, self.version = files, version

    def take(self, job: Job, role: str, numbers: Array) -> Array:
        if job.big_endian:
            numbers = numbers.astype(numbers.dtype.newbyteorder(">"))
        return self.files.save(role, numbers, job.row)

    def answer(self, job: Job, number: int, printed: dict[str, Any]) -> Answer:
        outputs = {"output": np.load(self.files.output, "r")} if "output" in job.arrays else {}
        errors = {name: printed[name] for name in ERRORS} if job.call == "DIFF" else {}
        return Answer(number, outputs, errors)


class Uniqctl(Command):
    place = None

    def __init__(self, files: Files, program: Path) -> None:
        super().__init__(files, "")
        self.program = str(program)

    def ran_on(self) -> str | None:
        return self.place

    def ask(self, job: Job, key: str, *arguments: str) -> Answer:
        done = self.files.run(self.program, *arguments, "--address", "embedded", "--json")
        printed = json.loads(done.stdout)
        self.place = printed["ran_on"]
        number = printed[key]
        return self.answer(job, job.input.length if number is None else int(number), printed)

    def count(self, job: Job, x: str) -> Answer:
        return self.ask(job, "count", "count", x, f"--value={job.value}")

    def count_if(self, job: Job, x: str) -> Answer:
        return self.ask(job, "count", "count", x, f"--where=x > {job.value}")

    def find(self, job: Job, x: str) -> Answer:
        return self.ask(job, "index", "find", x, f"--value={job.value}")

    def select(self, job: Job, x: str) -> Answer:
        return self.ask(job, "count", "select", x, f"--where=x > {job.value}", "-o", "output.npy")

    def equal(self, job: Job, a: str, b: str) -> Answer:
        return self.ask(job, "equal", "equal", a, b)

    def allclose(self, job: Job, a: str, b: str) -> Answer:
        return self.ask(job, "equal", "equal", a, b, f"--rtol={job.rtol}", f"--atol={job.atol}")

    def diff(self, job: Job, a: str, b: str) -> Answer:
        return self.ask(job, "count", "diff", a, b)

    def unique_copy(self, job: Job, x: str) -> Answer:
        return self.ask(job, "count", "unique", x, "-o", "output.npy")

    def distinct_count(self, job: Job, x: str) -> Answer:
        return self.ask(job, "count", "distinct", x, "--count")


class Script(Command):
    """A library that maps the files and saves its output. Python is already running."""

    def __init__(self, files: Files, peer: Implementation) -> None:
        super().__init__(files, peer.version)
        self.peer = peer

    def can_do(self, job: Job) -> bool:
        return self.peer.can_do(job)

    def call_for(self, job: Job) -> Any:
        def call(job: Job, *names: str) -> Answer:
            self.files.output.unlink(missing_ok=True)
            mapped = (np.asarray(np.load(self.files.folder / name, "r")) for name in names)
            pairs = zip(job.input_roles, mapped, strict=True)
            answer = self.peer.bind(job, [self.peer.take(job, *pair) for pair in pairs])()
            if "output" in answer.outputs:
                np.save(self.files.output, np.asarray(answer.outputs["output"]))
            return self.answer(job, answer.number, answer.errors)

        return call


class Cmp(Command):
    def __init__(self, files: Files) -> None:
        super().__init__(files, files.run("cmp", "--version").stdout.splitlines()[0])

    def equal(self, job: Job, a: str, b: str) -> Answer:
        return Answer(int(self.files.run("cmp", "-s", a, b).returncode == 0))
