"""The result shapes of Stashpad's, local-memo's, keepsake's and epost's tools."""

import json
import re

import pytest

from support.profiles import Profile, sample
from support.sandbox import ids


@pytest.fixture
def box(box):
    box.configure(review="none")
    return box


def test_stashpad_reads_an_imported_store(box, person):
    person.import_files(sample("stashpad"), accept=True)
    stashpad = Profile(box, "stashpad")
    older = stashpad.json("stashpad_get", id="queue-choice")
    assert (older["superseded_by"], older["trust"]) == ("queue-choice-v2", "user-stated")
    found = stashpad.json("stashpad_search", query="queue", kind="decision")
    assert ids(found["results"]) == ["queue-choice-v2"]
    row = {"id", "kind", "created_at", "valid_from", "valid_to", "trust", "summary", "score"}
    assert row <= found["results"][0].keys()
    past = stashpad.json("stashpad_search", query="queue", as_of=older["valid_from"])
    assert ids(past["results"]) == ["queue-choice"]


def test_stashpad_saves_a_decision_under_an_id_that_is_not_portable(box, person):
    box.write("db.py", "ENGINE = 'postgres'\n")
    stashpad, common = Profile(box, "stashpad"), {"kind": "decision", "source_ref": "chat"}
    choice = {"text": "We keep data in Postgres.", "why": "Joins.", "rejected": ["Mongo", "Redis"]}
    stashpad.text("stashpad_save", id="DB/Choice", files=["db.py"], **choice, **common)
    got = stashpad.json("stashpad_get", id="DB/Choice")
    assert got["body"] == "We keep data in Postgres.\nWhy: Joins.\nRejected: Mongo, Redis"
    assert (got["files"], got["cautions"]) == (
        [{"path": "db.py", "state": "fresh"}],
        ["unreviewed"],
    )
    about = stashpad.json("stashpad_about", name="Postgres")
    assert {"name": "Redis", "together": 1} in about["related"]
    later = {"id": "con", "text": "We moved all data to SQLite.", "supersedes": "DB-choice"}
    stashpad.text("stashpad_save", **later, **common)
    assert person.get("db-choice").status == "ended"
    said = stashpad.json("stashpad_feedback", id="con", signal="wrong")
    assert (said["recorded"], "forget_request" in said, person.list()) == (True, True, [])


def test_stashpad_handoffs_are_claimed_once_and_a_persons_first(box, person):
    stashpad = Profile(box, "stashpad")
    own = person.leave_handoff("Look at the gauge.")
    stashpad.text("stashpad_handoff", action="leave", text="Half done: auth.", **{"from": "pi"})
    listed = stashpad.json("stashpad_handoff", action="list")["handoffs"]
    assert [each["origin"] for each in listed] == ["manual", "auto"]
    claimed = stashpad.json("stashpad_handoff", action="claim")
    assert (claimed["id"], claimed["text"], claimed["others_open"]) == (own.id, own.text, 1)
    assert stashpad.json("stashpad_handoff", action="claim", id=own.id)["claimed"] is False


PARTS = {"goal": "Chart tides", "completed": ["Gauge"], "files": "a.py", "context": "Be quick."}


@pytest.mark.parametrize("given", [PARTS, {"context": PARTS}, {"context": json.dumps(PARTS)}])
def test_a_memo_is_saved_read_twice_listed_and_deleted(box, given):
    memos = Profile(box, "local-memo")
    saved = memos.text("memo_set", **given)
    memo_id = re.search(r"^ID: (\S+)\nExpires: \S+Z \(1440 minutes\)$", saved, re.MULTILINE)[1]
    body = (
        "## Goal\nChart tides\n\n## Completed\n- Gauge\n\n## Files\n- a.py\n\n## Context\nBe quick."
    )
    assert all(body in memos.text("memo_get", id=memo_id) for _ in range(2))
    assert f"{memo_id}: Chart tides" in memos.text("memo_list")
    memos.text("memo_delete", id=memo_id)
    assert "No handoff" in memos.error("memo_get", id=memo_id)


def test_an_imported_memo_answers_to_its_mixed_case_id(box, person):
    person.import_files(sample("local-memo"))
    memos, open_ids, found = Profile(box, "local-memo"), ids(person.handoffs()), []
    for file in sample("local-memo").glob("memos/*.json"):
        reply = memos.reply("memo_get", id=file.stem)
        found += [] if reply.is_error else re.findall(r"^ID: (\S+)", reply.text, re.MULTILINE)
    assert sorted(found) == sorted(open_ids) != []


def test_keepsake_context_keeps_its_budget_and_falls_back_on_the_newest(box, person):
    for number in range(6):
        person.save(f"Tide note {number}. " + "The water rises and falls. " * 20)
    keepsake = Profile(box, "keepsake")
    for task, budget in (("tide", 100), ("tide", 400), ("zebra", 400)):
        block = keepsake.text("memory_context", task=task, budgetTokens=budget)
        assert len(block) <= budget * 4
        assert re.search(r"^- \[user · \S+Z] Tide note", block, re.MULTILINE)


def test_keepsake_forgets_by_shared_words_as_one_proposal(box, person):
    box.use_model().configure(review="all")
    for name, words in {
        "a": "The tide is high.",
        "b": "Tides turn.",
        "c": "The sea rises.",
    }.items():
        person.save(words, id=name)
    keepsake = Profile(box, "keepsake")
    assert "2 cells is waiting" in keepsake.text("memory_forget", query="tide")
    (proposal,) = person.review()
    assert sorted(ids(proposal.ends)) == ["a", "b"]
    assert "`id` or `query`" in keepsake.error("memory_forget")


def test_keepsake_counts_and_verifies(box):
    keepsake = Profile(box, "keepsake")
    saved = keepsake.text("memory_remember", text="Tides are à la mode.", tags=["sea"])
    stats = keepsake.text("memory_stats")
    assert {"cells: 1", "bytes: 21", "sources: mcp (1)", "tags: sea (1)"} <= set(stats.split("\n"))
    before = keepsake.text("memory_verify")
    keepsake.text("memory_forget", id=re.search(r"id: (\S+)", saved)[1].upper())
    assert before.startswith("ok\ncells: 1\nroot: ")
    assert keepsake.text("memory_verify")[-64:] != before[-64:]
    box.write(".carnet/memories/planted.md", "Nobody approved this note.")
    assert "1 changed outside" in Profile(box, "keepsake").error("memory_verify")


def test_an_epost_pack_is_oldest_first_capped_and_stable(box):
    epost, run = Profile(box, "epost"), {"app": "tides", "run": "x"}
    rule = epost.json("add_memory", text="Depths are in metres.", app="tides", run="conventions")
    first = epost.json("add_memory", text="We use approach A.", tags=["decision"], **run)
    pack = epost.json("get_context_pack", packOnly=True, **run)
    line = f"- [{first['id'][:8]}] tags=decision We use approach A. (unreviewed)"
    assert (pack["pack"], "items" in pack) == (f"# context-pack app=tides run=x\n{line}", False)
    epost.json("add_memory", text="Another run has its own note.", app="tides", run="y")
    assert epost.json("get_context_pack", packOnly=True, **run) == pack
    merged = epost.json("get_context_pack", includeConventions=True, **run)
    assert ids(merged["items"]) == [rule["id"], first["id"]]
    assert merged["packHash"] != pack["packHash"]
    capped = epost.json("get_context_pack", app="tides", maxChars=100)
    assert (len(capped["pack"]) <= 100, capped["usage"]["leftOut"]) == (True, 2)
    assert epost.json("get_memory", id=first["id"][:8])["text"] == "We use approach A."


def test_epost_treats_imported_and_new_memories_alike(box, person):
    person.import_files(sample("epost"), accept=True)
    epost, old = Profile(box, "epost"), "8d9e13f3-22e8-49a5-9618-37145a2901ed"
    new = epost.json("add_memory", text="Thảo reads tables of tides.", user_id="thao")["id"]
    assert {"type": "user", "name": "thao", "count": 2} in epost.json("list_entities")["entities"]
    pages = [epost.json("get_memories", user="thao", limit=1, page=page) for page in (1, 2)]
    assert [(ids(p["items"]), p["nextOffset"]) for p in pages] == [([new], 1), ([old], None)]
    updated = epost.json("update_memory", memoryId=old.upper(), text="She likes lists.", tags="ui")
    assert (updated["tags"], updated["user"], updated["agent"]) == (["ui"], "thao", "cursor")
    usage = epost.json("search_memories", query="lists", user="thao")["usage"]
    assert usage == {"memoryTokens": 4, "estTokensSaved": 7}
    assert "confirm" in epost.error("delete_entities", user="thao")
    assert "Name the scope" in epost.error("delete_entities", confirm=True)
    assert epost.json("delete_entities", user="thao", confirm=True)["deleted"] == 2
    assert "not found" in epost.error("get_memory", id=old)
    assert epost.json("delete_all_memories", confirm=True)["deleted"] == 2


def test_a_note_that_an_import_renamed_answers_to_its_original_id(box, person):
    person.save("This note already has the name.", id="tide-note")
    record = json.dumps({"id": "Tide Note", "text": "This one came from elsewhere."})
    person.import_files(box.write("../notes.jsonl", record), accept=True)
    assert "elsewhere" in Profile(box, "epost").json("get_memory", id="Tide Note")["text"]


def test_a_memo_keeps_the_parts_of_its_context_that_have_other_names(box):
    memos = Profile(box, "local-memo")
    saved = memos.text("memo_set", goal="Chart tides", context='{"blocker": "No gauge data"}')
    assert "No gauge data" in memos.text("memo_get", id=re.search(r"ID: (\S+)", saved)[1])
