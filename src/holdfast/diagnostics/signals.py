"""What one line says about a failure, judged by words and forms that tools share."""

import re
from functools import cache
from typing import Literal, NamedTuple

from holdfast.diagnostics.tools.reader import LIBRARY

Kind = Literal[
    "plain",
    "routine",  # progress, passing tests, advice
    "binary",
    "warning",
    "library_frame",
    "exit",  # a program ended in failure
    "step",  # a step of a script or of a CI job starts
    "step_passed",
    "step_failed",
]


class Signal(NamedTuple):
    """`strength` runs from 0, no sign of a failure, to 1."""

    kind: Kind
    strength: float = 0.0


# Patterns see a line in lower case, with each number other than 0 written as 1.
_STEP = r"\$ \S|##\[group\]run |section_start:"
_STEP_END = (
    r"(?:the command \".*(?:exited with|failed and exited with)|.{0,9}(?:process completed with|job failed:) exit code"
    r"|exited with code exit status) (?P<code>[01])"
)
_EXIT = (
    r"(?:exited(?: with)?(?: exit| error)?(?: code| status)?|(?:exit|error|return)[ _]?(?:code|status)(?: was)?"
    r"|\*\*\* .* error)[:=]? \(?1\b"
)
_ROUTINE = (
    r"(?:\[[\w :./%-]*\] *)*+(?:[✓✔√] |ok\b|pass(?:ed)?\b|--- (?:pass|skip)|=== (?:run|cont|pause)|# subtest|travis_"
    r"|(?:download|install|compil|build|fetch|resolv|unpack|collect|select|prepar|receiv|extract|remov|copy"
    r"|creat|updat|clon|link|generat|process|us|add|sett|check|enter|leav)(?:ing|ed)\b(?!.*(?:error\b|fail|\.\.\. no$))"
    r"|get:1|remote: |requirement already|##\[(?:end)?group|\[command\]|go: (?:downl|find|extr)"
    r"|npm (?:err!|error) *(?:$|a complete log|this is (?:probably|most)|make sure|if you|tell the|you can|there is like"
    r"|please include|not with npm|npm (?:bugs|owner)|or if that|\S+debug\S*\.log|argv|errno|code elifecycle)"
    r"|(?:to see the full stack|re-run maven|for more information about|\[help 1\]))"
)
_PASSED = (
    r"(?:\.\.\.? ?(?:ok|yes|done|skipped.*)| passed| skipped)(?: +\(.*\))?(?: +\[[ 01%]+\])?$|[01]%(?:\]$| *[|\[(])"
)
_BAR = r"[▬█━░▒▓■]{4}|\[[=#]{3,}>? *\]|[01] ?[km]i?b/s"
_WORD = r"(?<![\w/.=-])(?:{})(?![\w/-]|\.\w)"
_HARMLESS = r"\b(?:0|no|without) (?:\w+ )?(?:errors?|fail\w+)|(?:errors?|fail\w*)\s?[:=]\s*0\b|expected fail\w*"
_STRONG = (
    r"(?<!_)(?:error|exception|failure|fatal|panic)(?:\[\w+\]| [a-z]+[01]+)?(?: ?:(?!:)|!)|\[(?:error|fail|fatal)"
    r"|^\W*(?:error|fail(?:ed|ures?)?)(?![\w.(-])|^e(?: {2,}|: )\S|^not ok\b|^[✗✖✘✕❌\u00d7●!] |^1\)(?: |$)"
    r"|traceback \(most|panicked at|undefined (?:reference|symbol)|segmentation fault|assert\w* ?fail"
    r"|\bfail(?:ed)?\W*(?:\(.*\)|\[.*\])?$|\b1 (?:\w+ )?(?:fail\w+|errors?)\b|^\*\* \(|command not found"
    r"|: not found$|^killed\b|out of memory|no output has been|exceeded the max|^caused by|^exception in"
)
_MEDIUM = (
    r"errors?|errored|err!|fail(?:s|ed|ures?|ing)?|fatal|exceptions?|abort(?:ed|ing)?|crash(?:ed)?|cannot|can't"
    r"|(?:could|does|did) ?n[o']t|unable to|no such|denied|refused|rejected|timed out|invalid|unexpected|expected"
    r"|undefined|unresolved|missing|conflicts?|exceeded|mismatch|violations?|offenses?|problems?|illegal|unknown|wrong"
    r"|not (?:found|available|allowed|defined|supported|permitted|installed)|unrecogni[sz]ed|unsupported|incompatible"
    r"|broken|terminated|sig(?:segv|abrt|kill)|✖|✗|^diff --git|^@@"
)
_PLACE = r"\w\.[a-z]\w{0,5}(?::1|\(1|\", line 1| line 1)"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def shapes(text: str) -> list[str]:
    """The lines of `text` as the patterns see them. Lines of one shape differ only in their numbers."""
    numberless = _compiled(r"[0-9](?:[0-9a-f.]*[0-9]|(?<!0))").sub("1", text.lower())
    return [line.strip()[:400] for line in numberless.split("\n")]


def judge(shape: str) -> Signal:
    if shape.count("\ufffd") * 6 > len(shape):
        return Signal("binary")
    if _compiled(_STEP).match(shape):
        return Signal("step")
    if "exit" in shape and (ended := _compiled(_STEP_END).match(shape)):
        return Signal("step_failed", 0.3) if ended["code"] == "1" else Signal("step_passed")
    if ("exit" in shape or "code" in shape or "***" in shape) and _compiled(_EXIT).search(shape):
        return Signal("exit", max(0.3, _strength(shape) * 0.7))
    if _compiled(_ROUTINE).match(shape) or (_compiled(f"{_PASSED}|{_BAR}").search(shape) and " fail" not in shape):
        return Signal("routine")
    strength = _strength(shape)
    if ("warn" in shape or "deprecat" in shape) and _compiled(r"(?<!\d )warn(?:ing)?\b|deprecat").search(shape[:200]):
        return Signal("warning", strength / 4) if "error:" not in shape else Signal("plain", strength)
    if strength < 1 and _compiled(LIBRARY).search(shape.replace("python1", "python3")):
        return Signal("library_frame", strength / 2)
    return Signal("plain", strength)


def _strength(shape: str) -> float:
    if "0" in shape or "no " in shape or "expected f" in shape:
        shape = _compiled(_HARMLESS).sub("", shape)
    if _compiled(_STRONG).search(shape):
        return 1.0
    placed = _compiled(_PLACE).search(shape) is not None
    if _compiled(_WORD.format(_MEDIUM)).search(shape):
        return 0.7 if placed else 0.45
    return 0.25 if placed else 0.0


def alarm(text: str) -> int:
    """Where in a long line the first word of failure is, or -1."""
    lower = text.lower()
    places = [lower.find(word) for word in ("error:", "fatal", "panic", "exception:", "failed", "<failure")]
    return min((place for place in places if place >= 0), default=-1)
