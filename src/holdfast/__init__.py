"""Holdfast keeps a coding agent's state outside the prompt, and trusts only checks that it ran."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from holdfast.api import *  # noqa: F403


def __getattr__(name: str) -> object:
    """The API's names, imported on first use, so that the command line starts fast."""
    if name[0].isupper():
        from holdfast import api

        if name in api.__all__:
            return getattr(api, name)
    raise AttributeError(f"module 'holdfast' has no attribute {name!r}")
