"""Reads the guard's cases."""

import json
import random
import re
import string
from importlib.resources import files
from pathlib import Path

import pytest

_DATA = Path(__file__).parents[1] / "data" / "guard"
_ALPHABETS = {
    "A": string.ascii_letters + string.digits,
    "B": string.ascii_letters + string.digits + "+/",
    "D": string.digits,
    "H": "0123456789abcdef",
    "U": string.ascii_uppercase + "234567",
}


def _fill(template, seed=0):
    chance = random.Random(f"{seed} {template}")
    text = template.replace("¦", "").replace("\\n", "\n").replace("\\u200b", "\u200b")
    return re.sub(
        r"«(\w)(\d+)»", lambda m: "".join(chance.choices(_ALPHABETS[m[1]], k=int(m[2]))), text
    )


def _lines(name):
    lines = (_DATA / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("# ")]


@pytest.fixture(scope="session")
def fill():
    """Turns a template, as described in secrets.txt, into a text."""
    return _fill


@pytest.fixture(scope="session")
def cases():
    return lambda name: [_fill(line) for line in _lines(name)]


@pytest.fixture(scope="session")
def evaluation():
    def read(name):
        path = files("carnet") / "evalsets" / "coding" / f"{name}.jsonl"
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]

    return read
