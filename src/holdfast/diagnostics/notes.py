"""What Holdfast adds to the quoted lines. Each note is one line in square brackets."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from holdfast.diagnostics.tools.reader import MAX_DIAGNOSTICS, Found
from holdfast.diagnostics.values import Diagnostic, steady
from holdfast.ledger.values import Counts


def by_cause(found: Iterable[Found]) -> list[list[Found]]:
    groups: dict[object, list[Found]] = {}
    causes: dict[str, tuple[str, bool]] = {}
    for entry in found:
        diagnostic = entry.diagnostic
        if diagnostic.message not in causes:
            causes[diagnostic.message] = _cause(diagnostic.message)
        cause, needs_place = causes[diagnostic.message]
        place = (diagnostic.file, diagnostic.line or entry.at) if needs_place and diagnostic.test else None
        groups.setdefault((cause, place), []).append(entry)
    return list(groups.values())


def _cause(message: str) -> tuple[str, bool]:
    """The gist of a message, and whether it is so general that it is one cause only at one place."""
    if re.search(r"(?i)assert|expect|\bwant\b|not equal|^failed$|^$|\.\.\.$", message):
        return re.sub(r"\d+", "#", message), True
    return steady(message), False


def shared_causes(groups: Sequence[Sequence[Found]]) -> Iterator[str]:
    for group in sorted((group for group in groups if len(group) > 2), key=len, reverse=True)[:4]:
        first = group[0].diagnostic
        number = f"{len(group)} or more" if sum(map(len, groups)) >= MAX_DIAGNOSTICS else len(group)
        yield f"[{number} {'failures' if first.test else 'errors'} with one cause: {_short(first.message)}]"


def emptiness(counts: Counts | None) -> Iterator[str]:
    if counts and not counts.passed and not counts.failed:
        yield f"[no tests ran: all {counts.skipped} skipped]" if counts.skipped else "[no tests ran]"


def totals(counts: Counts | None, groups: Sequence[Sequence[Found]]) -> Iterator[str]:
    if counts and counts.failed:
        told = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
        yield f"[tests: {', '.join(f'{number} {word}' for word, number in told.items() if number)}]"
    elif len(groups) > 5:
        yield f"[{sum(map(len, groups))} errors, {len(groups)} different]"


def changes(
    previous: Collection[str], now: Sequence[Diagnostic], counts: Counts | None, exit_code: int | None, whole: bool
) -> Iterator[str]:
    """A failure that is gone is called fixed only if this run could have shown it.

    Output that is shown `whole` names its failures itself, so they are named again only to tell new ones from old.
    """
    before, keys = dict.fromkeys(previous), dict.fromkeys(diagnostic.key for diagnostic in now)
    if not keys and exit_code != 0 and not (exit_code is None and counts and counts.passed and not counts.failed):
        return
    ran = counts.passed or all(key in before for key in keys) if counts else exit_code == 0 or not _had_tests(before)
    ran = ran and not any(emptiness(counts))
    parts = {
        "new": [key for key in keys if key not in before],
        "fixed" if ran else "no longer reported": [key for key in before if key not in keys],
        "still failing": [key for key in keys if key in before],
    }
    if told := [f"{len(names)} {label}" for label, names in parts.items() if names]:
        yield f"[since the last run: {', '.join(told)}]"
    if whole and not (parts["new"] and parts["still failing"]):
        del parts["new"], parts["still failing"]
    for label, names in parts.items():
        if names:
            more = f"; and {len(names) - 3} more" if len(names) > 3 else ""
            yield f"[{label}: {'; '.join(map(_short, names[:3]))}{more}]"


def _had_tests(keys: Iterable[str]) -> bool:
    return any(": " not in key for key in keys)


def _short(text: str) -> str:
    return text if len(text) <= 120 else text[:119] + "…"


def fit(notes: Iterable[str], room: int) -> str:
    """The notes that fit, in order, each after a newline."""
    text = ""
    for note in notes:
        if len(text) + len(note) < room:
            text += "\n" + note
    return text
