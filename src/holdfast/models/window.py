"""How a model's window is shared between the prompt and the reply."""

from holdfast.config.settings import ModelSettings


def max_output(window: int | None, settings: ModelSettings) -> int:
    return settings.max_output if window is None else max(1, min(settings.max_output, window // 4))


def max_input(window: int | None, settings: ModelSettings) -> int | None:
    return None if window is None else window - max_output(window, settings)
