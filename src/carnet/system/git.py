"""What Carnet needs to know of git. Finding a repository starts no process."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from carnet.system.files import stamp_of

# Set inside git's own hooks, where they would point every call at one work tree.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"(.*?)")?\s*\]')
_SETTING = re.compile(r'\s*([\w-]+)\s*=\s*"?(.*?)"?\s*(?:\s[#;].*)?$')


@dataclass(frozen=True, slots=True)
class Repository:
    worktree: Path  # The checkout that the caller is in.
    git_dir: Path
    common_dir: Path
    main_checkout: Path | None  # None for a bare repository.
    remote: str | None  # `origin`, else the first.
    remote_url: str | None

    @property
    def branch(self) -> str | None:
        head = _read(self.git_dir / "HEAD")
        if head.endswith("/.invalid"):  # A reftable keeps HEAD where only git can read it.
            named = run_git(self.worktree, "symbolic-ref", "--quiet", "HEAD") or b""
            head = named.decode(errors="replace").strip()
        return head.partition("refs/heads/")[2] or None

    @property
    def default_refs(self) -> list[str]:
        """Where the remote's default branch may be, likeliest first."""
        names = ("HEAD", "main", "master") if self.remote else ()
        return [f"refs/remotes/{self.remote}/{name}" for name in names]

    def remote_stamp(self) -> str:
        """A value that changes whenever a fetch or push may have moved the default branch."""
        refs = self.default_refs
        pointed = [_read(self.common_dir / ref).removeprefix("ref: ") for ref in refs[:1]]
        watched = ("packed-refs", "reftable/tables.list", *refs, *filter(None, pointed))
        return " ".join(stamp_of(self.common_dir / name) for name in watched)

    def linked_worktrees(self) -> list[Path]:
        links = self.common_dir.glob("worktrees/*/gitdir")
        return [(link.parent / _read(link)).resolve().parent for link in links]


def find_repository(start: Path) -> Repository | None:
    for folder in (start, *start.parents):
        marker = folder / ".git"
        pointer = _read(marker).removeprefix("gitdir:").strip()
        git_dir = (folder / pointer).resolve() if pointer else marker
        if _read(git_dir / "HEAD"):
            return _repository(folder, git_dir)
    return None


def run_git(cwd: Path, *args: str, stdin: bytes | None = None, timeout: float = 20) -> bytes | None:
    """Git's output, or None if it fails or is not installed."""
    import subprocess  # Late: most reads need no process.

    environ = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    # A read must not take the index's lock, nor make a partial clone open a connection.
    environ |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *args],
            cwd=cwd,
            input=stdin or b"",
            capture_output=True,
            env=environ,
            timeout=timeout,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def tracked_files(folder: Path) -> set[Path]:
    listing = run_git(folder, "ls-files", "-z") or b""
    return {folder / os.fsdecode(name) for name in listing.split(b"\0") if name}


def _repository(worktree: Path, git_dir: Path) -> Repository:
    common_dir = (git_dir / _read(git_dir / "commondir")).resolve()
    config = _config(common_dir / "config")
    if config.get(("core", "", "bare")) == "true":
        main = None
    elif common_dir == git_dir.resolve():
        main = worktree
    elif elsewhere := config.get(("core", "", "worktree")):
        main = (common_dir / elsewhere).resolve()
    else:
        main = common_dir.parent if common_dir.name == ".git" else None
    urls = {
        name: url for (part, name, key), url in config.items() if (part, key) == ("remote", "url")
    }
    remote = "origin" if "origin" in urls else next(iter(urls), None)
    return Repository(worktree, git_dir, common_dir, main, remote, urls.get(remote or ""))


def _config(path: Path) -> dict[tuple[str, str, str], str]:
    values: dict[tuple[str, str, str], str] = {}
    section = name = ""
    for line in _read(path).splitlines():
        if header := _SECTION.match(line):
            section, name = header[1].lower(), header[2] or ""
        elif setting := _SETTING.match(line):
            values.setdefault((section, name, setting[1].lower()), setting[2].replace("\\\\", "\\"))
    return values


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape").strip()
    except (OSError, ValueError):
        return ""
