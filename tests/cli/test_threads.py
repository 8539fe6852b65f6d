"""How many threads run in the caller, and that answers do not depend on their number."""

import os
from pathlib import Path

import numpy as np
import pytest

from support import answer, error_of


def threads(cores=None, **settings):
    options = {"preexec_fn": lambda: os.sched_setaffinity(0, cores)} if cores else {}
    settings = {"OMP_NUM_THREADS": "", **settings}
    return int(answer("status", env=settings, **options)["devices"][0]["name"].split()[0])


def test_uniqd_threads_overrides_the_rest():
    one_core = {min(os.sched_getaffinity(0))}
    assert threads(one_core) == 1
    assert threads(one_core, OMP_NUM_THREADS="8") == 1
    assert threads(one_core, UNIQD_THREADS="5", OMP_NUM_THREADS="1") == 5
    assert threads(UNIQD_THREADS="") == threads()


@pytest.mark.parametrize(
    ("setting", "most"),
    [("1", 1), ("1,8", 1), ("2,1", 2), ("100000", None), ("0", None), ("1x", None), ("-1", None)],
)
def test_omp_num_threads_only_lowers_the_count(setting, most):
    assert threads(OMP_NUM_THREADS=setting) == min(threads(), most or threads())


@pytest.mark.parametrize("setting", ["0", "-1", "two", "2,2", "1.5", "4097", "9" * 30])
def test_a_bad_uniqd_threads_is_refused(setting, save):
    message = error_of("count", save([1]), env={"UNIQD_THREADS": setting})
    assert f"UNIQD_THREADS is '{setting}', not a whole number from 1 to 4096" in message


@pytest.mark.parametrize("setting", ["1", "3", "64"])
def test_files_are_read_alike_on_any_number_of_threads(setting):
    env = {"UNIQD_THREADS": setting}
    array = np.arange(3000 * 2500, dtype=">i8").reshape(3000, 2500)
    np.savez("a.npz", a=np.asfortranarray(array))  # a checksum, a byte swap and a transpose
    np.save("b.npy", array.astype("i4"))
    assert answer("equal", "a.npz:a", "b.npy", env=env)["equal"]
    # Some chunks start inside a quoted cell.
    rows = (f'{i},"{i % 7},\n1,x"\n' for i in range(600_000))
    Path("a.csv").write_text("id,note\n" + "".join(rows))
    assert answer("find", "a.csv:id", "--value", 599_999, env=env)["index"] == 599_999
    assert answer("distinct", "a.csv:note", "--count", env=env)["count"] == 7
