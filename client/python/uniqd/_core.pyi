from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from ._view import Chunk, Client, Library, Place

_T = TypeVar("_T")

VERSION: str
MAX_RECORD_BYTES: int
MAX_FIELDS: int
MAX_ARRAYS: int
MAX_FIELD_NAME: int

# The 64-bit words of a uniqd_result, and which of them has each number of a Comparison.
RESULT_WORDS: int
RESULT_COLUMNS: dict[str, int]
RESULT_EQUAL: int  # the byte that has its truth

# Number, name, bytes, kind, a float's bits of exponent and of mantissa, and if it has infinities.
TYPES: tuple[tuple[int, str, int, str, int, int, int], ...]
I64: int
U8: int
U32: int
BF16: int
F64: int
F8E4M3: int
F8E5M2: int
C64: int
C128: int
RECORD: int
BOOL: int
TIME: int
DURATION: int
TEXT: int
BITS: int

COUNT: int
FIND: int
SELECT: int
EQUAL: int
MISMATCH: int
DIFF: int
UNIQUE: int
UNIQUE_COUNT: int
ADJACENT_FIND: int
DISTINCT: int
ISIN: int
BINCOUNT: int
ADD: int
COPY: int

NANS_UNEQUAL: int
NANS_EQUAL: int
BITWISE: int

# By the exact type of their arrays. No entry may be replaced or removed.
LIBRARIES: dict[type, Library]

def connect(address: str | None, token: str | None, on: object, timeout: object, /) -> Client: ...
def address(client: Client, /) -> str: ...
def hidden_address(client: Client, /) -> str | None: ...
def ping(client: Client, /) -> None: ...
def report(client: Client, /) -> tuple[str, int, str, tuple[Any, ...], dict[str, Any]]: ...
def list_jobs(client: Client, /) -> tuple[Any, ...]: ...
def cancel_job(client: Client, id: int, /) -> None: ...

# A job's answer is its count, which may exceed the outputs' capacity; for a search, the index or
# None; for add, the set's length; for equal, the truth; for diff, a Comparison's fields.
# Unless it waits, they are arrays.
# If `waits` is None, there is no answer, and it waits only if its stream cannot take it.
def run(client: Client, job: dict[str, Any], waits: bool | None = True, /) -> Any: ...
def run_for_result(client: Client, job: dict[str, Any], /) -> bytes: ...

# The hot path, which gives NotImplemented for a call that it does not take.
def reduce(client: Client | None, job: dict[str, Any], options: object, /, *arrays: Any) -> Any: ...
def bincount(client: Client | None, job: dict[str, Any], options: object, x: Any, /) -> Any: ...
def isin(client: Client | None, job: dict[str, Any], options: object, /, *arrays: Any) -> Any: ...
def compact(
    client: Client | None,
    job: dict[str, Any],
    options: object,
    a: Any,
    carry: Any,
    aux: tuple[str, ...],
    /,
) -> Any: ...
def compact_rows(
    client: Client | None,
    job: dict[str, Any],
    options: object,
    table: Any,
    roles: tuple[str, ...],
    is_transposed: bool,
    /,
) -> Any: ...
def output_capacity(client: Client, job: dict[str, Any], element_bytes: int, /) -> int: ...

# A job over the arrays of one side or two. `operands` has views in place of those at some indices.
# It gives the answer, the arrays' results and their lengths; or else, and always with no client, it
# runs nothing and lists the indices that need operands.
def run_each(
    client: Client | None,
    job: dict[str, Any],
    sides: tuple[Sequence[Any], ...],
    operands: dict[int, tuple[object, ...]],
    waits: bool,
    has_results: bool,
    /,
) -> tuple[Any, Any, bytes] | list[int]: ...
def diff_of(result: bytes, size: int, /) -> tuple[Any, ...]: ...

# Each is a chunk's size, its numbers as wait=False gives them, and each side's root mean square.
def merge_diffs(chunks: list[tuple[float, ...]], /) -> tuple[Any, ...]: ...
def ran_on() -> Place | None: ...

# This thread's jobs call it at their start and now and then, and stop if it raises.
def set_stop_check(check: Callable[[], None] | None, /) -> None: ...
def alloc_shared(client: Client, size: int, /) -> int: ...
def alloc_resident(client: Client, size: int, on: object, /) -> int: ...
def set_new(client: Client, like: object, on: object, /) -> int: ...
def free(client: Client, address: int, handle: int, /) -> None: ...
def forget_device_memory(client: Client, /) -> None: ...

# A member is its name, whether it is a table's column, its view, shape and units.
def put(
    client: Client, name: str, public: bool, size: int, members: Iterator[tuple[Any, ...]], /
) -> None: ...

# A member is its name, whether it is a table's column, its children, whether it is a zip, its shape
# and units. A child is a name, values, offsets and missing: None, or a View's type, layout, length,
# stride, offset and reference.
def lookup(client: Client, name: str, fix_version: bool, /) -> tuple[tuple[Any, ...], ...]: ...
def list_names(client: Client, /) -> tuple[Any, ...]: ...
def remove(client: Client, name: str, /) -> None: ...

# The address, type or 0, shape, strides in elements, and whether it may be written.
def read_dlpack(
    capsule: object, /
) -> tuple[int, int, tuple[int, ...], tuple[int, ...] | None, bool]: ...

# Arrow's capsules as the tuples of _arrow.py. A stream gives its schema's, then each chunk's.
def arrow_schema(capsule: object, /) -> tuple[Any, ...]: ...
def arrow_array(capsule: object, /) -> tuple[Any, ...]: ...
def arrow_stream(capsule: object, /) -> list[object]: ...

# For _joining.py. `out` is an address.
def join_values(out: int, chunks: list[Chunk], size: int, /) -> None: ...
def join_widened(out: int, chunks: list[Chunk], /) -> None: ...
def join_bits(out: int, chunks: list[Chunk], inverts: bool, /) -> None: ...
def join_taken(out: int, chunks: list[Chunk], size: int, index_type: int, /) -> None: ...
def join_text(
    allocate: Callable[[int, int], tuple[_T, int, int, bool]],
    chunks: list[Chunk],
    form: int,
    numpy_api: object = ...,
    dtype: object = ...,
    nulls: int = ...,
    /,
) -> _T: ...
