"""Times each function of the Python package against NumPy, or on the GPU against PyTorch and CuPy.

Times are medians, in microseconds, from the call until the host has the answer or the output is
complete. Each answer is checked against the peer's. The data is i32 in runs of 64 with 1,000
values, or the same as f32 for allclose and compare. Searches find nothing, so they read it all.
"""

import argparse
import contextlib
import importlib
import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np

import uniqd

sys.path.append(str(Path(__file__).parents[2] / "python"))

from daemons import private_daemon  # noqa: E402

UNITS = {"KiB": 10, "MiB": 20, "GiB": 30}


def first(xp, mask):
    index = int((mask.view(xp.uint8) if xp.__name__ == "torch" else mask).argmax())
    return index if mask[index] else None


def run_starts(xp, a):
    starts = xp.empty(len(a), bool)
    starts[0] = True
    xp.not_equal(a[1:], a[:-1], out=starts[1:])
    return starts


def cases(xp, size):
    """Each function's name, its call, the peer's, and how many arrays it must read."""
    is_torch = xp.__name__ == "torch"
    steps = xp.arange(size // 4, dtype=xp.int32, **({"device": "cuda"} if is_torch else {}))
    a = steps // 64 % 1000
    f = a.float() if is_torch else a.astype("f4")
    b, g = a + 0, f + 0
    equal = xp.equal if is_torch else xp.array_equal
    runs = xp.unique_consecutive if is_torch else lambda a: a[run_starts(xp, a)]
    count = xp.count_nonzero

    def diff():
        errors = xp.abs(f - g)
        errors.argmax()
        return int(count(errors))

    return [
        ("count_nonzero", lambda: uniqd.count_nonzero(a), lambda: int(count(a)), 1),
        ("count", lambda: uniqd.count(a, 7), lambda: int(count(a == 7)), 1),
        ("count_if", lambda: uniqd.count_if(a, "x > 7"), lambda: int(count(a > 7)), 1),
        ("find", lambda: uniqd.find(a, -1), lambda: first(xp, a == -1), 1),
        ("select", lambda: uniqd.select(a, "x < 2"), lambda: a[a < 2], 1),
        ("array_equal", lambda: uniqd.array_equal(a, b), lambda: bool(equal(a, b)), 2),
        ("allclose", lambda: uniqd.allclose(f, g), lambda: bool(xp.allclose(f, g)), 2),
        ("mismatch", lambda: uniqd.mismatch(a, b), lambda: first(xp, a != b), 2),
        ("compare", lambda: uniqd.compare(f, g).count, diff, 2),
        (
            "adjacent_find",
            lambda: uniqd.adjacent_find(steps),
            lambda: first(xp, steps[1:] == steps[:-1]),
            1,
        ),
        ("count_runs", lambda: uniqd.count_runs(a), lambda: int(count(a[1:] != a[:-1])) + 1, 1),
        ("unique_consecutive", lambda: uniqd.unique_consecutive(a), lambda: runs(a), 1),
        (
            "unique, counts",
            lambda: uniqd.unique(a, return_counts=True)[1],
            lambda: xp.unique(a, return_counts=True)[1],
            1,
        ),
        ("count_distinct", lambda: uniqd.count_distinct(a), lambda: len(xp.unique(a)), 1),
    ]


def measure(call, seconds, may_be_cold):
    """Its answer, and its time. If it may be timed cold, a very slow call runs only once."""

    def batch(calls):
        start = time.perf_counter()
        for _ in range(calls):
            answer = call()
        return answer, (time.perf_counter() - start) / calls

    answer, once = batch(1)
    if may_be_cold and once > 10 * seconds:
        return answer, once * 1e6
    calls = max(int(seconds / 7 / batch(1)[1]), 1)
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        times.append(batch(calls)[1])
    return answer, statistics.median(times) * 1e6


def awaited(xp, call):
    """On the GPU, a call can return before its output is complete."""
    if xp is np:
        return call
    wait = xp.cuda.synchronize if xp.__name__ == "torch" else xp.cuda.Device().synchronize

    def call_and_wait():
        answer = call()
        if hasattr(answer, "shape"):
            wait()
        return answer

    return call_and_wait


def plain(answer):
    return answer.tolist() if hasattr(answer, "shape") else answer


def table(library, sizes, seconds):
    xp = importlib.import_module(library)
    lines, wins_from = {}, {}
    for label in sizes:
        size = int(label[:-3]) << UNITS[label[-3:]]
        for name, ours, peers, reads in cases(xp, size):
            got, our_us = measure(awaited(xp, ours), seconds, False)
            expected, peer_us = measure(awaited(xp, peers), seconds, xp is np)
            if plain(got) != plain(expected):
                sys.exit(f"{name} at {label} gave {got}, but {library} gave {expected}")
            verdict = f"{peer_us / our_us:.1f}x"
            if xp is np and size <= 1024:
                verdict = f"{our_us - peer_us:+.1f}"
            elif xp is np:
                verdict += f" {reads * size / our_us / 1e3:.0f}GB/s"
            digits = int(size < 1 << 22)
            cell = f"{our_us:.{digits}f} / {peer_us:.{digits}f} ({verdict})"
            lines.setdefault(name, []).append(cell)
            wins_from[name] = (wins_from.get(name) or label) if our_us < peer_us else None
    print(f"\n| uniqd / {library} {xp.__version__}, us | {' | '.join(sizes)} | wins from |")
    print("|---" * (len(sizes) + 2) + "|")
    for name, cells in lines.items():
        print(f"| {name} | {' | '.join(cells)} | {wins_from[name] or 'none'} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", choices=["numpy", "torch", "cupy"])
    parser.add_argument("--sizes", help="such as 1KiB,1MiB,1GiB")
    parser.add_argument("--seconds", type=float, default=0.02, help="for each measurement")
    options = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores, Python {sys.version.split()[0]}")
    for library in options.libraries:
        on_host = library == "numpy"
        sizes = options.sizes or ("1KiB,1MiB,1GiB" if on_host else "1KiB,1MiB,16MiB,128MiB,1GiB")
        with contextlib.nullcontext() if on_host else private_daemon() as daemon:
            uniqd.connect(daemon.address("unix") if daemon else "embedded")
            table(library, sizes.split(","), options.seconds)


if __name__ == "__main__":
    main()
