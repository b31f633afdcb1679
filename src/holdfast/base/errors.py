"""Errors that are shown to a person as a message, never as a traceback."""


class HoldfastError(Exception):
    """Something went wrong. The message names the cause and the next step."""

    exit_code = 1


class Damaged(HoldfastError):
    """Something that Holdfast stored cannot be read."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class UsageError(HoldfastError):
    """The command or the configuration is wrong."""

    exit_code = 2
