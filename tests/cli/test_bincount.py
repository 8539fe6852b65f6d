"""bincount, against NumPy's."""

from pathlib import Path

import numpy as np

from support import answer, error_of, on_terminal, plain


def saved(values):
    np.save("a.npy", values)
    return "a.npy"


def test_counts():
    a = saved([3, 1, 3])
    assert plain("bincount", a) == "0\n1\n0\n2\n"
    assert answer("bincount", a, "--min-bins", 6)["counts"] == [0, 1, 0, 2, 0, 0]
    lines = on_terminal("bincount", a).splitlines()
    assert lines[0].startswith("4 bins for 3 elements")
    assert lines[-1].split()[:2] == ["3", "2"]


def test_rows():
    a = saved(np.asfortranarray([[2, 0], [1, 1]]))
    assert plain("bincount", a, "--rows") == "0\t1\n0\t0\n0\t1\n1\t0\n1\t2\n1\t0\n"
    assert answer("bincount", a, "--rows")["bins"] == 3
    plain("bincount", a, "--rows", "-o", "counts.npy")
    assert np.load("counts.npy").tolist() == [[1, 0, 1], [0, 2, 0]]


def test_refusals():
    assert "but input has -2" in error_of("bincount", saved([1, -2]))
    assert "takes integers" in error_of("bincount", saved([1.5]))
    assert "takes integers" in error_of("bincount", saved(np.array([1], "m8[s]")))
    assert "limit of 2^26" in error_of("bincount", saved([2**40]))
    Path("a.csv").write_text("name\nx\ny\n")
    assert "takes integers" in error_of("bincount", "a.csv:name")


def test_counts_without_rows_can_be_saved_and_cut(save):
    a = save([0, 3, 3, 1])
    assert plain("bincount", a, "-o", "counts.npy") == "4\n"
    assert np.load("counts.npy").tolist() == [1, 1, 0, 2]
    assert plain("bincount", a, "--limit", 2) == "1\n1\n"
