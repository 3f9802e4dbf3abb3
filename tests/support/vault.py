"""Vaults for tests. One passphrase is wrapped once, and a key file spares the slow unlock."""

import os
import shutil
from contextlib import contextmanager
from functools import cache

import pytest

from carnet.stores.protocol import Batch
from carnet.stores.vault.keys import Key, Keyring, write_identities
from carnet.stores.vault.store import VaultStore
from support.sandbox import PERSON

PASSPHRASE = "correct horse battery stäple"
OTHER_PASSPHRASE = "another set of words"
_create_key = Key.create


@cache
def key_for(passphrase=PASSPHRASE):
    return _create_key(passphrase)


def use_key_file(box):
    """Let everything in the sandbox open vaults that have the usual test key."""
    path = box.home / "vault.key"
    write_identities(path, [key_for(PASSPHRASE).identity])
    box.env["CARNET_KEY_FILE"] = str(path)
    return path


def create_vault(path, key=None):
    store = VaultStore(path, Keyring({}), cache=None)
    with store.lock():
        store.commit(Batch(), key=key or key_for(PASSPHRASE))
    return path


@contextmanager
def backend(box):
    """Yields `open(actor) -> Carnet`, on a project whose store is an empty vault."""
    use_key_file(box)
    create_vault(box.store / "vault.tar")
    yield lambda actor=PERSON: box.open(actor)


def age_program():
    if found := shutil.which("age"):
        return found
    message = "The `age` program is needed: apt-get install age, or brew install age."
    return pytest.fail(message) if os.environ.get("CI") else pytest.skip(message)
