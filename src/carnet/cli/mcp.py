"""`carnet mcp` in the help. The entry point normally starts the server without loading the CLI."""

import click

from carnet.cli.session import Session, with_session


@click.command()
@click.option(
    "--tools", metavar="PROFILE", help="Offer an earlier tool's MCP tools instead of Carnet's."
)
@with_session
def mcp(session: Session, tools: str | None) -> int:
    """Run the MCP server on standard input and output."""
    from carnet.mcp.stdio import main

    options = {
        "--tools": tools,
        "--dir": session.dir,
        "--scope": session.scope,
        "--vault": session.vault,
    }
    return main([word for option, value in options.items() if value for word in (option, value)])
