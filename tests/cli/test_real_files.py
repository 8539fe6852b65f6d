"""Known answers for published data, by every way in and on every place."""

import os
from pathlib import Path

import numpy as np
import pytest

from support import CHECKOUT, first_of_each_run

DATA = Path(os.environ.get("UNIQD_TEST_DATA", CHECKOUT.parent / "shared/data")).resolve()

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="no data files; set UNIQD_TEST_DATA")

LAND_COVER = {0: 155, 1: 11, 2: 7601, 3: 1777, 4: 358, 8: 198}
KNOWN_ANSWERS = {
    **{f"count landcover_u16.npy --value {v}": {"count": n} for v, n in LAND_COVER.items()},
    "unique landcover_u16.npy --count": {"count": 818},
    "count cloudmask_s2c_bool.npy": {"count": 266_832},
    "unique cloudmask_s2c_bool.npy --count": {"count": 4699},
    "count cloudmask_multi_bool.npy --value true": {"count": 299_994},
    "equal cloudmask_s2c_bool.npy cloudmask_multi_bool.npy": {"equal": False, "index": 19853},
    "equal max_ndvi_f64.npy max_ndvi_f64.npy": {"equal": True, "index": None},
    "adjacent-find max_ndvi_f64.npy": {"index": None},
    "count max_ndvi_f64.npy --where x>0.75": {"count": 6071},
    "count valid_count_i64.npy --value 41": {"count": 3277},
    "find valid_count_i64.npy --where x<37": {"index": None},
    "find valid_count_i64.npy --where x>44": {"index": None},
    "unique valid_count_i64.npy --count": {"count": 1134},
    "unique sst_nino_fortran_f64.npy --count": {"count": 8000},
    "unique sst_nino_fortran_f64.npy --count --order F": {"count": 7184},
}


@pytest.mark.parametrize("question", KNOWN_ANSWERS)
def test_known_answers(ask, question):
    arguments = [DATA / word if word.endswith(".npy") else word for word in question.split()]
    assert ask(*arguments) == KNOWN_ANSWERS[question]


@pytest.mark.parametrize("name", ["landcover_u16", "cloudmask_s2c_bool", "sst_nino_fortran_f64"])
def test_runs_and_searches_agree_with_numpy(ask, name):
    path = DATA / f"{name}.npy"
    array = np.load(path)
    ask("unique", path, "-o", "runs.npy")
    assert np.array_equal(np.load("runs.npy"), first_of_each_run(array), equal_nan=True)
    assert ask("find", path) == {"index": np.flatnonzero(array)[0]}
