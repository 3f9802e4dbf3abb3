"""Only decisions that stand are current."""

import pytest

from support.importing import SAMPLES, by_id, is_current, notes, read, skipped, write

ARGUMENT = "## Context\n\nScans are slow.\n\n## Decision\n\nUse Parquet.\n"
LAYOUTS = [
    "---\nstatus: {}\n---\n# Storage\n",
    "# Storage\n\n## Status\n\n{}\n",
    "# Storage\n\n## Status: {}\n",
    "# Storage\n\n* Status: {}\n* Date: 2 March 2026\n",
    "# Storage\n\n**STATUS:** {}\n",
    "# Storage\n\n**Status**\n\n{}\n",
    "# Storage\n\n| | |\n|-|-|\n| Status | {} |\n",
    "# Storage\n\n| Status | Date |\n|-|-|\n| {} | 2026-03-02 |\n",
]


def state(record):
    return "waiting" if record.waiting else "current" if is_current(record) else "ended"


def state_of(tmp_path, top):
    (record,) = notes(read(write(tmp_path / "0002-storage.md", f"{top}\n{ARGUMENT}")))
    return state(record)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_status_is_found_in_every_layout(tmp_path, layout):
    found = [state_of(tmp_path, layout.format(s)) for s in ("Accepted", "Proposed", "Deprecated")]
    assert found == ["current", "waiting", "ended"]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("✅ **Accepted** on 2026-03-02", "current"),
        ("2026-01-01 proposed\n\n2026-02-01 accepted", "current"),
        ("Accepted\n\nSupersedes [1. Drop superseded rows](0001-a.md)", "current"),
        ("Accepted\n\nSuperseded by: N/A", "current"),
        ("Accepted (ADR-1 is superseded by this one)", "current"),
        ("- [x] Accepted\n- [ ] Superseded", "current"),
        ("~~Accepted~~ Rejected", "ended"),
        ("Accepted\n\nSuperceded by [9. Later](0009-later.md)", "ended"),
        ("Accepted\n\n> This decision has been deprecated.", "ended"),
        ("Accepted\n\n## Links\n\n- Superseded by [9](0009-later.md)", "ended"),
        ("Not accepted", "ended"),
        ("Partly superseded", "waiting"),
        ("On hold", "waiting"),
    ],
)
def test_a_status_is_understood(tmp_path, status, expected):
    assert state_of(tmp_path, LAYOUTS[1].format(status)) == expected


def test_a_record_keeps_its_date_people_and_predecessor_and_leads_with_the_decision():
    found = by_id(read(SAMPLES / "adr-nygard/input") + read(SAMPLES / "adr-madr/input"))
    old = found["0001-store-readings-in-csv-files"].memory
    new = found["0003-store-readings-in-parquet"].memory
    assert (new.supersedes, old.valid_to) == (old.id, new.created_at)
    assert new.text.index("monthly Parquet") < new.text.index("Scans have become slow")
    assert found["0002-vector-maps"].memory.author == "Zoë, Íñigo"


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("Accepted, supersedes ADR-0001", "ended"),
        ("Proposed\n\nSupersedes ADR-0001", "current"),
        ("Accepted\n\nSupersedes part of [1](0001-old.md)", "current"),
    ],
)
def test_a_successor_that_stands_ends_every_part_of_the_older_record(tmp_path, status, expected):
    old = write(tmp_path / "0001-old.md", f"# Old\n\n{ARGUMENT}" + "\nMore words.\n" * 900)
    write(tmp_path / "0002-new.md", LAYOUTS[1].format(status) + ARGUMENT)
    states = [state(record) for record in notes(read(old))]
    assert len(states) > 1
    assert set(states) == {expected}


def test_a_log_of_decisions_gives_a_note_for_each(tmp_path):
    log = "# Log\n\n## Use CSV\n\nStatus: superseded\n\nA.\n\n## Use UTC\n\nStatus: accepted\n\nB."
    assert list(map(state, notes(read(write(tmp_path / "DECISIONS.md", log))))) == [
        "ended",
        "current",
    ]


def test_templates_and_indexes_are_left_out_but_not_decisions_about_templates(tmp_path):
    for name in ("template.md", "0000-template.md", "0007-template-engine.md"):
        write(tmp_path / "adr" / name, f"# Title\n\n{ARGUMENT}")
    write(tmp_path / "adr/README.md", "- [Templates](0007-template-engine.md)")
    records = read(tmp_path / "adr")
    assert list(by_id(records)) == ["0007-template-engine"]
    assert set(skipped(records)) == {"template.md", "0000-template.md", "README.md"}
