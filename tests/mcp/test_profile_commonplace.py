"""commonplace's tools, against the answers that the real one gave."""

import json
import runpy

import pytest

from support.profiles import DATA, Profile, sample

PARITY = runpy.run_path(str(DATA.parents[1] / "benchmarks/commonplace_parity.py"))
NEW = {"type": "user", "description": "Units", "body": "Depths are in metres.", "agent": "pi"}


@pytest.mark.parametrize("own_project", [False, True])
def test_the_script_gets_the_answers_of_the_real_commonplace(box, own_project):
    box.configure(review="none")
    if own_project:
        box.git("remote", "add", "origin", "git@github.com:Acme/app.git")
    profile = Profile(box, "commonplace")
    recorded = json.loads((DATA / "commonplace_parity.json").read_text(encoding="utf-8"))
    for (tool, arguments), expected in zip(PARITY["SCRIPT"], recorded, strict=True):
        result = profile.reply(tool, **arguments).as_result()
        assert PARITY["comparable"](tool, result) == expected, (tool, arguments)
    assert (box.store / "memories/database.md").is_file() == own_project


def test_imported_memories_keep_their_scopes_authors_and_history(box, person):
    person.import_files(sample("commonplace") / "memory.db", accept=True)
    profile, everywhere = Profile(box, "commonplace"), person.within("all")
    notes = everywhere.list()
    assert sum(each["count"] for each in profile.json("list_scopes")) == len(notes) > 2
    for note in notes:
        got = profile.json("get", scope=note.scope, name=note.id)
        assert (got["body"], got["author"], got["type"]) == (note.text, note.author, note.kind)
        versions = profile.json("history", scope=note.scope, name=note.id)
        assert len(versions) == len(person.history(note.reference))


def test_the_agent_argument_cannot_make_a_person_the_author(box, person):
    profile = Profile(box, "commonplace")
    waiting = profile.json("remember", scope="global", name="units", **NEW | {"agent": "cli"})
    assert (waiting["status"], waiting["body"]) == ("waiting", NEW["body"])
    assert "waits" in profile.error("get", scope="global", name="units")
    person.accept("global/units")
    assert person.get("units").author == "agent:test"
    update = profile.json("update", scope="global", name="units", agent="pi", description="Depth")
    assert (update["status"], update["description"]) == ("waiting", "Depth")
    assert profile.json("get", scope="global", name="units")["description"] == "Units"


def test_an_expired_memory_leaves_the_index_but_can_be_read_and_extended(box, person):
    box.configure(review="none")
    person.save("The harbour is shut.", id="shut", valid_from="2020-01-01", expires="2020-02-01")
    profile, key = Profile(box, "commonplace"), {"scope": "project", "name": "shut"}
    assert "shut" not in profile.text("memory_index")
    assert profile.json("get", **key)["expires_at"] == "2020-02-01"
    profile.json("update", **key, agent="pi", expires="")
    assert "**shut**" in profile.text("memory_index")


def test_a_write_warns_of_a_memory_that_it_contradicts(box, person):
    box.configure(review="none")
    person.save("The gauge request times out after 30 seconds.", id="timeout")
    body = {"body": "The gauge request times out after 300 seconds."}
    saved = Profile(box, "commonplace").json("remember", scope="project", name="x", **NEW | body)
    assert "timeout (conflict)" in saved["warnings"][0]


def test_commonplace_host_names_this_machine(box):
    del box.env["CARNET_HOST"]
    assert "`host:mac`" in Profile(box, "commonplace", {"COMMONPLACE_HOST": "Mac"}).text(
        "memory_index"
    )
