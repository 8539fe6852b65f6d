"""unique, isin, count and equal for NumPy, PyTorch and CuPy arrays, with or without a daemon.

Besides its own arguments, each operation takes these, though isin has no rows or offsets:

    rows=K     an answer for each index of the first K axes; True is all but the last
    offsets=   an answer for each segment of the flat array between two offsets
    on=        "stream", "caller", "gpu" or "cpu"; by default, wherever it ends soonest
    timeout=   in seconds
    wait=      False leaves a job in its CUDA stream, and gives numbers as arrays on the device

Those that list elements also take size=N: outputs have N elements, padded with fill_value= and
carry_fill_value=, and the true count comes last.

Counts, array_equal, allclose and compare also take a mapping of arrays, or each(arrays).
"""

import sys

from . import _core, testing
from ._array_api import (
    UniqueAllResult,
    UniqueCountsResult,
    UniqueInverseResult,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)
from ._comparison import Comparison
from ._compilable import (
    adjacent_find,
    allclose,
    array_equal,
    bincount,
    compare,
    count,
    count_distinct,
    count_if,
    count_nonzero,
    count_runs,
    find,
    find_if,
    isin,
    mismatch,
    select,
    unique,
    unique_consecutive,
)
from ._each import each
from ._elements import bfloat16
from ._errors import (
    CancelledError,
    ChangedError,
    DamagedError,
    DeadlineError,
    DeniedError,
    DeviceError,
    DiskFullError,
    Error,
    HandleError,
    InvalidError,
    LimitError,
    LostError,
    NotFoundError,
    OutOfMemoryError,
    OutputFullError,
    StaleError,
    UnavailableError,
)
from ._files import open as open  # not in __all__, where it would hide the built-in
from ._futures import Future, submit
from ._memory import ResidentArray, resident_zeros, share, shared_zeros, upload
from ._named import NameEntry, get, get_members, names, put, remove
from ._remote import NamedArray
from ._results import ComparisonList, Comparisons, CountList, Counts
from ._session import (
    JobEntry,
    Status,
    address,
    cancel_job,
    connect,
    forget_device_memory,
    jobs,
    ping,
    ran_on,
    status,
)
from ._set import Set

if hasattr(getattr(sys.modules.get("torch"), "library", None), "register_fake"):
    from . import torch  # noqa: F401

__version__ = _core.VERSION
__all__ = [
    "CancelledError",
    "ChangedError",
    "Comparison",
    "ComparisonList",
    "Comparisons",
    "CountList",
    "Counts",
    "DamagedError",
    "DeadlineError",
    "DeniedError",
    "DeviceError",
    "DiskFullError",
    "Error",
    "Future",
    "HandleError",
    "InvalidError",
    "JobEntry",
    "LimitError",
    "LostError",
    "NameEntry",
    "NamedArray",
    "NotFoundError",
    "OutOfMemoryError",
    "OutputFullError",
    "ResidentArray",
    "Set",
    "StaleError",
    "Status",
    "UnavailableError",
    "UniqueAllResult",
    "UniqueCountsResult",
    "UniqueInverseResult",
    "address",
    "adjacent_find",
    "allclose",
    "array_equal",
    "bfloat16",
    "bincount",
    "cancel_job",
    "compare",
    "connect",
    "count",
    "count_distinct",
    "count_if",
    "count_nonzero",
    "count_runs",
    "each",
    "find",
    "find_if",
    "forget_device_memory",
    "get",
    "get_members",
    "isin",
    "jobs",
    "mismatch",
    "names",
    "ping",
    "put",
    "ran_on",
    "remove",
    "resident_zeros",
    "select",
    "share",
    "shared_zeros",
    "status",
    "submit",
    "testing",
    "unique",
    "unique_all",
    "unique_consecutive",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "upload",
]
