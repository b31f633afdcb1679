"""Reads `.claude/rules/*.md` as pinned rules."""

import re
from pathlib import Path

from holdfast.base.errors import UsageError
from holdfast.base.globs import expand_braces
from holdfast.base.text import MAX_PROSE_BYTES, read_user_file
from holdfast.config.settings import Rule

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def read_rule_files(root: Path) -> tuple[Rule, ...]:
    rules = (_read(path) for path in sorted((root / ".claude/rules").rglob("*.md")) if path.is_file())
    return tuple(filter(None, rules))


def _read(path: Path) -> Rule | None:
    text = read_user_file(path, MAX_PROSE_BYTES)
    front = _FRONT_MATTER.match(text)
    body = text[front.end() if front else 0 :].strip()
    return Rule(body, _paths(front[1], path) if front else ()) if body else None


def _paths(front_matter: str, path: Path) -> tuple[str, ...]:
    import yaml

    try:
        fields = yaml.safe_load(front_matter)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise UsageError(
            f"{path}: the front matter is not YAML ({cause}). Quote patterns that start with *."
        ) from error
    value = (fields.get("paths") if isinstance(fields, dict) else None) or []
    patterns = value if isinstance(value, list) else [value]
    return tuple(
        part.strip() for pattern in patterns for glob in expand_braces(str(pattern)) for part in glob.split(",")
    )
