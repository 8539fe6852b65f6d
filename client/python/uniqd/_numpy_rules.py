"""Where numpy.unique does what libuniqd does not, for NumPy's own arrays."""

from typing import Any

import numpy as np


def refuse_as_numpy(a: Any, axis: int | None, sorts_unequal_nans: bool) -> None:
    if type(a) is not np.ndarray or not a.dtype.hasobject:
        return
    if a.dtype.kind != "T" and axis is not None and a.ndim > 1:
        raise TypeError("as in NumPy, Python objects take no axis; pass a frame")
    if sorts_unequal_nans and getattr(a.dtype, "na_object", "") is None:
        if np.isnan(a.astype(np.dtypes.StringDType(na_object=np.nan))).any():
            raise ValueError(
                "as in NumPy, None is no NaN, so with equal_nan=False it cannot be sorted; "
                "give sorted=False, or a StringDType whose na_object is a NaN"
            )


def keep_least_nan(a: Any, values: Any, indices: Any) -> None:
    """Complex NaNs have an order in NumPy, and the index is that of the least, not of the first."""
    length = (indices >= 0).sum()  # without the padding
    values, indices = values[:length], indices[:length]
    if isinstance(a, np.ndarray | list | tuple) and np.isnan(values[-1:]).any():
        flat = np.asarray(a).reshape(-1)
        nans = np.flatnonzero(np.isnan(flat))
        indices[-1] = nans[np.argsort(flat[nans], kind="stable")[0]]
        values[-1] = flat[indices[-1]]
