"""Where a passphrase comes from: a variable, a key file or a prompt, never an argument."""

from collections.abc import Callable, Mapping
from pathlib import Path

from carnet.domain.errors import BadInput, StoreError


class Locked(StoreError):
    """Encrypted notes cannot be opened, because there is no passphrase."""

    code = "locked"


def find_passphrase(
    environ: Mapping[str, str], key_file: str, ask: Callable[[], str] | None
) -> str:
    if given := environ.get("CARNET_PASSPHRASE"):
        return given
    if key_file:
        try:
            content = Path(key_file).expanduser().read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise BadInput(f"The key file {key_file} cannot be read: {error}.") from None
        return content.removesuffix("\n")
    if ask:
        return ask()
    raise Locked("A passphrase is needed. Set CARNET_PASSPHRASE, or CARNET_KEY_FILE to a file.")
