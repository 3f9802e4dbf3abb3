"""What the core knows of the caller's machine: settings, project and the secrets in its .env."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from carnet.domain.errors import BadInput
from carnet.domain.text import decode
from carnet.guard.secrets import secret_values
from carnet.stores.folder.inbox import Inbox
from carnet.stores.folder.layout import Project
from carnet.system.files import read_file, stamp_of
from carnet.system.home import Home
from carnet.system.passphrase import find_passphrase
from carnet.system.settings import Settings, load_settings, repository_policy, strictest

if TYPE_CHECKING:
    from carnet.citations.worktree import WorkTree

_TEMPLATES = (".example", ".sample", ".template", ".dist", ".defaults")


class Surroundings:
    """Files are read again when they change, so a live server follows them."""

    def __init__(
        self,
        home: Home,
        project: Project | None,
        *,
        cwd: Path,
        environ: Mapping[str, str],
        agent_shell: bool = False,
        ask_passphrase: Callable[[], str] | None = None,
    ) -> None:
        self.home, self.project, self.cwd, self.environ = home, project, cwd, environ
        self.inbox = Inbox(project.layout) if project else None
        self._agent_shell = agent_shell
        self._ask_passphrase = ask_passphrase
        self._settings: tuple[list[str], Settings] | None = None
        self._secrets: tuple[list[str], frozenset[str]] = ([], frozenset())

    @property
    def settings(self) -> Settings:
        copies = self.project.layout.copies if self.project else ()
        theirs = [copy / name for copy in copies for name in ("store.toml", "config.toml")]
        stamps = [stamp_of(path) for path in (self.home.config_file, *theirs)]
        if not self._settings or self._settings[0] != stamps:
            own = load_settings(self.home.config_file, self.environ, agent_shell=self._agent_shell)
            policy = strictest(own.review, *map(repository_policy, copies))
            self._settings = stamps, replace(own, review=policy)
        return self._settings[1]

    @property
    def known_secrets(self) -> frozenset[str]:
        folders = {self.project.root, self.project.layout.folder.parent} if self.project else set()
        found = (path for folder in sorted(folders) for path in folder.glob(".env*"))
        env_files = [path for path in found if not path.name.endswith(_TEMPLATES)]
        stamps = list(map(stamp_of, env_files))
        if stamps != self._secrets[0]:
            values: set[str] = set()
            for path in env_files:
                with suppress(OSError, BadInput, RuntimeError):
                    values |= secret_values(decode(read_file(path.resolve(), limit=10**6) or b""))
            self._secrets = stamps, frozenset(values)
        return self._secrets[1]

    @property
    def user_folder(self) -> Path:
        named = self.environ.get("USERPROFILE" if os.name == "nt" else "HOME")
        return Path(named) if named else Path.home()

    @cached_property
    def worktree(self) -> "WorkTree | None":
        from carnet.citations.worktree import WorkTree

        return WorkTree(self.project.root) if self.project else None

    def passphrase(self) -> str:
        return find_passphrase(self.environ, self.settings.key_file, self._ask_passphrase)
