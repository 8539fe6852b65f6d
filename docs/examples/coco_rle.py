"""Prints COCO's uncompressed run lengths for a batch of masks, all from one job.

python coco_rle.py MASKS.npy    of the shape (masks, height, width); a JSON object for each
"""

import itertools
import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import uniqd


def encode(masks: Any) -> Iterator[dict[str, list[int]]]:
    """Takes NumPy, PyTorch or CuPy masks. From a GPU, only the runs are fetched."""
    _, height, width = masks.shape
    by_column = masks.swapaxes(1, 2) != 0
    runs = uniqd.unique_consecutive(by_column, return_counts=True, rows=1)
    values, lengths, offsets = (each.tolist() for each in runs)
    for start, end in itertools.pairwise(offsets):
        # COCO's first length is of background, even if there is none.
        no_background = [0] if start < end and values[start] else []
        yield {"size": [height, width], "counts": no_background + lengths[start:end]}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for encoded in encode(np.load(sys.argv[1], mmap_mode="r")):
        print(json.dumps(encoded))
