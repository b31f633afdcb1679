"""Runs every reader over the output, a block at a time."""

import re
from collections import Counter
from collections.abc import Iterator

from holdfast.diagnostics.stream import Block, decode, has_labels, unlabelled
from holdfast.diagnostics.tools.cargo import CargoTest
from holdfast.diagnostics.tools.compilers import Compilers, Eslint
from holdfast.diagnostics.tools.go import GoTest
from holdfast.diagnostics.tools.javascript import Jest, NodeTest, Vitest
from holdfast.diagnostics.tools.jvm import Gradle, JUnitXml, Maven
from holdfast.diagnostics.tools.python import Pytest, Traceback, Unittest
from holdfast.diagnostics.tools.reader import LOOKAHEAD, MAX_DIAGNOSTICS, Found, Hit, Reader, Rule
from holdfast.ledger.values import Counts

READERS = (Pytest, Unittest, Jest, Vitest, NodeTest, CargoTest, Maven, Gradle, Compilers, Eslint)

_LONGEST_LINE = 2000
_MOST_HITS = MAX_DIAGNOSTICS + 10_000  # of one rule: it bounds time and memory


class Survey:
    def __init__(self) -> None:
        self.go, self.junit, self.traceback = GoTest(), JUnitXml(), Traceback()
        self.main: list[Reader] = [*(reader() for reader in READERS), self.go]
        self.readers = [*self.main, self.junit, self.traceback]
        self.hits: Counter[Rule] = Counter()

    def read(self, block: Block, following: Block | None) -> None:
        """A report that starts in `block` may run on into `following`."""
        text, outline = decode(block.screen), decode(block.outline)
        ahead = decode(following.screen[following.first == block.last : LOOKAHEAD]) if following else ""
        if has_labels(outline):
            text, ahead = unlabelled(text), unlabelled(ahead)
        whole = text + ahead
        for reader in self.readers:
            reader.scan(whole, outline, len(text), block.first)
        if max(map(len, outline.split("\n"))) > _LONGEST_LINE:
            text = "\n".join([line[:_LONGEST_LINE] for line in text.split("\n")])
        ahead = "\n".join([line[:_LONGEST_LINE] for line in ahead.split("\n")]) if ahead[:1] == "\n" else ""
        self._apply_rules(text + ahead, outline + ahead[:_LONGEST_LINE], len(text), block.first)

    def _apply_rules(self, text: str, outline: str, end: int, first: int) -> None:
        matches = [
            (match, reader, rule)
            for reader in self.readers
            for rule in reader.rules
            if rule.clue in outline and self.hits[rule] < _MOST_HITS
            for match in _matches(rule, text)
            if match.start() < end
        ]
        at, seen = first, 0
        for match, reader, rule in sorted(matches, key=lambda entry: entry[0].start()):
            at, seen = at + text.count("\n", seen, match.start()), match.start()
            self.hits[rule] += 1
            rule.handle(reader, Hit(at, match))

    def finish(self, exit_code: int | None) -> tuple[list[Found], Counts | None]:
        for reader in self.readers:
            reader.close()
        readers = list(self.main)
        if not any(reader.counts for reader in readers):  # else a JUnit report repeats what was counted
            readers.append(self.junit)
        if exit_code != 0 and not any(reader.found for reader in readers):
            readers.append(self.traceback)
        found = [entry for reader in readers for entry in reader.found.values()]
        found = sorted(found, key=lambda entry: entry.diagnostic.test is None)[:MAX_DIAGNOSTICS]
        return sorted(found, key=lambda entry: entry.at), self._total(readers)

    def _total(self, readers: list[Reader]) -> Counts | None:
        total = Reader()
        for reader in readers:
            if counts := reader.counts:
                total.count(counts.passed, counts.failed, counts.skipped)
        return None if total.counts == Counts() and self.go.passed_uncounted else total.counts


def _matches(rule: Rule, text: str) -> Iterator[re.Match[str]]:
    """Where the clue is rare, only its lines and those just above are tried."""
    if text.count(rule.clue) > 500:
        yield from rule.regex.finditer(text)
        return
    done = 0
    while (clue := text.find(rule.clue, done)) >= 0:
        line = text.rfind("\n", 0, clue)
        stop = text.find("\n", clue) % (len(text) + 1)
        above = text.rfind("\n", done, line)
        for start in (above, line):
            if start >= 0 and (match := rule.regex.match(text, start)):
                yield match
        done = stop
