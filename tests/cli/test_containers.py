""".npz and .safetensors files: their members, and answers for all of them at once."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support import (
    TYPES,
    answer,
    by_name,
    error_of,
    first_of_each_run,
    header_for,
    npy_bytes,
    on_terminal,
    plain,
    run,
    safetensors_bytes,
    save_safetensors,
)


def save_shards(path, tensors):
    names = {name: f"part-{i % 2}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(names.values()):
        save_safetensors(shard, {name: tensors[name] for name in names if names[name] == shard})
    Path(path).write_text(json.dumps({"metadata": {}, "weight_map": names}))


WRITERS = {
    "stored.npz": lambda path, arrays: np.savez(path, **arrays),
    "deflated.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "a.safetensors": save_safetensors,
    "a.safetensors.index.json": save_shards,
}


@pytest.mark.parametrize("path", WRITERS)
def test_members_read_right(path):
    values = np.random.default_rng(3).integers(-1, 2, (70, 90))
    arrays = {code: values.astype(code) for code in TYPES}
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((0, 3)), "a/b:c,é": values[0]}
    WRITERS[path](path, arrays)
    for name, array in arrays.items():
        assert answer("unique", f"{path}:{name}")["values"] == first_of_each_run(array).tolist()
    assert by_name(answer("info", path), "shape") == {k: list(a.shape) for k, a in arrays.items()}
    nonzero = {name: np.count_nonzero(array) for name, array in arrays.items()}
    assert by_name(answer("count", path), "count") == nonzero
    distinct = {name: np.unique(array).size for name, array in arrays.items()}
    assert by_name(answer("distinct", path), "count") == distinct
    assert answer("distinct", f"{path}:i1,f4")["values"] == [[-1, -1], [0, 0], [1, 1]]
    assert answer("count", f"{path}:i2:5")["count"] == np.count_nonzero(values[:, 5])
    if not path.endswith(".json"):
        assert by_name(answer("count", "-", input=Path(path).read_bytes()), "count") == nonzero


def test_members_in_other_layouts():
    grid = np.arange(12).reshape(3, 4)
    records = np.array([(1, 2.5)], [("id", ">i2"), ("x", "f4")])
    np.savez("a.npz", c=grid, f=np.asfortranarray(grid, ">i4"), records=records)
    assert answer("equal", "a.npz:c", "a.npz:f")["equal"]
    assert answer("unique", "a.npz:c,f")["values"] == [[i, i] for i in range(12)]
    assert answer("unique", "a.npz:records:x")["values"] == [2.5]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("unique a.npz", "a.npz has 3 members; name one, as in a.npz:labels"),
        ("count a.npz:lables", "no member 'lables'; did you mean 'labels'?"),
        ("count a.npz:labels,labels", "named twice"),
        ("count a.npz:labels,grid", "records need one shape"),
        ("count a.npz:note --where x>1", "holds text"),
        ("count a.npz --rows", "--rows is for one array"),
        ("count a.npz --where y", "y"),
        ("equal a.npz a.npz:labels", "name one"),
    ],
)
def test_mistakes(arguments, cause):
    np.savez("a.npz", labels=[1], grid=[[1, 2]], note=["x"])
    assert cause in error_of(*arguments.split())


def test_an_only_member_needs_no_name(save):
    np.savez("a.npz", [1, 1, 2])
    assert answer("equal", "a.npz", save([1, 1, 2]))["equal"]


def test_members_that_the_question_does_not_suit_are_noted():
    np.savez("a.npz", w=[np.nan, 1], note=["x"], empty=np.zeros(0, np.longdouble))
    result = answer("count", "a.npz", "--where", "x > 0")
    assert by_name(result, "count") == {"w": 1, "note": None, "empty": None}
    assert result["count"] == 1
    assert "holds text" in by_name(result, "note")["note"]
    assert plain("count", "a.npz", "--value", "nan").startswith("w\t1\t2\t\n")
    assert "1 of 3 (33.33%) is NaN, in 1 of 2 members" in on_terminal(
        "count", "a.npz", "--value", "nan"
    )


def incomplete(*arguments):
    """The JSON answer of a command that had to leave members out, and its message."""
    done = run(*arguments, "--json")
    assert done.returncode == 2
    assert b"the answer is incomplete" in done.stderr
    result = json.loads(done.stdout)
    assert result.get("count") is None
    return result, done.stderr.decode()


@pytest.mark.parametrize(
    ("other", "predicate", "cause"),
    [
        (np.array([np.nan], np.longdouble), ["--where", "isnan(x)"], "long doubles"),
        (np.array([np.nan], object), ["--value", "nan"], "Python objects"),
        (np.zeros(1, [("names", "U1", 2)]), [], "arrays of strings"),
        ([8], ["--where", "x / 2 > 1"], "between integers"),
        (np.ones(1, "f4,f4"), ["--where", "x > 0"], "needs one number"),
    ],
)
def test_no_total_leaves_out_a_member_that_could_match(other, predicate, cause):
    np.savez("a.npz", w=[1.0], other=other)
    result, message = incomplete("count", "a.npz", *predicate)
    assert by_name(result, "length") == {"w": 1, "other": None}
    assert cause in message


def test_other_8_bit_floats_are_not_left_out_in_silence():
    save_safetensors("a.safetensors", {"b": [0.0], "w": ("F8_E4M3FNUZ", np.array([0x7F], "u1"))})
    assert "a.safetensors:w" in incomplete("count", "a.safetensors", "--where", "isnan(x)")[1]
    assert "F8_E4M3FNUZ" in incomplete("distinct", "a.safetensors", "--counts")[1]
    assert by_name(answer("distinct", "a.safetensors"), "count") == {"b": 1, "w": None}
    shown = on_terminal("count", "a.safetensors", may_complain=True)
    assert shown.startswith("There is no total, as 1 tensor could not be counted")


def test_columns_of_another_kind_cannot_match():
    Path("a.csv").write_text("day,n,town\n2024-01-05,1500,Oslo\n2025-02-11,3,Bern\n")
    for predicate in ("--value Oslo", "--value 3", "--value 2024-01-05", "--where x>=2024-12-31"):
        assert answer("count", "a.csv", *predicate.split())["count"] == 1
    assert answer("count", "a.csv", "--where", "x == 3")["count"] == 1
    assert "1,500" in incomplete("count", "a.csv", "--value", "1,500")[1]
    np.savez("a.npz", w=[1.0], rows=np.ones(2, "f4,f4"))
    assert answer("count", "a.npz", "--where", "x.f1 > 0")["count"] == 2


def test_differences_have_no_count_unless_all_members_were_compared():
    np.savez("a.npz", w=[1, 2], v=[1])
    np.savez("b.npz", w=[1, 3], v=[1, 2])
    np.savez("c.npz", w=[1, 3], v=[2])
    assert answer("diff", "a.npz", "b.npz")["count"] is None
    assert "v\tanother shape" in plain("diff", "a.npz", "b.npz", "--count", status=1)
    assert plain("diff", "a.npz", "c.npz", "--count", status=1) == "2\n"


def test_the_values_of_each_member():
    np.savez("a.npz", a=[3, 3, 1], b=[2.5])
    assert by_name(answer("distinct", "a.npz", "--top", 1), "values") == {"a": [3], "b": [2.5]}
    assert plain("distinct", "a.npz", "--counts") == "a\t1\t1\na\t3\t2\nb\t2.5\t1\n"
    assert "b: 1 distinct value in 1 element." in on_terminal("distinct", "a.npz", "--counts")


@pytest.mark.parametrize("command", ["equal", "diff"])
def test_comparing_member_by_member(ask, command):
    grid = np.ones((3, 4), "f4")
    changed = grid.copy()
    changed[1, 2], changed[2, 0] = 3, np.nan
    ours = {"same": grid, "w": changed, "half": grid.astype("f2"), "flat": grid.ravel(), "new": [1]}
    save_safetensors("a.safetensors", {f"module.{name}": array for name, array in ours.items()})
    np.savez("b.npz", old=[1], flat=grid, half=grid, w=grid, same=grid)
    arguments = [command, "a.safetensors", "b.npz", "--strip-prefix", "_orig_mod.,module."]
    result = ask(*arguments)
    assert by_name(result, "status") == {
        "same": "equal",
        "w": "different",
        "half": "another type",
        "flat": "another shape",
        "new": "missing in B",
        "old": "missing in A",
    }
    assert "w\tdifferent\t2\t12\t6\t1,2\t2.0\t2.0\t1\t\t0.18" in plain(*arguments, status=1)
    shown = on_terminal(*arguments)
    assert "5 of 6 tensors differ" in shown
    assert "f16 in A, f32 in B" in shown
    assert "f32 (12,) in A, f32 (3, 4) in B" in shown
    assert "same" not in shown


def test_a_container_equals_its_copy_whatever_it_holds():
    eight = ("F8_E4M3FNUZ", np.array([1, 2], "u1"))
    save_safetensors("a.safetensors", {"w": np.array([np.nan]), "q": eight})
    assert plain("equal", "a.safetensors", "a.safetensors") == "true\n"
    assert plain("diff", "a.safetensors", "a.safetensors") == ""
    np.savez("a.npz", note=["ab", "cd"], x=[1.0])
    np.savez("b.npz", note=["ab", "ce"], x=[1.5])
    assert by_name(answer("diff", "a.npz", "b.npz", "--atol", 1), "index") == {"note": 1, "x": None}


def test_a_prefix_that_merges_names_is_refused():
    np.savez("a.npz", **{"m.w": [1], "w": [2]})
    assert "two members named 'w'" in error_of("diff", "a.npz", "a.npz", "--strip-prefix", "m.")


def test_names_never_reach_the_terminal_as_controls():
    save_safetensors("a.safetensors", {"\x1b[2J": [1]})
    save_safetensors("b.safetensors", {})
    for arguments in ("info", "count", "distinct --counts", "diff b.safetensors"):
        assert r"\x1b[2J" in on_terminal(*arguments.split(), "a.safetensors")


def tensor(begin=0, end=4, shape=(1,), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


@pytest.mark.parametrize(
    ("dtype", "size"),
    [("F4", 4), ("F6_E2M3", 6), ("F6_E3M2", 6), ("F8_E4M3FNUZ", 8), ("F8_E5M2FNUZ", 8)],
)
def test_narrow_floats_are_compared_as_bytes(dtype, size):
    header = {"__metadata__": {"note": "a\0b"}, "w": tensor(0, size, [2, 4], dtype)}
    Path("a.safetensors").write_bytes(safetensors_bytes(header, bytes(size)))
    Path("b.safetensors").write_bytes(safetensors_bytes(header, bytes(size - 1) + b"\1"))
    assert answer("equal", "a.safetensors", "a.safetensors")["equal"]
    (member,) = answer("diff", "a.safetensors", "b.safetensors")["members"]
    assert (member["count"], member["index"], member["length"]) == (1, size - 1, size)
    described = answer("info", "a.safetensors:w")
    assert (described["shape"], described["count"], described["bytes"]) == ([2, 4], 8, size)
    assert dtype in error_of("count", "a.safetensors:w")


def test_an_index_only_says_which_files_there_are():
    Path("model/sub").mkdir(parents=True)
    save_safetensors("model/sub/s.safetensors", {"unlisted": [1, 1], "b": [1]})
    save_safetensors("blob", {"a": [1, 0]})
    Path("model/t.safetensors").symlink_to("../blob")  # as in the Hugging Face cache
    weight_map = {"a": "sub/s.safetensors", "b": "./t.safetensors"}
    Path("index-blob").write_text(json.dumps({"weight_map": weight_map}))
    Path("model/index.json").symlink_to("../index-blob")
    assert by_name(answer("count", "model/index.json"), "count") == {"unlisted": 2, "b": 1, "a": 1}


BAD_TENSORS = {
    "cut": (safetensors_bytes({"a": tensor()}, b"123"), "truncated"),
    "goes on": (safetensors_bytes({"a": tensor()}, b"12345"), "goes on"),
    "a huge header": (b"\xff" * 8 + b"{}", "ends inside a header"),
    "a petabyte": (safetensors_bytes({"a": tensor(0, 2**50, [2**48])}), "truncated"),
    "a shape that wraps": (safetensors_bytes({"a": tensor(0, 0, [2**32, 2**32])}), "does not fit"),
    "a negative axis": (safetensors_bytes({"a": tensor(shape=[-1])}, b"1234"), "no valid dtype"),
    "backwards": (safetensors_bytes({"a": tensor(4, 0)}, b"1234"), "data_offsets"),
    "overlap": (safetensors_bytes({"a": tensor(), "b": tensor()}, b"1234"), "overlaps"),
    "a gap": (safetensors_bytes({"a": tensor(4, 8)}, b"12345678"), "gap"),
    "a name twice": (safetensors_bytes(b'{"a":1,"a":1}'), "duplicate"),
    "half a byte": (safetensors_bytes({"a": tensor(0, 1, [3], "F4")}, b"1"), "does not fit"),
    "a NUL in a type": (safetensors_bytes({"a": tensor(dtype="F32\0")}, b"1234"), "no valid dtype"),
    "a NUL in a name": (safetensors_bytes({"a\0": tensor()}, b"1234"), "holds a NUL"),
    "deep": (safetensors_bytes(b"[" * 100_000), "JSON is damaged"),
}


@pytest.mark.parametrize("name", BAD_TENSORS)
def test_bad_safetensors(name):
    content, cause = BAD_TENSORS[name]
    Path("a.safetensors").write_bytes(content)
    assert cause in error_of("info", "a.safetensors")


@pytest.mark.parametrize(
    ("weight_map", "cause"),
    [
        ({"a": "absent.safetensors"}, "absent.safetensors: cannot open"),
        ({"a": "../s.safetensors"}, "in its index's folder"),
        ({"a": "sub/../../s.safetensors"}, "in its index's folder"),
        ({"a": "/s.safetensors"}, "in its index's folder"),
        ({"a": "s.bin"}, "must be a .safetensors file"),
        ({"a": "s.safetensors\0.bin"}, "names no file"),
        ({"a": "s.safetensors", "b": "./s.safetensors"}, "two tensors named 'a'"),
        ({"a": "s.safetensors", "b": "s.safetensors"}, "lacks 'b'"),
        ({"a": 1}, "names no file"),
        (None, "no valid weight_map"),
    ],
)
def test_bad_indexes(weight_map, cause):
    save_safetensors("s.safetensors", {"a": [1]})
    Path("index.json").write_text(json.dumps({"weight_map": weight_map}))
    assert cause in error_of("count", "index.json")


def test_bad_archives():
    np.savez_compressed("a.npz", a=np.random.default_rng(4).random(5000))
    content = bytearray(Path("a.npz").read_bytes())
    assert "truncated" in error_of("count", "-", input=content[:-30])
    content[len(content) // 2] ^= 1
    assert "uniqctl: -:a: " in error_of("count", "-", input=content)
    for name, data, cause in [
        ("a.npy", npy_bytes(header_for(shape=(2**40,))), "truncated"),
        ("model/data.pkl", b"", "PyTorch pickle"),
        ("notes.txt", b"", "no .npz"),
        ("xl/workbook.xml", b"", "save the sheet as CSV"),
    ]:
        with zipfile.ZipFile("b.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, data)
        assert cause in error_of("count", "b.npz")


@pytest.mark.parametrize("length", [3, 5 << 20])  # the longer is summed on several threads
def test_a_damaged_member_of_an_archive_is_refused(length):
    np.savez("a.npz", hurt=np.arange(length), whole=[0, 1])
    assert answer("count", "a.npz:hurt")["count"] == length - 1
    archive = bytearray(Path("a.npz").read_bytes())
    archive[archive.index(b"\n", archive.index(b"'shape'")) + 1] = 1
    Path("a.npz").write_bytes(archive)
    for source in ("a.npz", "a.npz:hurt"):
        assert "a.npz:hurt: it is damaged" in error_of("count", source)
    assert answer("count", "a.npz:whole")["count"] == 1


def test_an_unclear_column_leaves_the_others_usable():
    Path("a.csv").write_text("id,price,name\n0,$12,a\n2,$13,b\n")
    typed = ("a.csv", "--dtype", "price=f64")
    described, (counted, _) = answer("info", *typed), incomplete("count", *typed)
    assert described["count"] is None
    assert by_name(described, "type") == {"id": "i64", "price": "unclear", "name": "text"}
    assert by_name(counted, "count") == {"id": 1, "price": None, "name": 2}
    cause = "line 2: '$12'"
    assert cause in by_name(described, "note")["price"]
    assert cause in by_name(counted, "note")["price"]
    assert cause in error_of("equal", "a.csv", *typed)
    assert run("equal", "a.csv", "a.csv").stdout == b"true\n"
    Path("b.csv").write_text("id,name\n1,a\n2,caf\xe9\n", "latin-1")
    assert "line 3 is not UTF-8" in error_of("info", "b.csv")
