"""The part of a Makefile that some targets reach."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

_VARIABLE = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(?:[:+?!]|::)?=\s*(.*)|define\s+([\w.-]+).*")
_RULE = re.compile(r"([^:=]+?)\s*::?(?!=)\s*([^;]*)(?:;(.*))?")
_REFERENCE = re.compile(r"\$[({](?:call\s+)?([\w.-]+)[^(){}]*[)}]")
_INCLUDE = re.compile(r"(?m)^[-s]?include\s+(.*)")
_READ_BY_MAKE = re.compile(r"SHELL|\.\w+|(GNU)?MAKE\w*|PATH|VPATH|C(C|XX|\w*FLAGS)")


@dataclass
class _Entry:
    kind: str  # rule, variable or directive
    names: list[str]
    needs: str  # a rule's prerequisites, or a variable's value
    lines: list[str]
    recipe: list[str] = field(default_factory=list)


def includes(text: str) -> list[str]:
    return [name for names in _INCLUDE.findall(text) for name in names.split()]


class Makefile:
    def __init__(self, text: str) -> None:
        self._entries: list[_Entry] = []
        conditions: list[str] = []
        defining = False
        for line in re.sub(r"\\\n\s*", " ", text).splitlines():
            bare = " ".join(line.split() if line.startswith("\t") else re.sub(r"(?<!\\)#.*", "", line).split())
            if not bare or bare.startswith(("#", "@#")):
                continue
            if self._entries and (defining or line.startswith("\t")):
                self._entries[-1].recipe.append(" ".join([*conditions, bare]) if conditions else bare)
                defining = defining and bare != "endef"
            elif re.match(r"(ifn?(eq|def)|else)\b", bare):
                conditions.append(f"{conditions.pop() if bare[0] == 'e' and conditions else ''}{bare};")
            elif bare == "endif":
                conditions = conditions[:-1]
            else:
                self._entries.append(_entry(bare, conditions))
                defining = bare.startswith("define ")

    def view(self, goals: Iterable[str]) -> list[str]:
        """The lines that decide what the goals do."""
        return [line for entry in self._reached(goals) for line in (*entry.lines, *entry.recipe)]

    def commands(self, goals: Iterable[str]) -> list[str]:
        rules = (entry for entry in self._reached(goals) if entry.kind == "rule")
        return [self._expand(line).lstrip("@-+ ").replace("$$", "$") for rule in rules for line in rule.recipe]

    def targets(self, goals: Iterable[str]) -> set[str]:
        """The goals, and their prerequisites."""
        rules = [entry for entry in self._entries if entry.kind == "rule"]
        default = [name for rule in rules for name in rule.names if name[0] != "." and "%" not in name][:1]
        found = set(goals) or set(self._expand("$(.DEFAULT_GOAL)").split() or default)
        while True:
            more = {name for rule in rules if self._makes(rule, found) for name in self._expand(rule.needs).split()}
            if more <= found:
                return found
            found |= more

    def phony(self) -> set[str]:
        return {name for entry in self._entries if entry.names == [".PHONY"] for name in entry.needs.split()}

    def _makes(self, rule: _Entry, targets: set[str]) -> bool:
        patterns = self._expand(" ".join(rule.names)).replace("%", "*").split()
        return any(fnmatchcase(target, pattern) for target in targets for pattern in patterns)

    def _reached(self, goals: Iterable[str]) -> list[_Entry]:
        targets = self.targets(goals)
        reached = [entry for entry in self._entries if self._applies(entry, targets)]
        while True:
            used = {
                name
                for e in reached
                for line in (*e.lines, *e.recipe)
                for name in re.findall(r"\$[({](?:call )?([\w.-]+)", line)
            }
            more = [e for e in self._entries if e.kind == "variable" and e.names[0] in used and e not in reached]
            if not more:
                return sorted(reached, key=lambda entry: entry.names)
            reached += more

    def _applies(self, entry: _Entry, targets: set[str]) -> bool:
        if entry.kind == "variable":
            return bool(_READ_BY_MAKE.fullmatch(entry.names[0])) or entry.lines[-1].startswith("export")
        is_special = entry.kind == "directive" or entry.names[0] in (".IGNORE", ".ONESHELL", ".DEFAULT")
        return is_special or self._makes(entry, targets)

    def _expand(self, text: str) -> str:
        values = {"MAKE": "make"}
        for entry in self._entries:
            if entry.kind == "variable":
                earlier = values.get(entry.names[0], "") if "+=" in entry.lines[-1] else ""
                values[entry.names[0]] = f"{earlier} {entry.needs or '; '.join(entry.recipe[:-1])}".strip()
        for _ in range(4):  # bounded, because a variable may name itself
            text = _REFERENCE.sub(lambda match: values.get(match[1], ""), text)
        return text


def _entry(line: str, conditions: list[str]) -> _Entry:
    lines = [*conditions, line]
    if match := _VARIABLE.fullmatch(line):
        return _Entry("variable", [match[1] or match[3]], match[2] or "", lines)
    if not line.startswith("$(eval") and (match := _RULE.fullmatch(line)):
        return _Entry("rule", match[1].split(), match[2], lines, [match[3]] if match[3] else [])
    return _Entry("directive", [""], "", lines)
