"""Reads settings. Flags override the repository's, which override the user's."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from holdfast.base import records
from holdfast.base.errors import UsageError
from holdfast.base.files import refuse_newer
from holdfast.base.text import MAX_PROSE_BYTES, read_user_file
from holdfast.config import trust
from holdfast.config.places import SETTINGS_FILE, Places, user_settings_file
from holdfast.config.rule_files import read_rule_files
from holdfast.config.settings import FORMAT_VERSION, Settings

Data = dict[str, Any]

CONTRACT_TABLES = ("check", "task", "sandbox")  # what a new task is held to


def load_settings(places: Places, flags: Mapping[str, Any] | None = None, *, using: Collection[str] = ()) -> Settings:
    """`flags` is shaped like the file. The tables named in `using` will be acted on, so they must be trusted."""
    flags = _without_unset({**(flags or {}), "agents": None})  # which is a flag, but no setting
    user = read_settings(user_settings_file())
    repository = read_settings(places.root / SETTINGS_FILE) if places.has_settings else {}
    trust.require(places, repository, [key for key in trust.sensitive(repository) if _in_force(key, flags, using)])
    merged = _merge(_merge(user, repository), flags) | {"rule": _tables(user, "rule") + _tables(repository, "rule")}
    settings = build_settings(merged, "The options")
    return replace(settings, rule=settings.rule + read_rule_files(places.root)) if places.has_settings else settings


def overridden(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """`changes` is shaped like the file."""
    return build_settings(_merge(records.dump(settings), _without_unset(changes)), "The options")


def read_settings(path: Path) -> Data:
    """The checked content of one settings file; empty if there is none."""
    return parse_settings(read_user_file(path, MAX_PROSE_BYTES), str(path)) if path.exists() else {}


def parse_settings(text: str, source: str) -> Data:
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source} is not valid TOML: {error}.") from error
    refuse_newer(data, FORMAT_VERSION, source)
    build_settings(data, source)
    return data


def build_settings(data: Mapping[str, Any], source: str) -> Settings:
    try:
        return records.load(Settings, data)
    except records.ShapeError as error:
        raise UsageError(f"{source}: {error}") from error


def _tables(data: Data, key: str) -> list[Any]:
    value = data.get(key, [])
    return value if isinstance(value, list) else [value]


def _in_force(key: str, flags: Data, using: Collection[str]) -> bool:
    table, _, name = key.partition(".")
    return table in using and not (name in flags.get(table, {}) if name else isinstance(flags.get(table), list))


def _without_unset(flags: Mapping[str, Any]) -> Data:
    return {
        key: _without_unset(value) if isinstance(value, dict) else value
        for key, value in flags.items()
        if value is not None and value != []
    }


def _merge(lower: Data, upper: Data) -> Data:
    tables = [key for key in lower.keys() - {"check"} if type(lower[key]) is type(upper.get(key)) is dict]
    return lower | upper | {key: _merge(lower[key], upper[key]) for key in tables}
