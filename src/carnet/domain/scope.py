"""Scopes: which project or machine a memory is true for."""

import re

from carnet.domain.errors import BadInput

PROJECT, HOST, GLOBAL = NEARBY = ("project", "host", "global")  # In order of precedence.
ALL = "all"

_FULL_NAME = re.compile(r"(project|host):([^\s\x00-\x1f]{1,300})", re.IGNORECASE)


def parse_scope(text: str) -> str:
    """A scope's short or full name, in its one spelling."""
    text = text.strip()
    if text.lower() in (*NEARBY, ALL):
        return text.lower()
    if full := _FULL_NAME.fullmatch(text):
        return project_scope(full[2]) if full[1].lower() == PROJECT else host_scope(full[2])
    raise BadInput("A scope is project, host, global, all, project:NAME or host:NAME.")


def project_scope(remote: str) -> str:
    """The scope of a git remote in any spelling, without its user, password or port."""
    address = remote.strip().replace("\\", "/")
    scheme, _, rest = address.rpartition("://")
    rest = re.split("[?#]", rest.rpartition("@")[2])[0]
    host, _, path = rest.partition("/")
    host, _, after_colon = host.partition(":")
    if not scheme or not after_colon.isdecimal():  # git@host:owner/repo has no port.
        path = f"{after_colon}/{path}"
    parts = [part for part in f"{host}/{path}".split("/") if part.strip(".")]
    return "project:" + re.sub(r"\s", "-", "/".join(parts)).lower().removesuffix(".git")


def host_scope(name: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", name.strip().lower().removesuffix(".local"))
    return f"host:{plain or 'unnamed'}"


def split_reference(reference: str) -> tuple[str | None, str]:
    """`scope/id` as its two parts; a bare id has no scope."""
    scope, _, name = reference.rpartition("/")
    if scope in NEARBY or _FULL_NAME.fullmatch(scope):
        return parse_scope(scope), name
    return None, reference


def reference(scope: str, memory_id: str) -> str:
    """How to name a memory so that it is found again: bare in the project, else `scope/id`."""
    return memory_id if scope == PROJECT else f"{scope}/{memory_id}"
