import pytest

from support.vault import OTHER_PASSPHRASE, PASSPHRASE, backend


@pytest.fixture
def person(box):
    with backend(box) as open_carnet:
        open_carnet().save("The service listens on port 81.", id="port")
        yield open_carnet()


def test_a_copy_is_compared_merged_and_the_store_decrypted(box, person):
    copy = box.write(box.root / "copy.vault", (box.store / "vault.tar").read_bytes())
    box.open(vault=copy).update("port", "The service listens on port 82.")
    shown = box.run("vault", "diff", box.store / "vault.tar", copy).out
    assert "port: newer there" in shown
    assert "{+82" in shown
    assert box.json("vault", "merge", copy)["updated"] == ["port"]
    assert "--yes" in box.run("decrypt").err
    assert box.run("decrypt", "--yes").out.startswith("Decrypted: ")
    assert "port 82" in (box.store / "memories" / "port.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("passphrase", "is_warned"), [("hunter2", True), (PASSPHRASE, False)])
def test_a_short_passphrase_works_with_a_warning(box, passphrase, is_warned):
    made = box.run("vault", "create", box.root / "a.vault", env={"CARNET_PASSPHRASE": passphrase})
    assert (made.code, "under 12 characters" in made.out) == (0, is_warned)


def test_a_rotated_vault_gives_a_key_file_and_damage_is_named(box, person):
    changing = {"CARNET_PASSPHRASE": PASSPHRASE, "CARNET_NEW_PASSPHRASE": OTHER_PASSPHRASE}
    assert box.json("vault", "rotate", env=changing)["status"] == "rotated"
    key_file = box.json("vault", "key", box.home / "new.key")["key_file"]
    assert box.json("vault", "verify", env={"CARNET_KEY_FILE": key_file})["memories"] == 1
    cut = box.write(box.root / "cut.vault", (box.store / "vault.tar").read_bytes()[:-600])
    failed = box.run("vault", "verify", cut, "--json")
    assert (failed.code, failed.json["reason"]) == (1, "vault-damaged")
