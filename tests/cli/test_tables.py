"""CSV, TSV and numbers as text: the forms in which they are saved, their types, and refusals."""

import bz2
import gzip
import json
import os
import random
import shutil
import struct
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from support import CHECKOUT, answer, by_name, error_of, plain, run

DATA = Path(os.environ.get("UNIQD_TEST_DATA", CHECKOUT.parent / "shared/data"))
CLEAN = "site,level,day\nb,1.5,2024-01-31\na,,2024-02-29\nb,-2.25,2024-03-01\n"
UNQUOTED = 'a\tb\n"x\t1\ny"\t2\n' + "z\t3\n" * 99
HEADER, ROWS = CLEAN.split("\n", 1)


def write(text, name="t.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def noted(*arguments, **settings):
    """The JSON answer, and the notes on standard error."""
    done = run(*arguments, "--json", **settings)
    assert done.returncode < 2, done.stderr
    return json.loads(done.stdout), done.stderr.decode()


def assert_read(argument, expected, note, *options, **settings):
    """A column has these cells, and there is one line with the note, or none without."""
    found, notes = noted("distinct", argument, "--inverse", *options, **settings)
    cells = [found["values"][place] for place in found["inverse"]]
    assert (cells, list(map(type, cells))) == (expected, list(map(type, expected)))
    assert note in notes
    assert notes.count("\n") == bool(note), notes


def saved(argument, *options):
    plain("select", argument, "--where", "true", "-o", "out.npy", *options)
    return np.load("out.npy")


def column(cells, name="t.csv", separator="\t"):
    rows = (
        f"{row}{separator}{cell}\n"
        for row, cell in zip(["n", *range(len(cells))], ["x", *cells], strict=True)
    )
    return write("".join(rows), name) + ":x"


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


FORMS = {
    "clean": (CLEAN, ""),
    "CRLF": (CLEAN.replace("\n", "\r\n"), ""),
    "CR": (CLEAN.replace("\n", "\r"), ""),
    "no final newline": (CLEAN.rstrip(), ""),
    "byte-order mark": ("\ufeff" + CLEAN, ""),
    "tabs": (CLEAN.replace(",", "\t"), ""),
    "semicolons": (CLEAN.replace(",", ";"), ""),
    "bars": (CLEAN.replace(",", "|"), ""),
    "quotes": (each_line(lambda line: '"' + line.replace(",", '","') + '"'), ""),
    "capitals": (HEADER.upper() + "\n" + ROWS, ""),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";"), ""),
    "gzip": (gzip.compress(CLEAN.encode()), ""),
    "gzip in members": (gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()), ""),
    "blanks after separators": (CLEAN.replace(",", ", "), "skipped the blanks after"),
    "spaced quotes": (each_line(lambda line: ' "' + line.replace(",", '" , "') + '" '), "blanks"),
    "blank lines": (CLEAN.replace("\n", "\n \n\n"), "skipped 8 blank lines (from line 2)"),
    "title": ("River levels, 2024\n" + CLEAN, "skipped 1 line above"),
    "padded title": ("River levels,,\nExported,2024-04-01,\n,,\n" + CLEAN, "skipped 3 lines"),
    "comments": ("# a, b, c\n#\n" + CLEAN, "skipped 2 lines above"),
    "header in a comment": ("# " + CLEAN, "took the comment on line 1 for the header"),
    "trailing separators": (each_line(lambda line: line + ","), "empty, unnamed cells"),
    "the same in the header": (HEADER + ",\n" + ROWS, "empty, unnamed cells"),
    "the same in the rows": (HEADER + "\n" + ROWS.replace("\n", ",\n"), "empty, unnamed cells"),
    "R's row names": (HEADER + "\n" + "".join(f"r,{r}\n" for r in ROWS.split()), "row names"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_answer(form):
    text, note = FORMS[form]
    write(text)
    assert_read("t.csv:site", ["b", "a", "b"], note)
    assert_read("t.csv:level", [1.5, None, -2.25], note)
    assert_read("t.csv:day", ["2024-01-31", "2024-02-29", "2024-03-01"], note)


REFUSALS = {
    "UTF-16": (CLEAN.encode("utf-16"), ":site", "line 1 is not UTF-8"),
    "Latin-1": (CLEAN.replace("\na", "\né").encode("latin-1"), ":site", "line 3 is not UTF-8"),
    "the option for that": (b"a,b\n\xfc,1\n", ":a", "--encoding"),
    "long row": (CLEAN + "c,1,5,6\n", ":site", "line 5 has 4 cells"),
    "after a quoted line end": (CLEAN + '"c\nd",1,\n1,2,3,4\n', ":site", "line 7 has 4 cells"),
    "rows that widen": ("who\neve\n\nal,x\njo,y\nmo,z\n", "", "--skip-lines 3"),
    "unclosed quote": (CLEAN + '"c,1,\nd,2,\n', ":site", "line 5 opens a quote"),
    "repeated name": ("a,b,a\n1,2,3\n", ":a", "columns 0 and 2 have the same name"),
    "mistyped name": (CLEAN, ":levle", "did you mean 'level'"),
    "name without a header": ("1,2\n3,4\n", ":a", "line 1 names no column 'a'"),
    "years for names": ("land,2019,2020\nFR,1,2\nDE,3,4\n", ":1", "line 1 may be a header"),
    "pandas' own names": (",0,1\n0,5,6\n1,7,8\n", ":1", "line 1 may be a header"),
    "R's years": ('"","1940"\n"food",22\n', ":1", "line 1 may be a header"),
    "pandas' unnamed series": ("0\nelk\nowl\n", "", "line 1 may be a header"),
    "one column of words": ("ann\nbob\n", "", "line 1 may be a header"),
    "a padded title above text": (
        "Staff,,\n,,\nname,city,team\nann,Oslo,a\n",
        "",
        "--skip-lines 2",
    ),
    "two header rows above text": ("who,,at\nfirst,last,city\na,b,c\n", ":1", "--skip-lines 1"),
    "JSON lines": ('{"a":"x","b":1}\n{"a":"y","b":1}\n', "", "it is JSON"),
    "JSON with blanks": ('{ "a": "x", "b": 1 }\n{ "a": "y", "b": 1 }\n', "", "it is JSON"),
    "indented JSON": ('\ufeff[\r\n  {\r\n    "a": 1\r\n  }\r\n]\r\n', "", "it is JSON"),
    "JSON records": ('[{"a":"x","b":1},{"a":"y","b":1}]', "", "it is JSON"),
    "bzip2": (bz2.compress(CLEAN.encode()), "", "bzcat FILE"),
    "Feather": (b"ARROW1\0\0", "", "it is an Arrow or Feather file"),
    "old Excel": (bytes.fromhex("d0cf11e0a1b11ae100"), "", "save the sheet as CSV"),
    "one column with decimal commas": ("x\n1,5\n2,5\n", ":x", "--decimal ,"),
    "only comments": ("# nothing\n", "", "no rows"),
    "too wide": ("1," * 20000 + "\n", "", "more than 16384 cells"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-4], ":site", "gzip: it is truncated"),
    "damaged gzip": (gzip.compress(CLEAN.encode())[:-8] + bytes(8), ":site", "as gzip"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_cause(case):
    text, selector, cause = REFUSALS[case]
    assert cause in error_of("distinct", write(text) + selector)


@pytest.mark.parametrize(
    ("text", "name", "options", "expected", "note"),
    [
        ("1,2\n3,4\n", "1", [], [2, 4], "took line 1 for data"),
        ("  1  2\n 3\t4\n", "1", [], [2, 4], "split its rows at blanks"),
        ('"a" "b"\n"r 1" "x y" 2\n"r 2" "z" 4\n', "a", [], ["x y", "z"], "row names"),
        ("a,b\nc,d\n", "1", [], ["d"], "took line 1 for the header"),
        ("a,b\nc,d\n", "b", [], ["d"], ""),
        (",b\nc,d\n", "1", [], ["d"], "took line 1 for the header"),
        ("a,,\nb,c,d\ne,f,g\n", "1", ["--skip-lines", "1"], ["f"], "took line 2 for the header"),
        ("a,,\nb,c,d\ne,f,g\n", "1", ["--header", "yes"], ["c", "f"], ""),
        ('{"a":1,"b":2}\n', "0", ["--separator", "none", "--header", "no"], ['{"a":1,"b":2}'], ""),
        ("2019,2020\n5,6\n", "2020", [], [6], ""),
        ("land,2019\nFR,1\n", "land", [], ["FR"], ""),
        ("id,Colours,,\n,Red,Green,Blue\n7,1,0,0\n", "id", [], [None, 7], "line 2 for data"),
        ("k,v,v\n,min,max\na,1,2\n", "k", [], [None, "a"], "may be more of the header"),
        ("a,b,a\n1,2,3\n", "2", [], [3], ""),
        ("a,b\n1,2\n,\n3,4\n", "b", [], [2, None, 4], ""),
        ("a,b\n1,2\n,\n", "b", [], [2, None], "counts as a row"),
        ("x\n\n1\n\n2\n", "x", [], [None, 1, None, 2], ""),
        ("x\n1\n\n", "x", [], [1, None], "counts as a row"),
        ("a,b,c\n1,2,3\n4\n", "b", [], [2, None], "filled 1 short row with missing cells (line 3)"),
        ("a,b\nx,1\nTotal,3\n", "b", [], [1, 3], ""),
        ("a,b\nx,y\na,b\n", "b", [], ["y", "b"], "1 repeated header for data (line 3)"),
        ("\ufeffa,b\nx,y\n\ufeffa,b\n", "b", [], ["y", "b"], "1 repeated header"),
        ("a,b\r\nx,y\r\na,b", "b", [], ["y", "b"], "1 repeated header"),
        ("a\nx\na\n" + "y\n" * 99, "a", [], ["x", "a"] + ["y"] * 99, "1 repeated header"),
        (UNQUOTED, "b", [], [2] + [3] * 99, "1 row of lines within quotes that --no-quotes"),
        (UNQUOTED, "a", ["--no-quotes"], ['"x', 'y"'] + ["z"] * 99, ""),
        ('a, b\n1, "x\n' + "2, y\n" * 99, "b", ["--no-quotes"], ['"x'] + ["y"] * 99, "blanks"),
        ('a,b\n"x\ny",1\n', "a", [], ["x\ny"], ""),
        ("ann,?\nbob,3\n", "1", [], [3], "took line 1 for the header"),
        ('a, b\n1, x\n2,"y, z"\n', "b", [], ["x", "y, z"], "skipped the blanks"),
        ("a, b\n1, x\n2,y\n", "b", [], [" x", "y"], "kept the blanks"),
        (
            "a,b\n" + "1,\n" * 99 + "1,?\n1,5\n1,5\n",
            "b",
            [],
            [None] * 99 + ["?", "5", "5"],
            "is text",
        ),
        ('a,b\n"c"d,1\n', "a", [], ['"c"d'], "stray quotes in 1 row (line 2)"),
        ("a,b\nx ,1\n x,2\n", "a", [], ["x ", " x"], ""),
        ("tags\na;b\nc;d\n", "tags", [], ["a;b", "c;d"], ""),
        ("a,,\n" + "1,,\n" * 200 + "1,,5\n", "2", [], [None] * 200 + [5], ""),
        ("a,b\n", "b", [], [], ""),
        ("land,2019\nFR,1\n", "1", ["--header", "yes"], [1], ""),
        ("DE,2019\nFR,1\n", "1", ["--header", "no"], [2019, 1], ""),
        ("x\n1,5\n2,5\n", "x", ["--decimal", ","], [1.5, 2.5], ""),
        ('a,b\n"1,5",1\n', "a", [], ["1,5"], "may have a decimal comma (--decimal)"),
        ("a;b\n1.234;1\n", "a", [], ["1.234"], "may have decimals or thousands (--decimal)"),
        ("a;b\n1,234;1\n", "a", ["--decimal", "."], [1234], ""),
        ("a;b\n1,234;1\n", "a", ["--decimal", ","], [1.234], ""),
        ("made,2024\na,b\n1,2\n", "b", ["--skip-lines", "1"], [2], ""),
        ("# of\n1\n", "# of", ["--skip-lines", "0"], [1], ""),
        ("a;b,c\n1;2,3\n", "1", [], [2.3], "split its rows at ';'"),
        ("a;b,c\n1;2,3\n", "c", ["--separator", ","], [3], ""),
        ("a^b\n1^2\n", "b", ["--separator", "^"], [2], ""),
        ("a§b\n¢§2\n", "b", ["--separator", "§"], [2], ""),
        ("a\nb, c\n", "a", ["--separator", "none"], ["b, c"], ""),
        ("a,b\n€,1\n".encode("cp1252"), "a", ["--encoding", "windows-1252"], ["€"], ""),
        ("a\tb\né\t1\n".encode("utf-16"), "a", ["--encoding", "UTF-16"], ["é"], ""),
        ("a,b\n1,2\n", "a", ["--dtype", "c=text"], [1], "no column 'c' for --dtype"),
    ],
)
def test_layouts_and_the_options_that_settle_them(text, name, options, expected, note):
    assert_read(f"{write(text)}:{name}", expected, note, *options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([-(2**63), 2**63 - 1], [-(2**63), 2**63 - 1]),
        ([2**64 - 1, 0], [2**64 - 1, 0]),
        ([2**53 + 1, "", "NA", " 7 "], [2**53 + 1, None, None, 7]),
        ([".5", "5.", "-1E3", "-inf", "nan", ""], [0.5, 5.0, -1000.0, "-inf", "nan", None]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["TRUE", "", "false"], [True, None, False]),
        (["0001-01-01", "1900-03-01", "NA"], ["0001-01-01", "1900-03-01", None]),
        (["2000-02-29", "1969-12-31 23:59"], ["2000-02-29T00:00:00", "1969-12-31T23:59:00"]),
        (["1969-12-31T23:59:59.25"], ["1969-12-31T23:59:59.250"]),
        (["2024-01-01T00:00:00.000000001"], ["2024-01-01T00:00:00.000000001"]),
        (["8 Jan 1990", "January 8, 1990", "08-JAN-1990", "1990/1/8"], ["1990-01-08"] * 4),
        (["01.02.2024", "31.01.2024"], ["2024-02-01", "2024-01-31"]),
        (
            ["1/2/2024 12:05 AM", "1/31/2024 1:05 PM"],
            ["2024-01-02T00:05:00", "2024-01-31T13:05:00"],
        ),
        (
            ["é", "NA", '"a\tb"', '"say ""hi"""', '"2\nlines"', '5" disk', '""', ""],
            ["é", "NA", "a\tb", 'say "hi"', "2\nlines", '5" disk', "", None],
        ),
    ],
)
def test_the_cells_choose_the_type(cells, expected):
    assert_read(column(cells), expected, "")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["007", "7"], "'007' on line 2 has a leading zero"),
        (["1.5", "08.45"], "'08.45' on line 3 has a leading zero"),
        (["+15550123", "15550123"], "leading zero or plus"),
        ([0.5, 2**53 + 1], "'9007199254740993' on line 3 would be rounded"),
        ([-1, 2**64 - 1], "does not fit in i64"),
        ([1, 2**64 + 1], "does not fit in 64 bits"),
        ([1, 2, "1e999"], "'1e999' on line 4 is not a number"),
        ([1, 2, "#DIV/0!"], "'#DIV/0!' on line 4 is not a number"),
        (["m", 1, 2], "'m' on line 2 is not a number"),
        (["$1", "$2"], "'$1' on line 2 is not a number"),
        (["1.5", "2,5"], "'2,5' on line 3 has another decimal mark"),
        (["01/02/2024"], "may have its day or its month first (--date-format)"),
        (["31/01/2024", "01/31/2024"], "'01/31/2024' on line 3 has its month first"),
        (["2023-02-28", "2023-02-29"], "'2023-02-29' on line 3 is not a date"),
        (["2024-01-01T00:00Z", "2024-01-01T00:00"], "has no time zone"),
        (["2999-01-01T00:00:00.000000001"], "too far from 1970"),
    ],
)
def test_what_is_not_clearly_numbers_or_dates_is_text(cells, cause):
    assert_read(column(cells), list(map(str, cells)), cause)


@pytest.mark.parametrize("ending", ["", "x", "xx"])
def test_a_long_path_is_cut_between_characters(ending):
    assert "\\x" not in error_of("count", write(CLEAN, "東" * 80 + ending + ".csv") + ":levle")


def test_a_guess_about_numbers_is_noted():
    assert_read(column(["1.234", "1.234,5"]), [1234.0, 1234.5], "is read with a decimal comma")
    assert_read(column(["9876543210987654.32"]), [9876543210987654.32], "has more digits")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([10, "9.0", ""], ["--dtype", "text"], ["10", "9.0", None]),
        (["007", "7.0", "1e2", ""], ["--dtype", "x=u8"], [7, 7, 100, None]),
        ([7], ["--dtype", "f32", "--dtype", "x=text"], ["7"]),
        ([7], ["--dtype", "n=text"], [7]),
        ([2**53 + 1, 0.5], ["--dtype", "f64"], [2.0**53, 0.5]),
        (["01/02/24", ""], ["--date-format", "%d/%m/%y"], ["2024-02-01", None]),
        (["01/02/2024 9:30"], ["--date-format", "%m/%d/%Y"], ["2024-01-02T09:30:00"]),
        (["20240131"], ["--date-format", "%Y%m%d"], ["2024-01-31"]),
        (["20240131", "99999999"], ["--date-format", "%Y%m%d"], [20240131, 99999999]),
    ],
)
def test_an_option_settles_the_type(cells, options, expected):
    assert_read(column(cells), expected, "", *options)


@pytest.mark.parametrize(
    ("cells", "dtype", "cause"),
    [
        ([-128, 128], "i8", "line 3: '128' does not fit"),
        ([0, -1], "u64", "line 3: '-1' does not fit"),
        ([1, 1.5], "i64", "line 3: '1.5' does not fit"),
        ([1, "two"], "f64", "line 3: 'two' is not a number"),
        (["01/02/2024"], "datetime", "--date-format"),
    ],
)
def test_dtype_changes_no_cell_in_silence(cells, dtype, cause):
    assert cause in error_of("distinct", column(cells), "--dtype", f"x={dtype}")


@pytest.mark.parametrize(
    ("one", "other", "differing"),
    [
        (["10115", "80331"], ["01067", "80331"], 1),
        ([1, 2], ["1.0", "2.5"], 1),
        ([2**53 + 1, 1], [2**53, 0.5], 2),
        (["", ""], ["", "b"], 1),
        (["", ""], ["", "2024-01-01T00:00Z"], 1),
        (["01/02/2024", "02/02/2024"], ["01/02/2024", "13/02/2024"], 1),
        (["31/01/2024"], ["2024-01-31 00:00"], 0),
        (["2024-01-01T05:30:00+05:30"], ["2023-12-31T16:00-08"], 0),
        (["2024-01-01T05:30:00+05:30"], ["2024-01-01T00:00:00"], 1),
    ],
)
def test_two_files_are_typed_together(one, other, differing):
    pair = column(one, "a.csv"), column(other, "b.csv")
    for a, b in (pair, pair[::-1], ("a.csv", "b.csv"), ("a.csv:n,x", "b.csv:n,x")):
        assert noted("diff", a, b)[0]["count"] == differing


def test_an_unsure_first_row_is_compared_as_data():
    found, notes = noted("diff", write("ann\nbob\n", "a.csv"), write("amy\nbob\n", "b.csv"))
    assert (found["count"], found["index"]) == (1, 0)
    assert notes.count("took line 1 for data") == 2


def test_bare_numbers_are_one_array():
    assert_read("-", [3, 1, 2], "", input=b"3\n1\n2")
    assert_read(write("1 0.5\n2 0.25\n", "m.txt"), [1.0, 0.5, 2.0, 0.25], "")
    assert_read(write("1,\n2,3\n", "m.txt"), [1, None, 2, 3], "took line 1 for data")
    rounded = answer("info", write(f"{2**53 + 1} 0.5\n2 0.5\n", "m.txt"))
    assert by_name(rounded, "type") == {"0": "i64", "1": "f64"}


@pytest.mark.skipif(not shutil.which("zstd"), reason="the zstd program is not installed")
def test_zstd_is_read_from_a_file_or_a_pipe():
    rows = b"n\n" + b"".join(b"%d\n" % i for i in range(100_000))
    packed = subprocess.run(["zstd"], input=rows, capture_output=True, check=True).stdout
    assert answer("count", write(packed, "t.csv.zst") + ":n")["count"] == 99_999
    assert answer("count", "-:n", input=packed)["count"] == 99_999
    skippable = struct.pack("<III", 0x184D2A50, 4, len(packed))  # as pzstd starts each frame
    assert answer("count", "-:n", input=skippable + packed)["count"] == 99_999
    assert "zstd: it is truncated" in error_of("count", "-:n", input=packed[:-9])


def test_an_encoding_is_never_guessed_or_patched():
    name = write(b"a\n\x81\n") + ":a"
    assert "cannot read it as cp1252" in error_of("count", name, "--encoding", "cp1252")
    assert "iconv -l" in error_of("count", name, "--encoding", "martian")


def test_floats_are_correctly_rounded():
    rng = random.Random(7)
    cells = []
    for _ in range(5000):
        real = rng.uniform(-1, 1) * 10.0 ** rng.choice([rng.randint(-30, 30), rng.randint(-3, 9)])
        halfway = (Decimal(real) + Decimal(np.nextafter(real, np.inf))) / 2
        cells += [f"{real:.18e}", f"{real:.6e}", f"{halfway:.18e}", f"{halfway:e}"]
        cells += [repr(real), f"{real:.2f}"] if abs(real) < 1e12 else []
    np.testing.assert_array_equal(saved(column(cells)), [float(cell) for cell in cells])


@pytest.mark.parametrize("mark", ".,")
def test_plain_numbers_of_every_length(mark):
    rng = random.Random(8)
    wholes = [rng.choice([-1, 1]) * (rng.getrandbits(63) >> rng.randrange(64)) for _ in range(3000)]
    np.testing.assert_array_equal(saved(column(wholes)), wholes)
    reals = [f"{Decimal(whole // 1024).scaleb(-rng.randrange(24)):f}" for whole in wholes]
    cells = [real.replace(".", mark) for real in reals]
    found = saved(column(cells), "--decimal", mark)
    np.testing.assert_array_equal(found, [float(real) for real in reals])


@pytest.mark.parametrize(
    "cell", ["-", ".", "1.2.3", "1-2", "1:", "/1", "007", "-01", "e-05", "1e-0x", "9" * 20]
)
@pytest.mark.parametrize("number", ["-7", "-0.5"])
def test_one_cell_among_many_numbers_makes_them_text(number, cell):
    found, _ = noted("distinct", column([number] * 5000 + [cell, number]))
    assert found["values"] == sorted([number, cell])


@pytest.mark.parametrize("unit", ["D", "s", "ms", "us"])
def test_times_of_every_century(unit):
    first, last = np.array(["0001-01-01", "9999-12-31"], f"M8[{unit}]").view("i8")
    times = np.random.default_rng(9).integers(first, last, 4000).view(f"M8[{unit}]")
    np.testing.assert_array_equal(saved(column(times)), times, strict=True)


@pytest.mark.parametrize("day", ["1677-09-21", "1677-09-22", "2262-04-11", "2262-04-12"])
def test_a_day_beside_nanoseconds_must_fit_them(day):
    cells = ["2024-01-31"] * 9000 + [day, "2024-01-31T00:00:00.000000001"]
    fits = "1677-09-22" <= day <= "2262-04-11"
    assert (b"too far from 1970" in run("info", column(cells)).stderr) != fits


def test_one_number_among_many_shows_the_decimal_mark():
    cells = ["1.250"] * 9000 + ["0.250"] + ["1.250"] * 9
    np.testing.assert_array_equal(saved(column(cells, separator=";")), [float(c) for c in cells])


@pytest.mark.parametrize(
    "cell", ["80", "c0af", "c3", "e09f80", "e282", "eda080", "f08f8080", "f4908080", "f5", "c3a9a9"]
)
@pytest.mark.parametrize("around", [(b"", b""), (b"long enough", b""), (b"", b"long enough")])
def test_bytes_that_are_not_utf8(cell, around):
    text = b"n,x\n1," + bytes.fromhex(cell).join(around) + b"\n"
    with pytest.raises(UnicodeDecodeError) as fault:
        text.decode()
    cause = f"line 2 is not UTF-8 text (byte {text[fault.value.start]:#x})"
    assert cause in error_of("distinct", write(text) + ":x")


def test_characters_at_the_edges_of_utf8():
    cells = ["\x80", "\u07ff", "\u0800", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff"]
    assert_read(column(cells), cells, "")
    assert "line 2 is not" in error_of("distinct", write(b"n,x\n1,\xc3\n2,\xa9\n") + ":x")


def test_a_table_that_several_cores_share():
    """Within the quotes are lines that look like rows, where another core may well start."""
    rows = "".join(f"{i},w{i // 1000},\n" for i in range(50_000))
    text = "n,word,note\n" + rows + '7,a,"' + "9,z,x\n" * 150_000 + '"\n' + rows + "0.5,a,x\n"
    numbers = np.concatenate([np.arange(50_000), [7], np.arange(50_000), [0.5]])
    np.testing.assert_array_equal(saved(write(text) + ":n"), numbers)
    words = [f"w{i}" for i in range(50)]
    assert answer("unique", "t.csv:word")["values"] == [*words, "a", *words, "a"]
    assert answer("count", "t.csv:note")["count"] == 2
    last = text.count("\n") + 1
    assert f"'x' on line {last}" in noted("count", write(text + "x,a,x\n") + ":n")[1]
    assert f"line {last} has 4 cells" in error_of("count", write(text + "1,2,3,4\n") + ":n")


@pytest.mark.parametrize("hidden", ["", "-AVX512BW"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("longest", [1, 70])
def test_each_width_of_vectors_finds_the_same_cells(hidden, line_end, longest):
    """With the shortest cells, a block has more delimiters than one store takes."""
    rng = random.Random(longest)
    rows = [["x" * rng.randint(0, longest) for _ in range(5)] + ["y"] for _ in range(9000)]
    lines = [",".join(row) for row in rows]
    lines[::50] = ['"' + '","'.join(row) + '"' for row in rows[::50]]
    name = write(line_end.join(["a,b,c,d,e,f", *lines, ""]).encode())
    env = {"GLIBC_TUNABLES": f"glibc.cpu.hwcaps={hidden}"}
    kept = answer("select", f"{name}:a,b,c,d,e,f", "--where", "x.f == 'y'", env=env)["values"]
    assert [[cell or "" for cell in row] for row in kept] == rows


def test_rows_far_shorter_than_the_first_ones():
    name = write("n,pad\n" + f"1,{'x' * 999}\n" * 100 + "2,\n" * 200_000)
    assert answer("count", f"{name}:n", "--value", "2")["count"] == 200_000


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
