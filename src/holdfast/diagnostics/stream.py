"""Raw output as blocks of lines, so that memory does not grow with its size."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

BLOCK_BYTES = 1 << 19

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-B]|[78=>M])?")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_SMALL = bytes(range(ord("a"), ord("z") + 1))
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_CI_TIMESTAMP = re.compile(rb"\n(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z ?")
# What docker build, docker compose, turbo and pnpm put before each line of the tool that they run.
_RUNNER_LABEL = (
    r"\n(?:#\d++ \d++\.\d++ "
    r"|[\w@./-]++(?:(?<=\d) ++\| |:(?:test|build|lint|type|check)[\w:-]*+(?<=:) | (?:test|build|lint)[\w:-]*+(?<=:) ))"
)


@dataclass
class Block:
    """Whole lines, unless one line alone is longer than a block. `first` is the number of the first."""

    first: int
    raw: bytes

    @cached_property
    def last(self) -> int:
        return self.first + self.raw.count(b"\n") - self.raw.endswith(b"\n")

    @cached_property
    def screen(self) -> bytes:
        """The lines as a terminal leaves them, each after a newline: a pattern that starts with one is quick."""
        data = uncoloured(self.raw).translate(None, _CONTROLS).removesuffix(b"\n")
        if b"^" in data:  # colour codes that some CI services spell out
            data = re.sub(rb"\^\[\[[\d;]*m", b"", data)
        if b"\r" in data:
            data = b"\n".join([_overwritten(line) if b"\r" in line else line for line in data.split(b"\n")])
        data = b"\n" + data
        return _CI_TIMESTAMP.sub(b"\n", data) if b"Z " in data else data

    @cached_property
    def shapes(self) -> list[bytes]:
        """Each line with its digits set to 0."""
        return self.screen.translate(_ZEROED).split(b"\n")[1:]

    @cached_property
    def distinct(self) -> list[bytes]:
        return list(dict.fromkeys(self.shapes))

    @cached_property
    def outline(self) -> bytes:
        """Each shape once. Logs repeat themselves, so this is a cheap place to learn what a block lacks."""
        return b"\n" + b"\n".join(self.distinct)

    @cached_property
    def _skeleton(self) -> bytes:
        """The outline without small letters, which makes most lines the same."""
        return b"\n".join(set(self.outline.translate(None, _SMALL).split(b"\n")))

    def has(self, clue: str) -> bool:
        """Whether text without digits occurs."""
        data = clue.encode()
        return data.translate(None, _SMALL) in self._skeleton and data in self.outline

    @cached_property
    def labelled(self) -> bool:
        if not any(sign in self._skeleton for sign in (b"#0", b"| ", b": ")):
            return False
        return re.search(_RUNNER_LABEL.encode(), self.outline) is not None


def blocks(output: BinaryIO) -> Iterator[Block]:
    output.seek(0)
    if output.read(3) != codecs.BOM_UTF8:
        output.seek(0)
    number = 1
    while raw := output.read(BLOCK_BYTES):
        if not raw.endswith(b"\n"):
            raw += output.readline(BLOCK_BYTES)
        block = Block(number, raw)
        number = block.last + raw.endswith(b"\n")
        yield block


def uncoloured(raw: bytes) -> bytes:
    data = _ESCAPE.sub(b"", raw) if b"\x1b" in raw else raw
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def _overwritten(line: bytes) -> bytes:
    """What follows the last carriage return, unless that would drop an error."""
    line = line.rstrip(b"\r ")
    error = re.search(rb"rror[: ]", line) if b"rror" in line else None
    return line[line.rfind(b"\r", 0, error.start() if error else None) + 1 :]


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


def unlabelled(text: str) -> str:
    return re.sub(_RUNNER_LABEL, "\n", text)
