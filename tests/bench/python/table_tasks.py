"""Whole tasks on text, frames and CSV files: ours against DuckDB, Polars and Arrow."""

from __future__ import annotations

import datetime
import functools
import importlib
import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from commands import Files
from job import Array
from table_engines import Table, TableEngine, table_engines
from tasks import GIB, Findings, Peer, Task

# When large arrays have 1 GiB
TEXTS = 1 << 22
FRAME_ROWS = 1 << 22
CSV_ROWS = 8_600_000  # 400 MB
DOCUMENTS = 1 << 19

FEW_KEYS = 100
ZIPF_KEYS = 200_000
DOCUMENT_BYTES = (100, 900)
CSV_NAMES = ("a.csv", "b.csv")
CSV_COLUMNS = ["id", "kind", "user", "amount", "day"]
FIRST_DAY = (datetime.date(2020, 1, 1) - datetime.date(1970, 1, 1)).days


def texts_for(keys: Array) -> Array:
    """A different one for each key, of about 15 bytes, in another order than the keys'."""
    numbers = np.arange(keys.max() + 1, dtype="u4") * np.uint32(2654435761)
    return pc.binary_join_element_wise("user-", pa.array(numbers).cast(pa.string()), "").take(keys)


def frame_of(table: Table) -> Any:
    return pl.DataFrame(pa.table([table], ["text"]) if isinstance(table, pa.Array) else table)


def digest(table: Table) -> tuple[int, int]:
    """Of its rows, whatever their order and the width of their integers."""
    frame = frame_of(table).cast({pl.selectors.integer(): pl.Int64})
    return len(frame), int(frame.hash_rows().to_numpy().sum())


def ordered_digest(table: Table) -> tuple[int, int]:
    return digest(frame_of(table).with_row_index())


def with_counts(rows: Table, counts: Array) -> Table:
    return frame_of(rows).with_columns(count=pl.Series(counts))


def settled_top(values: list[Any], counts: list[int]) -> object:
    """Which values have the last count is up to each engine."""
    return counts, {v: count for v, count in zip(values, counts, strict=True) if count > counts[-1]}


class TableTasks:
    def __init__(self, task: Task, files: Files) -> None:
        self.task, self.files = task, files
        self.rng = np.random.default_rng(task.seed)

    @property
    def uniqd(self) -> Any:
        return importlib.import_module("uniqd")

    def scaled(self, usual: int) -> int:
        return max(usual * self.task.large_bytes // GIB, 16)

    def zipf(self, length: int) -> Array:
        return (ZIPF_KEYS ** self.rng.random(length, "f4")).astype("i4")

    def time_peers(
        self,
        findings: Findings,
        bind: Callable[[TableEngine], Callable[[], Any]],
        summary: Callable[[Any], object],
        ours: object,
    ) -> Findings:
        """The summary of each one's answer must be ours."""
        for name, engine in table_engines().items():
            answer, us = self.task.timed(bind(engine))
            findings.peers.append(Peer(name, engine.version, us, len(os.sched_getaffinity(0))))
            findings.expect(f"against {name}, the answer", ours, summary(answer))
        return findings

    # In memory

    def race(self, table: Table, ours: Callable[[], Any], least: int | None) -> Findings:
        """Ours gives the rows that come at least so often, and their counts; or else each once."""

        def bind(engine: TableEngine) -> Callable[[], Table]:
            if least is None:
                return functools.partial(engine.different_rows, engine.adopt(table))
            return functools.partial(engine.row_counts, engine.adopt(table), least)

        answer, us = self.task.timed(ours)
        findings = Findings(us, str(self.uniqd.ran_on()), table.nbytes)
        rows = answer if least is None else with_counts(*answer)
        return self.time_peers(findings, bind, digest, digest(rows))

    def sorted_urls(self, length: int) -> Findings:
        numbers = pa.array(self.rng.integers(10**7, size=length)).cast(pa.string())
        urls = pc.binary_join_element_wise("https://example.org/items/", numbers, "")
        table = pa.table({"text": urls})
        answer, us = self.task.timed(functools.partial(self.uniqd.unique, urls, return_counts=True))
        return self.time_peers(
            Findings(us, str(self.uniqd.ran_on()), table.nbytes),
            lambda engine: functools.partial(engine.sorted_counts, engine.adopt(table)),
            ordered_digest,
            ordered_digest(with_counts(*answer)),
        )

    def value_counts(self) -> Findings:
        length = self.scaled(TEXTS)
        if self.task.variant == "sorted-urls":
            return self.sorted_urls(length)
        draws: dict[str, Callable[[int], Array]] = {
            "few": functools.partial(self.rng.integers, 0, FEW_KEYS),
            "zipf": self.zipf,
            "different": np.arange,
        }
        texts = texts_for(draws[self.task.variant](length))
        ours = functools.partial(self.uniqd.unique, texts, return_counts=True, sorted=False)
        return self.race(pa.table({"text": texts}), ours, 1)

    def orders(self, length: int) -> Table:
        days = self.rng.integers(FIRST_DAY, FIRST_DAY + 2000, length, "i4")
        columns = [
            self.rng.integers(10**7, size=length),
            pa.array(["web", "shop", "phone"]).take(self.rng.integers(3, size=length)),
            texts_for(self.zipf(length)),
            (self.zipf(length) + 10000) / 100,
            pa.array(days).view(pa.date32()),
        ]
        return pa.table(columns, CSV_COLUMNS)

    def duplicate_rows(self) -> Findings:
        """One row in twenty is a copy of another, and one amount in a hundred is missing."""
        length = self.scaled(FRAME_ROWS)
        table = self.orders(length)
        amounts = pa.array(table["amount"].to_numpy(), mask=self.rng.random(length) < 0.01)
        sources = np.arange(length)
        sources[::20] = self.rng.integers(length, size=len(sources[::20]))
        table = table.set_column(CSV_COLUMNS.index("amount"), "amount", amounts).take(sources)
        frame = pl.DataFrame(table) if self.task.variant == "polars" else table
        options = {"return_counts": True, "min_count": 2, "sorted": False}
        return self.race(table, functools.partial(self.uniqd.unique, frame, axis=0, **options), 2)

    def corpus_dedup(self) -> Findings:
        """Each document is drawn from as many as there are, so about a third are copies."""
        count = self.scaled(DOCUMENTS)
        offsets = np.append(0, self.rng.integers(*DOCUMENT_BYTES, count).cumsum())
        letters = self.rng.bit_generator.random_raw(offsets[-1] // 8 + 1).view("u1")
        letters &= 15
        letters += ord("a")
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters)]
        pool = pa.Array.from_buffers(pa.large_string(), count, buffers)
        documents = pool.take(self.rng.integers(count, size=count))
        ours = functools.partial(self.uniqd.unique, documents, sorted=False)
        return self.race(pa.table({"document": documents}), ours, None)

    # In files

    def write_files(self) -> None:
        """Once for all rows. In the second, one user and one amount in a thousand differ."""
        if (self.files.folder / CSV_NAMES[-1]).exists():
            return
        frame, place = pl.DataFrame(self.orders(self.scaled(CSV_ROWS))), pl.int_range(pl.len())
        changed = frame.with_columns(
            user=pl.when(place % 1000 == 3).then(pl.lit("nobody")).otherwise("user"),
            amount=pl.when(place % 1000 == 7).then(0.5).otherwise("amount"),
        )
        for name, each in zip(CSV_NAMES, (frame, changed), strict=True):
            each.write_csv(self.files.folder / name)

    def ask_uniqctl(self, file_count: int, *arguments: str) -> tuple[Any, Findings]:
        self.write_files()
        command = (str(self.task.programs / "uniqctl"), *arguments, "--address=embedded", "--json")
        done, us = self.task.timed(lambda: self.files.run(*command))
        printed = json.loads(done.stdout)
        size = sum((self.files.folder / name).stat().st_size for name in CSV_NAMES[:file_count])
        return printed, Findings(us, printed["ran_on"], size)

    def top_ten(self) -> Findings:
        column = {"few": "kind", "zipf": "user", "floats": "amount"}[self.task.variant]
        path = self.files.folder / CSV_NAMES[0]
        printed, findings = self.ask_uniqctl(1, "distinct", f"{path.name}:{column}", "--top=10")
        return self.time_peers(
            findings,
            lambda engine: functools.partial(engine.top_ten, path, column),
            lambda table: settled_top(*(each.to_list() for each in pl.DataFrame(table))),
            settled_top(printed["values"], printed["counts"]),
        )

    def csv_diff(self) -> Findings:
        a, b = (self.files.folder / name for name in CSV_NAMES)
        printed, findings = self.ask_uniqctl(2, "diff", *CSV_NAMES)
        counts = {member["name"]: member["count"] for member in printed["members"]}
        return self.time_peers(
            findings,
            lambda engine: functools.partial(engine.differences, a, b, CSV_COLUMNS),
            list,
            [counts[name] for name in CSV_COLUMNS],
        )
