import pytest

from carnet.stores.vault.keys import Keyring, write_identities
from carnet.stores.vault.store import VaultStore
from support.store_promises import StorePromises
from support.vault import PASSPHRASE, create_vault, key_for


@pytest.fixture
def path(tmp_path):
    return create_vault(tmp_path / "notes.vault")


@pytest.fixture
def open_store(tmp_path, path):
    write_identities(tmp_path / "key", [key_for(PASSPHRASE).identity])
    keyring = Keyring({}, str(tmp_path / "key"))
    return lambda: VaultStore(path, keyring, cache=tmp_path / "cache")


class TestVaultStore(StorePromises):
    pass
