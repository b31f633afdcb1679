"""The optional parts of the package."""

import shlex
import sys


def install_command(extra: str) -> str:
    """It names the interpreter, since under pipx the `pip` on the PATH belongs to another environment."""
    return f"{shlex.quote(sys.executable)} -m pip install 'holdfast-agent[{extra}]'"
