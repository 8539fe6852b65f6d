"""Structured arrays: whole, one field, and some fields."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.recfunctions import repack_fields

from support import answer, distinct_of, error_of, first_of_each_run, on_terminal, plain

FIELDS = [("flag", "?"), ("size", "f8"), ("id", "i2")]
DTYPES = {
    "packed": np.dtype(FIELDS),
    "padded": np.dtype(FIELDS, align=True),
    "both byte orders": np.dtype([("flag", "?"), ("size", ">f8"), ("id", "<i2")]),
    "wider than a record": np.dtype([FIELDS[0], ("note", "U400"), *FIELDS[1:]]),
}


def table(dtype, shape=(12, 25)):
    """Its padding is noise."""
    random = np.random.default_rng(5)
    array = np.frombuffer(bytearray(random.bytes(dtype.itemsize * np.prod(shape))), dtype)
    for name, _ in FIELDS:
        array[name] = random.integers(-1, 2, array.size)
    return array.reshape(shape)


@pytest.mark.parametrize("stored", "CF")
@pytest.mark.parametrize("name", DTYPES)
def test_fields_of_each_layout(save, name, stored):
    array = table(DTYPES[name])
    save(np.array(array, order=stored))
    for fields in ("size", "id", "id,flag", "flag,size,id"):
        picked = repack_fields(array[fields.split(",")]) if "," in fields else array[fields]
        answer("unique", f"a.npy:{fields}", "-o", "out.npy")
        runs = np.load("out.npy")
        assert runs.dtype == picked.dtype.newbyteorder("=")
        assert runs.tolist() == first_of_each_run(picked).tolist()


@pytest.mark.parametrize("name", ["packed", "padded"])
def test_records_by_every_route(ask, save, name):
    array = table(DTYPES[name]).ravel()
    expected = distinct_of(array)
    result = ask("distinct", save(array), "--counts")
    assert list(map(tuple, result["values"])) == expected["values"].tolist()
    assert result["counts"] == list(expected["counts"])
    ask("select", "a.npy", "--where", "x.flag and x.size > x[2]", "-o", "out.npy")
    assert np.load("out.npy").dtype == array.dtype
    assert np.array_equal(np.load("out.npy"), array[array["flag"] & (array["size"] > array["id"])])
    differing = np.count_nonzero(array["size"] != array["id"])
    assert ask("diff", "a.npy:size", "a.npy:id", "--count") == {"count": differing}
    carried = ask("select", "a.npy:flag", "--carry", "a.npy:id,size")["carried"]
    assert list(map(tuple, carried)) == array[array["flag"]][["id", "size"]].tolist()


def test_how_records_are_shown(save):
    save([(1, [0.5, np.nan])], [("id", "u1"), ("at", "f4", (2,))])
    assert answer("unique", "a.npy")["values"] == [[1, [0.5, "nan"]]]
    assert plain("unique", "a.npy") == "1\t0.5\tnan\n"
    assert "(1, [0.5, nan])" in on_terminal("unique", "a.npy")
    assert answer("unique", "a.npy:at")["values"] == [[[0.5, "nan"]]]
    assert on_terminal("info", "a.npy").endswith("  id: u8\n  at: f32[2]\n")
    assert answer("info", "a.npy")["fields"][1] == {
        "name": "at",
        "type": "f32",
        "count": 2,
        "offset": 1,
    }


def test_the_widest_record(save):
    save(np.zeros(2, [("bits", "?", (1024,))]))
    assert answer("distinct", "a.npy")["values"] == [[[False] * 1024]]
    assert "past the limit of 1024" in error_of(
        "distinct", save(np.zeros(2, [("bits", "?", (1025,))]))
    )
    save(np.zeros(2, [(f"f{i}", "u1") for i in range(300)]))
    assert "300 fields are past the limit" in error_of("distinct", "a.npy")
    assert answer("distinct", "a.npy:f299,f0")["values"] == [[0, 0]]


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize(
    "name", ["größe", "温度", "a b", "a,b", "a:b", "it's \"\\\n\x1b", "n" * 200]
)
def test_names_survive(save, name):
    array = np.ones(1, [(name, "i4"), ("grid", "u1", (2, 3)), ("day", "M8[D]")])
    assert answer("unique", f"{save(array)}:{name}")["values"] == [1]
    answer("unique", "a.npy", "-o", "out.npy")
    assert np.load("out.npy").dtype == array.dtype
    assert "\x1b" not in on_terminal("info", "a.npy")


def test_nested_and_titled_fields(save):
    point = np.dtype([("x", "u1"), ("y", "f4")], align=True)
    array = np.zeros(1, [("at", point), ("path", point, (2,)), (("Title", "id"), "i2")])
    array["at"]["y"], array["id"] = 3, 4
    assert answer("unique", f"{save(array)}:id,at.y")["values"] == [[4, 3]]
    assert "'path' holds arrays of records" in error_of("unique", "a.npy")


def test_colons_in_paths_and_fields_from_a_pipe(save):
    path = save([(1, 2)], "i1, i1", "12:30.npy")
    assert answer("unique", path)["values"] == [[1, 2]]
    assert answer("unique", f"{path}:f1")["values"] == [2]
    assert answer("unique", "-:f1", input=Path(path).read_bytes())["values"] == [2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("count a.npy", "a.npy holds text in records"),
        ("count a.npy:note", "a number that is no character"),
        ("count a.npy:szie", "did you mean 'size'?"),
        ("count a.npy:", "no field ''"),
        ("count a.npy:id,,size", "no field ''"),
        ("count a.npy:id,id", "named twice"),
        ("count a.npy:id,size --value 1", "a record cannot be compared with a number"),
        ("equal a.npy:id,size a.npy:id", "has 2 values"),
        ("count plain.npy:id", "holds plain i64"),
        ("count absent.npy:id", "No such file"),
    ],
)
def test_mistakes(save, arguments, cause):
    save(table(DTYPES["wider than a record"]))
    save([1], name="plain.npy")
    assert cause in error_of(*arguments.split())
