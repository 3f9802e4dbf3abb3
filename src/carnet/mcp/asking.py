"""Putting a proposal to the person in the chat, by MCP's elicitation."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from carnet.domain.errors import CarnetError
from carnet.domain.scope import reference
from carnet.mcp.tool import Json, Reply

if TYPE_CHECKING:
    from carnet.core.review.chat import Decision, Question
    from carnet.core.workspace import Workspace

ANSWER_SECONDS = 30.0  # Well inside the minute that some clients allow a tool call.
PAUSE_SECONDS = 30 * 60.0

# No default, and the harmless choice first, so that a form sent back unread accepts nothing.
_FORM = {
    "type": "object",
    "properties": {
        "decision": {"type": "string", "title": "Decision", "enum": ["later", "accept", "reject"]}
    },
    "required": ["decision"],
}
# A stateless server cannot take a question back, and so asks none: it could not free an agent that
# nobody is watching. These clients go on to the handshake when `server/discover` is refused.
_CAN_SHAKE_HANDS = ("claude-code", "codex-mcp-client", "mcp")  # The last is the Python SDK.


class Asker:
    """The questions of one connection. Only its worker thread calls this."""

    def __init__(self, elicit: Callable[[Json], Json]) -> None:
        self._elicit = elicit  # Gives the client's answer, or {} if none comes in time.
        self._silent_until = 0.0

    def ask(self, workspace: "Workspace", reply: Reply) -> Reply:
        """What to tell the agent once the person has been asked, unless they seem to be away."""
        from carnet.core.review.chat import question_about

        question = None
        if reply.proposal and time.monotonic() >= self._silent_until:
            with suppress(Exception):  # The save has worked, and the agent must hear so.
                question = question_about(workspace, reply.proposal)
        if not question:
            return reply
        answer = self._elicit({"message": question.text, "requestedSchema": _FORM})
        if not answer:
            self._silent_until = time.monotonic() + PAUSE_SECONDS
        content = answer.get("content") if answer.get("action") == "accept" else None
        decision = content.get("decision") if isinstance(content, dict) else None
        if decision not in ("accept", "reject"):
            return reply
        return _settled(workspace, question, decision)


def _settled(workspace: "Workspace", question: "Question", decision: "Decision") -> Reply:
    from carnet.core.review.chat import settle

    name = reference(question.item.scope, question.item.id)
    try:
        outcome = settle(workspace, question, decision)
    except Exception as error:  # Whatever failed, the call must be answered.
        return Reply(f"The user's answer about [{name}] had no effect. Tell them: {error}")
    if decision == "reject":
        return Reply(f"The user rejected your proposal for [{name}]. Do not repeat it.")
    return Reply(f"The user accepted your proposal. [{name}] is {outcome.status}.")


def can_elicit(capabilities: Json) -> bool:
    modes = capabilities.get("elicitation")
    return isinstance(modes, dict) and (not modes or "form" in modes)


def needs_handshake(client: Json, capabilities: Json) -> bool:
    """Whether this client will be asked questions, and can be asked in a way that times out."""
    if client.get("name") not in _CAN_SHAKE_HANDS or not can_elicit(capabilities):
        return False
    from carnet.system.home import Home
    from carnet.system.settings import load_settings

    with suppress(CarnetError, OSError, RuntimeError):
        return load_settings(Home.find().config_file, os.environ, agent_shell=False).ask_in_chat
    return False
