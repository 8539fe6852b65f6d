"""Small tables that once got a wrong answer or were refused, from faults/tables beside the data."""

import os
import shlex
from pathlib import Path

import pytest

from support import CHECKOUT, run

DATA = Path(os.environ.get("UNIQD_TEST_DATA", CHECKOUT.parent / "shared/data"))
FOLDER = DATA.parent / "faults/tables"
BIG = 2**53

# The arguments, the exit status, the first cells of each line, and a part of standard error.
CASES = [
    ("diff times-a.csv times-b.csv --rtol 1e-5", 1, ["id different 1", "at different 2"], ""),
    ("count days.csv:day --where 'x >= 2024-12-31'", 0, ["1"], ""),
    ("""count days.csv:day --where "x >= '2024-12-31'" """, 0, ["1"], ""),
    ("count flags.csv", 0, ["ok 1", "note 0", "n 3"], ""),
    ("distinct flags.csv:ok", 0, ["false", "true", "missing"], ""),
    ("count fp8.safetensors:weight --where 'isnan(x)'", 0, ["1"], ""),
    ("equal one-column-a.csv:score one-column-b.csv:score", 1, ["false"], ""),
    ("count one-column-a.csv:score --value nan", 0, ["2"], ""),
    ("find one-column-a.csv:score --value 7", 0, ["2"], ""),
    ("distinct series.csv --counts", 2, [], "--header"),
    ("distinct years.csv:0 --counts", 0, ["5 2", "2021 1"], "--header"),
    ("distinct codes.csv", 0, ["icd 4", "well 2", "version 2", "phone 3", "amount 2"], "more digits"),
    ("equal naive.csv:at zoned.csv:at", 1, ["false"], "time zone"),
    ("equal latlon.npy lonlat.npy", 1, ["false"], ""),
    ("info widens.csv", 2, [], "line"),
    ("count months.csv:month --value 1", 0, ["0"], "is text"),
    ("distinct spaces.csv:name --counts", 0, ["ann 1", "ann  1"], ""),
    ("diff us-dates-a.csv us-dates-b.csv --rtol 1e-5", 0, [], ""),
    ("diff zips-a.csv zips-b.csv", 1, ["zip different 1"], ""),
    ("distinct postcodes.csv:zip --count", 0, ["4"], ""),
    ("distinct cp1252.csv:city --encoding cp1252", 0, ["Bath", "Zürich"], ""),
    ("distinct utf16.txt:city --encoding utf-16", 0, ["Bath", "Zürich"], ""),
    ("distinct towns.csv.gz:city", 0, ["Bath", "York"], ""),
    ("distinct total.csv:company", 0, ["BP", "Shell", "Total"], ""),
    ("count short-row.csv:a", 0, ["2"], ""),
    ("distinct pipes.csv:kind", 0, ["a"], ""),
    ("distinct big-ids.csv:id", 0, [f"{BIG}", f"{BIG + 1}", "missing"], ""),
    ("distinct survey.csv:respondent", 0, ["501", "502", "missing"], ""),
    ("diff same-names.csv same-names.csv", 0, [], ""),
    ("distinct valid-to.csv:to --count", 0, ["2"], ""),
]


@pytest.mark.skipif(not FOLDER.exists(), reason=f"{FOLDER} is absent; see UNIQD_TEST_DATA")
@pytest.mark.parametrize(("arguments", "status", "lines", "remark"), CASES)
def test_the_answer_is_right(arguments, status, lines, remark):
    done = run(*shlex.split(arguments), cwd=FOLDER)
    printed = done.stdout.decode().replace("\t", " ").splitlines()
    assert (done.returncode, len(printed)) == (status, len(lines)), done
    assert all(f"{got} ".startswith(f"{line} ") for got, line in zip(printed, lines, strict=True))
    assert remark in done.stderr.decode()
