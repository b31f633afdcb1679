"""Masks secrets, each by its own stable placeholder."""

import hmac
import re
from collections.abc import Iterator, Mapping
from typing import Any

PLACEHOLDER = re.compile(r"<secret:[0-9a-f]{10}>")

_WORDS = ("password", "passwd", "secret", "token", "api_key", "apikey", "api-key", "access_key", "private_key")
_NAME = "|".join(_WORDS)
_SECRET_VARIABLE = re.compile(rf"(?i)(?:{_NAME}|_key|_pass|_pwd|credentials?)$")

# Each row: lower-case text that must occur for the pattern to be tried, and a pattern whose group is the secret.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("sk-",), r"(sk-(?<![\w-]sk-)(?=[\w-]{0,200}\d)[\w-]{20,})"),
    (("k_live_", "k_test_"), r"\b([sr]k_(?:live|test)_\w{16,})"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"((?:gh[pousr]|github_pat)_\w{30,})"),
    (("glpat-", "xox", "pypi-"), r"((?:glpat-|xox[abprs]-|pypi-AgE)[\w-]{20,})"),
    (("npm_", "hf_"), r"((?:npm|hf)_[A-Za-z0-9]{34,})"),
    (("akia", "asia"), r"(A[KS]IA[0-9A-Z]{16})\b"),
    (("aiza",), r"(AIza[\w-]{35})"),
    (("eyj",), r"(eyJ(?<![\w-]eyJ)[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"),
    (("private key",), r"PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s:,\\]|-(?!-)){40,16000})"),
    (("://",), r"://[^\s:/@'\"\\]{0,100}:([^\s/@'\"\\<>${}%][^\s/@'\"\\<>]{0,200})@"),
    (("authorization",), r"(?i)authorization\\?[\"']?: *\\?[\"']?(?:bearer|basic|token) +([\w.~+/=-]{8,})"),
    # As a shell or a .env file sets it, any value is a credential, however short.
    (_WORDS, rf"(?:{_NAME.upper()})(?:_KEY)?=\\?[\"']?([\w+/][\w.~+/=@#!%^*-]*+)(?![(\[])"),
    (("--password", "--token"), r"--(?:password|token)=([\w+/][\w.~+/=@#!%^*-]*)"),
    # In code and configuration, only a value that looks generated is.
    (
        _WORDS,
        rf"(?i)(?:{_NAME})(?:_key)?\\?[\"']? ?[:=] ?\\?[\"']?"
        r"((?=[\w+/=-]{0,100}\d)(?=[\w+/=-]{0,100}[a-z])[\w+/=-]{16,}+)(?![(\[.])",
    ),
)
_NOT_A_CREDENTIAL = re.compile(r"None|True|False|true|false|null|\d{1,3}")
_LINE = re.compile(r"\\n|((?:(?!\\n)[^\r\n])+)")  # line ends stay, also those escaped in JSON


class Masker:
    def __init__(self, salt: bytes, environment: Mapping[str, str]) -> None:
        self._salt = salt
        self._values = [value for name, value in environment.items() if _is_secret_variable(name, value)]

    def mask(self, text: str) -> str:
        """The text without its secrets. Line numbers stay as they were."""
        pieces, position = [], 0
        for start, end in self._spans(text):
            pieces += [text[position:start], self._placeholder(text[start:end])]
            position = end
        return "".join([*pieces, text[position:]])

    def mask_data(self, data: Any) -> Any:
        """Plain data with every string in it masked."""
        if isinstance(data, str):
            return self.mask(data)
        if isinstance(data, dict):
            return {key: self.mask_data(value) for key, value in data.items()}
        return [self.mask_data(item) for item in data] if isinstance(data, list) else data

    def secrets_in(self, text: str) -> dict[str, str]:
        """The secrets in the text, by placeholder."""
        return {self._placeholder(text[start:end]): text[start:end] for start, end in self._spans(text)}

    def _placeholder(self, secret: str) -> str:
        return f"<secret:{hmac.digest(self._salt, secret.encode(errors='replace'), 'sha256').hex()[:10]}>"

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        for start, end in sorted(self._matches(text), key=lambda span: (span[0], -span[1])):
            if end > position and not _NOT_A_CREDENTIAL.fullmatch(text, start, end):
                lines = _LINE.finditer(text, max(start, position), end)
                yield from (line.span(1) for line in lines if line[1])
                position = end

    def _matches(self, text: str) -> Iterator[tuple[int, int]]:
        for value in self._values:
            if value in text:
                yield from (match.span() for match in re.finditer(re.escape(value), text))
        lowered = text.lower()
        for hints, pattern in _PATTERNS:
            if any(hint in lowered for hint in hints):
                yield from (match.span(1) for match in re.finditer(pattern, text))


def unmask(text: str, secrets: Mapping[str, str]) -> str:
    """Put the known secrets back. Other placeholders stay."""
    return PLACEHOLDER.sub(lambda match: secrets.get(match[0], match[0]), text)


def _is_secret_variable(name: str, value: str) -> bool:
    """Whether the value is to be masked wherever it occurs. A short or common one would garble ordinary text."""
    unusual = len(value) >= 16 or (len(value) >= 8 and not value.isalpha() and not value.isdigit())
    return unusual and not value.startswith(("/", "~/")) and bool(_SECRET_VARIABLE.search(name))
