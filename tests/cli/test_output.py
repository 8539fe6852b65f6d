"""What reaches a pipe, a terminal and a file."""

import os
import pty
import re
import resource
import signal
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from support import (
    TIMEOUT_S,
    answer,
    assert_archive_holds,
    error_of,
    header_for,
    npy_bytes,
    on_terminal,
    plain,
    run,
    start,
)

GRID = np.repeat([0, 7, 0], [1234, 1500, 266]).reshape(30, 100)


def floats_to_print(code):
    """All f16; of the others, each power of two with its neighbours, and random bits."""
    facts, bits = np.finfo(code), f"u{code[1]}"
    if code == "f2":
        values = np.arange(2**16).astype(bits).view(code)
    else:
        powers = np.ldexp(1.0, np.arange(facts.minexp - facts.nmant, facts.maxexp)).astype(code)
        edges = powers.view(bits)
        random = np.frombuffer(np.random.default_rng(2).bytes(80_000), bits)
        short = (np.arange(1, 2000) / 100).astype(code).view(bits)
        values = np.concatenate([edges, edges - 1, edges + 1, random, short]).view(code)
    return np.unique(values[np.isfinite(values)])


@pytest.mark.parametrize("code", ["f2", "f4", "f8"])
def test_floats_print_in_the_shortest_form_that_reads_back(save, code):
    values = floats_to_print(code)
    printed = plain("unique", save(values)).split()
    shortest = [np.format_float_scientific(value, unique=True) for value in values]
    pairs = zip(printed, shortest, strict=True)
    assert [(ours, right) for ours, right in pairs if Decimal(ours) != Decimal(right)] == []


def test_floats_are_laid_out_as_in_python(save):
    values = [-0.0, 0.1, 1950.0, -12.5, 1e-4, 1.5e-5, 1e15, 1e16, 1e23, 5e-324, np.nan, -np.inf]
    assert plain("unique", save(values)).split() == [repr(value) for value in values]


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("u8", [0, 2**64 - 1]),
        ("i8", [-(2**63), 2**53 + 1]),
        ("i1", [-128, 127]),
        ("b1", [True, False]),
        ("f4", ["nan", "inf", "-inf", 0.1]),
    ],
)
def test_json_is_exact(save, code, values):
    assert repr(answer("unique", save(values, code))["values"]) == repr(values)


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("count a.npy", 0, "1500\n"),
        ("find a.npy", 0, "1234\n"),
        ("find a.npy --value 3", 1, ""),
        ("equal a.npy a.npy", 0, "true\n"),
        ("equal a.npy b.npy", 1, "false\t1234\n"),
        ("unique a.npy", 0, "0\n7\n0\n"),
        ("unique a.npy --limit 1", 0, "0\n"),
        ("unique a.npy --count", 0, "3\n"),
        ("unique a.npy --top 2", 0, "7\t1500\t1234\n0\t1234\t0\n"),
        ("distinct a.npy --counts", 0, "0\t1500\n7\t1500\n"),
        ("distinct a.npy --inverse --limit 3", 0, "0\n7\n\n0\n0\n0\n"),
        ("select a.npy --indices --carry b.npy --limit 1", 0, "7\t1234\t-7\n"),
        ("select a.npy --rows --limit 2", 0, "12\t7\n12\t7\n"),
        ("select a.npy --value 3", 0, ""),
        ("count a.npy --rows=0", 0, "1500\n"),
        ("find a.npy --rows --limit 14", 0, "\n" * 12 + "34\n0\n"),
        ("equal a.npy b.npy --rows --limit 1", 1, "true\t\n"),
        ("diff a.npy b.npy --count", 1, "1500\n"),
        ("diff a.npy b.npy --limit 2", 1, "1234\n1235\n"),
        (
            "diff a.npy b.npy",
            1,
            "count\t1500\nequal\tfalse\nindex\t1234\n"
            "max_abs\t14.0\nmax_abs_index\t1234\nmax_rel\t2.0\nmax_rel_index\t1234\nnans\t0\n"
            f"mean_abs\t7.0\nrmse\t{98**0.5}\nrel_l2\t2.0\ncosine\t-1.0\n",
        ),
        (
            "info a.npy",
            0,
            "type\ti64\nshape\t30,100\ncount\t3000\nbytes\t24000\norder\tC\nbyte_order\tlittle\n",
        ),
    ],
)
def test_plain_output(save, arguments, status, text):
    save(GRID)
    save(-GRID, name="b.npy")
    assert plain(*arguments.split(), status=status) == text


SENTENCES = {
    "count a.npy": "1,500 of 3,000 (50.00%) are non-zero (ran in the caller).\n",
    "count a.npy --value 7": "1,500 of 3,000 (50.00%) equal 7",
    "count gaps.npy": "1,500 of 3,000 (50.00%) are non-zero, 1,500 of them NaN (ran",
    "select a.npy --indices --limit 1": "  first  position\n       7   1234  (12, 34)\n",
    "find a.npy --where x>3": "satisfies x>3 is 7, at index 1,234, position (12, 34)",
    "find a.npy --value 7 --order F": "equals 7 is at index 13, position (13, 0)",
    "find a.npy --value nan": "None of 3,000 elements is NaN",
    "equal a.npy a.npy": "The arrays are equal",
    "equal a.npy b.npy": "index 1,234, position (12, 34): 7 in a.npy, -7 in b.npy",
    "equal a.npy long.npy": "a.npy is (30, 100) and long.npy is (3000,)",
    "equal long.npy short.npy": "index 5, where short.npy ends",
    "adjacent-find a.npy": "the same as the next is 0, at index 0, position (0, 0)",
    "unique a.npy -o out.npy": "3 runs in 3,000 elements, saved to out.npy",
    "select a.npy --limit 1": "(ran in the caller).\n  values\n       7\n1,499 more not shown",
    "distinct a.npy --top 1": "2 distinct values in 3,000 elements; the commonest",
    "unique a.npy --min-length 300": "2 runs of 300 or more in 3,000 elements",
    "count a.npy --rows": "over 30 rows (ran in the caller).\n  row  count\n    0      0\n",
    "find a.npy --rows": "16 of 30 rows have an element that is non-zero",
    "equal a.npy b.npy --rows": "16 of 30 rows differ",
    "equal a.npy b.npy --atol 14": "equal within the tolerance",
    "diff a.npy b.npy": "absolute error is 14, at index 1,234, position (12, 34): 7 in a.npy, -7",
    "diff a.npy gaps.npy": "1,500 of 3,000 (50.00%) differ, 1,500 of them with a NaN",
    "diff a.npy long.npy": "The shapes differ",
    "info a.npy": "a.npy holds 3,000 elements of i64 in shape (30, 100): 23.4 KiB, C order.\n",
    "status": "No daemon is in use",
}


@pytest.mark.parametrize("arguments", SENTENCES)
def test_sentences(save, arguments):
    for name, array in {"a": GRID, "b": -GRID, "long": range(3000), "short": range(5)}.items():
        save(array, name=name)
    save(np.where(GRID, np.nan, 0), name="gaps")
    assert SENTENCES[arguments] in on_terminal(*arguments.split())


@pytest.mark.parametrize(("locale", "mark"), [("C.UTF-8", "█"), ("C", "#")])
def test_bars_beside_counts(save, locale, mark):
    shown = on_terminal(
        "distinct", save([5] * 2000 + [6] * 1000), "--counts", env={"LC_ALL": locale}
    )
    assert shown.splitlines()[2:] == [
        f"       5   2,000  {mark * 24}",
        f"       6   1,000  {mark * 12}",
    ]


def test_progress_is_shown_and_wiped_and_an_interrupt_ends_the_command():
    for interrupts in (False, True):
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen:
            process = start(
                "count", "-", stdin=subprocess.PIPE, stderr=theirs, env={"TERM": "xterm"}
            )
            process.stdin.write(npy_bytes(header_for("|u1"), b"\1\1"))
            process.stdin.flush()
            shown = b""
            while b"% reading standard input" not in shown:
                shown += screen.read(4096)
            if interrupts:
                process.send_signal(signal.SIGINT)
                assert process.wait(TIMEOUT_S) == -signal.SIGINT
                process.communicate()
            else:
                assert process.communicate(b"\1", TIMEOUT_S)[0] == b"3\n"
                assert (shown + screen.read(4096)).endswith(b"\r\x1b[K")
            os.close(theirs)


def test_a_long_listing_is_cut_only_on_a_terminal(save):
    numbers = [str(number) for number in range(2000)]
    lines = on_terminal("unique", save(range(2000))).splitlines()
    assert [line.strip() for line in lines[2:-1]] == numbers[:20]
    assert lines[-1].startswith("1,980 more not shown")
    assert "1,950 more not shown" in on_terminal("unique", "a.npy", "--limit", 50)
    assert plain("unique", "a.npy").split() == numbers


def test_control_characters_never_reach_the_terminal(save):
    name = "é\x1b[2J\n\x9b\u202e.npy"
    escaped = r"é\x1b[2J\x0a\xc2\x9b\xe2\x80\xae.npy"
    assert escaped in error_of("count", name)
    assert escaped in on_terminal("info", save([1], name=name))
    assert r"\xff\x07" in error_of(b"\xff\x07")
    assert r"\x1b]0" in error_of("count", "-", input=npy_bytes(header_for("\x1b]0")))
    shown = on_terminal("count", name, "--where", "x\r> 0")
    assert not re.search(r"[\x00-\x1f]", shown.rstrip("\n"))


@pytest.mark.parametrize("arguments", ["count a.npy", "unique a.npy --json", "--help"])
def test_a_full_disk_under_standard_output_is_trouble(save, arguments):
    save(range(10_000))
    with open("/dev/full", "wb") as full:
        assert "No space left" in error_of(*arguments.split(), stdout=full)


def test_closed_standard_output_is_trouble(save):
    assert "standard output" in error_of("count", save([1]), preexec_fn=lambda: os.close(1))


def test_a_reader_that_leaves_gets_no_complaint(save):
    with start("unique", save(range(100_000))) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait(TIMEOUT_S)) == (b"", 2)


def test_limit_cuts_the_listing_and_not_the_file(save):
    assert plain("unique", save([1, 2, 3]), "--limit", 1, "-o", "out.npy") == "1\n"
    assert np.load("out.npy").tolist() == [1, 2, 3]


@pytest.mark.parametrize("name", ["out.npy", "out.npz", "out.safetensors", "out.csv"])
@pytest.mark.parametrize("length", [10_000, 4_400_001])  # buffered, and written directly
def test_a_failed_write_leaves_the_old_file_and_nothing_else(save, name, length):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    Path(name).write_text("old")
    message = error_of("unique", save(np.arange(length)), "-o", name, preexec_fn=limit_file_size)
    assert f"cannot write {name}: File too large" in message
    assert Path(name).read_text() == "old"
    assert sorted(os.listdir()) == ["a.npy", name]


@pytest.mark.parametrize("length", [300_001, 4_400_001])  # the longer bypasses the page cache
def test_lists_longer_than_the_buffer_are_saved_whole(save, length):
    values = np.arange(length)
    plain("unique", save(values), "-o", "out.npy")
    assert Path("out.npy").read_bytes() == Path("a.npy").read_bytes()
    plain("unique", "a.npy", "--first", "-o", "out.npz")
    assert_archive_holds("out.npz", {"values": values, "first": values})
    plain("unique", "a.npy", "--first", "-o", "out.safetensors")
    assert plain("equal", "out.safetensors", "out.npz") == "true\n"


def test_saving_over_the_input_through_a_link_keeps_link_and_mode(save):
    os.chmod(save([1, 1, 2]), 0o640)
    os.symlink("a.npy", "link.npy")
    assert plain("unique", "a.npy", "-o", "link.npy") == "2\n"
    assert np.load("a.npy").tolist() == [1, 2]
    assert Path("link.npy").is_symlink()
    assert os.stat("a.npy").st_mode & 0o777 == 0o640


def test_saving_follows_links_to_a_file_that_is_yet_to_be_made(save):
    os.mkdir("disk")
    os.symlink("disk/next.npy", "link.npy")
    os.symlink("out.npy", "disk/next.npy")
    assert plain("unique", save([1, 1, 2]), "-o", "link.npy") == "2\n"
    assert np.load("disk/out.npy").tolist() == [1, 2]
    assert Path("link.npy").is_symlink()
    os.symlink("loop.npy", "loop.npy")
    assert "cannot write loop.npy: Too many" in error_of("unique", "a.npy", "-o", "loop.npy")


def test_a_new_file_follows_the_umask(save):
    run("unique", save([1]), "-o", "out.npy", umask=0o027)
    assert os.stat("out.npy").st_mode & 0o777 == 0o640


def test_destinations_that_cannot_be_written(save):
    os.mkfifo("pipe.npy")
    assert "not a regular file" in error_of("unique", save([1]), "-o", "pipe.npy")
    assert "No such file" in error_of("unique", "a.npy", "-o", "nowhere/out.npy")
