"""The optional parts of the package."""

import shlex
import sys
from importlib.util import find_spec


def install_command(extra: str) -> str:
    """It names the interpreter, since under pipx the `pip` on the PATH belongs to another environment."""
    python = shlex.quote(sys.executable)
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f"{installer} 'holdfast-agent[{extra}]'"
