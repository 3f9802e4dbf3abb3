from support.sandbox import ids


def test_a_handoff_is_left_listed_claimed_and_cancelled(box):
    options = ("--from", "Maria", "--branch", "rates", "--expires-days", 1, "--pending", "Copy")
    left = box.json("handoff", "leave", "--text", "-", *options, stdin="Đường → 設定\r\n")
    (listed,) = box.json("handoff", "list")["results"]
    assert listed == left and listed["text"] == "Đường → 設定\nPending:\n- Copy"
    assert "from Maria, branch rates" in box.run("handoff", "get", left["id"]).out
    claimed = box.run("handoff", "claim", "--by", "second", person=False).out
    assert claimed.startswith("<carnet-memory>") and "unreviewed" in claimed
    assert box.run("handoff", "claim", left["id"]).code == 1
    assert box.json("handoff", "cancel", left["id"], "--reason", "done")["state"] == "deleted"


def test_only_a_person_is_told_what_waits(box, person, agent):
    person.save("We keep data in Postgres.")
    agent.save("The ledger is rebuilt each night.")
    own, theirs = box.run("brief"), box.run("brief", person=False)
    assert own.out == theirs.out and "Postgres" in own.out
    assert "1 proposal" in own.err and theirs.err == ""


def test_context_prints_just_the_block(box, person):
    person.save("We keep data in Postgres.", id="db", tags=["data"])
    person.save("Deploys go out on Mondays.", id="deploys")
    done = box.run("context", "pack", "--tag", "data")
    pack = person.pack(tags="data")
    assert done.out.splitlines() == pack.text.splitlines() and pack.hash[:12] in done.err
    assert ids(box.json("context", "when do deploys go", "--budget", 100)["notes"]) == ["deploys"]
    assert box.run("context", "task").code == 2


def test_sync_agents_can_check_without_writing(box):
    assert box.run("sync-agents", "--check").code == 1
    assert box.json("sync-agents")["changed"]
    assert box.run("sync-agents", "--check").code == 0
