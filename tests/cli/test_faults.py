"""Small tables that are easy to misread, each with its right answer."""

import gzip
import shlex
from pathlib import Path

import numpy as np
import pytest

from support import run, save_safetensors

BIG = 2**53
BIRDS = "bird,seen\nwren,4\nmésange,9\nwren,2\n"

FILES = {
    "log.csv": "serial,at,v\n7000000040,2021-03-09 05:00,3.3\n7000000041,2021-03-09 06:00,5.0\n",
    "later.csv": "serial,at,v\n7000000040,2021-03-09 07:00,3.300001\n"
    "7000000900,2021-03-09 08:00,5.0\n",
    "due.csv": "due,sum\n2019-04-02,8\n2020-11-30,5\n2021-07-14,6\n",
    "checks.csv": "passed,remark,part\nfalse,,4\ntrue,,5\n,,6\n",
    "gaps.csv": "depth\n12\n\n\n31\n",
    "other-gaps.csv": "depth\n12\n\n31\n\n",
    "series.csv": "0\noak\nash\nash\n",
    "harvests.csv": "1998,1999\n40,42\n40,37\n",
    "codes.csv": "part,dial,sum\n04.5,+4420,9876543210987654.31\n4.5,4420,9876543210987654.32\n"
    "4.50,4420,2.00\n",
    "local.csv": "at,n\n2022-01-10 09:00,1\n",
    "zoned.csv": "at,n\n2022-01-10 04:00-05:00,1\n",
    "widens.csv": "tree\noak\n\nash,1\nelm,2\nyew,3\n",
    "hours.csv": "hour,n\n08,5\n09,6\n11,7\n",
    "blanks.csv": "tree,n\noak ,1\noak,2\n",
    "rain.csv": "day,mm\n3 Oct 1987,12.0\n4 Oct 1987,0.5\n",
    "rain-again.csv": "day,mm\n3 Oct 1987,12.000001\n4 Oct 1987,0.50\n",
    "dials.csv": "dial,n\n4420,1\n3531,2\n",
    "other-dials.csv": "dial,n\n4420,1\n0353,2\n",
    "rooms.csv": "room,n\n101,1\n204,2\nB 12,3\n101-3,4\n",
    "windows.csv": BIRDS.encode("cp1252"),
    "unicode.txt": BIRDS.replace(",", "\t").encode("utf-16"),
    "birds.csv.gz": gzip.compress(BIRDS.encode()),
    "films.csv": "film,year\nAlien,1979\nHeat,1995\nTotal,2006\n",
    "short.csv": "p,q,r\n9,8,7\n6\n",
    "bars.csv": "n|tree\n1|oak\n2|oak\n",
    "ids.csv": f"id,n\n{BIG},1\n{BIG + 1},2\n,3\n",
    "poll.csv": "voter,Which days?,,\n,Mon,Wed,Fri\n71,0,1,1\n72,1,0,0\n",
    "twins.csv": "t,t\n5,6\n7,8\n",
    "ends.csv": "until,n\n2020-05-01 00:00:00.0000000,1\n9999-12-31 23:59:59.9999999,2\n",
}

# The arguments, the exit status, the first cells of each line, and a part of standard error.
CASES = [
    ("diff log.csv later.csv --rtol 1e-5", 1, ["serial different 1", "at different 2"], ""),
    ("count due.csv:due --where 'x >= 2020-12-31'", 0, ["1"], ""),
    ("count due.csv:due --where 'x >= 2020-02-01'", 0, ["2"], ""),
    ("""count due.csv:due --where "x >= '2020-12-31'" """, 0, ["1"], ""),
    ("count checks.csv", 0, ["passed 1", "remark 0", "part 3"], ""),
    ("distinct checks.csv:passed", 0, ["false", "true", "missing"], ""),
    ("count fp8.safetensors --where 'isnan(x)'", 0, ["w 1"], ""),
    ("equal gaps.csv other-gaps.csv", 1, ["false", "depth different 2"], "counts as a row"),
    ("count gaps.csv:depth --value nan", 0, ["2"], ""),
    ("find gaps.csv:depth --value 31", 0, ["3"], ""),
    ("distinct series.csv --counts", 2, [], "--header"),
    ("distinct harvests.csv:0 --counts", 0, ["40 2", "1998 1"], "--header"),
    ("distinct codes.csv", 0, ["part 3", "dial 2", "sum 2"], "more digits"),
    ("equal local.csv zoned.csv", 1, ["false", "at"], "time zone"),
    ("equal xy.npy yx.npy", 1, ["false"], ""),
    ("info widens.csv", 2, [], "line 4 has 2"),
    ("count hours.csv:hour --value 8", 0, ["0"], "is text"),
    ("distinct blanks.csv:tree --counts", 0, ["oak 1", "oak  1"], ""),
    ("diff rain.csv rain-again.csv --rtol 1e-5", 0, [], ""),
    ("diff dials.csv other-dials.csv", 1, ["dial different 1"], "as in the other table"),
    ("distinct rooms.csv:room", 0, ["101", "101-3", "204", "B 12"], ""),
    ("distinct windows.csv:bird", 2, [], "--encoding"),
    ("distinct unicode.txt:bird", 2, [], "--encoding"),
    ("distinct windows.csv:bird --encoding cp1252", 0, ["mésange", "wren"], ""),
    ("distinct unicode.txt:bird --encoding utf-16", 0, ["mésange", "wren"], ""),
    ("distinct birds.csv.gz:bird", 0, ["mésange", "wren"], ""),
    ("distinct films.csv:film", 0, ["Alien", "Heat", "Total"], ""),
    ("count short.csv:p", 0, ["2"], "short row"),
    ("distinct bars.csv:tree", 0, ["oak"], ""),
    ("distinct ids.csv:id", 0, [f"{BIG}", f"{BIG + 1}", "missing"], ""),
    ("distinct poll.csv:voter", 0, ["71", "72", "missing"], ""),
    ("diff twins.csv twins.csv", 0, [], ""),
    ("distinct ends.csv:until --count", 0, ["2"], ""),
]


@pytest.fixture(autouse=True)
def files(own_folder):
    for name, contents in FILES.items():
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    for names in ("xy", "yx"):
        np.save(names, np.array([(3, 4)], [(name, "f8") for name in names]))
    save_safetensors("fp8.safetensors", {"w": ("F8_E4M3", np.array([0x38, 0x7F, 0], "u1"))})


@pytest.mark.parametrize(("arguments", "status", "lines", "remark"), CASES)
def test_the_answer_is_right(arguments, status, lines, remark):
    done = run(*shlex.split(arguments))
    printed = done.stdout.decode().replace("\t", " ").splitlines()
    assert (done.returncode, len(printed)) == (status, len(lines)), done
    assert all(f"{got} ".startswith(f"{line} ") for got, line in zip(printed, lines, strict=True))
    assert remark in done.stderr.decode()
