"""What the stores on a disk share: their lock, and the system's errors in plain words."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from carnet.domain.errors import ReadOnly, StoreError
from carnet.system import files

LOCK_SECONDS = 60


@contextmanager
def file_lock(path: Path, location: str) -> Iterator[None]:
    """Hold a lock of the operating system's, which it frees when the holder dies."""
    from filelock import FileLock, Timeout  # Late: it imports asyncio, and reads take no lock.

    lock = FileLock(path)
    with explained("write", location):
        files.make_folder(path.parent)
        if not os.access(path.parent, os.W_OK):
            raise PermissionError(errno.EACCES, "The folder is read-only", str(path.parent))
        try:
            lock.acquire(timeout=LOCK_SECONDS, poll_interval=0.004)
        except Timeout:
            raise StoreError(
                f"Another process has kept {location} locked for {LOCK_SECONDS} seconds. "
                "Nothing was written; try again when it has finished."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def explained(verb: str, location: str) -> Iterator[None]:
    """Turn the system's errors into ones that say what to do."""
    try:
        yield
    except OSError as error:
        problem = f"Cannot {verb} {location}: {error.strerror or error}"
        where = f" ({error.filename})" if error.filename else ""
        if verb == "write" and error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise ReadOnly(f"{problem}{where}. Check its permissions.") from None
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "Free some disk space and try again." if full else "Check that file and its folder."
        raise StoreError(f"{problem}{where}. {fix}") from None
