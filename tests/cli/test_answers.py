"""What each command answers, at the edges of the number types above all."""

import numpy as np
import pytest

from support import TYPES, answer, first_true, plain

NAN, INF = np.nan, np.inf
I64_EDGES = [-(2**63), 2**53, 2**53 + 1, 2**63 - 1]
F64_MAX = np.finfo("f8").max

# type, elements, --value or --where, the indices that match
CONSTANTS = {
    "non-zero": ("f4", [0, -0.0, NAN, 2], [], [2, 3]),
    "true is any non-zero byte": (
        "b1",
        np.uint8([0, 4, 1]).view("b1"),
        ["--value", "true"],
        [1, 2],
    ),
    "False": ("b1", [True, False], ["--value", "False"], [1]),
    "no u8 is 300": ("u1", [44, 255], ["--value", "300"], []),
    "no u32 is -1": ("u4", [9, 2**32 - 1], ["--value", "-1"], []),
    "all u8 exceed -5": ("u1", [0, 251], ["--where", "x > -5"], [0, 1]),
    "hexadecimal": ("u1", [0, 255], ["--value=0xff"], [1]),
    "a leading zero is not octal": ("u1", [8, 10], ["--value", "010"], [1]),
    "largest u64": ("u8", [2**64 - 2, 2**64 - 1], ["--value", 2**64 - 1], [1]),
    "past u64": ("u8", [0, 2**64 - 1], ["--value", 2**64], []),
    "2^53+1": ("i8", I64_EDGES, ["--value", 2**53 + 1], [2]),
    "2^53+1 as a decimal": ("i8", I64_EDGES, ["--value", "9007199254740993.0"], [2]),
    "lowest i64": ("i8", I64_EDGES, ["--value", -(2**63)], [0]),
    "below i64": ("i8", I64_EDGES, ["--value", -(2**63) - 1], []),
    "equal to a half": ("i8", I64_EDGES, ["--value", "9007199254740992.5", "--nans=equal"], []),
    "below a negative half": ("i1", [-2, -1, 0], ["--where", "x < -0.5"], [0, 1]),
    "not a half": ("i1", [0, 1], ["--where", "x != 0.5"], [0, 1]),
    "a hair above 1": ("i1", [1, 2], ["--value", "1.00000000000000000000000001"], []),
    "0.1 finds 0.1f": ("f4", [0.2, 0.1], ["--value", "0.1"], [1]),
    "f32 tie": ("f4", [1, 1 + 2**-23], ["--value", "1.000000059604644775390625"], [0]),
    "f32 past a tie": ("f4", [1, 1 + 2**-23], ["--value", "1.0000000596046447753906250001"], [1]),
    "f16 past a tie": ("f2", [-2048, -2050], ["--value", "-2049.00000000000000000001"], [1]),
    "f16 overflow": ("f2", [65504, INF], ["--value", "70000"], []),
    "f64 overflow": ("f8", [F64_MAX, INF], ["--value", "1e999"], []),
    "f64 overflow below": ("f8", [-INF, -F64_MAX], ["--value", "-1e999"], []),
    "-inf": ("f8", [INF, -INF], ["--value", "-inf"], [1]),
    "zero of either sign": ("f2", [1, -0.0, 0], ["--value", "0"], [1, 2]),
    "nan": ("f4", [1, NAN, -NAN], ["--value", "nan"], [1, 2]),
    "no integer is nan": ("i4", [0, -1], ["--value", "nan"], []),
    "== nan is IEEE": ("f4", [1, NAN], ["--where", "x == nan"], []),
    "isnan": ("f4", [1, NAN], ["--where", "isnan(x)"], [1]),
    "an overflow is not NaN": ("f8", [NAN], ["--value=1e999", "--nans=equal"], []),
    "arithmetic": ("i4", [9, 12, 13, -3], ["--where", "x % 3 == 0 && x > 10"], [1]),
    "a chain": ("f8", [1, 2, 3], ["--where", "1 < x <= 3"], [1, 2]),
    "a set": ("u2", [1, 2, 3], ["--where", "x in (3, 1)"], [0, 2]),
    "a leading minus": ("i2", [1, -2], ["--where", "-x > 0"], [1]),
}


@pytest.mark.parametrize("name", CONSTANTS)
def test_constants(save, name):
    code, elements, predicate, matches = CONSTANTS[name]
    path = save(elements, code)
    assert answer("count", path, *predicate) == {"count": len(matches), "ran_on": "caller"}
    assert answer("find", path, *predicate) == {
        "index": min(matches, default=None),
        "ran_on": "caller",
    }


@pytest.mark.parametrize(
    ("sign", "x_first", "x_last"),
    [("==", 2, 2), ("!=", 5, 5), ("<", 1, 4), ("<=", 3, 6), (">", 4, 1), (">=", 6, 3)],
)
def test_comparisons_either_way_round(save, sign, x_first, x_last):
    path = save([-1, 0, 0, 1, 1, 1, 1])
    assert answer("count", path, "--where", f" x {sign} 0 ")["count"] == x_first
    assert answer("count", path, "--where", f"0{sign}x")["count"] == x_last


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("stored", ["CC", "CF", "FC", "FF"])
def test_indices_follow_the_order_asked_for(save, stored, order):
    a = np.arange(20).reshape(4, 5)
    b = a.copy()
    b[1, 3] = b[2, 3] = b[3, 1] = b[3, 2] = -1
    save(np.array(a, order=stored[0]))
    save(np.array(b, order=stored[1]), name="b.npy")
    flat = b.ravel(order)
    first, pair = first_true(flat == -1), first_true(flat[1:] == flat[:-1])
    assert answer("find", "b.npy", "--value", -1, "--order", order)["index"] == first
    assert answer("equal", "a.npy", "b.npy", "--order", order)["index"] == first
    assert answer("adjacent-find", "b.npy", "--order", order)["index"] == pair
    assert answer("equal", "a.npy", "a.npy", "--order", order)["equal"]


# a, b, options, equal, index
PAIRS = {
    "NaNs are equal by default": ([1, NAN], [1, NAN], [], True, None),
    "NaNs unequal": ([1, NAN], [1, NAN], ["--nans", "unequal"], False, 1),
    "signed zeros": ([0.0], [-0.0], [], True, None),
    "signed zeros, bitwise": ([0.0], [-0.0], ["--bitwise"], False, 0),
    "byte orders": (np.array([1, 2], ">i2"), np.array([1, 2], "<i2"), [], True, None),
    "two types": (np.int8([1, -2]), np.float32([1, -2]), [], True, None),
    "two types, exactly": ([2**53, 2**53 + 1], [2.0**53] * 2, [], False, 1),
    "within atol": (np.uint16([100]), np.uint16([103]), ["--atol", 5], True, None),
    "rtol scales with b": ([6.0], [8.0], ["--rtol", 0.25], True, None),
    "and not with a": ([8.0], [6.0], ["--rtol", 0.25], False, 0),
    "NaNs with a tolerance": ([NAN], [NAN], ["--atol", 1], True, None),
    "an expression": ([1, 2, 3], [2, 4, 7], ["--same", "2 * a == b"], False, 2),
    "a prefix": ([1, 2], [1, 2, 3], [], False, 2),
    "shorter and different": ([1, 2, 3], [1, 5], [], False, 1),
    "another shape": ([[1, 2], [3, 4]], [1, 2, 3, 4], [], False, None),
    "0-d and 1-d": (1, [1], [], False, None),
    "empty": ([], [], [], True, None),
    "empty of another shape": (np.zeros((0, 2)), np.zeros((0, 3)), [], False, None),
}


@pytest.mark.parametrize("name", PAIRS)
def test_equal(save, name):
    a, b, options, equal, index = PAIRS[name]
    result = answer("equal", save(a), save(b, name="b.npy"), *options)
    assert result == {"equal": equal, "index": index, "ran_on": "caller"}


@pytest.mark.parametrize(
    ("options", "runs", "first_pair"),
    [
        ([], "nan -0.0 nan nan", 1),
        (["--nans", "equal"], "nan -0.0 nan", 1),
        (["--bitwise"], "nan -0.0 0.0 nan", 3),
    ],
)
def test_what_makes_neighbours_the_same(save, options, runs, first_pair):
    path = save([NAN, -0.0, 0.0, NAN, NAN], "f4")
    assert plain("unique", path, *options).split() == runs.split()
    assert answer("unique", path, "--count", *options)["count"] == len(runs.split())
    assert answer("adjacent-find", path, *options)["index"] == first_pair


@pytest.mark.parametrize(
    ("options", "rest"),
    [
        ([], {"values": [4, 5, 4], "truncated": False}),
        (["--limit", 3], {"values": [4, 5, 4], "truncated": False}),
        (["--limit", 2], {"values": [4, 5], "truncated": True}),
        (["--limit", 0], {"values": [], "truncated": True}),
        (["--count"], {}),
        (["-o", "out.npy"], {}),
    ],
)
def test_unique_listing(ask, save, options, rest):
    assert ask("unique", save([4, 4, 5, 4]), *options) == {"count": 3, **rest}


def test_empty_input(ask, save):
    path = save([], "i4")
    assert ask("count", path) == {"count": 0}
    assert ask("find", path) == ask("adjacent-find", path) == {"index": None}
    assert ask("unique", path) == {"count": 0, "truncated": False, "values": []}
    for command in ("select", "distinct", "unique"):
        assert ask(command, path)["values"] == []
    for command in ("distinct", "unique"):
        assert ask(command, path, "--top", 2)["counts"] == []
        assert ask(command, path, "--inverse")["inverse"] == []
    assert ask("diff", path, path)["equal"]
    assert ask("equal", path, save([[1]], name="b.npy")) == {"equal": False, "index": None}


@pytest.mark.parametrize("code", TYPES)
def test_every_type_by_every_route(ask, save, code):
    array = np.array([0, 0, 1, 1, 1, 0], code)
    assert ask("count", save(array), "--value", 1) == {"count": 3}
    assert ask("unique", "a.npy")["values"] == [0, 1, 0]
    assert ask("distinct", "a.npy")["values"] == [0, 1]


def test_diff_counts_the_pairs_that_its_errors_leave_out(save):
    paths = save([7, 7, 3], "i4"), save([6, np.nan, np.nan], "f4", "b.npy")
    assert "max_abs\t1.0\n" in (lines := plain("diff", *paths, status=1))
    assert "\nnans\t2\n" in lines
    assert answer("diff", *paths)["nans"] == 2
