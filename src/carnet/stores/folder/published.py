"""The notes on the remote's default branch, which have the standing of its AGENTS.md."""

import io
from contextlib import suppress
from pathlib import Path

from carnet.domain.errors import BadInput
from carnet.domain.notefile import MAX_FILE_BYTES, digest_of
from carnet.domain.text import decode
from carnet.system.files import read_file, write_file
from carnet.system.git import Repository, run_git


class Published:
    """Git is asked only when a note has no approval, and again only after the branch moves."""

    def __init__(self, repository: Repository, tracked_as: str, cache_file: Path) -> None:
        self._repository = repository
        self._folder = f"{tracked_as}/memories"
        self._cache_file = cache_file
        self._stamp = ""
        self._digests: set[str] | None = None

    def __contains__(self, digest: str) -> bool:
        digests = self._digests
        if digests is None:
            self._stamp = self._repository.remote_stamp()
            digests = self._digests = self._load()
        return digest in digests

    def refresh(self) -> None:
        if self._digests is not None and self._stamp != self._repository.remote_stamp():
            self._digests = None

    def _load(self) -> set[str]:
        stamp, tree, digests = "", "", []
        with suppress(OSError, ValueError):
            stamp, tree, *digests = (read_file(self._cache_file) or b"").decode().split("\n")
        if stamp != self._stamp:
            latest = self._tree()
            if latest != tree:
                digests = self._digests_in(latest)
            with suppress(OSError):
                lines = "\n".join([self._stamp, latest, *digests])
                write_file(self._cache_file, lines.encode(), durable=False)
        return set(digests)

    def _git(self, *args: str, stdin: bytes | None = None) -> bytes:
        return run_git(self._repository.worktree, *args, stdin=stdin) or b""

    def _tree(self) -> str:
        for ref in self._repository.default_refs:
            if self._git("show-ref", "--verify", ref):
                return self._git("rev-parse", "--verify", f"{ref}:{self._folder}").decode().strip()
        return ""

    def _digests_in(self, tree: str) -> list[str]:
        blobs = []
        listing = self._git("ls-tree", "--full-tree", "--long", "-z", tree) if tree else b""
        for line in filter(None, listing.split(b"\0")):
            details, _, name = line.partition(b"\t")
            mode, _, blob, size = details.split()
            if mode.startswith(b"100") and name.endswith(b".md") and int(size) <= MAX_FILE_BYTES:
                blobs.append((name[:-3].decode(errors="replace"), blob))
        wanted = b"".join(blob + b"\n" for _, blob in blobs)
        stream = io.BytesIO(self._git("cat-file", "--batch", stdin=wanted) if blobs else b"")
        digests = []
        for memory_id, _ in blobs:
            header = stream.readline().split()
            if len(header) == 3:
                with suppress(BadInput):
                    digests.append(
                        digest_of(memory_id, decode(stream.read(int(header[2]) + 1)[:-1]))
                    )
        return digests
