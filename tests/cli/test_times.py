"""Datetimes and timedeltas: printed as dates, converted between units, and NaT as NaN."""

import numpy as np
import pytest

from support import answer, on_terminal, plain, runs_of, trouble

NAT = np.iinfo("i8").min
FINE = 1_700_000_000_000_000_001  # no f64 is this


def times(counts, code):
    return np.array(counts, "i8").astype(code)


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m", "s", "25s", "ms", "us", "ns", "as"])
def test_dates_print_as_numpy_prints_them_and_can_be_sought(save, unit):
    array = times([0, -1, 59, -777, 1234, NAT], f">M8[{unit}]")
    texts = answer("unique", save(array))["values"]
    assert texts == np.datetime_as_string(array.astype(f"M8[{unit}]")).tolist()
    if unit != "as":
        assert [answer("find", "a.npy", "--value", text)["index"] for text in texts] == [*range(6)]


@pytest.mark.parametrize("first", [5, FINE, -FINE])
@pytest.mark.parametrize("code", ["M8[ns]", "m8[ns]"])
def test_nat_follows_the_nan_rule(save, code, first):
    array = times([first, first, NAT, NAT, first + 1, -3, 0], code)
    answer("unique", save(array), "--counts", "-o", "out.npz")
    with np.load("out.npz") as archive:
        assert archive["values"].dtype == array.dtype
        assert archive["values"].tobytes() == runs_of(array)["values"].tobytes()
    assert answer("unique", "a.npy", "--count", "--nans", "equal")["count"] == 5
    answer("distinct", "a.npy", "-o", "out.npy")
    assert np.load("out.npy").tobytes() == np.unique(array).tobytes()
    assert answer("distinct", "a.npy", "--count", "--nans", "unequal")["count"] == 6
    assert answer("count", "a.npy", "--value", "nat")["count"] == 2
    assert answer("equal", "a.npy", "a.npy")["equal"]
    assert answer("equal", "a.npy", "a.npy", "--nans", "unequal")["index"] == 2


def test_expressions_and_errors_leave_nat_out(save):
    save(times([1, NAT, 9], "m8[s]"))
    assert answer("count", "a.npy", "--where", "x < 5")["count"] == 1
    result = answer("diff", "a.npy", save(times([1, 2, 6], "m8[s]"), name="b.npy"))
    assert (result["count"], result["max_abs"]) == (2, 3)
    assert plain("unique", "a.npy") == "1\nNaT\n9\n"
    assert "9 s" in on_terminal("unique", "a.npy")
    save(times([FINE, NAT], "M8[ns]"))
    assert "too fine for f64" in trouble("count", "a.npy", "--where", "x > 0")
    assert answer("count", "a.npy", "--where", f"x == {FINE}", "--dtype", "i64")["count"] == 1


@pytest.mark.parametrize(("coarse", "fine"), [("Y", "D"), ("M", "ns"), ("W", "h"), ("10s", "2s")])
def test_units_are_converted(save, coarse, fine):
    array = times([-13, 0, NAT, 50], f"M8[{coarse}]")
    other = array.astype(f"M8[{fine}]")
    assert answer("equal", save(array), save(other, name="b.npy"))["equal"]
    other[3] += 1
    assert answer("equal", save(other, name="b.npy"), "a.npy")["index"] == 3


def test_a_time_between_two_counts_is_not_found(save):
    save(["2020-01-02"], "M8[D]")
    assert answer("count", "a.npy", "--value", "2020-01-02T00:00:00")["count"] == 1
    assert answer("count", "a.npy", "--value", "2020-01-02T00:00:01")["count"] == 0
    assert "a time such as" in trouble("count", "a.npy", "--value", "soon")


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ("M8[D]", "m8[D]", "datetimes where b.npy has timedeltas"),
        ("M8[D]", "i8", "datetimes where b.npy has numbers"),
        ("m8[M]", "m8[D]", "cannot be compared"),
        ("M8[Y]", "M8[ns]", "that M8[ns] cannot hold"),
    ],
)
def test_what_cannot_be_converted_is_refused(save, ours, theirs, cause):
    assert cause in trouble(
        "equal", save(times([999], ours)), save(times([1], theirs), name="b.npy")
    )


def test_times_in_records(save):
    save([("NaT", 1), ("1970-01-03", 2), ("NaT", 1)], [("day", "M8[D]"), ("n", "u1")])
    assert answer("distinct", "a.npy")["values"] == [["1970-01-03", 2], ["NaT", 1]]
