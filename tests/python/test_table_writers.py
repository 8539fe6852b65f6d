"""Tables that pandas, Polars and DuckDB write come back from uniqctl with their rows and values."""

import datetime
import json
import random

import numpy as np
import pytest
from support import run

pa = pytest.importorskip("pyarrow")

EPOCH = datetime.datetime(1970, 1, 1)
PIECES = ["a", "é", "日本", " ", ",", ";", "|", "\t", '"', "'", "\n", "\r\n", "#", "7", "NA", "\\"]


def moment(rng):
    return EPOCH + datetime.timedelta(microseconds=rng.randrange(-(10**15), 4 * 10**15))


KINDS = {
    "integer": lambda rng: rng.randrange(-(2**63), 2**63) >> rng.randrange(64),
    "real": lambda rng: rng.uniform(-1, 1) * 10.0 ** rng.choice([-300, -5, 0, 3, 20]),
    "flag": lambda rng: rng.random() < 0.5,
    "text": lambda rng: "".join(rng.sample(["w", *rng.choices(PIECES, k=3)], 4)),
    "day": lambda rng: moment(rng).date(),
    "time": moment,
    "instant": lambda rng: moment(rng).replace(tzinfo=datetime.UTC),
}


def random_columns(rng):
    rows = rng.choice([1, 3, 40, 1500])
    columns = {}
    for kind in rng.sample(sorted(KINDS), rng.randint(1, 4)):
        cells = [KINDS[kind](rng) for _ in range(rows)]
        for row in rng.sample(range(rows), rng.choice([0, rows // 3, rows - 1])):
            cells[row] = None
        columns[kind] = cells
    return columns


def by_pandas(table, path, separator):
    pandas = pytest.importorskip("pandas")
    nullable = {pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}
    table.to_pandas(types_mapper=nullable.get).to_csv(path, sep=separator, index=False)


def by_polars(table, path, separator):
    pytest.importorskip("polars").from_arrow(table).write_csv(path, separator=separator)


def by_duckdb(table, path, separator):
    pytest.importorskip("duckdb").from_arrow(table).write_csv(str(path), sep=separator)


def comparable(kind, cell):
    if cell is None or kind not in ("day", "time", "instant"):
        return cell, type(cell)
    if isinstance(cell, datetime.datetime):
        cell = cell.replace(tzinfo=None)
    return np.datetime64(cell.removesuffix("Z") if isinstance(cell, str) else cell, "us")


@pytest.mark.parametrize("write", [by_pandas, by_polars, by_duckdb])
@pytest.mark.parametrize("seed", range(20))
def test_a_random_table_comes_back(write, seed, tmp_path):
    rng = random.Random(seed)
    columns, path = random_columns(rng), tmp_path / "t.csv"
    write(pa.table(columns), path, rng.choice(",,\t;|"))
    for kind, cells in columns.items():
        done = run("distinct", f"{path}:{kind}", "--inverse", "--json")
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        read = [found["values"][place] for place in found["inverse"]]
        if write is by_pandas and list(columns) == ["text"]:
            cells = [cell or "" for cell in cells]  # pandas writes a row's only cell as ""
        assert [comparable(kind, cell) for cell in read] == [
            comparable(kind, cell) for cell in cells
        ]
