"""Known answers for published data, by every way in and on every place."""

import os
from pathlib import Path

import numpy as np
import pytest

from support import CHECKOUT, first_of_each_run

DATA = Path(os.environ.get("UNIQD_TEST_DATA", CHECKOUT.parent / "shared/data")).resolve()

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="no data files; set UNIQD_TEST_DATA")

LAND_COVER = {0: 155, 1: 11, 2: 7601, 3: 1777, 4: 358, 8: 198}
PRICES = "goog_prices_structured.npy"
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
    "distinct landcover_u16.npy --counts": {
        "count": 6,
        "values": list(LAND_COVER),
        "counts": list(LAND_COVER.values()),
    },
    "unique landcover_u16.npy --top 1": {
        "count": 818,
        "values": [2],
        "counts": [499],
        "first": [2251],
    },
    "diff cloudmask_s2c_bool.npy cloudmask_multi_bool.npy --count": {"count": 48_458},
    "distinct max_ndvi_f64.npy --count": {"count": 9864},
    "distinct valid_count_i64.npy": {"count": 8, "values": list(range(37, 45))},
    f"equal {PRICES}:close {PRICES}:adj_close": {"equal": True, "index": None},
    f"count {PRICES} --where x.close==x.adj_close": {"count": 1047},
    f"distinct {PRICES}:close --count": {"count": 1030},
    f"distinct {PRICES}:close,adj_close --count": {"count": 1030},
}


@pytest.mark.parametrize("question", KNOWN_ANSWERS)
def test_known_answers(ask, question):
    arguments = [DATA / word if ".npy" in word else word for word in question.split()]
    result = ask(*arguments)
    assert not result.pop("truncated", False)
    assert result == KNOWN_ANSWERS[question]


def test_the_years_are_the_first_row_in_stored_order(ask, save):
    rows = ["--order", "F", "--offsets", save([0, 800, 8000])]
    assert ask("unique", DATA / "sst_nino_fortran_f64.npy", "--count", *rows)["count"][0] == 67


def test_terrain_heights(ask, save):
    with np.load(DATA / "jacksboro_fault_dem.npz") as archive:
        path = save(archive["elevation"])
    commonest = ask("distinct", path, "--top", 1)
    assert (commonest["count"], commonest["values"], commonest["counts"]) == (817, [305], [1315])
    assert ask("unique", path, "--count") == {"count": 133_589}


def test_big_endian_geoid_heights(ask, save):
    path = save(np.fromfile(DATA / "egm96_15.gtx", ">f4", offset=40).reshape(721, 1440))
    assert ask("count", path, "--where", "x < 0") == {"count": 524_488}
    longest = ask("unique", path, "--top", 1)
    assert (longest["count"], longest["counts"], longest["first"]) == (1_035_356, [1440], [0])


@pytest.mark.parametrize("name", ["landcover_u16", "cloudmask_s2c_bool", "sst_nino_fortran_f64"])
def test_runs_and_searches_agree_with_numpy(ask, name):
    path = DATA / f"{name}.npy"
    array = np.load(path)
    ask("unique", path, "-o", "runs.npy")
    assert np.array_equal(np.load("runs.npy"), first_of_each_run(array), equal_nan=True)
    assert ask("find", path) == {"index": np.flatnonzero(array)[0]}
