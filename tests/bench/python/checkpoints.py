"""uniqctl diff of two checkpoints in the page cache, against a NumPy script and plain reads."""

from __future__ import annotations

import json
import math
import os
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from commands import Files
from job import Array, MissingError
from tasks import Findings, Peer, Task

NAMES = ("tuned.safetensors", "base.safetensors")
TILE_LENGTH = 1 << 20  # each tensor repeats a tile, so its sums take no pass over the file
CHANGES = (0.05, 0.1, 0.2)
CHUNK_LENGTH = 1 << 17  # the script's temporaries stay in the cache
SHARE_BYTES = 1 << 24
READ_BYTES = 1 << 18

Statistics = dict[str, float]


def on_all_cores(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))


def widened(bits: Array) -> Array:
    return np.left_shift(bits, 16, dtype="u4").view("f4")


def sums_of(a_bits: Array, b_bits: Array, dtype: str) -> list[float]:
    """The first is a maximum."""
    a, b = (widened(bits).astype(dtype, copy=False) for bits in (a_bits, b_bits))
    gap = a - b
    np.abs(gap, out=gap)
    differing = int(np.count_nonzero(a != b))
    return [gap.max(initial=0), differing, len(a), gap.sum(), gap @ gap, a @ a, b @ b, a @ b]


def statistics_of(parts: list[list[float]]) -> Statistics:
    table = np.array(parts, "f8")
    count, length, gaps, gap_squares, a_squares, b_squares, products = table[:, 1:].sum(0).tolist()
    return {
        "count": count,
        "max_abs": table[:, 0].max(),
        "mean_abs": gaps / length,
        "rmse": math.sqrt(gap_squares / length),
        "rel_l2": math.sqrt(gap_squares / b_squares),
        "cosine": products / math.sqrt(a_squares * b_squares),
    }


# The peer


def mapped_tensors(path: Path) -> dict[str, Array]:
    content = np.asarray(np.memmap(path, "u1", "r"))
    start = 8 + int(content[:8].view("u8")[0])
    header = json.loads(content[8:start].tobytes())
    return {
        name: content[start:][slice(*entry["data_offsets"])].view("u2")
        for name, entry in header.items()
    }


def diff_script(paths: list[Path]) -> dict[str, Statistics]:
    """It is let off max_rel, max_ulps, the indices and the NaNs."""
    a, b = map(mapped_tensors, paths)

    def compare(name: str) -> Statistics:
        chunks = (slice(at, at + CHUNK_LENGTH) for at in range(0, len(a[name]), CHUNK_LENGTH))
        return statistics_of([sums_of(a[name][part], b[name][part], "f4") for part in chunks])

    names = sorted(a, key=lambda name: -len(a[name]))
    return dict(zip(names, on_all_cores(compare, names), strict=True))


# The files


def make_tiles(task: Task) -> list[tuple[Array, Array]]:
    rng = np.random.default_rng(task.seed)
    base, noise = rng.standard_normal((2, min(TILE_LENGTH, task.large_bytes)), "f4") * 0.02

    def bits(values: Array) -> Array:
        return (values.view("u4") >> 16).astype("u2")

    return [(bits(base + noise * change), bits(base)) for change in CHANGES]


def write_checkpoints(task: Task, paths: list[Path]) -> dict[str, Statistics]:
    """Gives the right answer."""
    tiles = make_tiles(task)
    tile_sums = [sums_of(*pair, "f8") for pair in tiles]
    header, answers, end = {}, {}, 0
    pieces: list[tuple[Array, Array]] = []
    known: dict[tuple[int, int], Statistics] = {}
    for index, (name, shape) in enumerate(task.model_shapes().items()):
        kind, length = index % len(tiles), math.prod(shape)
        a, b = tiles[kind]
        repeats, rest = divmod(length, len(a))
        pieces += [(a, b)] * repeats + [(a[:rest], b[:rest])]
        if (kind, length) not in known:
            parts = [tile_sums[kind]] * repeats + [sums_of(*pieces[-1], "f8")]
            known[kind, length] = statistics_of(parts)
        answers[name] = known[kind, length]
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [end, end + 2 * length]}
        end += 2 * length
    if shutil.disk_usage(paths[0].parent).free < 2 * end:
        raise MissingError(f"the temporary folder lacks {2 * end >> 20} MiB; set TMPDIR")
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)

    def write(side: int) -> None:
        with paths[side].open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            file.writelines(pair[side].data for pair in pieces)

    on_all_cores(write, range(len(paths)))
    return answers


def shares_of(paths: list[Path]) -> list[tuple[Path, int]]:
    return [(path, at) for path in paths for at in range(0, path.stat().st_size, SHARE_BYTES)]


def read_by_copies(paths: list[Path]) -> None:
    def read(share: tuple[Path, int]) -> None:
        path, start = share
        # One call fills the buffer again and again, so the threads seldom wait for the GIL.
        buffers = [np.empty(READ_BYTES, "u1").data] * (SHARE_BYTES // READ_BYTES)
        with path.open("rb", buffering=0) as file:
            os.preadv(file.fileno(), buffers, start)

    on_all_cores(read, shares_of(paths))


def read_by_mapping(paths: list[Path]) -> None:
    mapped = {path: np.asarray(np.memmap(path, "u1", "r")) for path in paths}
    on_all_cores(lambda share: mapped[share[0]][share[1] :][:SHARE_BYTES].max(), shares_of(paths))


# The task


def race(task: Task, files: Files) -> Findings:
    paths = [files.folder / name for name in NAMES]
    answers = write_checkpoints(task, paths)
    uniqctl = (str(task.programs / "uniqctl"), "diff", *NAMES, "--address", "embedded", "--json")
    done, us = task.timed(lambda: files.run(*uniqctl))
    from_script: dict[str, Statistics] = {}
    peer_us = task.time_us(lambda: from_script.update(diff_script(paths)), is_warm=True)
    reading_us = min(
        task.time_us(lambda: read_by_copies(paths), is_warm=True),
        task.time_us(lambda: read_by_mapping(paths), is_warm=True),
    )
    size = sum(path.stat().st_size for path in paths)
    printed = json.loads(done.stdout)
    peer = Peer("NumPy script", np.__version__, peer_us, len(os.sched_getaffinity(0)))
    findings = Findings(us, printed["ran_on"], size, reading_us, peers=[peer])
    ours = {member["name"]: member for member in printed["members"]}
    for who, members, tolerance in ("uniqctl", ours, 2e-6), ("the script", from_script, 1e-3):
        for name, answer in answers.items():
            for key, want in answer.items():
                allowed = 0 if key == "count" else tolerance
                findings.expect(f"{key} of {name} from {who}", members[name][key], want, allowed)
    return findings


def checkpoint_diff(task: Task) -> Findings:
    files = Files()
    try:
        return race(task, files)
    finally:
        shutil.rmtree(files.folder)
