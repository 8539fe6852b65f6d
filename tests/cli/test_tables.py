"""CSV, TSV and numbers as text: the forms in which they are saved, their types, and refusals."""

import os
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from support import CHECKOUT, answer, error_of, plain

DATA = Path(os.environ.get("UNIQD_TEST_DATA", CHECKOUT.parent / "shared/data"))
CLEAN = "site,level,day\nb,1.5,2024-01-31\na,,2024-02-29\nb,-2.25,2024-03-01\n"
HEADER, ROWS = CLEAN.split("\n", 1)


def write(text, name="t.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def saved(argument, *options, **settings):
    """All of a column that is not text, as NumPy reads it back."""
    plain("select", argument, "--where", "true", "-o", "out.npy", *options, **settings)
    return np.load("out.npy")


def texts(argument, *options):
    return answer("unique", argument, *options)["values"]


def column(cells):
    return write("row\tx\n" + "".join(f"r\t{cell}\n" for cell in cells)) + ":x"


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


def assert_same(got, expected):
    assert got.dtype == expected.dtype
    np.testing.assert_array_equal(got, expected)


FORMS = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"'),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaced quotes": each_line(lambda line: ' "' + line.replace(",", '" , "') + '" '),
    "spaces": CLEAN.replace(",", " , "),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n\n"),
    "title": "River levels, 2024\n" + CLEAN,
    "padded title": "River levels,,\nExported,2024-04-01,\n,,\n" + CLEAN,
    "comments": "# a, b, c\n#\n" + CLEAN,
    "header in a comment": "# " + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": each_line(lambda line: line + ","),
    "trailing separator in the header": HEADER + ",\n" + ROWS,
    "trailing separators in the rows": HEADER + "\n" + ROWS.replace("\n", ",\n"),
    "bare separators below": CLEAN + ",,\n,,\n",
    "capitals": HEADER.upper() + "\n" + ROWS,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_answer(form):
    write(FORMS[form])
    assert texts("t.csv:site") == ["b", "a", "b"]
    assert_same(saved("t.csv:level"), np.array([1.5, np.nan, -2.25]))
    assert_same(saved("t.csv:2"), np.array(["2024-01-31", "2024-02-29", "2024-03-01"], "M8[D]"))


REFUSALS = {
    "UTF-16": (CLEAN.encode("utf-16"), "site", "line 1 is not UTF-8"),
    "Latin-1": (CLEAN.replace("\na", "\né").encode("latin-1"), "site", "line 3 is not UTF-8"),
    "short row": (CLEAN + "c,1\n", "site", "line 5 has 2 cells"),
    "long row": (CLEAN + "c,1,5,\n", "site", "line 5 has 4 cells"),
    "footer": (CLEAN + "Source: a survey\n", "level", "line 5 has 1 cell"),
    "totals": (CLEAN + "Total,-0.75,\n", "level", "line 5 is a row of totals"),
    "two files joined": (CLEAN + CLEAN, "site", "line 5 repeats the header"),
    "units": (HEADER + "\n,m,\n" + ROWS, "level", "line 2: 'm' is not a plain number"),
    "unclosed quote": (CLEAN + '"c,1,\nd,2,\n', "site", "line 5 opens a quote"),
    "stray quote": (CLEAN + '"c"d,1,\n', "site", "line 5 has a stray"),
    "after a quoted line end": (CLEAN + '"c\nd",1,\ne\n', "site", "line 7 has 1 cell"),
    "duplicate names": ("a,b,a\n1,2,3\n", "a", "columns 0 and 2 have the same name"),
    "mistyped name": (CLEAN, "levle", "did you mean 'level'"),
    "name without a header": ("1,2\n3,4\n", "a", "--header yes"),
    "years for names": ("land,2019,2020\nFR,1,2\nDE,3,4\n", "1", "line 1 may be a header"),
    "pandas' own names": (",0,1\n0,5,6\n1,7,8\n", "1", "line 1 may be a header"),
    "one column of words": ("ann\nbob\n", "0", "line 1 may be a header"),
    "one column with decimal commas": ("x\n1,5\n2,5\n", "0", "--decimal ,"),
    "header without the row names": ("a,b\nr,1,2\ns,3,4\n", "a", "line 1 has 2 cells"),
    "thousands or decimals": ("a;b\n1,234;1\n", "a", "line 2: '1,234' may have decimals"),
    "points between semicolons": ("a;b\n1.234;1\n", "a", "line 2: '1.234' may have decimals"),
    "only comments": ("# nothing\n", "0", "no rows"),
    "too wide": ("1," * 20000 + "\n", "0", "more than 16384 cells"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_cause(case):
    text, name, cause = REFUSALS[case]
    assert cause in error_of("distinct", f"{write(text)}:{name}")


@pytest.mark.parametrize(
    ("text", "name", "options", "expected"),
    [
        ("1,2\n3,4\n", "1", [], [2, 4]),
        ("  1  2\n 3\t4\n", "1", [], [2, 4]),
        ("a,1\nb,2\na,3\n", "1", [], [1, 2, 3]),
        ("a,b,a\n1,2,3\n", "2", [], [3]),
        ("a,b\n1,2\n,\n3,4\n", "b", [], [2, np.nan, 4]),
        ('x\n1\n""\n\n2\n', "x", [], [1, np.nan, 2]),
        ("a,b\nTotal,1\nx,2\nTotal,3\n", "b", [], [1, 2, 3]),
        ("a,b\n", "b", [], []),
        ("land,2019\nFR,1\n", "2019", ["--header", "yes"], [1]),
        ("DE,2019\nFR,1\n", "1", ["--header", "no"], [2019, 1]),
        ("x\n1,5\n2,5\n", "x", ["--decimal", ","], [1.5, 2.5]),
        ("a;b\n1,234;1\n", "a", ["--decimal", "."], [1234]),
        ("a;b\n1,234;1\n", "a", ["--decimal", ","], [1.234]),
        ("made,2024\na,b\n1,2\n", "b", ["--skip-lines", "1"], [2]),
        ("a;b,c\n1;2,3\n", "c", ["--separator", ","], [3]),
    ],
)
def test_layouts_and_the_options_that_settle_them(text, name, options, expected):
    np.testing.assert_array_equal(saved(f"{write(text)}:{name}", *options), expected)


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        ([-(2**63), 2**63 - 1, "+7"], "i8", [-(2**63), 2**63 - 1, 7]),
        ([2**64 - 1, 0], "u8", [2**64 - 1, 0]),
        ([2**60, "", "NA"], "f8", [2.0**60, np.nan, np.nan]),
        ([".5", "5.", "-1E3", "-inf", "nan"], "f8", [0.5, 5, -1000, -np.inf, np.nan]),
        (["1,234", "1,234,567"], "i8", [1234, 1234567]),
        (["1.234", "1.234,5"], "f8", [1234, 1234.5]),
        (["TRUE", "false"], "?", [True, False]),
        (["true", ""], "f8", [1, np.nan]),
        (["0001-01-01", "1900-03-01", "NA"], "M8[D]", ["0001-01-01", "1900-03-01", "NaT"]),
        (["2000-02-29", "1969-12-31 23:59"], "M8[s]", ["2000-02-29", "1969-12-31T23:59"]),
        (["2024-01-01T05:30:00+05:30", "2023-12-31T16:00-08"], "M8[s]", ["2024", "2024"]),
        (["1969-12-31T23:59:59.25"], "M8[ms]", ["1969-12-31T23:59:59.25"]),
        (["2024-01-01T00:00:00.000000001"], "M8[ns]", ["2024-01-01T00:00:00.000000001"]),
    ],
)
def test_the_cells_choose_the_type(cells, dtype, expected):
    assert_same(saved(column(cells)), np.array(expected, dtype))


@pytest.mark.parametrize(
    ("cells", "dtype", "cause"),
    [
        ([2**53 + 1, ""], None, "line 2: '9007199254740993' would be rounded"),
        ([0.5, 2**53 + 1], None, "line 3: '9007199254740993' would be rounded"),
        ([-1, 2**64 - 1], None, "line 3: '18446744073709551615' would be rounded"),
        ([1, 2**64 + 1], None, "line 3: '18446744073709551617' would be rounded"),
        ([1, "1e999"], None, "line 3: '1e999' does not fit in f64"),
        ([1, 2, "#DIV/0!"], None, "line 4: '#DIV/0!' is not a plain number"),
        (["$1", "$2"], None, "line 2: '$1' is not a plain number"),
        (["1.5", "2,5"], None, "line 3: '2,5' has another decimal mark"),
        (["01/02/2024"], None, "line 2: '01/02/2024' is not a date"),
        (["8 Jan 1990"], None, "line 2: '8 Jan 1990' is not a date"),
        (["2023-02-28", "2023-02-29"], None, "line 3: '2023-02-29' is not a date"),
        (["2024-01-01T00:00Z", "2024-01-01T00:00"], None, "has no time zone"),
        (["2999-01-01T00:00:00.000000001"], None, "does not fit in M8[ns]"),
        ([-128, 128], "i8", "line 3: '128' does not fit in i8"),
        ([0, -1], "u64", "line 3: '-1' does not fit in u64"),
        ([1, 1.5], "i64", "line 3: '1.5' does not fit in i64"),
        ([1, "NA"], "i64", "line 3: 'NA' does not fit in i64"),
    ],
)
def test_no_cell_is_silently_changed(cells, dtype, cause):
    assert cause in error_of("distinct", column(cells), *(["--dtype", dtype] if dtype else []))


def test_a_matrix_of_integers_and_fractions_rounds_no_integer():
    assert answer("distinct", write("1 0.5\n2 0.5\n"))["values"] == [0.5, 1, 2]
    assert "would be rounded" in error_of("distinct", write(f"{2**53 + 1} 0.5\n2 0.5\n"))


def test_dtype_overrides_the_guess():
    assert texts(column(["007", "7"])) == ["007", "7"]
    assert texts(column([10, "9.0", ""]), "--dtype", "text") == ["10", "9.0", ""]
    assert_same(saved(column(["007", "7.0", "1e2"]), "--dtype", "u8"), np.array([7, 7, 100], "u1"))
    assert_same(saved(column([0.1, ""]), "--dtype", "f32"), np.array([0.1, np.nan], "f4"))
    assert_same(saved(column([2**53 + 1, ""]), "--dtype", "f64"), np.array([2.0**53, np.nan]))


def test_floats_are_correctly_rounded():
    rng = random.Random(7)
    cells = []
    for _ in range(5000):
        real = rng.uniform(-1, 1) * 10.0 ** rng.randint(-30, 30)
        halfway = (Decimal(real) + Decimal(np.nextafter(real, np.inf))) / 2
        cells += [repr(real), f"{real:.18e}", f"{real:.6e}", f"{halfway:.18e}", f"{halfway:e}"]
    assert_same(saved(column(cells)), np.array([float(cell) for cell in cells]))


def test_text_is_kept_sorted_and_found():
    name = column(["é", "NA", '"a\tb"', '"say ""hi"""', '"two\nlines"', '5" disk', "NA", '" z"'])
    expected = [" z", '5" disk', "NA", "a\tb", 'say "hi"', "two\nlines", "é"]
    assert answer("distinct", name)["values"] == expected
    assert answer("count", name, "--value", "NA")["count"] == 2
    assert answer("count", name, "--value", "absent")["count"] == 0


def test_text_is_compared_as_text_between_files():
    one, other = write("x\nb\nc\nd\n", "one.csv"), write("x\na\nc\nc\n", "other.csv")
    assert answer("diff", f"{one}:x", f"{other}:x")["count"] == 2


def test_numbers_come_from_a_pipe():
    assert_same(saved("-", input=b"3\n1\n2"), np.array([3, 1, 2]))
    assert_same(saved("-:level", input=CLEAN.encode()), np.array([1.5, np.nan, -2.25]))


def test_a_table_that_several_cores_share():
    """Within the quotes are lines that look like rows, where another core may well start."""
    plain_rows = [f"{i},w{i // 1000},x\n" for i in range(250_000)]
    text = "n,word,note\n" + "".join(plain_rows) + '7,a,"' + "9,z,x\n" * 600_000 + '"\n'
    text += "".join(plain_rows) + "0.5,a,x\n"
    numbers = np.concatenate([np.arange(250_000), [7], np.arange(250_000), [0.5]])
    assert_same(saved(write(text) + ":n"), numbers)
    words = [f"w{i}" for i in range(250)]
    assert texts("t.csv:word") == [*words, "a", *words, "a"]
    last_line = text.count("\n") + 1
    assert f"line {last_line}: 'x'" in error_of("count", write(text + "x,a,x\n") + ":n")
    assert f"line {last_line} has 1 cell" in error_of("count", write(text + "x\n") + ":n")


def test_a_large_column_goes_to_a_file_that_is_never_left_behind():
    rows = 17_000_000
    name = write(b"1\n" * rows + b"0\n")
    Path("spill").mkdir()
    assert answer("count", name, env={"TMPDIR": "spill"})["count"] == rows
    assert not os.listdir("spill")
    assert "temporary file in absent" in error_of("count", name, env={"TMPDIR": "absent"})


def real(name):
    if not (DATA / name.split(":")[0]).exists():
        pytest.skip(f"{name} is not in UNIQD_TEST_DATA")
    return f"{DATA}/{name}"


def counts_of(result):
    return dict(zip(result["values"], result["counts"], strict=True))


def test_weather(ask):
    origins = ask("unique", real("nyc_weather_2013.csv:origin"), "--counts")
    assert counts_of(origins) == {"EWR": 8703, "JFK": 8706, "LGA": 8706}
    runs = ask("unique", real("nyc_weather_2013.csv:precip"), "--counts", "--first")
    longest = max(zip(runs["counts"], runs["first"], runs["values"], strict=True))
    assert (runs["count"], longest) == (2057, (331, 15649, 0))


def test_inverter(ask):
    power = real("pv_inverter_power.csv:value_normalized")
    assert ask("count", power, "--value", "0")["count"] == 1069
    assert ask("count", power, "--value", "nan")["count"] == 1254
    assert ask("unique", power, "--nans", "equal")["count"] == 718
    assert ask("unique", power)["count"] == 1960


def test_birdstrikes(ask):
    times = ask("distinct", real("birdstrikes.csv:Time of day"), "--counts")
    assert counts_of(times) == {"Day": 5624, "Night": 3363, "Dusk": 584, "Dawn": 429}
    assert ask("count", real("birdstrikes.csv:13"), "--value", "nan")["count"] == 2836


def test_unemployment(ask):
    rates = counts_of(ask("distinct", real("unemployment.tsv:rate"), "--counts"))
    assert (len(rates), max(rates, key=rates.get), rates[0.078]) == (210, 0.078, 63)
    assert ask("distinct", real("unemployment.tsv:id"))["count"] == 3218
