"""Mistakes on the command line: telling them from what was meant, and saying what to type instead."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import click

_HUGE = 10**15  # within what SQLite takes
# What other tools call it.
_KNOWN_AS = {"undo": "rollback", "list": "tasks", "ls": "tasks", "continue": "resume", "version": "--version"}


class Number(click.ParamType):  # type: ignore[type-arg]  # older clicks' is not generic
    """Unlike click's ranges, it says in words what it takes, and adds no formula to the help."""

    name = "n"

    def __init__(self, kind: type[int] | type[float], least: int, most: int = _HUGE) -> None:
        """A float lies above `least`; a whole number may equal it."""
        self.kind, self.least, self.most = kind, least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            number = self.kind(value)
        except ValueError:
            number = float("nan")
        if not self.least <= number <= self.most or (self.kind is float and number == self.least):
            self.fail(f"give {self._wanted()}, not {value!r}.", param, ctx)
        return number

    def _wanted(self) -> str:
        if self.kind is float:
            return f"a number above {self.least}"
        return f"a whole number from {self.least} " + ("up" if self.most == _HUGE else f"to {self.most}")


class FreeText(click.Command):
    """Its text may begin with a dash, as `--no-verify` does. `-h` alone, and a mistyped option, are still not text."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.context_settings = {"ignore_unknown_options": True, "help_option_names": ["--help"]}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name: not param.is_flag
            for param in self.get_params(ctx)
            if isinstance(param, click.Option)
            for name in param.opts
        }
        words = takewhile("--".__ne__, () if ctx.resilient_parsing else args)
        for word in words:
            if takes_value.get(word):
                next(words, None)
            elif word.startswith("--") and " " not in word and (name := word.partition("=")[0]) not in takes_value:
                for meant in _nearest(name, takes_value, 0.8):
                    ctx.fail(f"No such option {name!r}. Did you mean {meant!r}? If it is text, put -- before it.")
        return super().parse_args(ctx, ["--help"] if args == ["-h"] else args)


def no_such_command(word: str, names: Iterable[str]) -> str:
    if " " in word:
        return f'No such command {word!r}. To have it done: holdfast run "GOAL".'
    meant = [_KNOWN_AS[word]] if word in _KNOWN_AS else _nearest(word, names, 0.7)
    return f"No such command {word!r}." + "".join(f" Did you mean `holdfast {name}`?" for name in meant)


def explain(error: click.UsageError, ctx: click.Context) -> str:
    """Click's message, with the next step."""
    message = error.format_message().replace("\n\t", " ")
    if isinstance(error, click.NoSuchOption) and not ctx.parent and not _nearest(error.option_name, ["--version"], 0.8):
        message = f"No such option {error.option_name!r} here. Options go after the command."
    elif message.startswith("Got unexpected extra argument") and ctx.params.keys() & {"goal", "text", "label"}:
        message += ". Put quotes around text that has spaces."
    form = " ".join([ctx.command_path, *ctx.command.collect_usage_pieces(ctx)])
    return f"{message}\nUsage: {form}\nFor more: {ctx.command_path} --help"


def _nearest(word: str, names: Iterable[str], likeness: float) -> list[str]:
    from difflib import get_close_matches

    return get_close_matches(word, names, 1, likeness)
