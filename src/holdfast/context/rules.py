"""Rules as the model reads them."""

from collections.abc import Collection, Iterable

from holdfast.base.globs import matches
from holdfast.config.settings import Rule


def describe(rule: Rule) -> str:
    """The rule word for word, and how it is enforced."""
    terms = [
        f"{label} {', '.join(f'`{value}`' for value in values)}"
        for label, values in (
            ("in", rule.paths),
            ("do not change", rule.protect),
            ("add no line matching", (rule.forbid,) if rule.forbid else ()),
            ("do not run", rule.deny_command),
        )
        if values
    ]
    return f"- {rule.text}" + (f" ({'; '.join(terms)})" if terms else "")


def pinned(rules: Iterable[Rule]) -> list[str]:
    """The rules that hold everywhere."""
    return [describe(rule) for rule in rules if not rule.paths]


def scoped(rules: Iterable[Rule], paths: Collection[str]) -> list[str]:
    """The path-scoped rules that bear on any of these paths."""
    return [describe(rule) for rule in rules if rule.paths and any(matches(path, rule.paths) for path in paths)]
