"""Times whole uniqctl commands against NumPy one-liners and cmp, on files in the page cache.

Usage: python3 tests/bench/whole_commands.py UNIQCTL [MIB [FOLDER]]
The folder needs room for five files of that size, by default 1024 MiB each.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TRIES = 3

# uniqctl's arguments, and a NumPy expression whose value is its first number.
CASES = {
    "count a.npy": "np.count_nonzero(L('a'))",
    "count a.npy --where 'x > 0.75'": "np.count_nonzero(L('a') > 0.75)",
    "find a.npy --value 2": "(L('a') == 2).argmax()",
    "select a.npy --where 'x > 0.99' -o out.npy": "S((a := L('a'))[a > 0.99])",
    "equal a.npy b.npy": "np.array_equal(L('a'), L('b'))",
    "equal a.npy b.npy --rtol 1e-5": "np.allclose(L('a'), L('b'), 1e-5, 0)",
    "diff a.npy b.npy --count": "np.count_nonzero(L('a') != L('b'))",
    "adjacent-find a.npy --same 'a + 1 < b'": "((a := L('a'))[:-1] + 1 < a[1:]).argmax()",
    "unique runs.npy --count": "1 + np.count_nonzero((a := L('runs'))[1:] != a[:-1])",
    "unique runs.npy -o out.npy": "S((a := L('runs'))[np.r_[True, a[1:] != a[:-1]]])",
    "distinct runs.npy --count": "np.unique(L('runs')).size",
    "count swapped.npy --where 'x > 0.75'": "np.count_nonzero(L('swapped') > 0.75)",
}
PRELUDE = (
    "import numpy as np; L = lambda name: np.load(name + '.npy'); "
    "S = lambda a: np.save('out.npy', a) or a.size"
)


def make_files(length):
    rng = np.random.default_rng(1)
    values = rng.random(length, "f4")
    values[-1] = 2
    for name, array in {"a": values, "b": values, "swapped": values.astype(">f4")}.items():
        np.save(name, array)
    np.save("runs", np.repeat(rng.integers(0, 1000, length // 64, "i4"), 64))
    os.sync()


def best_of_tries(command):
    """The shortest time and the output. What takes seconds is tried only once."""
    times = []
    while len(times) < TRIES and sum(times) < TRIES:
        start = time.perf_counter()
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        times.append(time.perf_counter() - start)
    return min(times), output.strip().lower()


def report(name, ours, theirs, peer):
    print(f"{name:46} {ours * 1e3:8.0f} ms  {peer:5} {theirs * 1e3:8.0f} ms  {theirs / ours:6.1f}x")


def measure(program):
    times = {}
    for arguments, expression in CASES.items():
        ours, answer = best_of_tries([program, *shlex.split(arguments), "--address", "embedded"])
        theirs, expected = best_of_tries([sys.executable, "-c", f"{PRELUDE}; print({expression})"])
        if answer != expected:
            sys.exit(f"{arguments}: uniqctl gave {answer}, but NumPy {expected}")
        times[arguments] = ours
        report(arguments, ours, theirs, "NumPy")
    theirs, _ = best_of_tries(["cmp", "a.npy", "b.npy"])
    report("equal a.npy b.npy", times["equal a.npy b.npy"], theirs, "cmp")


def main(program, mib="1024", folder=None):
    program = Path(program).resolve()
    with tempfile.TemporaryDirectory(dir=folder) as work:
        os.chdir(work)
        make_files(int(mib) << 18)
        print(f"{mib} MiB files, {len(os.sched_getaffinity(0))} cores, NumPy {np.__version__}")
        measure(program)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
