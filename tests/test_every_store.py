"""Random operations against every kind of store and a simple model, with crashes in between.

CARNET_TEST_SEEDS=200 runs it for longer.
"""

import errno
import importlib
import os
import random
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import psycopg
import pytest

from carnet import CarnetError
from support.sandbox import AGENT, PERSON

SEEDS = range(int(os.environ.get("CARNET_TEST_SEEDS", "2")))
STEPS = 40


class Crash(BaseException):
    """Stands for `kill -9`: nothing catches it, and no later file operation happens."""


@dataclass(frozen=True)
class State:
    notes: dict = field(default_factory=dict)  # id: (text, is current, is pinned)
    waiting: frozenset = frozenset()  # (id, text)

    def where(self, **changed):
        return replace(self, notes={k: v for k, v in (self.notes | changed).items() if v})


def observe(person, agent):
    person.sync(), agent.sync()
    notes = {
        n.id: (n.text, n.status == "current", n.pinned) for n in agent.list(include_ended=True)
    }
    assert {note.id for note in person.list(include_ended=True)} == notes.keys(), (
        "a note is unverified"
    )
    found = {note.id for note in agent.search("parcel", limit=999)}
    assert found == {name for name, (_, current, _) in notes.items() if current}
    return State(
        notes, frozenset((item.id, item.text) for item in person.review() if not item.stale)
    )


def choose(chance, state, step):
    """An operation, and the state that the model expects after it."""
    name, text = f"n{step}", f"Parcel {step} leaves from dock {chance.randrange(10**6)}."
    new = (text, True, False)
    options = [
        (lambda person, _: person.save(text, id=name), state.where(**{name: new})),
        (
            lambda _, agent: agent.save(text, id=name),
            replace(state, waiting=state.waiting | {(name, text)}),
        ),
    ]
    if current := sorted(key for key, note in state.notes.items() if note[1]):
        old = chance.choice(current)
        old_text, _, pinned = state.notes[old]
        ended = {old: (old_text, False, pinned)}
        options += [
            (
                lambda person, _: person.update(old, text),
                state.where(**{old: (text, True, pinned)}),
            ),
            (lambda person, _: person.pin(old), state.where(**{old: (old_text, True, True)})),
            (lambda person, _: person.forget(old, reason="Done."), state.where(**ended)),
            (
                lambda person, _: person.save(text, id=name, supersedes=old),
                state.where(**ended, **{name: new}),
            ),
            (lambda person, _: person.purge(old), state.where(**{old: None})),
        ]
    if state.waiting:
        item = chance.choice(sorted(state.waiting))
        decided = replace(state, waiting=state.waiting - {item})
        options += [
            (
                lambda person, _: person.accept(item[0]),
                decided.where(**{item[0]: (item[1], True, False)}),
            ),
            (lambda person, _: person.reject(item[0]), decided),
        ]
    return chance.choice(options)


@contextmanager
def failing(after, error):
    """Let this many file operations or statements through, then fail every one."""
    left, thread = [after], threading.current_thread()

    def counted(real):
        def operation(*arguments, **options):
            if threading.current_thread() is thread:
                left[0] -= 1
                if left[0] < 0:
                    if isinstance(arguments[0], psycopg.Cursor):
                        arguments[0].connection.close()  # As it would be with its process.
                    raise error
            return real(*arguments, **options)

        return operation

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "fsync", "mkdir", "rmdir"):
            patch.setattr(os, name, counted(getattr(os, name)))
        if isinstance(error, Crash):
            patch.setattr(psycopg.Cursor, "execute", counted(psycopg.Cursor.execute))
        yield


@pytest.fixture(params=["folder", "vault", "postgres", "server"])
def open_carnet(request, box):
    if request.param == "folder":
        yield box.open
        return
    with importlib.import_module(f"support.{request.param}").backend(box) as opener:
        yield opener


@pytest.mark.parametrize("seed", SEEDS)
def test_a_store_follows_the_model_and_a_failed_operation_is_all_or_nothing(open_carnet, seed):
    chance, state = random.Random(seed), State()
    person, agent = open_carnet(PERSON), open_carnet(AGENT)
    for step in range(STEPS):
        operation, expected = choose(chance, state, step)
        error = chance.choice([Crash(), Crash(), OSError(errno.ENOSPC, "No space left on device")])
        allowed = [expected]
        try:
            with failing(chance.choice([chance.randrange(14), 10**9]), error):
                operation(person, agent)
        except (Crash, CarnetError) as failure:
            assert isinstance(failure, Crash) or "space" in str(failure)
            allowed.append(state)
            person, agent = open_carnet(PERSON), open_carnet(AGENT)
        state = observe(person, agent)
        assert state in allowed, f"step {step}"
    assert observe(open_carnet(PERSON), open_carnet(AGENT)) == state
