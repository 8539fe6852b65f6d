"""A model's folder, fp8 and complex numbers in files, and the checkpoints that are refused."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support import (
    answer,
    by_name,
    error_of,
    header_for,
    npy_bytes,
    plain,
    safetensors_bytes,
    save_safetensors,
)

PATTERNS = np.arange(256, dtype="u1")
INDEX = "model.safetensors.index.json"
FIRST, SECOND = (f"model-0000{n}-of-00002.safetensors" for n in (1, 2))


def e4m3_values():
    exponent, fraction = (PATTERNS >> 3 & 15).astype(int), PATTERNS & 7
    size = np.where(exponent, (8 + fraction) * 2.0 ** (exponent - 10), fraction * 2.0**-9)
    return np.where(PATTERNS & 127 == 127, np.nan, size) * np.where(PATTERNS & 128, -1, 1)


FP8 = {
    "f8e4m3": ("F8_E4M3", e4m3_values()),
    "f8e5m2": ("F8_E5M2", (PATTERNS.astype("u2") << 8).view("f2")),
}


def save_all(source, target, *options):
    plain("select", source, "--where", "true", "-o", target, *options)
    return target


@pytest.mark.parametrize("name", FP8)
def test_every_fp8_pattern_is_read_and_saved(name):
    dtype, values = FP8[name]
    save_safetensors("a.safetensors", {"w": (dtype, PATTERNS)})
    assert answer("info", "a.safetensors:w")["type"] == name
    saved = Path(save_all("a.safetensors:w", "b.safetensors")).read_bytes()
    assert f'"{dtype}"'.encode() in saved
    assert saved.endswith(PATTERNS.tobytes())
    widened = np.load(save_all("a.safetensors:w", "b.npy"))
    assert widened.dtype == "f4"
    np.testing.assert_array_equal(widened, values)


def test_the_one_code_of_ml_dtypes_that_names_its_type():
    Path("a.npy").write_bytes(npy_bytes(header_for("<f1", (256,)), PATTERNS.tobytes()))
    np.testing.assert_array_equal(np.load(save_all("a.npy", "b.npy")), FP8["f8e5m2"][1])


@pytest.mark.parametrize(
    ("descr", "dtype", "one"), [("<V1", "f8e4m3", b"\x38"), ("<V2", "bf16", b"\x80\x3f")]
)
def test_opaque_bytes_need_a_dtype(descr, dtype, one):
    Path("a.npy").write_bytes(npy_bytes(header_for(descr), one * 3))
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.write("a.npy")
    for source in ("a.npy", "a.npz:a"):
        assert f"give the dtype {dtype}" in error_of("count", source)
        assert answer("count", source, "--dtype", dtype, "--value", 1)["count"] == 3
    assert "opaque" in error_of(
        "count", "a.npz:a", "--dtype", {"bf16": "f8e4m3"}.get(dtype, "bf16")
    )


@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
@pytest.mark.parametrize("order", "CF")
def test_complex_numbers(save, dtype, order):
    values = (np.arange(600) + 1j / np.arange(1, 601)).reshape(20, 30).astype(dtype, order)
    saved = np.load(save_all(save(values), "b.npy"))
    assert saved.dtype == values.dtype.newbyteorder("<")
    np.testing.assert_array_equal(saved, values.ravel())


def test_complex_numbers_in_safetensors(save):
    values = np.array([1 + 2j, -3j], "c8")
    save_safetensors("a.safetensors", {"odd": np.ones(1, "u1"), "w": values})
    saved = Path(save_all("a.safetensors:w", "b.safetensors")).read_bytes()
    assert b'"C64"' in saved
    assert saved.endswith(values.tobytes())
    assert "which is c128" in error_of("unique", save(values, "c16"), "-o", "c.safetensors")


def folder_of(files):
    """An index is given by its weight_map, and a checkpoint by the names of its tensors."""
    Path("model").mkdir()
    for name, content in {"config.json": b"{}", **files}.items():
        path = Path("model", name)
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, dict):
            path.write_text(json.dumps({"weight_map": content}))
        else:
            save_safetensors(path, {tensor: [1] for tensor in content})
    return "model"


SHARDED = {INDEX: {"a": FIRST, "b": SECOND}, FIRST: "a", SECOND: "b"}


@pytest.mark.parametrize(
    "files",
    [
        {"model.safetensors": "ab", "pytorch_model.bin": b"", "optimizer.safetensors": "c"},
        {"adapter_model.safetensors": "ab", "._adapter_model.safetensors": b"\0\5\26\7"},
        SHARDED,
        {**SHARDED, "consolidated.safetensors": "c"},
        {"unet.safetensors.index.json": SHARDED[INDEX], FIRST: "a", SECOND: "b"},
        {INDEX: {"a": "model.safetensors", "b": SECOND}, "model.safetensors": "a", SECOND: "b"},
    ],
)
def test_a_folder_is_one_container(files):
    assert by_name(answer("count", folder_of(files)), "count") == {"a": 1, "b": 1}
    assert answer("count", "model/:b")["count"] == 1


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "model: it is a folder with no model.safetensors"),
        ({"pytorch_model.bin": b""}, "such as pytorch_model.bin"),
        ({"a.safetensors": "a", "b.safetensors": "b"}, "both a.safetensors and b.safetensors"),
        ({**SHARDED, "model.safetensors": "ab"}, "does not list the model.safetensors beside it"),
        ({FIRST: "a"}, f"the shard {FIRST}, but no {INDEX}"),
        ({INDEX: SHARDED[INDEX], FIRST: "a"}, f"{SECOND}: cannot open it: No such file"),
        ({**SHARDED, SECOND: "ab"}, f"two tensors named 'a', in {FIRST} and {SECOND}"),
        ({**SHARDED, SECOND: b"version https://git-lfs"}, f"{SECOND}: it is a Git LFS pointer"),
        ({"model.safetensors": b"version https://git-lfs"}, "git lfs pull"),
        ({INDEX: {"a": "../a.safetensors"}}, "in its index's folder"),
    ],
)
def test_bad_folders(files, cause):
    assert cause in error_of("count", folder_of(files))


def test_a_header_whose_length_looks_like_another_format():
    header = b'{"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}'.ljust(
        0x8B1F
    )  # as gzip starts
    Path("a.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + b"\1")
    assert answer("count", "a.safetensors")["count"] == 1


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        (
            "pytorch_model.bin",
            pickle.dumps(0x1950A86A20F9469CFC6C, 2),
            ".items()}, 'a.safetensors')",
        ),
        ("a.pth", pickle.dumps({}), "torch.load(FILE"),
        ("a.gguf", b"GGUF\3\0\0\0", "gguf.GGUFReader(FILE).tensors})"),
        ("a.onnx", b"\x08\x07\x12\x07pytorch", "onnx.load(FILE).graph.initializer})"),
    ],
)
def test_other_checkpoints_are_refused_with_a_whole_line_of_python(name, content, remedy):
    path = Path("long" * 30 + name)
    path.write_bytes(content)
    assert remedy in error_of("count", path)
    assert remedy in error_of("count", path, "--dtype", "u8")


def test_a_pytorch_archive_is_known_by_any_of_its_entries():
    with zipfile.ZipFile("a.bin", "w") as archive:
        archive.writestr("a/version", "3")
        archive.writestr("a/data.pkl", "")
    assert "torch.load(FILE" in error_of("count", "a.bin")


@pytest.mark.parametrize("shift", [1, 2, 4])
def test_misaligned_tensors_are_used_where_they_lie(ask, shift):
    values = np.random.default_rng(shift).integers(0, 50, 3000).astype("f8")
    for name, tensor in (("a", values), ("b", values + (values == 7))):
        entry = {"dtype": "F64", "shape": [tensor.size], "data_offsets": [0, tensor.nbytes]}
        header = json.dumps({"w": entry}).encode().ljust(128 + shift)
        Path(f"{name}.safetensors").write_bytes(safetensors_bytes(header, tensor.tobytes()))
    assert ask("diff", "a.safetensors", "b.safetensors")["count"] == np.sum(values == 7)
    assert ask("distinct", "a.safetensors:w")["values"] == np.unique(values).tolist()
    assert ask("select", "a.safetensors:w", "--where", "x > 47")["values"] == [*values[values > 47]]
