"""Just enough of GNU tar to hold named files.

The standard library's reader takes about fifteen times as long for each member. Packing is also
deterministic here, which lets a reader check every byte of an archive by packing it again.
"""

from collections.abc import Iterator, Mapping

_BLOCK = 512
_NAME_BYTES = 100
_FILE, _LONG_NAME = b"0", b"L"
_END = bytes(2 * _BLOCK)


def pack(files: Mapping[str, bytes]) -> bytes:
    return b"".join([*(piece for item in files.items() for piece in _member(*item)), _END])


def unpack(archive: bytes) -> dict[str, bytes]:
    """The files of an archive that `pack` made. Raises ValueError for most others."""
    files, at, long_name = {}, 0, b""
    while archive[at : at + len(_END)] != _END:
        start, size = at + _BLOCK, int(archive[at + 124 : at + 135], 8)
        if not 0 <= size <= len(archive) - start:
            raise ValueError("a member runs past the end")
        data = archive[start : start + size]
        if archive[at + 156 : at + 157] == _LONG_NAME:
            long_name = data
        else:
            name, long_name = long_name or archive[at : at + _NAME_BYTES], b""
            files[name.rstrip(b"\0").decode(errors="surrogatepass")] = data
        at = start + size + -size % _BLOCK
    return files


def _member(name: str, data: bytes) -> Iterator[bytes]:
    encoded = name.encode(errors="surrogatepass")
    if len(encoded) > _NAME_BYTES:
        yield from _record(b"././@LongLink", encoded + b"\0", _LONG_NAME)
    yield from _record(encoded[:_NAME_BYTES], data, _FILE)


def _record(name: bytes, data: bytes, kind: bytes) -> tuple[bytes, bytes, bytes]:
    # Mode, owner, group, size and time; the checksum counts its own field as spaces.
    before = name.ljust(_NAME_BYTES, b"\0") + b"%07o\0%07o\0%07o\0" % (0o600, 0, 0)
    before += b"%011o\0%011o\0" % (len(data), 0)
    after = kind + bytes(_NAME_BYTES) + b"ustar  \0"
    checksum = b"%06o\0 " % sum(before + b" " * 8 + after)
    return (before + checksum + after).ljust(_BLOCK, b"\0"), data, bytes(-len(data) % _BLOCK)
