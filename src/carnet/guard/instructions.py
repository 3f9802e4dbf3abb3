"""Flags text that tries to steer an agent rather than inform it.

A flag only draws the reviewer's eye: no pattern list stops a determined writer.
"""


def reads_like_instruction(text: str) -> bool:
    """Whether a text reads like a prompt injection, in English or Dutch."""
    # Every hook imports this module, and few of them check a text.
    from carnet.guard.instruction_search import breaks_a_rule

    return breaks_a_rule(text)
