"""Commands on tables: missing values, pairing, duplicate rows, and saving and storing them."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from support import answer, by_name, error_of, on_terminal, plain, run

BIG = 2**53
TABLE = f"""id,ok,v,name,at
{BIG + 1},true,0.5,missing,2024-01-05T09:00:00+01:00
,,,,
{BIG},false,inf,{"long " * 400}text,2024-01-06T00:00:00Z
{BIG + 1},false,0.5,Åse,2024-01-05T08:00:00Z
"""


def write(name, text):
    Path(name).write_text(text)
    return name


@pytest.fixture(autouse=True)
def table(own_folder):
    write("t.csv", TABLE)


def test_missing_is_one_more_value_and_keeps_the_type(ask):
    result = ask("distinct", "t.csv:id", "--counts")
    assert (result["values"], result["counts"]) == ([BIG, BIG + 1, None], [1, 2, 1])
    assert ask("distinct", "t.csv:ok")["values"] == [False, True, None]
    assert by_name(ask("count", "t.csv"), "count") == {"id": 3, "ok": 1, "v": 3, "name": 3, "at": 3}
    assert ask("count", "t.csv", "--where", "isnull(x)")["count"] == 5
    assert ask("count", "t.csv:id", "--value", BIG + 1)["count"] == 2
    assert ask("find", "t.csv:id", "--value", "nan")["index"] == 1
    assert ask("count", "t.csv:id", "--where", f"x != {BIG}")["count"] == 2
    assert ask("select", "t.csv:at", "--value", "nat", "--carry", "t.csv:v")["carried"] == [None]
    assert ask("unique", "t.csv:ok", "--top", 1)["values"] == [False]


def test_missing_equals_missing_where_nans_do():
    assert answer("equal", "t.csv", "t.csv")["equal"]
    result = answer("diff", "t.csv", "t.csv", "--nans", "unequal")
    assert set(by_name(result, "nans").values()) == {1}
    assert answer("count", "t.csv:id", "--in", "t.csv:id")["count"] == 3
    assert answer("count", "t.csv:id", "--in", "t.csv:id", "--nans", "equal")["count"] == 4
    np.save("id.npy", [BIG + 1, 0, BIG, BIG + 1])
    shown = on_terminal("diff", "t.csv:id", "id.npy")
    assert "1 of them with a missing value" in shown
    assert "missing in t.csv:id, 0 in id.npy" in shown


def test_how_missing_is_shown_and_saved():
    assert plain("distinct", "t.csv:ok") == "false\ntrue\nmissing\n"
    assert plain("unique", "t.csv:name", "--limit", 2) == '"missing"\nmissing\n'
    assert b"saved as NaN" in run("unique", "t.csv:ok", "-o", "out.npy").stderr
    np.testing.assert_array_equal(np.load("out.npy"), [1, np.nan, 0])
    assert "would round" in error_of("unique", "t.csv:id", "-o", "out.npy")
    plain("select", "t.csv:id", "-o", "out.npy")
    assert np.load("out.npy").tolist() == [BIG + 1, BIG, BIG + 1]
    assert "have no bin" in error_of("bincount", "t.csv:ok")


def test_a_tolerance_is_for_float_columns(daemon):
    a = write("a.csv", "id,at,v\n1000000,2024-06-01 08:00,1.0\n")
    b = write("b.csv", "id,at,v\n1000001,2024-06-01 08:01,1.000001\n")
    for tolerance in (("--rtol", 1e-5), ("--atol", 100)):
        assert by_name(answer("diff", a, b, *tolerance), "count") == {"id": 1, "at": 1, "v": 0}
        assert "for a table's floats" in error_of("equal", a + ":id,v", b + ":id,v", *tolerance)
    assert answer("equal", a + ":id", b + ":id", "--atol", 1)["equal"]
    there = {"env": daemon.settings("unix")}
    for name in (a, b):
        answer("put", name, name, **there)
    stored = answer("diff", "@" + a, "@" + b, "--rtol", 1e-5, **there)
    assert by_name(stored, "count") == {"id": 1, "at": 1, "v": 0}
    for name in (a, b):
        answer("rm", name, **there)


def test_times_with_a_zone_are_not_times_without():
    zoned = write("zoned.csv", "at\n2024-06-01 10:00:00+02:00\n")
    assert answer("unique", zoned)["values"] == ["2024-06-01T08:00:00Z"]
    assert run("equal", write("naive.csv", "at\n2024-06-01 08:00:00\n"), zoned).returncode == 1
    np.savez("naive.npz", at=np.array(["2024-06-01T08:00"], "M8[s]"))
    assert by_name(answer("equal", "naive.npz", zoned), "status") == {"at": "another type"}
    assert "datetimes with a zone" in error_of("equal", "naive.npz:at", zoned + ":at")


def test_named_fields_pair_by_name(save):
    def points(values, names):
        return save([values], [(name, "f8") for name in names.split(",")], f"{names}.npy")

    latlon = points((1, 2), "lat,lon")
    assert not answer("equal", latlon, points((1, 2), "lon,lat"))["equal"]
    assert answer("equal", f"{latlon}:lat,lon", "lon,lat.npy:lon,lat")["equal"]
    assert answer("equal", latlon, points((2, 1), "lon,lat"), "--bitwise")["equal"]
    assert answer("count", latlon, "--in", "lon,lat.npy")["count"] == 1
    assert answer("equal", latlon, points((1, 2), "f0,f1"))["equal"]
    assert "only lat,lon.npy has a field 'lat'" in error_of("equal", latlon, points((1, 2), "x,y"))
    np.savez("a.npz", same=np.load(latlon), other=np.load(latlon))
    np.savez("b.npz", same=np.load("lon,lat.npy"), other=np.load("x,y.npy"))
    statuses = by_name(answer("diff", "a.npz", "b.npz"), "status")
    assert statuses == {"same": "equal", "other": "another type"}


def test_repeated_names_pair_in_order():
    a, b = write("a.csv", "v,w,v\n1,2,3\n"), write("b.csv", "w,v,v,v\n2,1,4,3\n")
    assert answer("equal", a, a)["equal"]
    members = answer("diff", a, b)["members"]
    assert [(member["name"], member["status"]) for member in members] == [
        ("v", "equal"),
        ("w", "equal"),
        ("v", "different"),
        ("v", "missing in A"),
    ]


def test_two_tables_are_typed_together():
    a, b = write("a.csv", "zip,n\n02134,1\n10001,2\n"), write("b.csv", "zip,n\n12134,1\n10001,2\n")
    for arguments in ((a, b), (a + ":zip", b + ":zip"), (a + ":n,zip", b + ":n,zip")):
        assert run("diff", *arguments, "--count").stdout == b"1\n"


@pytest.mark.parametrize("width", [1, 3, 700])
def test_duplicate_rows(width):
    random = np.random.default_rng(width)
    kinds = [["b", "a", "c", None], [3, -1, 20, None], [0.5, 1.5, -2.5, None]]
    base = [kinds[i % 3][0] for i in range(width)]
    rows = [list(base) for _ in range(60)]
    for row in rows[1:]:
        changed = random.choice([0, width // 2, width - 1])
        row[changed] = kinds[changed % 3][random.integers(4)]
    with Path("wide.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["id", *(f"c{i}" for i in range(width))], *([n, *row] for n, row in enumerate(rows))]
        )
    counts = Counter(map(tuple, rows))
    wanted = sorted(
        (row for row in counts if counts[row] > 1),
        key=lambda row: [(cell is None, cell) for cell in row],
    )
    options = ("--whole-rows", "--min-count", 2, "--counts", "--first")
    assert answer("distinct", "wide.csv", *options)["count"] == 0
    result = answer("distinct", "wide.csv", "--exclude", "id", *options)
    assert list(map(tuple, result["values"])) == wanted
    assert result["counts"] == [counts[row] for row in wanted]
    assert result["first"] == [rows.index(list(row)) for row in wanted]
    answer("distinct", "wide.csv", "--exclude", "id", *options, "-o", "out.csv")
    again = answer("distinct", "out.csv", "--whole-rows", "--include", "c[0-9]*", "--unsorted")
    assert again["values"] == result["values"]


@pytest.mark.parametrize("nans", ["equal", "unequal"])
@pytest.mark.parametrize("copies", [1, 100])  # the latter are too many for one record
def test_rows_that_are_chosen_come_in_the_order_of_all(ask, nans, copies):
    kinds = [
        ["-0.0", "0.0", "-1.5", "nan", "inf", ""],
        ["b", "ab", "é", '""', ""],
        ["2024-01-01", "1960-01-01", ""],
        ["-3", "2", ""],
        ["true", "false"],
    ]
    random = np.random.default_rng(3)
    rows = [[random.choice(kind) for kind in kinds] * copies for _ in range(400)]
    names = [f"c{i}" for i in range(len(rows[0]))]
    write("rows.csv", "".join(",".join(row) + "\n" for row in [names, *rows]))

    def lines(*options):
        found = ask(
            "distinct", "rows.csv", "--whole-rows", "--counts", "--first", "--nans", nans, *options
        )
        return list(zip(found["counts"], found["first"], found["values"], strict=True))

    everything = lines()
    repeated = [line for line in everything if line[0] > 1]
    assert len(repeated) > 5
    assert lines("--min-count", 2) == repeated
    assert lines("--min-count", 2, "--limit", 5) == repeated[:5]
    assert lines("--min-count", 400) == []
    ranked = sorted(everything, key=lambda line: -line[0])
    assert lines("--top", 3) == ranked[:3]
    assert lines("--top", 200) == ranked[:200]


def test_some_columns_as_rows():
    result = answer("distinct", "t.csv:id,v", "--whole-rows", "--min-count", 2)
    assert result["values"] == [[BIG + 1, 0.5]]
    assert on_terminal("distinct", "t.csv", "--whole-rows", "--count").startswith(
        "4 distinct rows in 4 rows"
    )


def test_an_expression_that_names_columns_tests_rows(ask):
    where = ("--where", "x.name == 'Åse' or x['at'] >= 2024-01-06")
    assert ask("count", "t.csv", *where)["count"] == 2
    assert ask("find", "t.csv", *where)["index"] == 2
    assert ask("select", "t.csv", "--where", "isnull(x.id)")["values"] == [[None] * 5]
    ask("select", "t.csv", *where, "-o", "out.csv")
    assert answer("unique", "out.csv:id")["values"] == [BIG, BIG + 1]
    for mistyped in ("x.nmae == 'Åse'", "x.nmae > 2024-01-06"):
        assert "nmae" in error_of("count", "t.csv", "--where", mistyped)


RISKY = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "007", "3E5", "SEPT2", ""]
RISKY += ["2024-01-31", "TRUE", "NA", "'=1", "'"]
HARMLESS = ["Oslo", "'tis", 'a "b", c', "two\nlines", " blank ", "A1", "a=b"]


@pytest.mark.parametrize("texts", [RISKY + HARMLESS, ["1", "2"], ["true"], ["", "NA"]])
def test_text_stays_text_in_a_spreadsheet_and_reads_back(save, texts):
    records = save(list(enumerate(texts)), [("n", "i8"), ("=name", "U20")])
    answer("unique", records, "-o", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row[1] for row in csv.reader(file)]
    assert cells == [text if text in HARMLESS else "'" + text for text in ["=name", *texts]]
    again = run("equal", "out.csv:n,=name", records)
    assert (again.stdout, b"took off the apostrophes" in again.stderr) == (b"true\n", True)


def test_what_a_csv_file_holds(save):
    def saved(*arguments):
        plain(*arguments, "-o", "out.csv")
        return Path("out.csv").read_text("utf-8-sig").splitlines()

    save([[1, 1], [2, -3]])
    assert saved("unique", "a.npy", "--rows", "--counts") == [
        '"row","values","counts"',
        *("0,1,2", "1,2,1", "1,-3,1"),
    ]
    assert saved("distinct", "a.npy", "--whole-rows") == ['"values.0","values.1"', "1,1", "2,-3"]
    assert saved("unique", save(["2024-05", "NaT"], "M8[M]")) == ['"values"', "2024-05-01", ""]
    assert "--inverse has no place" in error_of("unique", "a.npy", "--inverse", "-o", "out.csv")


def test_a_long_csv_file_keeps_its_order(save):
    plain("unique", save(np.arange(600_001)), "-o", "out.csv")
    assert Path("out.csv").read_text("utf-8-sig").split() == ['"values"', *map(str, range(600_001))]


def test_a_stored_table_keeps_its_values(daemon):
    there = {"env": daemon.settings("unix")}
    answer("put", "kept", "t.csv", **there)
    assert answer("equal", "@kept", "t.csv", **there)["equal"]
    for part in (":id", ":name", ":at", ":name,ok,at"):
        stored = answer("distinct", "@kept" + part, "--top", 3, **there)
        assert {**stored, "ran_on": "caller"} == answer("distinct", "t.csv" + part, "--top", 3)
    assert "is Åse, at index 3" in on_terminal("find", "@kept:name", "--where", "x=='Åse'", **there)
    answer("get", "kept", "-o", "back.csv", **there)
    assert answer("equal", "back.csv", "t.csv")["equal"]
    answer("put", "kept", "t.csv:name,id", **there)
    assert answer("unique", "@kept:id", **there)["values"] == [BIG + 1, None, BIG, BIG + 1]
    assert answer("equal", "@kept", "t.csv:id,name", **there)["equal"]
    answer("rm", "kept", **there)
