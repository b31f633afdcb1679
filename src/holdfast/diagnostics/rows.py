"""The lines worth ranking: all of an ordinary log, and of a huge one its ends and the surroundings of its errors."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from holdfast.diagnostics.signals import alarm, judge, shapes
from holdfast.diagnostics.stream import Block, decode

WHOLE_LINES, WHOLE_BYTES = 20_000, 2_000_000
LONGEST_ROW = 1200

_HEAD, _TAIL, _BEFORE, _AFTER, _PLACES = 50, 1500, 20, 50, 40
_WORDS = (b"error", b"fail", b"fatal", b"panic", b"exception", b"fault", b"not ", b"exit")
_RED = re.compile(rb"\x1b\[(?:\d+;)*[39]1[;m]")


class Row(NamedTuple):
    number: int
    text: str
    cut: bool = False
    red: bool = False

    def clipped(self, width: int) -> "Row":
        """At most `width` characters: the start, unless the first word of failure comes later."""
        if len(self.text) <= width:
            return self
        word = alarm(self.text)
        start = 0 if word < width * 3 // 4 else min(word - width // 4, len(self.text) - width)
        return self._replace(text=self.text[start : start + width], cut=True)


class Scout:
    """Notes where each new kind of error line first occurs in a huge log."""

    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.places: dict[float, list[int]] = {}

    def read(self, block: Block) -> None:
        suspects = {shape for shape in _suspects(block.outline) if hash(shape) not in self.seen}
        if not suspects:
            return
        self.seen.update(map(hash, suspects))
        lines = block.screen.split(b"\n")[1:]
        for index, shape in enumerate(block.shapes):
            if shape in suspects:
                suspects.remove(shape)
                signal = judge(shapes(Row(0, decode(lines[index])).clipped(400).text)[0])
                strength = 1.0 if signal.kind in ("step_failed", "exit") else signal.strength
                self.places.setdefault(strength, []).append(block.first + index)

    def best(self) -> list[int]:
        strongest = sorted(self.places.keys() - {0.0}, reverse=True)[:3]
        return [number for strength in strongest for number in _ends(self.places[strength])]


def _suspects(outline: bytes) -> Iterator[bytes]:
    """Lines with a word of failure. Those where a colon follows it are sought apart, so that chatter hides none."""
    lower = outline.lower()
    for word in (word for word in _WORDS if word in lower):
        for ending in (b":", rb"(?:ed|ure)?(?![a-z_/.-])" if word[-1:] != b" " else b""):
            if ending != b":" or word + ending in lower:
                for match in islice(re.finditer(word + ending + b".*", lower), 20):
                    yield outline[lower.rfind(b"\n", 0, match.start()) + 1 : match.end()]


def _ends(numbers: Sequence[int]) -> list[int]:
    half = _PLACES // 2
    return [*numbers[:half], *numbers[half:][-half:]]


def surroundings(reported: Sequence[int], scouted: Sequence[int], lines: int) -> list[int]:
    wanted = {*range(1, _HEAD), *range(max(1, lines - _TAIL), lines + 1)}
    for number in (*_ends(reported), *scouted):
        wanted.update(range(max(1, number - _BEFORE), number + _AFTER))
    return sorted(wanted)


def gather(blocks: Iterable[Block], wanted: Sequence[int]) -> list[Row]:
    rows: dict[int, Row] = {}
    for block in blocks:
        numbers = wanted[bisect_left(wanted, block.first) : bisect_right(wanted, block.last)]
        if not numbers:
            continue
        texts, raws = decode(block.screen).split("\n")[1:], block.raw.split(b"\n")
        for number in numbers:
            index = number - block.first
            red = b"\x1b" in raws[index] and _RED.search(raws[index]) is not None
            row = Row(number, texts[index] if index < len(texts) else "", red=red).clipped(LONGEST_ROW)
            if earlier := rows.get(number):  # a line longer than a block comes in pieces
                row = (row if alarm(earlier.text) < 0 <= alarm(row.text) else earlier)._replace(cut=True)
            rows[number] = row
    return list(rows.values())
