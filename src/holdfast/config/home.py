"""Where the private state is. A hook's quickest path imports this, so it imports next to nothing."""

import os


def state_home() -> str:
    default = os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "holdfast")
    return os.path.realpath(os.path.expanduser(os.environ.get("HOLDFAST_HOME") or default))
