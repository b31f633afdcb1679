"""The two kinds of settings file, and which entries in them are Holdfast's."""

import json
import re
import tomllib
from collections.abc import Collection, Iterator
from typing import Any

import tomli_w

from holdfast.hosts.install import json_text
from holdfast.hosts.install.json_text import APPEND, Keys

Entry = tuple[Keys, Any]

STATUS_LINE = ("statusLine",)
SHELL_PREFIX = ("env", "CLAUDE_CODE_SHELL_PREFIX")
SERVERS = [(table, "holdfast") for table in ("mcpServers", "servers", "mcp_servers")]
_HOOK = re.compile(r"\bholdfast['\"]? hook (claude|codex|gemini)\b")
_OTHER = re.compile(r'holdfast status-line|holdfast/shell-prefix"|"-m", "holdfast", "mcp"')
_TOML_TABLE = re.compile(r"(?m)(?:^\r?\n)?^\[mcp_servers\.holdfast[].].*\n?(?:\s*[^\s\[#].*\n?|\s*\].*\n?)*")


def at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data[key] if key in _keys(data, list if isinstance(key, int) else dict) else None
    return data


def ours(data: Any) -> Iterator[Keys]:
    for event in _keys(at(data, ("hooks",)), dict):
        for group in _keys(at(data, ("hooks", event)), list):
            hooks = ("hooks", event, group, "hooks")
            yield from (
                (*hooks, n) for n in _keys(at(data, hooks), list) if _HOOK.search(str(at(data, (*hooks, n, "command"))))
            )
    yield from (k for k in (STATUS_LINE, SHELL_PREFIX, *SERVERS) if _OTHER.search(json.dumps(at(data, k), default=str)))


def is_foreign(data: Any, keys: Keys) -> bool:
    """Whether the user has something of their own where this entry would go."""
    return keys[-1] != APPEND and at(data, keys) is not None and keys not in ours(data)


def holds(data: Any, entry: Entry) -> bool:
    """Whether the entry is there. The user may have added settings to it."""
    keys, value = entry
    present = at(data, keys[:-1]) if keys[-1] == APPEND else [at(data, keys)]
    return isinstance(present, list) and any(_covers(item, value) for item in present)


def _covers(present: Any, wanted: Any) -> bool:
    if isinstance(present, dict) and isinstance(wanted, dict):
        return all(_covers(present.get(key), value) for key, value in wanted.items())
    if isinstance(present, list) and isinstance(wanted, list):
        return all(any(_covers(item, value) for item in present) for value in wanted)
    return bool(present == wanted)


def _keys(value: Any, kind: type) -> Collection[Any]:
    keys: Collection[Any] = range(len(value)) if isinstance(value, list) else value
    return keys if isinstance(value, kind) else ()


class Json:
    empty = "{}\n"
    load = staticmethod(json_text.load)

    def insertion(self, text: str, entry: Entry) -> tuple[int, str]:
        return json_text.insertion(text, *entry)

    def stripped(self, text: str) -> str:
        """The text without our entries, and without what held nothing else."""
        while keys := next(ours(data := self.load(text)), None):
            while len(keys) > 1 and (len(at(data, keys[:-1])) == 1 or keys[-1] == "hooks"):
                keys = keys[:-1]
            text = json_text.without(text, keys)
        return text


class Toml:
    empty = ""

    def load(self, text: str) -> Any:
        return tomllib.loads(text.removeprefix("\ufeff"))

    def insertion(self, text: str, entry: Entry) -> tuple[int, str]:
        (table, name), value = entry
        if re.search(rf"(?m)^[ \t]*{table}[ \t]*=\s*{{", text):
            raise ValueError(f"`{table}` is an inline table, which takes no more entries; write it as [{table}.NAME]")
        block = "\n" * bool(text) + tomli_w.dumps({str(table): {name: value}})
        return len(text), block.replace("\n", "\r\n") if "\r\n" in text else block

    def stripped(self, text: str) -> str:
        if not any(ours(self.load(text))):
            return text
        text = _TOML_TABLE.sub("", text)
        if any(ours(self.load(text))):
            raise ValueError("mcp_servers.holdfast is no longer a table of its own; take it out by hand")
        return text
