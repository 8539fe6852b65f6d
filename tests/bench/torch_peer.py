"""PyTorch's side of torch.c: answers each line on the socket that is standard input with a line.

The argument names the device. Descriptor 3 is the memory in which arrays come and go.
"""

from __future__ import annotations

import functools
import json
import mmap
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

LINK = socket.socket(fileno=0).makefile("rw")


def reply(text: str) -> None:
    print(text.replace("\n", " ")[:200], file=LINK, flush=True)


try:
    import torch
except (ImportError, OSError) as missing:
    reply(str(missing))
    sys.exit()

DTYPES = {
    "u8": torch.uint8,
    "i32": torch.int32,
    "i64": torch.int64,
    "f32": torch.float32,
}
INPUTS = ("input", "other")

# Up to here, a call for each row is faster than one sort of them all.
FEW_ROWS = 16
WARM_UP_STEPS = 10

Arrays = dict[str, torch.Tensor]
Answer = tuple[int, Arrays]


@dataclass
class Job:
    call: str
    value: int
    rtol: float
    atol: float
    min_length: int
    row_length: int
    arrays: dict[str, tuple[str, int, int]]  # each role's type, offset and length


def allclose(job: Job, a: torch.Tensor, b: torch.Tensor) -> Answer:
    return int(torch.allclose(a, b, rtol=job.rtol, atol=job.atol)), {}


def count_rows(job: Job, x: torch.Tensor) -> Answer:
    counts = (x.view(-1, job.row_length) == job.value).sum(dim=1)
    return int(counts.sum()), {"row_counts": counts}


def long_runs(job: Job, x: torch.Tensor) -> Answer:
    values, counts = torch.unique_consecutive(x, return_counts=True)
    kept = (counts >= job.min_length).nonzero().view(-1)
    return len(kept), {"output": values[kept], "counts": counts[kept]}


def unique_inverse(job: Job, x: torch.Tensor) -> Answer:
    values, inverse = torch.unique_consecutive(x, return_inverse=True)
    return len(values), {"output": values, "inverse": inverse}


def distinct(job: Job, x: torch.Tensor) -> Answer:
    values, counts = torch.unique(x, return_counts=True)
    return len(values), {"output": values, "counts": counts}


def distinct_inverse(job: Job, x: torch.Tensor) -> Answer:
    values, inverse, counts = torch.unique(x, return_inverse=True, return_counts=True)
    return len(values), {"output": values, "counts": counts, "inverse": inverse}


def offsets_from(lengths: torch.Tensor) -> torch.Tensor:
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])


def row_by_row(answers: list[Answer]) -> Answer:
    lengths = [length for length, _ in answers]
    outputs = {role: torch.cat([row[role] for _, row in answers]) for role in answers[0][1]}
    return sum(lengths), outputs | {"output_offsets": offsets_from(torch.tensor(lengths))}


def runs_in_rows(rows: torch.Tensor) -> tuple[torch.Tensor, Arrays]:
    """Where each run starts in the flattened rows, and unique's outputs."""
    is_first = torch.ones_like(rows, dtype=torch.bool)
    is_first[:, 1:] = rows[:, 1:] != rows[:, :-1]
    starts = is_first.view(-1).nonzero().view(-1)
    offsets = offsets_from(is_first.sum(dim=1))
    return starts, {"output": rows.reshape(-1)[starts], "output_offsets": offsets}


def unique_rows(job: Job, x: torch.Tensor) -> Answer:
    rows = x.view(-1, job.row_length)
    if len(rows) <= FEW_ROWS:
        kept = [torch.unique_consecutive(row) for row in rows]
        return row_by_row([(len(values), {"output": values}) for values in kept])
    starts, outputs = runs_in_rows(rows)
    return len(starts), outputs


def distinct_rows(job: Job, x: torch.Tensor) -> Answer:
    rows = x.view(-1, job.row_length)
    if len(rows) <= FEW_ROWS:
        return row_by_row([distinct(job, row) for row in rows])
    starts, outputs = runs_in_rows(rows.sort(dim=1).values)
    return len(starts), outputs | {"counts": starts.diff(append=starts.new_full((1,), len(x)))}


CALLS: dict[str, Callable[..., Answer]] = {
    "ALLCLOSE": allclose,
    "COUNT_ROWS": count_rows,
    "LONG_RUNS": long_runs,
    "UNIQUE_INVERSE": unique_inverse,
    "UNIQUE_ROWS": unique_rows,
    "DISTINCT": distinct,
    "DISTINCT_INVERSE": distinct_inverse,
    "DISTINCT_ROWS": distinct_rows,
}


@functools.cache
def training_step(device: torch.device) -> Callable[[], None]:
    """A perceptron that is wide enough for the card, not Python, to set the pace."""
    width = 4096 if device.type == "cuda" else 128
    layers = [
        layer
        for _ in range(4)
        for layer in (torch.nn.Linear(width, width, device=device), torch.nn.GELU())
    ]
    model = torch.nn.Sequential(*layers)
    batch, targets = torch.randn(2, width // 8, width, device=device)

    def step() -> None:
        model.zero_grad()
        loss = torch.nn.functional.mse_loss(model(batch), targets)
        loss.backward()
        with torch.no_grad():
            for weights in model.parameters():
                weights.sub_(weights.grad, alpha=0.01)
        loss.item()  # waits for the card, as a loop that logs does

    return step


class Peer:
    job: Job
    step_us = 0.0

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.memory = torch.frombuffer(mmap.mmap(3, 0), dtype=torch.uint8)
        self.inputs: list[torch.Tensor] = []
        self.outputs: Arrays = {}
        torch.zeros(1, device=self.device)  # fails here if PyTorch cannot use the device
        if self.device.type == "cuda":
            self.pin()

    def pin(self) -> None:
        """Copies are several times slower without this, but none is timed."""
        torch.cuda.set_device(self.device)
        status = torch.cuda.cudart().cudaHostRegister(self.memory.data_ptr(), len(self.memory), 0)
        if int(status) != 0:
            raise RuntimeError(f"cannot pin the arrays: CUDA error {int(status)}")

    def view(self, role: str) -> torch.Tensor:
        name, offset, length = self.job.arrays[role]
        size = torch.empty(0, dtype=DTYPES[name]).element_size()
        return self.memory[offset : offset + length * size].view(DTYPES[name])

    def synchronize(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def load(self, description: str) -> str:
        self.job = Job(**json.loads(description))
        roles = [role for role in INPUTS if role in self.job.arrays]
        self.inputs = [self.view(role).to(self.device, copy=True) for role in roles]
        self.synchronize()
        return ""

    def run(self, _: str) -> str:
        self.outputs = {}  # so that their memory is there to be reused
        start = time.perf_counter()
        number, self.outputs = CALLS[self.job.call](self.job, *self.inputs)
        self.synchronize()
        return f"{number} {(time.perf_counter() - start) * 1e6}"

    def store(self, _: str) -> str:
        for role, output in self.outputs.items():
            self.view(role)[: len(output)].copy_(output)
        self.inputs, self.outputs = [], {}
        return ""

    def train(self, _: str) -> None:
        """Replies once it is warm, and goes on until the next line comes."""
        step = training_step(self.device)
        for _warm_up in range(WARM_UP_STEPS):
            step()
        reply("ok ")
        start, steps = time.perf_counter(), 0
        while not steps or not select.select([sys.stdin], [], [], 0)[0]:
            step()
            steps += 1
        self.step_us = (time.perf_counter() - start) * 1e6 / steps

    def step_time(self, _: str) -> str:
        return str(self.step_us)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # uniqd-bench decides when to end
    try:
        peer = Peer(sys.argv[1])
    except (
        AssertionError,
        RuntimeError,
    ) as failure:  # the first, from a build without CUDA
        reply(str(failure))
        return
    reply(f"ok {torch.__version__}")
    commands = {
        "load": peer.load,
        "run": peer.run,
        "store": peer.store,
        "train": peer.train,
        "step_time": peer.step_time,
    }
    for line in LINK:
        command, _, argument = line.strip().partition(" ")
        try:
            words = commands[command](argument)
            if words is not None:
                reply(f"ok {words}")
        except RuntimeError as failure:
            reply(str(failure))


main()
