"""uniqd.open(), and what uniqd.put() takes."""

import gc
import json
import os
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import TYPES, header_for, npy_bytes, safetensors_bytes, save_safetensors

import uniqd
from uniqd.testing import assert_close

NARROW = {
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
}
RECORD = np.dtype([("é", "u1"), ("at", ">M8[s]"), ("xy", "f4", (2, 3)), ("s", ">U2")], align=True)
NUMBERS = np.arange(24).reshape(2, 3, 4)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mappings_of(name):
    """The address ranges at which a file is mapped."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    ranges = [line.split()[0] for line in lines if line.endswith(os.path.abspath(name))]
    return [range(*(int(end, 16) for end in each.split("-"))) for each in ranges]


def run_python(code, **settings):
    environment = {**os.environ, "PYTHONPATH": str(Path(uniqd.__file__).parents[1]), **settings}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=120)


@pytest.mark.parametrize("dtype", [*TYPES, "c8", ">c16", ">i2", "m8[ms]", "S2", ">U2", "g", RECORD])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_numpy_files_read_as_numpy_reads_them(dtype, save):
    a = NUMBERS.astype(dtype)
    arrays = {"c": a, "fortran": a.T, "one": a[1, 1, 1, ...], "none": a[:, :0]}
    save("a.npz", **arrays)
    archive = uniqd.open("a.npz")
    assert list(archive) == list(arrays)
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
        for opened in (archive[name], uniqd.open(Path(f"{name}.npy"))):
            assert opened.dtype.newbyteorder("=") == array.dtype.newbyteorder("=")
            assert opened.shape == array.shape
            np.testing.assert_array_equal(opened, array)


def test_nested_fields_compare_with_their_source():
    a = np.ones(3, [("p", [("x", "f4"), ("y", "i2")]), ("n", "u1")])
    np.save("a.npy", a)
    assert_close(a, uniqd.open("a.npy"))


def test_the_file_is_mapped_for_as_long_as_any_view_lives():
    save_safetensors("a.safetensors", {"a": NUMBERS.astype("u1"), "b": [1.0]})
    np.save("a.npy", NUMBERS.astype("u1"))
    for name, pick in (("a.safetensors", lambda arrays: arrays["a"]), ("a.npy", lambda a: a)):
        view = pick(uniqd.open(name))[1:]
        gc.collect()
        (mapped,) = mappings_of(name)
        assert view.ctypes.data in mapped
        assert uniqd.array_equal(view, NUMBERS[1:])
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
        with pytest.raises(ValueError, match="read-only"):
            uniqd.select(view, out=view)
        del view
        gc.collect()
        assert not mappings_of(name)


def test_a_folder_matches_a_nested_state():
    state = {"layers": [{"w": NUMBERS.astype(dtype)} for dtype in NARROW.values()], "z": 1j}
    Path("model").mkdir()
    weight_map = {"z": "z.safetensors"}
    save_safetensors("model/z.safetensors", {"odd": np.ones(1, "u1"), "z": np.complex64(1j)})
    for i, name in enumerate(NARROW):
        weight_map[f"layers.{i}.w"] = f"{i}.safetensors"
        tensors = {f"layers.{i}.w": (name, state["layers"][i]["w"])}
        save_safetensors(f"model/{i}.safetensors", tensors)
    Path("model/model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    golden = uniqd.open("model")
    assert golden.pop("odd") == 1
    assert golden["z"].flags.aligned
    assert [golden[f"layers.{i}.w"].dtype for i in range(3)] == list(NARROW.values())
    assert_close(state, golden)
    state["layers"][1]["w"][0, 0, 0] = 5
    with pytest.raises(AssertionError, match="1 of 24"):
        assert_close(state, golden)


def test_other_floats_are_bytes_under_their_name():
    header = {
        "scale": {"dtype": "F8_E8M0", "shape": [2, 2], "data_offsets": [0, 4]},
        "w": {"dtype": "F4", "shape": [2, 4], "data_offsets": [4, 8]},
    }
    Path("a.safetensors").write_bytes(safetensors_bytes(header, b"12341234"))
    arrays = uniqd.open("a.safetensors")
    assert [(a.shape, a.tobytes()) for a in arrays.values()] == [((2, 2), b"1234"), ((4,), b"1234")]
    assert_close(arrays, uniqd.open("a.safetensors"))
    with pytest.raises(TypeError, match="F8_E8M0"):
        uniqd.array_equal(arrays["scale"].ravel(), arrays["w"])


def test_opaque_bytes_get_a_type_only_if_it_is_given():
    for dtype in NARROW.values():
        a = NUMBERS.astype(dtype)
        np.save(f"{dtype.__name__}.npy", a)
        np.savez(f"{dtype.__name__}.npz", a=a, b=[1])
    assert uniqd.open("float8_e5m2.npy").dtype == ml_dtypes.float8_e5m2
    assert uniqd.open("float8_e4m3fn.npy").dtype == "V1"
    for given in ("f8e4m3", "float8_e4m3fn", ml_dtypes.float8_e4m3fn):
        assert uniqd.open("float8_e4m3fn.npy", dtype=given).dtype == ml_dtypes.float8_e4m3fn
    expected = {"a": NUMBERS.astype(uniqd.bfloat16), "b": np.array([1])}
    assert_close(uniqd.open("bfloat16.npz", dtype=uniqd.bfloat16), expected)
    with pytest.raises(ValueError, match="no opaque bytes"):
        uniqd.open("float8_e4m3fn.npy", dtype="bf16")
    with pytest.raises(ValueError, match="not one of"):
        uniqd.open("bfloat16.npy", dtype="f2")


def test_it_needs_no_ml_dtypes_and_no_locale():
    tensors = {name: (name, np.array([1, 1, np.nan], dtype)) for name, dtype in NARROW.items()}
    save_safetensors("a.safetensors", tensors)
    np.save("a.npy", np.ones(1, RECORD))
    code = """if True:
        import sys
        sys.modules["ml_dtypes"] = None
        import uniqd
        arrays = uniqd.open("a.safetensors")
        assert [uniqd.count(a, 1) for a in arrays.values()] == [2, 2, 2]
        uniqd.testing.assert_close(arrays, uniqd.open("a.safetensors"), equal_nan=True)
        assert uniqd.open("a.npy").dtype.names[0] == "\\xe9"
    """
    run_python(code, LC_ALL="C")


def test_escapes_in_field_names():
    fields = r"[('\x41\xe9\u20ac\U0001f600', '|u1')]"
    Path("a.npy").write_bytes(npy_bytes(header_for("T").replace("'T'", fields), b"123"))
    assert uniqd.open("a.npy").dtype.names == ("Aé€😀",)


def write_bad_files():
    np.savez("objects.npz", good=[1], bad=np.array([None]))
    np.save("records.npy", np.zeros(1, [("p", [("x", "f4")], (2,))]))
    Path("cut.npy").write_bytes(npy_bytes(header_for(), b"1"))
    Path("a.csv").write_text("1,2\n")
    Path("a.gguf").write_bytes(b"GGUF\3\0\0\0")
    Path("empty").mkdir()
    with zipfile.ZipFile("twice.npz", "w") as archive:
        for name in ("a.npy", "a.NPY"):
            archive.writestr(name, npy_bytes(header_for("|u1"), b"123"))
    return {
        "objects.npz": "objects.npz:bad: it holds Python objects",
        "records.npy": "records.npy: its field 'p' is an array of records",
        "cut.npy": "cut.npy: it is truncated",
        "a.csv": "a.csv: it is not a .npy",
        "a.gguf": "gguf.GGUFReader",
        "empty": "empty: it is a folder with no model.safetensors",
        "twice.npz": "two members named 'a'",
    }


def test_bad_files_are_refused_and_leave_nothing_open():
    causes = write_bad_files()
    before = os.listdir("/proc/self/fd")
    for name, cause in causes.items():
        with pytest.raises(uniqd.InvalidError, match=cause):
            uniqd.open(name)
        gc.collect()
        assert not mappings_of(name)
    with pytest.raises(FileNotFoundError, match="absent"):
        uniqd.open("absent")
    assert len(os.listdir("/proc/self/fd")) <= len(before)


def test_threads_open_files_at_once():
    arrays = {f"t{i}": np.arange(i * 100) for i in range(50)}
    save_safetensors("a.safetensors", arrays)
    np.savez_compressed("a.npz", **arrays)
    with ThreadPoolExecutor(4) as pool:
        for opened in pool.map(uniqd.open, ["a.safetensors", "a.npz"] * 8):
            assert all(np.array_equal(opened[name], arrays[name]) for name in arrays)


def test_it_leaves_the_process_as_it_was():
    np.savez("a.npz", a=[1])
    code = f"""if True:
        import locale, re
        from uniqd import *
        import uniqd
        def state():
            caught = re.search(r"SigCgt:\\s*(\\w+)", open("/proc/self/status").read())[1]
            return int(caught, 16) >> {signal.SIGBUS - 1} & 1, locale.setlocale(locale.LC_ALL)
        before = state()
        uniqd.open("a.npz")
        assert state() == before
    """
    run_python(code, LC_ALL="C")


def test_put_takes_what_assert_close_does(daemon):
    state = {
        "layers": [{"w": NUMBERS.astype(dtype)} for dtype in NARROW.values()],
        "optimizer": {0: {"step": 3, "betas": (0.9, 0.999), "done": False, "phase": 1j}},
        "spectrum": (NUMBERS * 1j).astype("c8").T,
        "config": {"name": "tiny", "foreach": None},
    }
    uniqd.put("nested", state)
    golden = uniqd.get_members("nested")
    assert golden["layers.1.w"].dtype == ml_dtypes.float8_e4m3fn
    assert golden["optimizer.0.step"].numpy() == 3
    assert_close(state, golden)
    for config in {"name": "huge", "foreach": None}, {"name": "tiny", "foreach": "yes"}:
        with pytest.raises(AssertionError, match=r"In \['config\."):
            assert_close(state | {"config": config}, golden)
    with pytest.raises(ValueError, match=r"both have the name 'a\.b'"):
        uniqd.put("nested", {"a": {"b": 1}, "a.b": 2})
    with pytest.raises(TypeError, match=r"In \['a\.b'\]"):
        uniqd.put("nested", {"a": {"b": object()}})
    assert list(uniqd.get_members("nested")) == list(golden)


def test_tensors_are_put_and_compared_with_a_file(torch_device, daemon):
    import torch

    names = [dtype.__name__ for dtype in NARROW.values()]
    numbers = torch.tensor(NUMBERS % 8, device=torch_device)
    state = {"t": [numbers.to(getattr(torch, name)) for name in names], "z": (numbers * 1j).conj()}
    tensors = {f"t.{i}": (key, (NUMBERS % 8).astype(NARROW[key])) for i, key in enumerate(NARROW)}
    save_safetensors("a.safetensors", {**tensors, "z": (NUMBERS % 8 * -1j).astype("c8")})
    uniqd.put("tensors", state)
    assert_close(state, uniqd.open("a.safetensors"))
    assert_close(uniqd.get_members("tensors"), uniqd.open("a.safetensors"))
