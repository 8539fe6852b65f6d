"""DuckDB, Arrow and Polars as peers on tables and CSV files, in this process and warm."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path
from typing import Any, Protocol

from engines import Arrow, DuckDB, Polars

Table = Any  # of any engine, with Arrow's C interface


class TableEngine(Protocol):
    version: str

    def adopt(self, table: Table) -> Table:
        """Arrow's table in the engine's own form, which is not timed."""

    def row_counts(self, table: Table, least: int) -> Table:
        """The rows that come at least so often, in any order, with their counts last."""

    def sorted_counts(self, table: Table) -> Table:
        """Each row once, in ascending order, with its count last."""

    def different_rows(self, table: Table) -> Table:
        """In any order."""

    def top_ten(self, path: Path, column: str) -> Table:
        """The values and their counts, from the largest count down."""

    def differences(self, a: Path, b: Path, columns: list[str]) -> list[int]:
        """How many cells differ in each column."""


class DuckDBTables(DuckDB):
    def adopt(self, table: Table) -> Table:
        return self.connection.from_arrow(self.arrow.in_batches(table))

    def row_counts(self, table: Table, least: int) -> Table:
        having = f"HAVING count(*) >= {least}" if least > 1 else ""
        return table.query("t", f"SELECT *, count(*) FROM t GROUP BY ALL {having}").to_arrow_table()

    def sorted_counts(self, table: Table) -> Table:
        return table.query(
            "t", "SELECT *, count(*) FROM t GROUP BY ALL ORDER BY ALL"
        ).to_arrow_table()

    def different_rows(self, table: Table) -> Table:
        return table.distinct().to_arrow_table()

    def top_ten(self, path: Path, column: str) -> Table:
        query = f'SELECT "{column}", count(*) FROM read_csv(?) GROUP BY 1 ORDER BY 2 DESC LIMIT 10'
        return self.connection.sql(query, params=[str(path)]).to_arrow_table()

    def differences(self, a: Path, b: Path, columns: list[str]) -> list[int]:
        counts = ", ".join(f'count_if(a."{name}" IS DISTINCT FROM b."{name}")' for name in columns)
        query = f"SELECT {counts} FROM read_csv(?) a POSITIONAL JOIN read_csv(?) b"
        return list(self.connection.execute(query, [str(a), str(b)]).fetchone())


class ArrowTables(Arrow):
    def __init__(self, ordinal: int) -> None:
        super().__init__(ordinal)
        self.csv: Any = importlib.import_module("pyarrow.csv")

    def adopt(self, table: Table) -> Table:
        return self.in_batches(table)

    def row_counts(self, table: Table, least: int) -> Table:
        counts = table.group_by(table.column_names).aggregate([([], "count_all")])
        return counts.filter(self.acero.field("count_all") >= least) if least > 1 else counts

    def sorted_counts(self, table: Table) -> Table:
        return self.row_counts(table, 1).sort_by([(n, "ascending") for n in table.column_names])

    def different_rows(self, table: Table) -> Table:
        return table.group_by(table.column_names).aggregate([])

    def top_ten(self, path: Path, column: str) -> Table:
        options = self.csv.ConvertOptions(include_columns=[column])
        counts = self.row_counts(self.csv.read_csv(path, convert_options=options), 1)
        return counts.take(
            self.compute.select_k_unstable(counts, 10, [("count_all", "descending")])
        )

    def differences(self, a: Path, b: Path, columns: list[str]) -> list[int]:
        """It is let off missing values."""
        x, y = self.csv.read_csv(a), self.csv.read_csv(b)
        return [self.compute.sum(self.compute.not_equal(x[n], y[n])).as_py() for n in columns]


class PolarsTables(Polars):
    def adopt(self, table: Table) -> Table:
        return self.engine.DataFrame(table)

    def row_counts(self, table: Table, least: int) -> Table:
        counts = table.lazy().group_by(table.columns).len()
        return (counts.filter(self.engine.col("len") >= least) if least > 1 else counts).collect()

    def sorted_counts(self, table: Table) -> Table:
        return table.lazy().group_by(table.columns).len().sort(table.columns).collect()

    def different_rows(self, table: Table) -> Table:
        return table.lazy().unique().collect()

    def top_ten(self, path: Path, column: str) -> Table:
        counts = self.engine.scan_csv(path).group_by(column).len()
        return counts.sort("len", descending=True).head(10).collect()

    def differences(self, a: Path, b: Path, columns: list[str]) -> list[int]:
        pl = self.engine
        second = pl.scan_csv(b).select(pl.all().name.prefix("b."))
        both = pl.concat([pl.scan_csv(a), second], how="horizontal")
        counts = (pl.col(name).ne_missing(pl.col(f"b.{name}")).sum() for name in columns)
        return list(both.select(counts).collect().row(0))


@functools.cache
def table_engines() -> dict[str, TableEngine]:
    return {"Polars": PolarsTables(-1), "DuckDB": DuckDBTables(-1), "Arrow": ArrowTables(-1)}
