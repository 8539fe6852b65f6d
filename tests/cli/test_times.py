"""Datetimes and timedeltas: printed as dates, converted between units, and NaT as missing."""

import operator
from pathlib import Path

import numpy as np
import pytest

from support import answer, by_name, error_of, on_terminal, plain, runs_of

NAT = np.iinfo("i8").min
FINE = 1_700_000_000_000_000_001  # no f64 is this


def times(counts, code):
    return np.array(counts, "i8").astype(code)


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m", "s", "25s", "ms", "us", "ns", "as"])
def test_dates_print_as_numpy_prints_them_and_can_be_sought(save, unit):
    array = times([0, -1, 59, -777, 1234, NAT], f">M8[{unit}]")
    texts = answer("unique", save(array))["values"]
    assert texts == [*np.datetime_as_string(array.astype(f"M8[{unit}]"))[:-1], None]
    texts[-1] = "nat"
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
    assert plain("unique", "a.npy") == "1\nmissing\n9\n"
    assert "9 s" in on_terminal("unique", "a.npy")
    save(times([FINE, NAT], "M8[ns]"))
    assert answer("count", "a.npy", "--where", f"x - 1 == {FINE - 1}")["count"] == 1
    assert answer("count", "a.npy", "--where", "x != 0")["count"] == 1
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
    assert "a time such as" in error_of("count", "a.npy", "--value", "soon")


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
    assert cause in error_of(
        "equal", save(times([999], ours)), save(times([1], theirs), name="b.npy")
    )


def test_times_in_records(save):
    save([("NaT", 1), ("1970-01-03", 2), ("NaT", 1)], [("day", "M8[D]"), ("n", "u1")])
    assert answer("distinct", "a.npy")["values"] == [["1970-01-03", 2], [None, 1]]


COMPARISONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq}
COMPARISONS |= {">": operator.gt, ">=": operator.ge, "!=": operator.ne}


@pytest.mark.parametrize("nat", [[], [NAT]])
@pytest.mark.parametrize("unit", ["Y", "3M", "W", "D", "h", "m", "25s", "ms", "us", "ns"])
@pytest.mark.parametrize("date", ["2024-12-31", "1969-07", "2024-02-01T06:30:00.000000001"])
def test_a_date_in_an_expression_compares_as_in_numpy(save, date, unit, nat):
    middle = np.datetime64(date).astype(f"M8[{unit}]").astype("i8")
    array = times([middle - 1, middle, middle, *[middle + 1] * 4, *nat], f"M8[{unit}]")
    save(array)
    for symbol, holds in COMPARISONS.items():
        wanted = holds(array[~np.isnat(array)].astype("M8[ns]"), np.datetime64(date)).sum()
        assert answer("count", "a.npy", "--where", f"x {symbol} {date}")["count"] == wanted


@pytest.mark.parametrize(
    ("where", "first"),
    [
        ("2024-12-31 <= x", [1, 2]),
        ("x>='2025'", [2]),
        ("2024-01-01 < x < 2025-01", [0, 1]),
        ("x in (2024-12-31 06:00, 2024-03-01T00:00:01)", [1]),
        ("x == 2024-12-31T07:00+01:00 or x == 2024-03-01T00:00Z", [0, 1]),
        ("abs(x - 2024-12-31) < 86400", [1]),
        ("2024-12-31-x > 0 and ~isnan(x)", [0]),
        ("x > 86400", [0, 1, 2]),
        ("x in ('1 Mar 2024', '31.12.2024 06:00')", [0, 1]),
    ],
)
def test_the_forms_of_a_date(save, where, first):
    save(["2024-03-01", "2024-12-31T06:00", "2025-02-11", "NaT"], "M8[s]")
    assert answer("select", "a.npy", "--where", where, "--first")["first"] == first


def test_a_date_is_sought_as_a_table_spells_it_unless_that_is_ambiguous(save):
    save(["1990-08-08", "1990-02-01", "1990-01-31"], "M8[D]")
    for value, index in {"8 August 1990": 0, "1990/2/1": 1, "1/31/1990": 2}.items():
        assert answer("find", "a.npy", "--value", value)["index"] == index
    assert "such as 2013-01-31" in error_of("find", "a.npy", "--value", "01/02/1990")


def test_every_day_of_a_leap_cycle_prints_as_in_numpy(save):
    days = np.concatenate(
        [np.arange("1800", "2201", dtype="M8[D]"), times([-719_529, -(10**9), 10**9], "M8[D]")]
    )
    assert plain("unique", save(days)).split() == np.datetime_as_string(days).tolist()


def test_dates_past_the_range_or_precision_of_a_unit(save):
    def count(where):
        return answer("count", "a.npy", "--where", where)["count"]

    for counts in ([FINE], [FINE, NAT], [2**60, NAT]):
        save(times(counts, "M8[ns]"))
        assert count("1000-01-01 < x < 9999-12-31") == 1
        assert count("x >= 9999-12-31 or x == 1000-01-01") == 0
        assert count("isnan(x)") == len(counts) - 1
    just_after = np.datetime64(2**60 + 1, "ns")  # as an f64 it would be 2**60
    assert (count(f"x < {just_after}"), count(f"x >= {just_after}")) == (1, 0)
    save(times([1, 2, 3], "M8[as]"))
    assert count("x >= 1970-01-01T00:00:00.000000000000000002") == 2


def test_dates_in_records_tables_and_named_arrays(daemon):
    Path("a.csv").write_text(
        "day,at,n\n2024-01-05,2024-01-05 09:00,1\n2025-02-11,2025-02-11 18:00,3\n"
    )
    there = {"env": daemon.settings("unix")}
    answer("put", "dated", "a.csv", **there)
    for name in ("a.csv", "@dated"):
        assert answer("count", f"{name}:day", "--where", "x >= 2024-12-31", **there)["count"] == 1
        where = "x.day < 2025-02-11T12:00 < x['at']"
        assert "for each side" in error_of("count", f"{name}:day,at", "--where", where, **there)
        where = "x[1] < 2025-02-11T12:00 and x.at > 2025-02-11T12:00 and x.n > 2"
        assert answer("find", f"{name}:n,day,at", "--where", where, **there)["index"] == 1
    answer("rm", "dated", **there)
    same = "(a < 2025-01-01) == (b < 2025-01-01)"
    assert answer("unique", "a.csv:day", "--same", same, "--count")["count"] == 2
    assert answer("count", "a.csv:day,at", "--where", "x.day * 86400 < x.at")["count"] == 2


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("x.n >= 2024-12-31", "must be compared with datetimes"),
        ("x.day * 2 > 2024-12-31", "must be compared with datetimes"),
        ("x.day > 2024-01-01 & x.day < 2025-01-01", "bracket each test"),
        ("x.day > 2024-02-30", "no date"),
        ("x.day > 11-12-2024", "no date"),
        ("x.day > 'soon'", "no date"),
        ("x.day >= 2024", "write a date as"),
        ("20241231 < x.day", "write a date as"),
        ("x.day - 2024-01-01T12:00 > 0", "not subtracted"),
        ("x.day < x.at", "different units, M8[D] and M8[s]"),
        ("x.at - x.day > 5", "different units"),
    ],
)
def test_what_would_misread_a_date_is_refused(save, where, cause):
    save([(1, 1, 1)], [("day", "M8[D]"), ("at", "M8[s]"), ("n", "i8")])
    assert cause in error_of("count", "a.npy", "--where", where)


def test_dates_have_no_relative_tolerance(save, daemon):
    Path("a.csv").write_text("at,v\n2024-06-01 08:00,1.0\n")
    Path("b.csv").write_text("at,v\n2024-06-01 12:00,1.000001\n")
    there = {"env": daemon.settings("unix")}
    answer("put", "noon", "b.csv", **there)
    for b in ("b.csv", "@noon"):
        result = answer("diff", "a.csv", b, "--rtol", "1e-5", **there)
        assert by_name(result, "status") == {"at": "different", "v": "equal"}
        assert (by_name(result, "max_abs")["at"], by_name(result, "max_rel")["at"]) == (14400, None)
        assert not answer("equal", "a.csv", b, "--atol", 14400, **there)["equal"]
        assert answer("equal", "a.csv:at", b + ":at", "--atol", 14400, **there)["equal"]
        assert not answer("equal", "a.csv:at,v", b + ":at,v", "--rtol", 1, **there)["equal"]
        assert "--rtol has no meaning" in error_of(
            "equal", "a.csv:at", b + ":at", "--rtol", "1e-5", **there
        )
    answer("rm", "noon", **there)
    assert answer("diff", "a.csv:at", "b.csv:at")["max_rel"] is None
    assert "relative" not in on_terminal("diff", "a.csv:at", "b.csv:at")
    np.savez("a.npz", rows=np.ones(1, "M8[s],f8"))
    np.savez("b.npz", rows=np.array([(2, 1)], "M8[s],f8"))
    assert not answer("equal", "a.npz", "b.npz", "--rtol", 1)["equal"]
    save(times([100], "m8[s]"))
    assert answer("equal", "a.npy", save(times([101], "m8[s]"), name="b.npy"), "--rtol", 0.1)[
        "equal"
    ]
