"""Send one script of MCP calls to the real commonplace and to Carnet's profile, and compare.

    python3.12 -m venv /tmp/peer && /tmp/peer/bin/pip install commonplace-agent-memory
    python benchmarks/commonplace_parity.py /tmp/peer/bin/commonplace [--model FOLDER] [--record]

Each server gets a scratch home. `--record` keeps commonplace's answers for
tests/mcp/test_profile_commonplace.py. `comparable` says what is left out of the comparison.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

RECORDING = Path(__file__).parents[1] / "tests/data/commonplace_parity.json"
APP, LAPTOP = "project:github.com/acme/app", "host:laptop"

Call = tuple[str, dict[str, Any]]


def remember(scope: str, name: str, kind: str, description: str, body: str, **more: str) -> Call:
    fields = {"type": kind, "description": description, "body": body, "agent": "codex"}
    return "remember", {"scope": scope, "name": name} | fields | more


def on(tool: str, scope: str, name: str, **more: str) -> Call:
    return tool, {"scope": scope, "name": name} | more


SCRIPT: list[Call] = [
    ("list_scopes", {}),
    ("memory_index", {}),
    ("recall", {"query": "anything"}),
    remember(
        "global", "prefers-just", "feedback", "Use just, not make", "Recipes go in a justfile."
    ),
    remember("global", "speaks", "user", "The user's language", "Tiếng Việt, and “English” too."),
    remember(LAPTOP, "temp-dir", "reference", "Where scratch files go", "/scratch"),
    remember(
        APP, "database", "project", "Orders live in Postgres", "Version 16.\n\n**Why:** joins."
    ),
    remember(
        APP, "freeze", "project", "Release freeze", "No deploys at all.", expires="2999-01-01"
    ),
    remember(
        APP, "prefers-just", "feedback", "This repo keeps make", "The build needs a Makefile."
    ),
    remember(APP, "database", "project", "Again", "This name is already in use."),
    remember(APP, "Bad Name", "project", "A bad name", "This must be turned down."),
    remember(APP, "bad-type", "opinion", "A bad type", "This must be turned down."),
    remember("team", "bad-scope", "user", "A bad scope", "This must be turned down."),
    remember(APP, "past", "project", "A past date", "This must be refused.", expires="2001-01-01"),
    remember(APP, "long", "project", "Too long", "many words " * 400),
    remember(APP, "blank", "project", " ", "This must be turned down."),
    ("remember", {"scope": APP, "name": "half"}),
    on("get", "global", "prefers-just"),
    on("get", APP, "prefers-just"),
    on("get", LAPTOP, "temp-dir"),
    on("get", "global", "database"),
    ("list_scopes", {}),
    ("memory_index", {}),
    ("memory_index", {"scopes": ["global", LAPTOP]}),
    ("memory_index", {"scopes": ["project:github.com/acme/unknown"]}),
    ("recall", {"query": "postgres"}),
    ("recall", {"query": "justfile recipes", "scopes": ["global", APP], "limit": 1}),
    ("recall", {"query": "make", "scopes": [APP], "type": "feedback"}),
    ("recall", {"query": "scratch", "scopes": None, "type": "reference"}),
    ("recall", {"query": "temp dir"}),
    ("recall", {"query": '"'}),
    ("recall", {"query": "postgres", "type": "opinion"}),
    on("update", APP, "database", agent="pi", body="Version 17 since the spring."),
    on("update", APP, "database", agent="claude-code", description="Postgres holds orders"),
    on("update", APP, "database", agent="pi", type="reference", expires="2998-05-06"),
    on("update", APP, "freeze", agent="pi", expires=""),
    on("update", LAPTOP, "temp-dir", agent="pi", description="The folder for scratch files"),
    on("update", APP, "missing", agent="pi", body="There is no such memory."),
    on("history", APP, "database"),
    on("history", APP, "missing"),
    on("forget", "global", "prefers-just", agent="pi"),
    on("forget", "global", "prefers-just", agent="pi"),
    on("get", "global", "prefers-just"),
    on("update", "global", "prefers-just", agent="pi", body="It has been forgotten."),
    on("history", "global", "prefers-just"),
    ("recall", {"query": "justfile", "scopes": ["global"], "type": "feedback"}),
    remember("global", "prefers-just", "feedback", "Use task now", "Recipes go in a Taskfile."),
    on("get", "global", "prefers-just"),
    on("history", "global", "prefers-just"),
    ("memory_index", {"scopes": None}),
    ("list_scopes", {}),
]


def comparable(tool: str, result: dict[str, Any]) -> Any:
    """An answer without what must differ: ids, times, scores and the wording of prose.

    Of a recall it keeps the best match, since Carnet also finds what shares no word.
    """
    if result.get("isError"):
        return "error"
    answer = result["structuredContent"]
    if (result.get("_meta") or {}).get("fastmcp"):  # How commonplace's own client unwraps.
        answer = answer["result"]
    if tool == "memory_index":
        listed = (line for line in answer.splitlines() if line.startswith(("## ", "- **")))
        return [re.sub(r", \d+d\b", ", AGE", line) for line in listed]
    if answer and json.loads(result["content"][0]["text"]) != answer:
        return "the text and the structured content disagree"
    if isinstance(answer, dict):
        return _masked(answer, {})
    places = {row["id"]: f"version {n}" for n, row in enumerate(answer, 1) if "id" in row}
    return [_masked(row, places) for row in (answer[:1] if tool == "recall" else answer)]


def _masked(row: dict[str, Any], places: dict[str, str]) -> dict[str, Any]:
    def masked(key: str, value: Any) -> Any:
        if key in ("score", "warnings"):
            return "negative" if key == "score" and value < 0 else type(value).__name__
        if isinstance(value, str) and re.fullmatch("[0-9a-f]{32}", value):
            return places.get(value, "ID")
        is_time = re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00", str(value))
        return "TIME" if is_time else value

    return {key: masked(key, value) for key, value in row.items()}


async def answers(command: list[str], variables: dict[str, str]) -> tuple[Any, list[Any]]:
    """A server's input schemas without their descriptions, and its answers to the script."""
    from mcp import Client, StdioServerParameters

    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.environ["PATH"], "CARNET_HOME": f"{home}/carnet"}
        env |= {"COMMONPLACE_DB": f"{home}/memory.db"} | variables
        server = StdioServerParameters(command=command[0], args=command[1:], cwd=home, env=env)
        async with Client(server, mode="legacy") as client:
            schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            for schema in schemas.values():
                for argument in schema["properties"].values():
                    argument.pop("description", None)
            results = [(tool, await client.call_tool(tool, given)) for tool, given in SCRIPT]
    return schemas, [comparable(tool, each.model_dump(by_alias=True)) for tool, each in results]


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("commonplace", help="the path of the real program")
    parser.add_argument("--model", help="the encoder's folder; without it Carnet searches by words")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_LOG_ENABLED": "false"}
    their_schemas, theirs = asyncio.run(answers([options.commonplace, "serve"], quiet))
    settings = {"CARNET_REVIEW": "none", "CARNET_MODEL": options.model or ""}
    profile = [sys.executable, "-m", "carnet", "mcp", "--tools", "commonplace"]
    our_schemas, ours = asyncio.run(answers(profile, settings))
    differing = [each for each in zip(SCRIPT, theirs, ours, strict=True) if each[1] != each[2]]
    for call, expected, got in differing:
        print(f"{str(call)[:200]}\n  commonplace: {expected}\n  Carnet:      {got}")
    print(f"{len(SCRIPT) - len(differing)} of {len(SCRIPT)} answers agree.")
    print("The schemas", "agree." if their_schemas == our_schemas else "differ.")
    if options.record:
        lines = ",\n".join(json.dumps(answer, ensure_ascii=False) for answer in theirs)
        RECORDING.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    return int(bool(differing) or their_schemas != our_schemas)


if __name__ == "__main__":
    sys.exit(main())
