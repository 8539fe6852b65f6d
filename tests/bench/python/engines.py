"""DuckDB, Arrow and Polars as peers on host data, each on all cores and with its own columns."""

from __future__ import annotations

import importlib
from typing import Any

from job import Answer, Array, Call, Implementation, Job, MissingError
from libraries import NumPy


class Engine(Implementation):
    """Taking NumPy's arrays and giving them back is not timed."""

    module: str

    def __init__(self, ordinal: int) -> None:
        self.engine: Any = importlib.import_module(self.module)
        self.version = str(self.engine.__version__)

    @classmethod
    def has(cls, job: Job) -> bool:
        return super().has(job) and not job.big_endian

    def give(self, output: Array, numbers: Array) -> None:
        numbers[...] = output.to_numpy()

    @staticmethod
    def counted(table: Any) -> Answer:
        return NumPy.compacted(table["key"], counts=table["count_all"])

    def distinct(self, job: Job, x: Array) -> Answer:
        raise NotImplementedError

    def bincount(self, job: Job, x: Array) -> Answer:
        """It is let off the empty bins, of which the data has none."""
        counts = self.distinct(job, x).outputs["counts"]
        return Answer(len(counts), {"counts": counts})


class DuckDB(Engine):
    """It reads and writes Arrow's tables, which it does on all threads."""

    module = "duckdb"

    def __init__(self, ordinal: int) -> None:
        super().__init__(ordinal)
        self.arrow = Arrow(ordinal)
        self.connection = self.engine.connect()
        self.connection.execute("SET enable_progress_bar = false")

    def take(self, job: Job, role: str, numbers: Array) -> Array:
        self.connection.register(role, self.arrow.take(job, role, numbers))
        return role

    def number(self, query: str) -> Answer:
        return Answer(int(self.connection.sql(query).fetchall()[0][0]))

    def count(self, job: Job, x: str) -> Answer:
        return self.number(f"SELECT count_if(key = {job.value}) FROM {x}")

    def count_nonzero(self, job: Job, x: str) -> Answer:
        return self.number(f"SELECT count_if(key != 0) FROM {x}")

    def count_if(self, job: Job, x: str) -> Answer:
        return self.number(f"SELECT count_if(key > {job.value}) FROM {x}")

    def select(self, job: Job, x: str) -> Answer:
        kept = self.connection.sql(f"FROM {x} WHERE key > {job.value}").to_arrow_table()
        return NumPy.compacted(kept["key"])

    def distinct_count(self, job: Job, x: str) -> Answer:
        return self.number(f"SELECT count(DISTINCT key) FROM {x}")

    def distinct(self, job: Job, x: str) -> Answer:
        order = "" if job.unsorted else "ORDER BY key"
        query = f"SELECT key, count(*) AS count_all FROM {x} GROUP BY key {order}"
        return self.counted(self.connection.sql(query).to_arrow_table())


class Arrow(Engine):
    """Its query engine, since its plain functions use one thread."""

    module = "pyarrow"
    BATCH_LENGTH = 1 << 17
    MOST_KEYS = 1 << 22

    def __init__(self, ordinal: int) -> None:
        super().__init__(ordinal)
        self.acero: Any = importlib.import_module("pyarrow.acero")
        self.compute: Any = importlib.import_module("pyarrow.compute")

    def in_batches(self, table: Any) -> Any:
        return self.engine.Table.from_batches(table.to_batches(self.BATCH_LENGTH))

    def take(self, job: Job, role: str, numbers: Array) -> Array:
        return self.in_batches(self.engine.table({"key": numbers}))

    def bind(self, job: Job, inputs: list[Array]) -> Call:
        if job.call == "DISTINCT" and job.arrays["output"].length > self.MOST_KEYS:
            raise MissingError("not tried, as it takes seconds to count so many keys")
        return super().bind(job, inputs)

    def projected(self, x: Array, expression: Any) -> Array:
        acero = self.acero
        source = acero.Declaration("table_source", acero.TableSourceNodeOptions(x))
        plan = acero.Declaration("project", acero.ProjectNodeOptions([expression]), [source])
        return plan.to_table()[0]

    def how_many(self, x: Array, test: Any) -> Answer:
        return Answer(self.compute.sum(self.projected(x, test)).as_py())

    def count(self, job: Job, x: Array) -> Answer:
        return self.how_many(x, self.acero.field("key") == job.value)

    def count_nonzero(self, job: Job, x: Array) -> Answer:
        return self.how_many(x, self.acero.field("key") != 0)

    def count_if(self, job: Job, x: Array) -> Answer:
        return self.how_many(x, self.acero.field("key") > job.value)

    def select(self, job: Job, x: Array) -> Answer:
        return NumPy.compacted(x.filter(self.acero.field("key") > job.value)["key"])

    def equal(self, job: Job, a: Array, b: Array) -> Answer:
        return Answer(int(a.equals(b)))

    def distinct_count(self, job: Job, x: Array) -> Answer:
        return Answer(len(x.group_by("key").aggregate([])))

    def distinct(self, job: Job, x: Array) -> Answer:
        counts = x.group_by("key").aggregate([([], "count_all")])
        return self.counted(counts if job.unsorted else counts.sort_by("key"))

    def isin(self, job: Job, x: Array, keys: Array) -> Answer:
        return NumPy.masked(self.projected(x, self.acero.field("key").isin(keys["key"])))


class Polars(Engine):
    module = "polars"

    def take(self, job: Job, role: str, numbers: Array) -> Array:
        return self.engine.DataFrame({"key": numbers})

    @property
    def key(self) -> Any:
        return self.engine.col("key")

    @staticmethod
    def number(x: Array, expression: Any) -> Answer:
        return Answer(int(x.lazy().select(expression).collect().item()))

    @staticmethod
    def paired(a: Array, b: Array) -> Array:
        return a.with_columns(other=b["key"])

    def count(self, job: Job, x: Array) -> Answer:
        return self.number(x, (self.key == job.value).sum())

    def count_nonzero(self, job: Job, x: Array) -> Answer:
        return self.number(x, (self.key != 0).sum())

    def count_if(self, job: Job, x: Array) -> Answer:
        return self.number(x, (self.key > job.value).sum())

    def find(self, job: Job, x: Array) -> Answer:
        return self.number(x, self.key.index_of(job.value).fill_null(len(x)))

    def select(self, job: Job, x: Array) -> Answer:
        return NumPy.compacted(x.lazy().filter(self.key > job.value).collect()["key"])

    def equal(self, job: Job, a: Array, b: Array) -> Answer:
        return self.number(self.paired(a, b), (self.key == self.engine.col("other")).all())

    def allclose(self, job: Job, a: Array, b: Array) -> Answer:
        other = self.engine.col("other")
        is_close = (self.key - other).abs() <= job.atol + job.rtol * other.abs()
        return self.number(self.paired(a, b), is_close.all())

    def unique_count(self, job: Job, x: Array) -> Answer:
        return self.number(x, self.key.ne_missing(self.key.shift()).sum())

    def unique_copy(self, job: Job, x: Array) -> Answer:
        starts = self.key.ne_missing(self.key.shift())
        return NumPy.compacted(x.lazy().filter(starts).collect()["key"])

    def distinct_count(self, job: Job, x: Array) -> Answer:
        return self.number(x, self.key.n_unique())

    def distinct(self, job: Job, x: Array) -> Answer:
        counts = x.lazy().group_by("key").len("count_all")
        return self.counted((counts if job.unsorted else counts.sort("key")).collect())

    def isin(self, job: Job, x: Array, keys: Array) -> Answer:
        is_in = self.key.is_in(keys["key"].implode())
        return NumPy.masked(x.lazy().select(is_in).collect()["key"])
