"""Columns of text in jobs and in answers. How tables are read is in test_tables.py."""

from pathlib import Path

import numpy as np
import pytest

from support import answer, by_name, error_of, on_terminal, plain


@pytest.fixture(autouse=True)
def tables(own_folder):
    Path("a.csv").write_text('city,n\nOslo,1\nOslo,1\n東京,2\n,3\n"Bern\x1b",4\n')
    Path("b.csv").write_text('city,n\nOslo,1.0\nAarau,1\n東京,2\n,3\n"Bern\x1b",4\n')


def test_text_is_sought_sorted_and_compared_as_text(ask):
    assert ask("distinct", "a.csv:city")["values"] == ["", "Bern\x1b", "Oslo", "東京"]
    assert ask("count", "a.csv:city", "--value", "Oslo")["count"] == 2
    assert ask("count", "a.csv:city", "--value", "Rome")["count"] == 0
    assert ask("count", "a.csv:city")["count"] == 4
    result = ask("diff", "a.csv:city,n", "b.csv:city,n")
    assert (result["count"], result["index"], result["max_abs"]) == (1, 1, None)
    assert by_name(ask("diff", "a.csv", "b.csv"), "status") == {"city": "different", "n": "equal"}


def test_text_is_printed_and_saved_as_text():
    assert plain("select", "a.csv:n", "--value", 4, "--carry", "a.csv:city") == "4\tBern\\x1b\n"
    lines = on_terminal("unique", "a.csv:city", "--first").splitlines()
    assert lines[2:4] == ["  Oslo          0", "  東京          2"]
    assert plain("unique", "a.csv:n,city", "-o", "out.npy", "--limit", 1) == "1\tOslo\n"
    assert np.load("out.npy").tolist() == [(1, "Oslo"), (2, "東京"), (3, ""), (4, "Bern\x1b")]


def test_codes_are_never_computed_with():
    assert answer("adjacent-find", "a.csv:city", "--same", "a > b")["index"] == 2
    assert answer("count", "a.csv:city,n", "--where", "x.n > 1")["count"] == 3
    for arguments in (
        "count a.csv:city --where x>1",
        "count a.csv:city,n --where x.city>1",
        "count a.csv:n,city --where x[1]>1",
        "count a.csv:city,n",
        "equal a.csv:city b.csv:city --atol 1",
    ):
        assert "holds text" in error_of(*arguments.split())
    assert "has text where" in error_of("equal", "a.csv:city", "a.csv:n")
