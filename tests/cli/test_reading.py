"""Every layout that NumPy writes reads right, and every other file is refused with its cause."""

import gzip
import os
import struct
from pathlib import Path

import numpy as np
import pytest

from support import (
    PROGRAMS,
    TIMEOUT_S,
    TYPES,
    answer,
    error_of,
    first_of_each_run,
    header_for,
    npy_bytes,
    run,
    start,
)

THREE = np.array([7, 7, 9], "<i4").tobytes()


def assert_reads_as(array, *arguments, order="C", **options):
    answer("unique", *arguments, "--order", order, "-o", "out.npy", **options)
    runs = np.load("out.npy")
    assert runs.dtype == array.dtype.newbyteorder("=")
    assert np.array_equal(runs, first_of_each_run(array, order))


@pytest.mark.parametrize("stored", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", TYPES)
def test_types_and_layouts(save, code, byte_order, stored):
    values = np.random.default_rng(1).integers(-2, 3, (35, 3, 37))
    array = values.astype(byte_order + code, order=stored)
    for order in "CF":
        assert_reads_as(array, save(array), order=order)
    assert answer("count", "a.npy")["count"] == np.count_nonzero(array)


@pytest.mark.parametrize("stored", "CF")
@pytest.mark.parametrize(
    "shape", [(), (0,), (3, 0, 2), (1,), (1, 9, 1), (64, 65), (2, 3, 4, 5, 6), (4, 1, 3, 1, 2)]
)
def test_shapes(save, shape, stored):
    array = np.array(np.arange(np.prod(shape, dtype=int)).reshape(shape), order=stored)
    for order in "CF":
        assert_reads_as(array, save(array), order=order)
    assert answer("info", "a.npy")["shape"] == list(shape)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions(version):
    array = np.array([1, 1, 300])
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    assert_reads_as(array, "a.npy")


HEADERS_OF_OTHER_WRITERS = {
    "keys in any order": "{'shape':(3,),'fortran_order':False,'descr':'<i4'}",
    "double quotes": '{"descr": "<i4", "fortran_order": False, "shape": (3,)}',
    "Python 2": header_for(shape="(3L, 1L)"),
    "native byte order": header_for("=i4"),
    "no byte order": header_for("i4"),
    **{f"padded by {n}": header_for() + " " * n for n in range(4)},
}


@pytest.mark.parametrize("name", HEADERS_OF_OTHER_WRITERS)
def test_headers_of_other_writers(name):
    Path("a.npy").write_bytes(npy_bytes(HEADERS_OF_OTHER_WRITERS[name], THREE))
    assert answer("unique", "a.npy")["values"] == [7, 9]


def test_standard_input_as_a_pipe_and_as_a_file(save):
    array = np.asfortranarray(np.arange(300_000, dtype=">i4").reshape(500, 600) // 7)
    content = Path(save(array)).read_bytes()
    assert_reads_as(array, "-", input=content)
    Path("later").write_bytes(b"skip" + content)
    with open("later", "rb", buffering=0) as file:
        file.seek(4)
        assert_reads_as(array, "-", stdin=file)


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        ([("a", "i4"), ("b", object)], "Python objects"),
        (object, "Python objects"),
        (np.clongdouble, "complex long doubles"),
        ("V2", "opaque bytes"),
        (np.longdouble, "long doubles"),
    ],
)
def test_unsupported_types_are_named(save, dtype, cause):
    assert cause in error_of("count", save(np.zeros(2, dtype)))


def with_fields(fields):
    return npy_bytes(f"{{'descr': [{fields}], 'fortran_order': False, 'shape': (3,)}}", THREE)


TENS = npy_bytes(header_for("|u1"), b"\n\n\n")
BAD_FILES = {
    "empty": (b"", "is empty"),
    "gzip": (gzip.compress(b"x")[:-4], "gzip"),
    "Git LFS pointer": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "saved as UTF-8": (TENS.decode("latin-1").encode("utf-8-sig"), "binary mode"),
    "saved as UTF-16": (TENS.decode("latin-1").encode("utf-16"), "binary mode"),
    "LF made CRLF": (TENS.replace(b"\n", b"\r\n"), "line endings were converted"),
    "LF made CR": (TENS.replace(b"\n", b"\r"), "line endings were converted"),
    "future version": (b"\x93NUMPY\x04\x00", "version 4.0"),
    "4 GiB of header": (b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**32 - 1), "the limit is"),
    "data cut": (npy_bytes(header_for(), THREE[:-1]), "promises 12 bytes of data, but it has 11"),
    "data goes on": (npy_bytes(header_for(), THREE + b"\0"), "goes on after the 12 bytes"),
    "a gigabyte promised": (npy_bytes(header_for(shape=(2**28,)), THREE), "truncated"),
    "terabytes promised": (npy_bytes(header_for(shape=(2**44,)), THREE), "promises"),
    "length wraps to 0": (npy_bytes(header_for(shape=(2**32, 2**32))), "limit"),
    "bytes wrap to 12": (npy_bytes(header_for(shape=(2**62 + 3,)), THREE), "limit"),
    "axis past 64 bits": (npy_bytes(header_for(shape=(2**64 + 3,)), THREE), "length of an axis"),
    "negative axis": (npy_bytes(header_for(shape=(-3,)), THREE), "length of an axis"),
    "65 axes": (npy_bytes(header_for(shape=(1,) * 65), THREE[:4]), "more than 64 axes"),
    "unknown type": (npy_bytes(header_for("<i3"), THREE), "unknown element type '<i3'"),
    "no fields": (with_fields(""), "no field that holds a value"),
    "a huge field": (with_fields(f"('a', '<f8', ({2**61},))"), "elements of more than"),
    "a huge string": (with_fields(f"('a', '<U{2**62}')"), "elements of more than"),
    "a long name": (with_fields(f"('{'a' * 300}', '<i4')"), "more than 255 bytes"),
    "deep fields": (with_fields("('a', [" * 5000), "nest more than 16 deep"),
    "an escape cut short": (with_fields(r"('\x4', '<i4')"), "quoted string"),
    "key missing": (npy_bytes("{'descr': '<i4', 'shape': (3,)}", THREE), "lacks 'fortran_order'"),
    "key repeated": (npy_bytes("{'shape': (1,), " + header_for()[1:], THREE), "repeated key"),
    "string not closed": (npy_bytes("{'descr"), "quoted string"),
    "text after the header": (npy_bytes(header_for() + "\0x", THREE), "only spaces"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files(name):
    content, cause = BAD_FILES[name]
    Path("a.npy").write_bytes(content)
    assert cause in error_of("count", "a.npy")
    assert cause in error_of("count", "-", input=content)


def test_a_name_that_promises_npy():
    Path("a.npy").write_text("1,2,3\n")
    assert "not a .npy file" in error_of("count", "a.npy")


def test_a_file_cut_at_any_byte():
    content = npy_bytes(header_for(), THREE)
    for length in range(6, len(content)):
        assert "truncated" in error_of("count", "-", input=content[:length])


def test_what_is_no_file():
    assert "No such file" in error_of("count", "folder/" * 100 + "a.npy")
    assert "a folder with no model.safetensors" in error_of("count", ".")


@pytest.mark.parametrize("kept", [0, 0.5, 0.999999])
def test_a_file_cut_while_mapped(save, kept):
    content = Path(save(np.zeros(32 << 20 | 1000, "u1"))).read_bytes()
    os.mkfifo("b.npy")
    process = start("equal", "a.npy", "b.npy")
    with open("b.npy", "wb") as pipe:  # opens only once uniqctl has mapped the first file
        os.truncate("a.npy", int(len(content) * kept))
        pipe.write(content)
    output, message = process.communicate(timeout=TIMEOUT_S)
    assert (process.returncode, output) == (2, b"")
    assert message.count(b"a.npy: the file was cut short") == 1


def memory_in_use_kib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0])


def test_input_is_not_copied_and_output_costs_what_is_written():
    if b"__tsan_init" in (PROGRAMS / "uniqctl").read_bytes():
        pytest.skip("ThreadSanitizer keeps a shadow of all that is read")
    array = np.lib.format.open_memmap("a.npy", "w+", "i8", (32 << 20,))
    array[:100_000] = np.arange(100_000)
    with start("unique", "a.npy") as process:
        process.stdout.read(1)  # the job is done, and the rest of the listing fills the pipe
        assert memory_in_use_kib(process) < array.nbytes / 1024 / 4


@pytest.mark.parametrize("stored", "CF")
@pytest.mark.parametrize("code", ["<i2", ">f8"])
def test_columns_of_a_matrix(save, code, stored):
    array = np.random.default_rng(2).integers(0, 3, (50, 4)).astype(code, order=stored)
    for column in range(4):
        assert_reads_as(array[:, column], f"{save(array)}:{column}")
    assert "no column 4, but 4 columns" in error_of("count", "a.npy:4")
    assert "only a 2-D array has a column 0" in error_of("count", f"{save([1])}:0")


@pytest.mark.parametrize(
    ("dtype", "code"),
    [
        ("i8", "i1"),
        ("<i8", "<i8"),
        (">f4", ">f4"),
        (">u16", ">u2"),
        ("float64", "f8"),
        ("i4", "i4"),
    ],
)
@pytest.mark.parametrize("offset", [0, 3])
def test_raw_binary(dtype, code, offset):
    array = np.array([1, 1, 100, 0, 0, 5], code)
    content = b"\x1f\x8b!"[:offset] + array.tobytes()
    Path("a.dat").write_bytes(content)
    options = ["--dtype", dtype, *(["--offset", offset] if offset else [])]
    assert_reads_as(array, "a.dat", *options)
    assert_reads_as(array, "-", *options, input=content)


def test_raw_binary_beside_other_formats(save):
    Path("a.dat").write_bytes(b"12\n3")
    assert answer("unique", "a.dat", "--dtype", "u8")["values"] == [12, 3]
    assert answer("equal", "a.dat", save(list(b"12\n3")), "--dtype", "u8", "--offset", 0)["equal"]
    Path("a.bin").write_bytes(THREE)
    assert "for raw binary, give" in error_of("count", "a.bin")
    assert "12 bytes are no whole number of f64" in error_of("count", "a.bin", "--dtype", "f64")
    assert "past the end" in error_of("count", "a.bin", "--dtype", "u8", "--offset", 13)
    assert "--dtype is for a raw file or a table" in error_of("count", "a.npy", "--dtype", "u8")


@pytest.mark.parametrize(
    ("text", "shape", "values"),
    [
        ("1 1 2\n", [3], [1, 2]),
        ("1\n1\n2.5\n", [3], [1, 2.5]),
        ("1 1.5\n1.5 2\n3 3\n", [3, 2], [1, 1.5, 2, 3]),
    ],
)
def test_numbers_as_text(text, shape, values):
    assert answer("info", "-", input=text.encode())["shape"] == shape
    assert answer("unique", "-", input=text.encode())["values"] == values


def test_numbers_as_text_are_not_rounded_to_share_a_type():
    line = b"9007199254740993 0.5\n"
    assert "has 2 columns" in error_of("unique", "-", input=line)
    assert run("unique", "-:0", input=line).stdout == b"9007199254740993\n"
