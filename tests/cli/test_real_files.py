"""Known answers for published data, by every transport and on every place."""

import os
import shlex
from pathlib import Path

import numpy as np
import pytest

from support import CHECKOUT, by_name, first_of_each_run

DATA = Path(os.environ.get("UNIQD_TEST_DATA", CHECKOUT.parent / "shared/data")).resolve()

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="no data files; set UNIQD_TEST_DATA")

LAND_COVER = {0: 155, 1: 11, 2: 7601, 3: 1777, 4: 358, 8: 198}
PRICES = "goog_prices_structured.npy"
TERRAIN = "jacksboro_fault_dem.npz:elevation"
MODEL = "silero_vad_16k.safetensors"
GEOID = "egm96_15.gtx --dtype >f4 --offset 40"
POWER = "pv_inverter_power.csv:value_normalized"
KNOWN_ANSWERS = {
    "unique sst_nino_fortran_f64.npy:0 --count": {"count": 67},
    f"distinct {TERRAIN} --top 1": {"count": 817, "values": [305], "counts": [1315]},
    f"unique {TERRAIN} --count": {"count": 133_589},
    f"distinct {MODEL}:stft_conv.weight --count": {"count": 10_925},
    f"count {MODEL}:stft_conv.weight --value 0": {"count": 2433},
    f"distinct {MODEL}:lstm_cell.weight_ih --count": {"count": 65_511},
    f"count {GEOID} --where x<0": {"count": 524_488},
    f"unique {GEOID} --top 1": {
        "count": 1_035_356,
        "values": [-29.53385],
        "counts": [1440],
        "first": [0],
    },
    "unique nyc_weather_2013.csv:origin --counts": {
        "count": 3,
        "values": ["EWR", "JFK", "LGA"],
        "counts": [8703, 8706, 8706],
    },
    "unique nyc_weather_2013.csv:precip --top 1": {
        "count": 2057,
        "values": [0],
        "counts": [331],
        "first": [15649],
    },
    f"count {POWER} --value 0": {"count": 1069},
    f"count {POWER} --value nan": {"count": 1254},
    f"unique {POWER} --count --nans equal": {"count": 718},
    f"unique {POWER} --count": {"count": 1960},
    "distinct 'birdstrikes.csv:Time of day' --top 4": {
        "count": 4,
        "values": ["Day", "Night", "Dusk", "Dawn"],
        "counts": [5624, 3363, 584, 429],
    },
    "count birdstrikes.csv:13 --value nan": {"count": 2836},
    "distinct unemployment.tsv:rate --top 1": {"count": 210, "values": [0.078], "counts": [63]},
    "distinct unemployment.tsv:id --count": {"count": 3218},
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
    words = shlex.split(question)
    arguments = [DATA / word if (DATA / word.split(":")[0]).exists() else word for word in words]
    result = ask(*arguments)
    assert not result.pop("truncated", False)
    assert result == KNOWN_ANSWERS[question]


def test_a_whole_model(ask):
    lengths = by_name(ask("count", DATA / MODEL, "--where", "isnan(x)"), "length")
    assert (len(lengths), sum(lengths.values())) == (15, 309_633)
    assert by_name(ask("distinct", DATA / MODEL), "count")["stft_conv.weight"] == 10_925


@pytest.mark.parametrize("name", ["landcover_u16", "cloudmask_s2c_bool", "sst_nino_fortran_f64"])
def test_runs_and_searches_agree_with_numpy(ask, name):
    path = DATA / f"{name}.npy"
    array = np.load(path)
    ask("unique", path, "-o", "runs.npy")
    assert np.array_equal(np.load("runs.npy"), first_of_each_run(array), equal_nan=True)
    assert ask("find", path) == {"index": np.flatnonzero(array)[0]}
