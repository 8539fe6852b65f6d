"""Tests a model's outputs against those that the daemon keeps under a name.

python golden_test.py --record    once, when the outputs are known to be right
pytest golden_test.py             from any process, as often as you like
"""

import sys

import numpy as np
from numpy.typing import NDArray

import uniqd

GOLDEN = "example-outputs"


def model() -> dict[str, NDArray[np.generic]]:
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(512, 64)), rng.normal(size=(64, 10))
    logits = (inputs @ weights).astype(np.float32)
    return {"logits": logits, "labels": logits.argmax(axis=1)}


def test_logits_are_close() -> None:
    golden = uniqd.get(f"{GOLDEN}:logits")
    uniqd.testing.assert_close(model()["logits"], golden, rtol=1e-4, atol=1e-5)


def test_labels_are_the_same() -> None:
    uniqd.testing.assert_close(model()["labels"], uniqd.get(f"{GOLDEN}:labels"))


if __name__ == "__main__":
    if sys.argv[1:] != ["--record"]:
        sys.exit(__doc__)
    uniqd.put(GOLDEN, model())
