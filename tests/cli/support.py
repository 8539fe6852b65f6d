"""Running uniqctl as its users do: into a pipe, on a terminal, and with a private daemon."""

import json
import os
import pty
import re
import struct
import subprocess
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("UNIQD_BIN_DIR", CHECKOUT / "build/bin")).resolve()
TIMEOUT_S = 120
TYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def environment(**settings):
    """No test may find the machine's own daemon, or take on the user's settings."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("UNIQD_")}
    return {**inherited, "UNIQD_ADDRESS": "embedded", **settings}


def command_line(arguments):
    words = [word if isinstance(word, bytes) else str(word) for word in arguments]
    return [str(PROGRAMS / "uniqctl"), *words]


def run(*arguments, env=None, **options):
    options.setdefault("stdout", subprocess.PIPE)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(
        command_line(arguments),
        env=environment(**(env or {})),
        stderr=subprocess.PIPE,
        timeout=TIMEOUT_S,
        check=False,
        **options,
    )


def start(*arguments, env=None, **options):
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.Popen(command_line(arguments), env=environment(**(env or {})), **options)


def plain(*arguments, status=0, **options):
    done = run(*arguments, **options)
    assert (done.returncode, done.stderr) == (status, b"")
    return done.stdout.decode()


def answer(*arguments, **options):
    """The JSON answer, having checked that the exit status agrees with it."""
    done = run(*arguments, "--json", **options)
    assert done.stderr == b""
    result = json.loads(done.stdout)
    if "equal" in result:
        positive = np.all(result["equal"])
    elif arguments[0] == "diff":
        positive = not np.any(result["count"])
    else:
        index = result.get("index", 0)
        positive = any(hit is not None for hit in (index if isinstance(index, list) else [index]))
    assert done.returncode == (0 if positive else 1)
    return result


def error_of(*arguments, **options):
    """The message of a command that must fail and give no answer."""
    done = run(*arguments, **options)
    assert done.returncode == 2
    assert not done.stdout
    assert done.stderr.startswith(b"uniqctl: ")
    return done.stderr.decode()


def on_terminal(*arguments, may_complain=False, columns=0, **options):
    """What a terminal receives, which must be little enough to fit in its buffer."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    with open(ours, "rb", buffering=0) as screen:
        done = run(*arguments, stdout=theirs, **options)
        os.write(theirs, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += screen.read(4096)
        os.close(theirs)
    assert may_complain or done.stderr == b""
    return shown[:-1].decode().replace("\r\n", "\n")


def run_starts(flat, same=lambda a, b: a == b):
    keep = np.ones(flat.size, bool)
    keep[1:] = ~same(flat[:-1], flat[1:])
    return np.flatnonzero(keep)


def first_of_each_run(array, order="C"):
    flat = array.ravel(order)
    return flat[run_starts(flat)]


def runs_of(flat, same=lambda a, b: a == b, min_length=1):
    """What unique gives with --counts --first --inverse."""
    first = run_starts(flat, same)
    counts = np.diff(first, append=flat.size)
    kept = counts >= min_length
    inverse = np.repeat(np.where(kept, np.cumsum(kept) - 1, -1), counts)
    first = first[kept]
    return {"values": flat[first], "counts": counts[kept], "first": first, "inverse": inverse}


def distinct_of(flat):
    """What distinct gives with the same."""
    found = np.unique(flat, return_index=True, return_inverse=True, return_counts=True)
    return dict(zip(("values", "first", "inverse", "counts"), found, strict=True))


def listed(columns):
    """The JSON answer that lists all of these columns."""
    lists = {key: column.tolist() for key, column in columns.items()}
    return {"count": len(lists["values"]), "truncated": False, **lists}


def assert_archive_holds(path, columns):
    with np.load(path) as archive:
        assert archive.zip.testzip() is None
        assert sorted(archive.files) == sorted(columns)
        for key, column in columns.items():
            assert archive[key].dtype == column.dtype
            np.testing.assert_array_equal(archive[key], column)


def fp8_values(fraction_bits):
    """Of all 256 patterns, as the OCP's 8-bit floating point formats define them."""
    negative, magnitude = np.divmod(np.arange(256), 0x80)
    exponent, fraction = np.divmod(magnitude, 1 << fraction_bits)
    bias = (1 << 6 - fraction_bits) - 1
    significand = (exponent > 0) + fraction / (1 << fraction_bits)
    values = np.ldexp(significand, np.maximum(exponent, 1) - bias)
    if fraction_bits == 2:
        values[magnitude == 0x7C] = np.inf
    values[magnitude > (0x7C if fraction_bits == 2 else 0x7E)] = np.nan
    return np.where(negative, -values, values)


def statistics_of(a, b):
    a, b = (np.ravel(side).astype(np.promote_types(side.dtype, "f8")) for side in (a, b))
    finite = np.isfinite(a) & np.isfinite(b)
    a, b = a[finite], b[finite]
    gaps, norm = np.abs(a - b), np.linalg.norm
    return {
        "mean_abs": gaps.mean(),
        "rmse": np.sqrt(np.mean(gaps**2)),
        "rel_l2": norm(gaps) / norm(b),
        "cosine": np.vdot(a, b).real / norm(a) / norm(b),
    }


def statistics_near(a, b):
    return {key: pytest.approx(value, rel=1e-6) for key, value in statistics_of(a, b).items()}


def first_true(mask):
    hits = np.flatnonzero(mask)
    return int(hits[0]) if hits.size else None


def npy_bytes(header, data=b""):
    """A version 1.0 file with any header, padded by nothing."""
    text = header.encode("latin-1") + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text + data


def header_for(descr="<i4", shape="(3,)"):
    return f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}"


def safetensors_bytes(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def save_safetensors(path, tensors):
    """Each tensor is an array, or the format's name for a type and an array of its bits."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        dtype, array = tensor if isinstance(tensor, tuple) else (None, np.asarray(tensor))
        own = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": dtype or own, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    Path(path).write_bytes(safetensors_bytes(header, data))
    return path


def by_name(result, key):
    """One fact of each member, from a container's answer."""
    return {member["name"]: member[key] for member in result["members"]}


class Daemon:
    """A uniqd that listens only in its own folder and on a loopback port of its choice."""

    def __init__(self, folder, *options, wrapper=()):
        self.log = folder / "log"
        self.folder = folder
        folders = ["--runtime-dir", folder / "run", "--state-dir", folder / "state"]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*wrapper, PROGRAMS / "uniqd", *folders, "--listen", "tcp://127.0.0.1:0", *options],
                env=environment(),
                stderr=log,
            )

    def wait_until_ready(self):
        deadline = time.monotonic() + TIMEOUT_S
        while not re.search(r"\bready\b", self.log.read_text()):
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.01)

    def address(self, scheme):
        return re.search(rf"listening on ({re.escape(scheme)}://\S+)", self.log.read_text())[1]

    def settings(self, scheme):
        """The environment of a client."""
        settings = {"UNIQD_ADDRESS": self.address(scheme)}
        if scheme.endswith("tcp"):
            tokens = (self.folder / "state/tokens").read_text()
            settings["UNIQD_TOKEN"] = re.search(r"^[^#\s]+\s+(\S+)", tokens, re.MULTILINE)[1]
        return settings

    def stop(self):
        self.process.terminate()
        assert self.process.wait(TIMEOUT_S) == 0, self.log.read_text()


@contextmanager
def private_daemon(*options, wrapper=()):
    # pytest's own folders are too deep for a socket's path.
    with tempfile.TemporaryDirectory(prefix="uniqd-") as folder:
        daemon = Daemon(Path(folder), *options, wrapper=wrapper)
        try:
            daemon.wait_until_ready()
            yield daemon
        finally:
            if daemon.process.returncode is None:  # else the test has killed and reaped it
                daemon.stop()
