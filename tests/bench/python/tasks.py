"""What the whole tasks of scenario_task.c share: their settings, timing, and a model's shapes."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

GIB = 1 << 30
TIMING_SECONDS = 0.2
FEW_TIMES = 3
SLOW_SECONDS = 0.6  # after which fewer will do
MODEL_BLOCKS = 33

T = TypeVar("T")
Shapes = dict[str, tuple[int, ...]]


@dataclass
class Task:
    variant: str
    large_bytes: int
    seed: int
    repetitions: int  # 0: by time
    programs: Path

    def are_enough(self, times: list[float]) -> bool:
        if self.repetitions:
            return len(times) >= self.repetitions
        return sum(times) > (TIMING_SECONDS if len(times) >= FEW_TIMES else SLOW_SECONDS)

    def time_us(self, call: Callable[[], object], is_warm: bool = False) -> float:
        if not is_warm:
            call()
        times: list[float] = []
        while not self.are_enough(times):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1e6

    def timed(self, call: Callable[[], T]) -> tuple[T, float]:
        """The answer is that of the call that warms it up."""
        return call(), self.time_us(call, is_warm=True)

    def scaled_width(self, usual: int) -> int:
        """Of matrices whose size follows --bytes."""
        return max(round(usual * math.sqrt(self.large_bytes / GIB) / 8), 1) * 8

    def model_shapes(self) -> Shapes:
        """300 tensors as in Llama, which in bf16 take eight times --bytes."""
        width = self.scaled_width(3136)
        inner = width * 11 // 4
        block: Shapes = {f"attention.{name}": (width, width) for name in "qkvo"}
        block |= {"gate": (inner, width), "up": (inner, width), "down": (width, inner)}
        block |= {"attention_norm": (width,), "norm": (width,)}
        shapes: Shapes = {"embedding": (16 * width, width)}
        for index in range(MODEL_BLOCKS):
            shapes |= {f"blocks.{index}.{name}": shape for name, shape in block.items()}
        return shapes | {"norm": (width,), "head": (16 * width, width)}


@dataclass
class Peer:
    name: str
    version: str
    us: float
    threads: int = 0  # on a GPU


@dataclass
class Findings:
    """The reply to python_run_task()."""

    us: float
    ran_on: str
    bytes: int  # that it must read and write
    reading_us: float = 0  # of its files, if it has any
    taken_mib: float = 0  # from PyTorch's allocator, by our call
    peers: list[Peer] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)

    def expect(self, what: str, got: Any, want: Any, tolerance: float = 0) -> None:
        if got != want and not (tolerance and math.isclose(got, want, rel_tol=tolerance)):
            self.wrong.append(f"{what} is {got}, not {want}")
