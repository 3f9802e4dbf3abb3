"""Files that keep a server running as its user: a systemd unit and a launchd agent."""

import plistlib
import re
from collections.abc import Mapping, Sequence

from carnet.domain.errors import BadInput

LAUNCHD_LABEL = "carnet.server"


def systemd_unit(command: Sequence[str], variables: Mapping[str, str]) -> str:
    words = " ".join(_quoted(word).replace("$", "$$") for word in command)
    lines = [
        *("[Unit]", "Description=Carnet's shared server", ""),
        *("[Service]", f"ExecStart={words}"),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        *("Restart=always", "RestartSec=2", "UMask=0077", "NoNewPrivileges=yes", ""),
        *("[Install]", "WantedBy=default.target"),
    ]
    return "\n".join(lines)


def launchd_agent(command: Sequence[str], variables: Mapping[str, str]) -> str:
    agent = {
        "Label": LAUNCHD_LABEL,
        "ProgramArguments": list(map(_one_line, command)),
        "EnvironmentVariables": {name: _one_line(value) for name, value in variables.items()},
        "RunAtLoad": True,
        "KeepAlive": True,
        "Umask": 0o077,
    }
    return plistlib.dumps(agent).decode().rstrip().expandtabs(2)


def _quoted(word: str) -> str:
    escaped = _one_line(word).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'


def _one_line(word: str) -> str:
    if re.search(r"[\x00-\x1f\ud800-\udfff]", word):
        raise BadInput("A unit file cannot hold a control character. Rename that path or option.")
    return word
