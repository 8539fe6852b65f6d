# Its name, type or 0, the file's code where the type does not say it all, whether it is big-endian,
# its offset, its axes between commas, and its bits if it is packed in less than a byte.
Field = tuple[str, int, str, bool, int, str, int]

# Its name, or None if the file is one array; the owner, address and bytes of its memory; its shape;
# whether it is in Fortran order; whether it holds records; and an element's bytes and fields.
Stored = tuple[str | None, object, int, int, tuple[int, ...], bool, bool, int, tuple[Field, ...]]

def read(path: str | bytes, opaque_type: int, /) -> tuple[Stored, ...]: ...

# From fixed-width strings: the owners of their bytes and of their i64 offsets, and those addresses.
def text_of(
    address: int, length: int, stride: int, size: int, is_utf32: bool, is_big_endian: bool, /
) -> tuple[object, tuple[int, int]]: ...
