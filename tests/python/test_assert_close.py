"""uniqd.testing.assert_close: its messages, and what it takes."""

import copy
import datetime
import types

import numpy as np
import pytest

import uniqd
from uniqd.testing import assert_close


def test_assert_close_says_how_many_where_and_by_how_much():
    expected = np.ones((2, 3), "f4")
    actual = expected + np.float32([[0, 1e-7, 0], [0.5, 0, np.nan]])
    assert_close(actual[0], expected[0])
    with pytest.raises(AssertionError) as failure:
        assert_close({"w": actual}, {"w": uniqd.upload(expected)})
    assert str(failure.value).splitlines() == [
        "In ['w']: 2 of 6 elements differ (33.3%; rtol 1.3e-06, atol 1e-05)",
        "Largest absolute error 0.5 at (1, 0): 1.5, expected 1.0",
        "Largest relative error 0.5 at (1, 0): 1.5, expected 1.0",
        "With a NaN on either side: 1",
        "They are:",
        "  at (1, 0): 1.5, expected 1.0",
        "  at (1, 2): nan, expected 1.0",
    ]
    for pair, words in [
        ((expected, expected[0]), "shapes differ"),
        ((expected, expected.astype("f8")), "dtypes differ"),
        (({"a": 1}, {"b": 1}), r"missing \['b'\]"),
        (([1], [1, 2]), "lengths differ"),
        ((1, 2), "values differ: 1, expected 2"),
    ]:
        with pytest.raises(AssertionError, match=words):
            assert_close(*pair)


def state():
    return {
        "groups": [{"lr": 0.1, "fused": None, "betas": (0.9, 0.99), "name": "head", "on": True}],
        "others": [np.dtype("f4"), np.float32, {1, 2}, datetime.date(2024, 1, 1), len, b"ab"],
        "generator": np.random.default_rng(0).bit_generator.state,  # has integers of 128 bits
    }


def test_what_is_no_array_must_be_equal():
    assert_close(state(), state())
    assert_close(state(), state(), rtol=0.1, atol=0.1)
    for actual, expected, words in [
        (None, np.ones(2), "types differ: NoneType, expected ndarray"),
        (0, None, "types differ: int, expected NoneType"),
        ({}, [], "types differ: dict, expected list"),
        ("adam", "sgd", "values differ: 'adam', expected 'sgd'"),
        (2**100, 2**100 + 1, "values differ"),
    ]:
        with pytest.raises(AssertionError, match=rf"In \['k'\]\[0\]: The {words}"):
            assert_close({"k": [actual]}, {"k": [expected]})


def test_an_error_names_the_key_and_the_type():
    for make, words in [
        (lambda: np.ones(2, "g"), "float128"),
        (lambda: types.SimpleNamespace(a=np.ones(2)), "SimpleNamespace"),
    ]:
        with pytest.raises(TypeError, match=rf"In \['k'\]: .*{words}"):
            assert_close({"k": make()}, {"k": make()})


def test_the_default_tolerance_is_for_floats_alone():
    dtype = [("id", "i8"), ("name", "U2"), ("level", "f4")]
    expected = np.array([(10**9, "a", 1), (7, "b", 2)], dtype)
    assert_close(np.array([(10**9, "a", 1.000001), (7, "b", 2)], dtype), expected)
    with pytest.raises(AssertionError, match="2 of 2"):
        assert_close(np.array([(10**9 + 1, "a", 1), (7, "c", 2)], dtype), expected)


def test_an_optimizers_state():
    torch = pytest.importorskip("torch")
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.ones(2)).sum().backward()
    optimizer.step()
    before = copy.deepcopy(optimizer.state_dict())
    assert_close(optimizer.state_dict(), before)
    optimizer.step()
    with pytest.raises(AssertionError, match=r"In \['state'\]\[0\]\['step'\]"):
        assert_close(optimizer.state_dict(), before)


def test_a_nested_state_matches_its_stored_members(daemon):
    state = {"layers": [{"w": np.ones(3, "f4")}, {"w": np.arange(2)}], "betas": (0.9, 0.99)}
    uniqd.put("state", state)
    assert_close(state, uniqd.get_members("state"))
    state["layers"][1]["w"] += 1
    with pytest.raises(AssertionError, match=r"In \['layers.1.w'\]: 2 of 2"):
        assert_close(state, uniqd.get_members("state"))


def test_only_the_first_failures_are_described_however_many_arrays_there_are():
    one, two = np.ones(1), np.full(1, 2.0)
    with pytest.raises(AssertionError, match=r"(?s)^In \[65536\].*And 3 more.$"):
        assert_close([one] * 65544, [one] * 65536 + [two] * 8)
    with pytest.raises(AssertionError, match="^THE VALUES"):
        assert_close(1, 2, msg=str.upper)
    with pytest.raises(ValueError, match="both rtol and atol"):
        assert_close(one, one, rtol=0.1)
