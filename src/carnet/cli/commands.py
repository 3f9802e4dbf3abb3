"""Every command, grouped by task as `carnet --help` shows them, with the module that holds it."""

GROUPS: dict[str, dict[str, str]] = {
    "Every day": {
        "review": "review",
        "save": "writing",
        "search": "reading",
        "list": "reading",
        "get": "reading",
    },
    "Decide and correct": {
        "accept": "review",
        "reject": "review",
        "update": "writing",
        "edit": "writing",
        "forget": "writing",
        "pin": "curating",
        "unpin": "curating",
        "confirm": "curating",
        "move": "curating",
        "purge": "curating",
    },
    "Look around": {
        "pins": "reading",
        "tags": "reading",
        "history": "reading",
        "audit": "reading",
    },
    "Move notes in and out": {
        "import": "transfer",
        "export": "transfer",
    },
    "Set up": {
        "doctor": "doctor",
        "where": "doctor",
        "model": "indexing",
        "reindex": "indexing",
        "mcp": "mcp",
    },
}
MODULES = {name: module for group in GROUPS.values() for name, module in group.items()}
