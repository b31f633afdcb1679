import re
from collections.abc import Collection
from typing import BinaryIO

from holdfast.base.errors import UsageError
from holdfast.diagnostics.values import Diagnosis, Diagnostic
from holdfast.ledger.values import Counts


def _read(output: BinaryIO) -> str:
    output.seek(0)
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output.read().decode(errors="replace"))


def diagnose(
    output: BinaryIO,
    *,
    command: str = "",
    exit_code: int | None = None,
    max_chars: int = 4000,
    previous: Collection[str] | None = None,
) -> Diagnosis:
    text = _read(output)
    failed = [Diagnostic("pytest", m[2] or "", test=m[1]) for m in re.finditer(r"(?m)^FAILED (\S+)(?: - (.*))?", text)]
    found = {word: int(n) for n, word in re.findall(r"(\d+) (passed|failed|skipped)", text)}
    lines = len(text.removesuffix("\n").split("\n")) if text else 0
    shown = text if len(text) <= max_chars else ("[start left out]\n" + text[17 - max_chars :])[:max_chars]
    return Diagnosis(shown, lines, shown == text, tuple(failed), Counts(**found) if found else None)


def page(
    output: BinaryIO, *, start: int = 1, end: int | None = None, pattern: str | None = None, max_chars: int = 4000
) -> str:
    try:
        wanted = re.compile(pattern or "")
    except re.error as error:
        raise UsageError(f"bad pattern: {error}") from error
    lines = list(enumerate(_read(output).split("\n"), 1))[start - 1 : end]
    return "\n".join(f"{number}: {line}" for number, line in lines if wanted.search(line))[:max_chars]
