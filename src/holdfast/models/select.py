"""From the settings and the environment to a chain of models."""

from collections.abc import Mapping

from holdfast.base.errors import UsageError
from holdfast.config.settings import ModelSettings
from holdfast.models.backend import Backend
from holdfast.models.chain import Chain
from holdfast.models.scripted import Scripted


def find_model() -> str | None:
    return None


def open_models(settings: ModelSettings, replies_so_far: Mapping[str, int]) -> Chain:
    if not settings.use:
        raise UsageError("no model is named; pass --model")
    return Chain([_open(spec, settings, replies_so_far) for spec in settings.use], settings.max_wait)


def _open(spec: str, settings: ModelSettings, replies_so_far: Mapping[str, int]) -> Backend:
    provider, _, name = spec.partition(":")
    if provider != "scripted":
        raise UsageError(f"unknown provider in {spec!r}")
    return Scripted(name, settings, replies_so_far)
