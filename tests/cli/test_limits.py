"""Both sides of each limit on files in docs/limits.md."""

import struct
from pathlib import Path

import pytest

from support import answer, error_of, header_for, safetensors_bytes

MIB = 1 << 20


def npy(header, data=b"\1"):
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header.encode() + data


def with_fields(fields, count=1):
    return npy(f"{{'descr': [{fields}], 'fortran_order': False, 'shape': (1,)}}", b"\1" * count)


def long_header(size):
    return "a.npy", npy(header_for("|u1", (1,)).ljust(size)), ""


def many_axes(count):
    return "a.npy", npy(header_for("|u1", (1,) * count)), ""


def many_fields(count):
    return "a.npy", with_fields(",".join(f"('f{i}', '|u1')" for i in range(count)), count), ":f0"


def long_field_name(size):
    return "a.npy", with_fields(f"('a', '|u1'), ('{'n' * size}', '|u1')", 2), ":a"


def deep_fields(depth):
    inner = "('b', [" * depth + "('c', '|u1')" + "])" * depth
    return "a.npy", with_fields(f"('a', '|u1'), {inner}", 2), ":a"


def long_json(size):
    header = b'{"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}'
    return "a.safetensors", safetensors_bytes(header.ljust(size), b"\1"), ":a"


def many_columns(count):
    return "a.csv", b"a" + b",b" * (count - 1) + b"\n1" + b",1" * (count - 1) + b"\n", ":a"


def long_row(size):
    return "a.csv", b"a,b\n" + b"1,".ljust(size - 1, b"x") + b"\n", ":a"


LIMITS = [
    (long_header, MIB, "the limit is"),
    (many_axes, 64, "more than 64 axes"),
    (many_fields, 16384, "more than 16384 fields"),
    (long_field_name, 255, "more than 255 bytes"),
    (deep_fields, 16, "more than 16 deep"),
    (long_json, 32 * MIB, "the limit is"),
    (many_columns, 16384, "more than 16384 cells"),
    (long_row, 16 * MIB, "limit of 16 MiB"),
]


def written(name, content, member):
    Path(name).write_bytes(content)
    return name + member


@pytest.mark.parametrize(("make", "most", "cause"), LIMITS)
def test_a_file_stops_at_its_limit(make, most, cause):
    assert answer("count", written(*make(most)))["count"] == 1
    assert cause in error_of("count", written(*make(most + 1)))


def test_an_archive_with_too_many_members():
    count = 2**20 + 1
    local = struct.pack("<4s22xHH", b"PK\3\4", 0, 0)
    entry = struct.pack("<4s24xH16x", b"PK\1\2", 10)
    listing = b"".join(entry + b"%06x.npy" % number for number in range(count))
    end = struct.pack("<4sQ12x4Q", b"PK\6\6", 44, count, count, len(listing), len(local))
    locator = struct.pack("<4s4xQI", b"PK\6\7", len(local) + len(listing), 1)
    short_end = b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2)
    Path("a.npz").write_bytes(local + listing + end + locator + short_end)
    assert "more than 1,048,576" in error_of("info", "a.npz")
