"""Invented notes and prompts that fill a store for the benchmarks.

Sentence patterns are filled from the vocabulary of one field at a time (data/topics.jsonl).
The same seed gives the same sequence, and a shorter sequence is the start of a longer one.
"""

import json
import random
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
CROWD_SIZE = 950
SHORTEST, USUAL_LONGEST, LONGEST = 60, 600, 2000
LONG_SHARE = 0.02

Topic = dict[str, list[str]]

OPENINGS = (
    "The {part} at {site} {fault} {when}.",
    "If the {part} {fault}, {action} and look at the {setting}.",
    "Always {action} before touching the {part}.",
    "Never {action} while {tool} has the {part} open.",
    "{person} wants the {setting} of the {part} left at {number}.",
    "We moved the {part} from {tool} to {tool2} in {month}.",
    "TODO: the {part} still {fault} {when}.",
    "`{symbol}` sets the {setting} for both the {part} and the {part2}.",
    "Since {tool} {version} the {part} {fault}.",
    "To {action}, use `{command}`.",
    "The {site} {part} is described in {path}.",
    "Decided with {person}: the {part} gets its own {setting}.",
    "{tool} code {code} means that the {part} {fault}.",
    "A {setting} above {number} is why the {part} {fault}.",
    "Only {person} may {action} at {site}.",
    "The {part} depends on the {part2}, so {action} after changing either.",
    "{site} has an older {part}, which {fault} unless you {action}.",
    "It takes about {small} minutes to {action} for the {part}.",
    "Keep {tool} at {version} until the {part} is replaced.",
    "heads up, {site} {part} {fault} {when}, no idea why yet.",
    "Work on the {part} is paused until {person} can {action}.",
    "The {setting} shown in {tool} is not the one that the {part} uses.",
    "Order matters for the {part}: {action}, then {action2}.",
    "{part} and {part2} share one {setting}, defined in {path}.",
)
DETAILS = (
    "The cure is to {action}.",
    "It doesn't help to {action2}; {person2} tried.",
    "The {part2} is not affected.",
    "See {ticket}.",
    "{person2} has the {tool2} project from {month2}.",
    "Lowering the {setting2} by {small}% was enough at {site2}.",
    "Otherwise the {part2} {fault2}.",
    "Details are in {path2}.",
    "`{symbol2}` overrides the {setting2}.",
    "We ruled out {tool2}, as the {part2} {fault2} with it.",
    "Afterwards {action2} and compare the {setting2}.",
    "This cost {site2} {small2} hours in {month2}.",
    "{tool2} gives no warning when the {part2} {fault2}.",
    "The supplier recommends a {setting2} of {number2}, which is too high for us.",
    "Check with `{command2}`.",
    "Agreed with {person2} after the {site2} visit.",
    "A spare {part2} is set up at {site2}.",
    "The same goes for the {part2} {when2}.",
    "The long-term plan is to let {tool2} {action2}.",
    "Write down the old {setting2} first.",
    "Someone has to {action2} by hand every {small2} days.",
    "Don't trust the {tool2} manual on the {setting2}.",
    "It looks like a fault in the {part2}, but isn't.",
    "Fixed upstream in {tool2} {version2}, not yet tried here.",
)
REQUESTS = (
    "any idea why the {part} {fault}?",
    "set the {setting} of the {part} to {number}",
    "how do I {action} in {tool}",
    "the {site} {part} {fault} {when}, can you look?",
    "write a script to {action} for {site}",
    "where is {symbol} used?",
    "upgrade {tool} to {version} and check the {part}",
    "{person} asked us to {action}, is that safe for the {part}?",
    "tidy up {path}",
    "pick up {ticket}, the one about the {part}",
)
LOG_LINE = "{clock} WARN {path}:{number} {symbol}: {part} {fault} (code {code})"
OCCASIONS = (
    "after a cold start",
    "on Monday mornings",
    "under heavy use",
    "about once a week",
    "on the second attempt",
    "after a long idle spell",
    "with the factory settings",
    "when two people use it at once",
    "during the yearly audit",
    "in the training setup",
)
PEOPLE = ("Amara", "Bao", "Celine", "Dmitri", "Esra", "Farid", "Greta", "Hiro", "Imani", "Jonas")
MONTHS = ("January", "March", "April", "June", "July", "September", "October", "December")
EXTENSIONS = ("md", "ini", "xml", "cfg", "txt", "lua", "tcl", "csv")
SYLLABLES = ("al", "bren", "cor", "dun", "el", "fal", "gar", "hol", "is", "kel", "lor", "mar")
PLACE_ENDINGS = ("by", "dale", "ford", "gate", "ham", "holm", "mere", "stad", "ton", "wick")


def notes(count: int, seed: int) -> Iterator[dict[str, str]]:
    """Yield distinct notes (`id`, `text`) of 60 to 600 characters; one in fifty is longer."""
    return _records("note", _note, count, seed)


def prompts(count: int, seed: int) -> Iterator[dict[str, str]]:
    """Yield distinct prompts (`id`, `text`) on the notes' topics, some with a pasted log."""
    return _records("prompt", _prompt, count, seed)


def crowd() -> list[dict[str, str]]:
    """Return 950 notes that no evaluation query wants: the written ones, then generated ones."""
    written = _read("crowd.jsonl")
    return [*written, *notes(CROWD_SIZE - len(written), seed=0)]


def _read(name: str) -> list[Any]:
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def _records(
    kind: str, write: Callable[[random.Random, Topic], str], count: int, seed: int
) -> Iterator[dict[str, str]]:
    rng = random.Random(f"{kind}-{seed}")
    topics = _read("topics.jsonl")
    seen: set[str] = set()
    while len(seen) < count:
        text = write(rng, rng.choice(topics))
        if text not in seen:
            seen.add(text)
            yield {"id": f"{kind}-{seed}-{len(seen):06}", "text": text}


def _note(rng: random.Random, topic: Topic) -> str:
    if rng.random() < LONG_SHARE:
        wanted, limit = rng.randint(USUAL_LONGEST + 1, LONGEST), LONGEST
    else:
        # Most real notes are two or three sentences, with a thin tail of longer ones.
        wanted, limit = max(SHORTEST + 1, int(rng.lognormvariate(4.9, 0.5))), USUAL_LONGEST
    text = ""
    for sentence in _sentences(rng, topic):
        if len(text) >= wanted or len(text) + len(sentence) >= limit:
            break
        text = f"{text} {sentence}".lstrip()
    return text


def _sentences(rng: random.Random, topic: Topic) -> Iterator[str]:
    """Yield an opening and a few details on it, then go on to another matter in the field."""
    while True:
        words = _Words(rng, topic)
        for pattern in (rng.choice(OPENINGS), *rng.sample(DETAILS, 4)):
            yield pattern.format_map(words)


def _prompt(rng: random.Random, topic: Topic) -> str:
    lines = [rng.choice(REQUESTS).format_map(_Words(rng, topic))]
    shape = rng.random()
    if shape < 0.2:
        lines += (LOG_LINE.format_map(_Words(rng, topic)) for _ in range(rng.randint(3, 12)))
    elif shape < 0.5:
        lines += islice(_sentences(rng, topic), rng.randint(1, 2))
    return "\n".join(lines)


class _Words(dict[str, str]):
    """Values for the slots of a pattern, drawn on first use. `part2` never equals `part`."""

    def __init__(self, rng: random.Random, topic: Topic) -> None:
        self._rng = rng
        self._topic = topic

    def __missing__(self, slot: str) -> str:
        value = self._draw(slot.removesuffix("2"))
        while value in self.values():
            value = self._draw(slot.removesuffix("2"))
        self[slot] = value
        return value

    def _draw(self, slot: str) -> str:
        pick, between = self._rng.choice, self._rng.randint
        match slot:
            case "when":
                return pick(OCCASIONS)
            case "person":
                return pick(PEOPLE)
            case "month":
                return pick(MONTHS)
            case "site":
                # Invented names give the index the long tail of rare words that real stores have.
                stem = "".join(self._rng.sample(SYLLABLES, between(1, 3)))
                return (stem + pick(PLACE_ENDINGS)).title()
            case "small":
                return str(between(2, 45))
            case "number":
                return str(between(10, 900))
            case "code":
                return f"{pick('EFW')}{between(100, 9999)}"
            case "version":
                return f"{between(1, 14)}.{between(0, 12)}"
            case "clock":
                return f"{between(0, 23):02}:{between(0, 59):02}:{between(0, 59):02}"
            case "ticket":
                return f"{self._name('part', '')[:3].upper()}-{between(10, 4999)}"
            case "symbol":
                return f"{self._name('part', '_')}_{self._name('setting', '_')}"
            case "path":
                return f"{self._name('tool', '-')}/{self._name('part', '_')}.{pick(EXTENSIONS)}"
            case "command":
                return (
                    f"./{self._name('part', '-')} --{self._name('setting', '-')} {between(1, 99)}"
                )
            case _:
                return pick(self._topic[slot])

    def _name(self, slot: str, separator: str) -> str:
        return separator.join(self._draw(slot).lower().replace("-", " ").split())
