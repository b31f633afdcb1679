"""The working set: the regions in use, carried across a rebuild, read afresh, one copy each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from holdfast.base.text import fenced, lines_of, size
from holdfast.context.files import Files, fingerprint
from holdfast.ledger.state import Use
from holdfast.ledger.values import Region

MARGIN = 20  # lines around an edit, where there is room
BLOCK = 40  # lines; a long region is kept or dropped in pieces of this size
EDIT_BONUS = 5  # steps by which an edit counts as more recent than a read
SMALL_FILE = 120  # lines; such a file is shown whole
_HEADER_BYTES = 60


class _File:
    def __init__(self, text: str) -> None:
        self.lines = lines_of(text)
        self.fingerprint = fingerprint(text)
        self.offsets = [0, *accumulate(size(line) + 1 for line in self.lines)]
        self.kept: set[int] = set()

    def cost(self, numbers: Iterable[int]) -> int:
        return sum(self.offsets[number] - self.offsets[number - 1] for number in numbers)


def select(uses: Mapping[str, Sequence[Use]], files: Files, limit: int) -> tuple[str, tuple[Region, ...]]:
    """The text of the most recently used regions within `limit` bytes, and which they are."""
    opened: dict[str, _File | None] = {}
    ranked = sorted(
        (use for group in uses.values() for use in group), key=lambda use: use.step + EDIT_BONUS * use.edited
    )
    for use in reversed(ranked):
        if limit < _HEADER_BYTES * 2:
            break
        path = use.region.path
        if path not in opened:
            text = files.text(path)
            opened[path] = None if text is None else _File(text)
        if file := opened[path]:
            limit -= _keep(file, use, limit)
    shown = [
        (Region(path, start, end, file.fingerprint), file)
        for path, file in sorted(opened.items())
        if file
        for start, end in _runs(file.kept)
    ]
    return "\n\n".join(_render(*pair) for pair in shown), tuple(region for region, _ in shown)


def _keep(file: _File, use: Use, limit: int) -> int:
    """Keep as much of the use as fits. Returns the bytes that takes."""
    total, margin = len(file.lines), min(MARGIN, 3 + limit // 1000) * use.edited
    start, end = max(1, use.region.start - margin), min(total, use.region.end + margin)
    if total <= SMALL_FILE and file.offsets[-1] < limit // 2:
        start, end = 1, total
    spent = _HEADER_BYTES + size(use.region.path)
    before = len(file.kept)
    for first in range(start, end + 1, BLOCK):
        fresh = set(range(first, min(first + BLOCK, end + 1))) - file.kept
        if spent + file.cost(fresh) > limit:
            break
        spent += file.cost(fresh)
        file.kept |= fresh
    return spent if len(file.kept) > before else 0


def _runs(numbers: set[int]) -> Iterator[tuple[int, int]]:
    starts = sorted(number for number in numbers if number - 1 not in numbers)
    ends = sorted(number for number in numbers if number + 1 not in numbers)
    return zip(starts, ends, strict=True)


def _render(region: Region, file: _File) -> str:
    whole = region.end - region.start + 1 == len(file.lines)
    extent = "" if whole else f" (lines {region.start}-{region.end} of {len(file.lines)}; `read` for the rest)"
    return f"{region.path}{extent}\n{fenced(chr(10).join(file.lines[region.start - 1 : region.end]) + chr(10))}"
