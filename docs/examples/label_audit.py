"""Audits label masks in a pool of processes: which classes occur, and which files are suspect.

python label_audit.py CLASSES MASK.npy...
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import uniqd

IGNORED = 255


def audit(classes: int, path: str) -> tuple[dict[int, int], str | None]:
    mask = np.load(path, mmap_mode="r")
    labels, pixels = uniqd.unique(mask, return_counts=True)
    complaint = None
    if (flat := uniqd.find(mask, "not (0 <= x < $0 or x == $1)", classes, IGNORED)) is not None:
        where = tuple(map(int, np.unravel_index(flat, mask.shape)))
        complaint = f"label {mask[where]} at {where} is no class"
    elif len(labels) == 1:
        complaint = f"every pixel is {labels[0]}"
    return dict(zip(labels.tolist(), pixels.tolist(), strict=True)), complaint


def main(classes: int, paths: list[str]) -> int:
    with ProcessPoolExecutor() as pool:
        audits = list(pool.map(partial(audit, classes), paths))
    total: Counter[int] = Counter()
    for pixels, _ in audits:
        total.update(pixels)
    for label in range(classes):
        print(f"class {label}: {total[label]} pixels")
    suspects = [(path, why) for path, (_, why) in zip(paths, audits, strict=True) if why]
    for path, why in suspects:
        print(f"{path!r}: {why}")
    return 1 if suspects else 0


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
