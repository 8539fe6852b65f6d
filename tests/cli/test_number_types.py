"""8-bit floats and complex numbers: reading, matching, printing and saving them."""

from pathlib import Path

import numpy as np
import pytest

from support import answer, by_name, error_of, fp8_values, on_terminal, plain, save_safetensors

ALL_BYTES = np.arange(256, dtype="u1")


@pytest.mark.parametrize(
    ("names", "fraction_bits"), [("f8e4m3 float8_e4m3fn", 3), ("f8e5m2 float8_e5m2", 2)]
)
def test_every_8_bit_float_prints_and_saves_exactly(names, fraction_bits):
    expected = fp8_values(fraction_bits)
    ALL_BYTES.tofile("a.bin")
    for name in names.split():
        printed = plain("unique", "a.bin", "--dtype", name, "--bitwise").split()
        assert printed == [repr(value) for value in expected.tolist()]
    for path in ("out.npy", "out.safetensors"):
        plain("unique", "a.bin", "--dtype", name, "--bitwise", "-o", path)
    np.testing.assert_array_equal(np.load("out.npy"), expected)
    assert answer("info", "out.safetensors:values")["type"] == names.split()[0]
    assert Path("out.safetensors").read_bytes().endswith(ALL_BYTES.tobytes())


def test_constants_round_to_8_bits():
    save_safetensors("a.safetensors", {"a": ("F8_E4M3", ALL_BYTES), "b": ("F8_E5M2", ALL_BYTES)})
    for value, counts in {"0.1": [1, 1], "nan": [2, 6], "inf": [0, 1], "1e6": [0, 0]}.items():
        result = answer("count", "a.safetensors", "--value", value)
        assert list(by_name(result, "count").values()) == counts
    assert "--dtype takes" in error_of("count", "a.safetensors", "--dtype", "float8_e4m3")


@pytest.mark.parametrize("dtype", ["c8", ">c16"])
def test_complex_numbers(save, dtype):
    values = np.array([0.1 - 2j, 3j, 3, 0, 0.1 - 2j, complex(1, np.nan)], dtype)
    save(values)
    assert (
        plain("select", "a.npy").split() == "0.1-2.0j 0.0+3.0j 3.0+0.0j 0.1-2.0j 1.0+nanj".split()
    )
    assert answer("distinct", "a.npy")["values"] == [[0, 0], [0, 3], [0.1, -2], [3, 0], [1, "nan"]]
    for value, count in {"0.1-2j": 2, "3j": 1, "3": 1, "3+0j": 1, "-3e0J": 0, "nan": 1}.items():
        assert answer("count", "a.npy", "--value", value)["count"] == count
    assert "--value takes" in error_of("count", "a.npy", "--value", "1+j")
    assert "1 of them NaN" in on_terminal("count", "a.npy")
    plain("select", "a.npy", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), values[values != 0])
    result = answer("diff", "a.npy", save(values + (3 + 4j), name="b.npy"))
    assert (result["max_abs"], result["rmse"]) == pytest.approx((5, 5))


@pytest.mark.parametrize(
    ("name", "dtype"), [("c64", "c8"), ("complex128", "c16"), (">c8", ">c8"), ("c16", "c16")]
)
def test_raw_complex_numbers(name, dtype):
    np.array([1 + 2j, -3j], dtype).tofile("a.bin")
    assert answer("unique", "a.bin", "--dtype", name)["values"] == [[1, 2], [0, -3]]


@pytest.mark.parametrize("name", ["c64", "f8e4m3"])
def test_a_table_has_neither(name):
    Path("a.csv").write_text("x\n1\n")
    assert "a column's --dtype is" in error_of("count", "a.csv:x", "--dtype", name)
