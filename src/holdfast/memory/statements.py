"""Finds, in a user's message, the sentences that outlast the task. English only."""

import re
from collections.abc import Iterator

from holdfast.memory.conflicts import subject
from holdfast.memory.facts import Kind

MAX_SENTENCE = 400
MAX_MESSAGE = 50_000
MAX_PER_MESSAGE = 12

_ENCLOSED = re.compile(
    r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|```.*?```|\"\"\".*?\"\"\"|/\*\s.*?\*/|<([\w-]+)[^<>\n]*>.*?</\2>"
)
_NOT_PROSE = re.compile(
    r"""(?x) ^(?:\ {4}|\t)(?!\s*[-*]\ ) | ^\s*(?:[>$#|+@\[{<]|//|--\ |E\ {2}|\d+[-:/]\d|\S+:\d+)
    | ^\s*(?i:\w*(?:error|warning|exception)|warn|hint|help|fatal|info|debug|remote|npm\ \w+)(?:\[\w+\])?[:!]
    | ^\s*(?:ERROR|WARN|WARNING|INFO|DEBUG|FAILED|FAIL|Traceback)\b | ^\s*note: | [;{}]\s*$ | \x1b"""
)
_PASTE_FOLLOWS = re.compile(
    r"(?i)\b(?:says?|said|reads|wrote|prints?|printed|shows?|get|got|output|logs?|error|trace\w*|message|e-?mail|"
    r"readme|page|docs?|document|issue|ticket|comment|file|text|contents?|summari[sz]e|translate)\b[^.:]{0,40}:\s*$"
)
_REPORTED = re.compile(r"(?i)\b(?:says?|said|reads|wrote|prints|printed)\b")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+")
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")

_OPENS = r"(?:^|[,;:] |\b(?:and|but) )(?:(?:please|also|and|but|so|oh|ok|okay|just),? )*"
_A_COMMAND = r"(?!mind|again|\w*[^\Wsu]s\b|\w+[^e]ed\b|(?:seen|been|had|ran|got|was|a|an|the)\b)\w"
_EVERY_TASK = (
    r"\b(?:from now on|going forward|from here on)\b|^(?:in (?:the )?future|(?:in|for) every (?:task|session))\b"
)
_STANDING_FORMS = (
    _EVERY_TASK,
    _OPENS + rf"(?:(?:always|never),? {_A_COMMAND}|(?:do not|don't) ever)",
    _OPENS + r"(?:remember(?: that|:|,)|prefer |(?:whenever|every time) you|stop using|as a rule)",
    rf"\b(?:you|we) (?:(?:should|must) )?(?:always|never) {_A_COMMAND}",
    r"\b(?:should|must) (?:always|never)\b|\b(?:i|we) prefer\b|\bour (?:convention|policy|rule|standard)s?\b",
    r"\bwe (?:(?:only|don't|do not|no longer) )?use\b",
    r"^(?=.*\bin (?:this|our) (?:repo|repository|project|codebase)\b).*\b(?:use|don't|do not|must|avoid|keep|only)\b",
    r"^(?:please )?(?:(?:don't|do not) use (?!it\b|that|this)|use (?:\S+ ){1,4}(?:not|never|rather than) )",
)
EVERY_TASK = re.compile(f"(?i){_EVERY_TASK}")
_STANDING = re.compile("(?i)" + "|".join(_STANDING_FORMS))
_CORRECTION = re.compile(
    r"(?i)^(?:(?:oh|ok|okay|sorry|wait|hmm),? )*(?:actually\b|no[,:] |nope\b|correction\b|scratch that|i meant\b|"
    r"that's (?:wrong|not right)|wrong[,:])"
)
_PRESCRIBES = re.compile(r"(?i)\b(?:uses?|prefer|should|must|instead|switch)\b")
_DESCRIBES = re.compile(r"(?i)\b(?:not|is|are|lives?|runs|goes|meant)\b")
_PASSING = re.compile(
    r"(?i)\b(?:for now|right now|this time|today|just this|this once|for the moment|yet|"
    r"(?:for|in|during) this (?:task|change|pr|fix|run|session|one|step|commit)|never ?mind|still (?:fail|broken)\w*)\b"
)


def lasting(message: str) -> list[tuple[Kind, str]]:
    """Standing instructions and corrections, word for word."""
    found = [(kind, sentence) for sentence in dict.fromkeys(sentences(message)) if (kind := _kind(sentence))]
    return found[:MAX_PER_MESSAGE]


def is_correction(text: str) -> bool:
    return bool(_CORRECTION.match(text.replace("\u2019", "'")))


def sentences(message: str) -> Iterator[str]:
    """The sentences that the user seems to have typed, not pasted."""
    text = _ENCLOSED.sub("\n\n>\n\n", message[:MAX_MESSAGE].replace("\r\n", "\n"))
    for line in _prose(re.sub(r"(?m)(?<=^.{60})(.*[a-z,])\n(?=[a-z]+ )", r"\1 ", text).split("\n")):
        quoted = [match.span() for match in _QUOTED.finditer(line)]
        ends = [end.end() for end in _SENTENCE_END.finditer(line) if not any(a < end.start() < b for a, b in quoted)]
        yield from (line[a:b].strip() for a, b in zip([0, *ends], [*ends, None], strict=True) if line[a:b].strip())


def _prose(lines: list[str]) -> Iterator[str]:
    """A paste is taken to run from the line that announces it to the end, unless it is fenced or quoted."""
    announced = False
    for line in filter(str.strip, lines):
        if announced and not _NOT_PROSE.search(line):
            return
        announced = False
        if not _NOT_PROSE.search(line):
            announced = bool(_PASTE_FOLLOWS.search(line))
            yield _BULLET.sub("", line)


def _kind(sentence: str) -> Kind | None:
    own = _QUOTED.sub("X", sentence.replace("\u2019", "'")).replace("**", "")
    if len(sentence) > MAX_SENTENCE or own.endswith(("?", ":")) or not subject(sentence):
        return None
    if _PASSING.search(own) or _REPORTED.search(own):
        return None
    describes = _DESCRIBES.search(own) and len(subject(sentence)) > 1
    if is_correction(own) and (describes or _PRESCRIBES.search(own) or _STANDING.search(own)):
        return "correction"
    return "instruction" if _STANDING.search(own) else None
